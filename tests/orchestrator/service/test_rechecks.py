"""Idle workers run the whole suite for patches that selected tests verified."""

import pytest

from patchwall.records.accounts import CacheFilter
from patchwall.records.jobs import LOCAL, JobFilter
from patchwall_core.orders import StageResult
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.selection import Selection
from tests.support.rig import PASSED, PROVEN, agent

LOSS = TestRecord(id="test_far_away", origin="base", baseline="passed", base="passed", patched="failed")
BROKEN = StageResult(status="failed", tests=(LOSS,))
ERROR = StageResult(status="error", reason="base_broken")


def worker(whole=PROVEN, ran=1):
    selected = PROVEN.model_copy(update={"selection": Selection(ran=ran, of=9, why="")})
    return lambda order: (
        PASSED if order.stage != "verify" else selected if order.trace.config.test.selection else whole
    )


@pytest.fixture
def rig(open_rig):
    return open_rig(recheck_share=1)


def recheck(rig, whole):
    rig.service.rechecks.tend()
    orders = rig.drain(worker(whole))
    rig.service.rechecks.tend()
    return orders


def test_a_miss_is_shown_and_counted_and_turns_selection_off_until_it_is_cleared(rig):
    rig.register(name="other")
    patch = rig.run(agent("a"), 5, result=worker())
    recheck(rig, BROKEN)
    [second] = rig.service.list(LOCAL, JobFilter(labels={"recheck": patch.id})).items
    note = rig.get(patch).verdict.attention[0]
    assert (second.outcome, note.kind, second.id in note.message) == ("rejected", "selection_missed", True)
    assert note.message in rig.service.files.path(patch.id).read_text()
    assert +rig.service.rechecks.results == {"missed": 1}
    again = rig.submit(agent("a"), 5)
    assert (again.answered_from, again.config.test.selection) == (None, False)
    assert rig.submit(repo="other").config.test.selection
    assert rig.service.operating.clear(LOCAL, CacheFilter(repo="app")).misses == 1
    assert rig.submit().config.test.selection


@pytest.mark.parametrize(("whole", "result"), [(PROVEN, "held"), (PASSED, "held"), (ERROR, "undecided")])
def test_nothing_else_is_a_miss(rig, whole, result):
    patch = rig.run(result=worker())
    assert [order.stage for order in recheck(rig, whole)] == ["build", "verify"]
    assert (+rig.service.rechecks.results, rig.get(patch)) == ({result: 1}, patch)
    assert recheck(rig, whole) == []


def test_a_recheck_waits_for_an_idle_slot_and_runs_alone(rig):
    for _ in range(2):
        rig.run(result=worker())
    rig.submit()
    for _ in range(2):  # while the other patch waits, and while it holds the only slot
        rig.service.rechecks.tend()
        assert len(rig.service.list(LOCAL).items) == 3
        [rig.claim(message) for message in rig.published()]
    rig.worker("w2", sandbox=4)
    for _ in range(2):
        rig.service.rechecks.tend()
        [rig.claim(message, "w2") for message in rig.published()]
    assert len(rig.service.list(LOCAL).items) == 4


@pytest.mark.parametrize(("share", "ran"), [(1, 9), (0, 1)])
def test_a_patch_that_ran_everything_or_was_not_drawn_is_left_alone(open_rig, share, ran):
    rig = open_rig(recheck_share=share)
    rig.run(result=worker(ran=ran))
    assert recheck(rig, BROKEN) == []
