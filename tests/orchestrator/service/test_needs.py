"""A patch goes only to a worker that is new enough for it, and that isolates it as its tenant demands."""

import pytest

from patchwall.records.accounts import Tenant
from patchwall.records.jobs import LOCAL, Conflict
from patchwall_core.orders import FIRST_PROTOCOL, StageResult
from tests.support.rig import PASSED, PROVEN, QUICK, agent

CHECKED = QUICK | {"checks": {"lint": "ruff check ."}}


def claim_as_old(rig, message):
    order = rig.service.claim(message.attempt_id, "old", "token", FIRST_PROTOCOL)
    return rig.service.attempt(message.attempt_id, "token", order)


def why(rig, trace):
    return rig.service.summary(LOCAL, trace.id).waiting


@pytest.fixture
def only_old(rig):
    rig.service.workers.leave("w1")
    rig.worker("old", protocol=FIRST_PROTOCOL)
    return rig


@pytest.mark.parametrize(
    "overrides",
    [
        CHECKED,
        {"behaviour": {"gate": False}},
        {"environment": {"mend": False}},
        {"services": {"db": "redis"}},
    ],
)
def test_a_patch_with_a_later_setting_waits_for_a_newer_worker_and_holds_nobody_up(only_old, overrides):
    rig = only_old
    newer, plain = rig.submit(overrides=overrides, priority=9), rig.submit()
    [message] = rig.published()
    assert claim_as_old(rig, message).order.trace.id == plain.id
    assert "too old" in why(rig, newer)
    rig.worker("w1")
    [message] = rig.published()
    assert message.worker == "w1"
    with pytest.raises(Conflict, match="too old"):
        claim_as_old(rig, message)
    assert rig.claim(message).order.trace.id == newer.id


def test_an_older_workers_verdict_says_so_and_is_not_reused(only_old):
    rig = only_old
    trace = rig.submit(value=5)
    for result in (PASSED, PROVEN):
        claim_as_old(rig, *rig.published()).finish(result)
    verdict = rig.get(trace).verdict
    assert (verdict.outcome, [note.kind for note in verdict.attention]) == ("verified", ["older_worker"])
    assert rig.submit(value=5).answered_from is None


def test_a_patch_never_goes_back_to_an_older_worker(rig):
    trace = rig.submit()
    rig.claim().finish(PASSED)
    rig.service.workers.leave("w1")
    rig.worker("old", protocol=FIRST_PROTOCOL)
    assert rig.published() == []
    assert "too old" in why(rig, trace)


@pytest.fixture
def bank(rig):
    rig.service.tenants.set(Tenant(name="bank", isolation=("rootless", "limits")))
    return agent("bank")


def test_a_tenants_patches_go_only_to_workers_with_all_of_its_isolation(rig, bank):
    rig.worker("w1", isolation=("limits",))
    first, second, other = rig.submit(bank), rig.submit(bank), rig.submit(agent("shop"))
    assert rig.claim().order.trace.id == other.id
    assert "demands the isolation limits and rootless" in why(rig, first)
    rig.worker("spare", sandbox=4)
    rig.worker("safe", isolation=("gvisor", "limits", "rootless"))
    [message] = rig.published()
    assert message.worker == "safe"
    assert rig.claim(message, "safe").order.isolation == ("limits", "rootless")
    assert "a worker that may run it" in why(rig, second)


def test_an_error_is_not_kept_for_a_worker_that_may_not_run_the_patch(rig, bank):
    rig.worker("safe", isolation=("limits", "rootless"))
    trace = rig.submit(bank)
    rig.claim(worker="safe").finish(StageResult(status="error", reason="sandbox_unavailable"))
    assert rig.get(trace).verdict.reason == "sandbox_unavailable"


def test_a_worker_that_knows_no_isolation_cannot_claim_past_the_scheduler(rig, bank):
    rig.worker("safe", isolation=("limits", "rootless"))
    rig.submit(bank)
    with pytest.raises(Conflict):
        claim_as_old(rig, *rig.published())
