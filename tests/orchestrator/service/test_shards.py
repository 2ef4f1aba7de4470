"""A shard takes only a slot that nobody wants, and its fate never touches its patch."""

import pytest

from patchwall.records.jobs import LOCAL
from tests.support.rig import PASSED, PROVEN

SHARD = "5" * 32


@pytest.fixture
def parent(rig):
    attempt = rig.reach("verify")
    rig.worker("w2", takes_shards=True)
    return attempt


def started(rig, parent):
    parent.start_shard(SHARD)
    parent.start_shard(SHARD)
    [message] = rig.published()
    assert (message.stage, message.worker, parent.idle_slots()) == ("shard", "w2", 0)
    return message


def stages(rig, attempt):
    return [(stage.name, stage.status) for stage in rig.get(attempt.order.trace).stages]


def test_a_shard_ends_without_a_stage_in_the_trace(rig, parent):
    before = stages(rig, parent)
    shard = rig.claim(started(rig, parent), "w2")
    assert (parent.is_shard_open(SHARD), shard.idle_slots()) == (True, 0)
    assert shard.finish(PASSED)
    assert (parent.is_shard_open(SHARD), parent.idle_slots(), stages(rig, parent)) == (False, 1, before)


def test_no_slot_is_idle_while_a_patch_waits_or_on_an_older_worker(rig, parent):
    rig.worker("old", sandbox=4)
    assert parent.idle_slots() == 1
    rig.submit()
    assert parent.idle_slots() == 0
    parent.start_shard(SHARD)
    assert not parent.is_shard_open(SHARD)


@pytest.mark.parametrize("is_claimed", [False, True])
def test_a_lost_shard_is_closed_and_its_patch_goes_on(rig, parent, is_claimed):
    message = started(rig, parent)
    if is_claimed:
        rig.claim(message, "w2")
    rig.wait(2 * rig.service.limits.lease_seconds, parent)
    assert (parent.is_shard_open(SHARD), rig.published()) == (False, [])
    assert parent.finish(PROVEN)
    assert stages(rig, parent)[-1] == ("verify", "passed")


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_shard_ends_with_its_patchs_attempt(rig, parent, is_cancelled):
    shard = rig.claim(started(rig, parent), "w2")
    if is_cancelled:
        rig.service.cancel(LOCAL, parent.order.trace.id)
    else:
        parent.finish(PROVEN)
    assert (shard.renew(), shard.finish(PASSED)) == (False, False)
