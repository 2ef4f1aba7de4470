"""A patch goes only to a worker that is new enough for it, and that isolates it as its tenant demands."""

import zlib

import psycopg
import pytest

from patchwall.records.accounts import Tenant
from patchwall.records.jobs import LOCAL, Conflict
from patchwall_core.orders import FIRST_PROTOCOL, StageResult
from patchwall_core.settings import Settings
from tests.support.repos import make_repo
from tests.support.rig import BUILD_FAILED, FILES, PASSED, PROVEN, QUICK, Rig, agent, patch
from tests.support.waiting import wait_for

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


def test_a_draft_that_turns_out_to_change_several_projects_waits_for_a_newer_worker(only_old, tmp_path):
    rig, one = only_old, FILES | {"tests/test_app.py": "def test_app(): pass\n"}
    files = {f"{folder}/{path}": text for folder in "ab" for path, text in one.items()}
    rig.register(source=str(make_repo(tmp_path / "two", files)))
    rig.worker("old", model=1, protocol=FIRST_PROTOCOL)
    trace = rig.service.solve(LOCAL, rig.submission(overrides={}), "Change both.")
    draft = claim_as_old(rig, *rig.published())
    both = b"".join(patch(1).replace(b"/app.py", b"/%s/app.py" % folder) for folder in (b"a", b"b"))
    draft.finish(
        StageResult(status="passed", repair=draft.order.trace.repair.model_copy(update={"patch": both}))
    )
    assert (rig.published(), "too old" in why(rig, trace)) == ([], True)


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


def test_a_demand_holds_for_a_message_that_was_published_before_it(rig):
    trace = rig.submit(agent("bank"))
    [message] = rig.published()
    rig.service.tenants.set(Tenant(name="bank", isolation=("gvisor",)))
    assert rig.claim(message) is None
    assert rig.get(trace).state == "queued"


def test_a_verdict_from_before_a_demand_is_not_reused(rig):
    first = rig.run(agent("bank"), 5)
    assert rig.submit(agent("bank"), 5).answered_from == first.id
    rig.service.tenants.set(Tenant(name="bank", isolation=("gvisor",)))
    assert rig.submit(agent("bank"), 5).answered_from is None


def test_begun_patches_that_no_worker_may_run_hold_up_no_model_stage(rig):
    for _ in range(2):
        rig.submit(agent("bank"))
    rig.worker("w1", sandbox=2)
    for build in [rig.claim(message) for message in rig.published()]:
        build.finish(PASSED)
    rig.worker("w1", sandbox=1, model=1)
    rig.service.tenants.set(Tenant(name="bank", isolation=("gvisor",)))
    assert rig.reach("generate").order.trace.tenant == "local"


def test_a_busy_isolated_worker_gets_a_message_ahead_of_the_shared_queue(rig, bank):
    rig.worker("w1", sandbox=7)
    rig.worker("safe", isolation=("limits", "rootless"))
    for _ in range(20):
        rig.submit(agent("shop"))
    *running, spare = rig.published()
    attempts = [rig.claim(m, worker) for m, worker in zip(running, ["safe", *["w1"] * 7], strict=True)]
    waiting = [rig.submit(bank), rig.submit(bank)]
    for attempt in attempts[:3]:
        attempt.finish(BUILD_FAILED)
    rig.claim(spare, "safe")
    [ahead] = [message for message in rig.published() if message.worker == "safe"]
    assert rig.claim(ahead, "safe").order.trace.id == waiting[0].id


@pytest.mark.slow
def test_an_orchestrator_keeps_those_of_the_first_release_from_dispatching(postgres, home, repo):
    url, lock = postgres.new_database(), zlib.crc32(b"patchwall dispatch")
    rig = Rig(Settings(home=home, database_url=url), repo)
    with rig.service as service, psycopg.connect(url, autocommit=True) as old:
        may_dispatch = f"SELECT pg_try_advisory_xact_lock({lock})"
        assert old.execute(may_dispatch).fetchone() == (True,)
        service.start()
        with service.changes.subscribe(print):
            wait_for(lambda: old.execute(may_dispatch).fetchone() == (False,), "the lock to be taken")
            rig.submit()
            wait_for(lambda: rig.messages, "its own dispatch")
