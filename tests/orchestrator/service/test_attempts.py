from concurrent.futures import ThreadPoolExecutor

import pytest

from patchwall.records.jobs import LOCAL, Forbidden
from patchwall_core.errors import AttemptLost
from patchwall_core.orders import StageResult
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RunRecord, TestRecord
from tests.support.rig import BUILD_FAILED, LOST, PASSED, PROVEN, QUICK, agent, usual_result


def statuses(trace):
    return [(stage.name, stage.status) for stage in trace.stages if stage.name in ("build", "verify")]


def test_a_patch_goes_from_queued_to_one_trace_and_its_file(rig):
    submitted = rig.submit()
    assert submitted.state == "queued"
    build = rig.claim()
    assert rig.get(submitted).state == "running"
    assert build.tree(submitted.inputs.base_tree).read("app.py") == b"VALUE = 0\n"
    build.finish(PASSED)
    rig.drain()
    trace = rig.get(submitted)
    assert (trace.verdict.outcome, trace.stage("build").worker) == ("verified", "w1")
    assert Trace.model_validate_json(rig.service.files.path(trace.id).read_bytes()) == trace


def test_an_attempt_is_claimed_once_however_often_it_is_delivered(open_rig):
    """pretix/pretix#2058"""
    rigs = [open_rig(), open_rig()]
    rigs[0].submit()
    [message] = rigs[0].published()
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: rigs[n % 2].claim(message), range(8)))
    assert len([claim for claim in claims if claim]) == 1


def test_a_claim_and_a_result_may_be_repeated_after_a_lost_answer(rig):
    submitted = rig.submit()
    [message] = rig.published()
    order = rig.service.claim(message.attempt_id, "w1", "token")
    assert rig.service.claim(message.attempt_id, "w1", "token") == order
    attempt = rig.service.attempt(message.attempt_id, "token")
    assert attempt.order == order
    assert attempt.finish(PASSED)
    assert attempt.finish(BUILD_FAILED)
    assert statuses(rig.get(submitted)) == [("build", "passed")]
    assert rig.service.claim(message.attempt_id, "w1", "token") is None


def test_another_token_can_do_nothing_with_an_attempt(rig):
    submitted = rig.submit()
    held = rig.claim()
    for stranger in rig.service.attempt(held.order.attempt_id, "other"), rig.service.attempt("none", "x"):
        assert not stranger.renew()
        assert not stranger.finish(PASSED)
        with pytest.raises(AttemptLost):
            stranger.tree(submitted.inputs.base_tree)
        with pytest.raises(AttemptLost):
            stranger.remember("key", b"value")
    assert held.renew()


def test_a_worker_gets_only_the_trees_of_its_attempt(rig):
    rig.submit()
    other = rig.submit()
    with pytest.raises(Forbidden):
        rig.claim().tree(other.inputs.patched_tree)


def test_a_lost_message_is_published_again_and_is_no_attempt(rig):
    """judge0/judge0#246"""
    rig.submit()
    [first] = rig.published()
    for _ in range(6):
        assert rig.published() == []
        rig.wait(6)
        assert rig.published() == [first]
    assert rig.claim(first).order.attempt == 1


def test_a_broker_that_is_down_loses_nothing(rig, monkeypatch):
    def refuse(*_):
        raise ConnectionError

    submitted = rig.submit()
    with monkeypatch.context() as patched:
        patched.setattr(rig, "publish", refuse)
        assert rig.published() == []
    rig.wait(6)
    rig.drain()
    assert rig.get(submitted).verdict.outcome == "verified"


def test_heartbeats_keep_a_long_stage(rig):
    rig.submit()
    attempt = rig.claim()
    rig.wait(90, attempt)
    assert rig.published() == []
    assert attempt.finish(PASSED)


def test_a_silent_worker_loses_its_attempt_within_30_seconds_and_its_late_result_too(rig):
    submitted = rig.submit()
    silent = rig.claim()
    rig.wait(25)
    second = rig.claim()
    assert second.order.attempt == 2
    assert not silent.renew()
    assert not silent.finish(BUILD_FAILED)
    second.finish(PASSED)
    rig.drain()
    trace = rig.get(submitted)
    assert statuses(trace) == [("build", "lost"), ("build", "passed"), ("verify", "passed")]
    assert (trace.verdict.outcome, trace.spent.seconds) == ("verified", round(submitted.spent.seconds, 3))
    assert (trace.rulings[0].failure_class, trace.rulings[0].decision) == ("lost_worker", "allow")


def test_a_stage_that_is_always_lost_ends_as_an_error(open_rig):
    trace = open_rig(max_attempts=3).run(result=lambda order: LOST)
    assert statuses(trace) == [("build", "lost")] * 3
    assert (trace.verdict.outcome, trace.verdict.reason) == ("error", "sandbox_lost")


@pytest.mark.parametrize("restarted", [True, False])
def test_our_outage_costs_a_patch_nothing(open_rig, restarted):
    rig = open_rig()
    submitted = rig.submit(overrides=QUICK | {"budget": {"job_seconds": 10}})
    attempt = rig.claim()
    rig.wait(1)
    rig.clock.now += 3600
    back = open_rig(clock=rig.clock) if restarted else rig
    back.wait(15)
    assert attempt.finish(PASSED)
    assert statuses(rig.get(submitted)) == [("build", "passed")]


def test_waiting_in_the_queue_does_not_count_against_the_deadline(rig):
    submitted = rig.submit(overrides=QUICK | {"budget": {"job_seconds": 10}})
    rig.wait(100)
    build = rig.claim()
    assert build.order.seconds_left == 10 - submitted.spent.seconds
    build.finish(StageResult(status="passed", seconds=4))
    assert rig.claim().order.seconds_left == pytest.approx(build.order.seconds_left - 4, abs=0.001)


def test_a_stage_that_hangs_with_a_heartbeat_ends_at_the_deadline(rig):
    """SWE-bench/SWE-bench#157"""
    submitted = rig.submit(overrides=QUICK | {"budget": {"job_seconds": 10}})
    attempt = rig.claim()
    rig.wait(80, attempt)
    verdict = rig.get(submitted).verdict
    assert (verdict.outcome, verdict.reason) == ("error", "deadline_exceeded")
    assert not attempt.renew()


def test_no_stage_begins_after_the_deadline(rig):
    overrides = QUICK | {"budget": {"job_seconds": 10}}
    trace = rig.run(overrides=overrides, result=lambda order: StageResult(status="passed", seconds=11))
    assert (statuses(trace), trace.verdict.reason) == ([("build", "passed")], "deadline_exceeded")


def test_cancelling_stops_a_running_attempt_and_a_waiting_one(rig):
    running, waiting = rig.submit(), rig.submit()
    attempt = rig.claim()
    assert statuses(rig.service.cancel(LOCAL, running.id)) == [("build", "cancelled")]
    assert not attempt.renew()
    assert not attempt.finish(PASSED)
    [message] = rig.published()
    assert rig.service.cancel(LOCAL, waiting.id).verdict.outcome == "cancelled"
    assert rig.claim(message) is None
    assert rig.service.counts(LOCAL) == {"cancelled": 2}


def test_cancelling_too_late_keeps_the_verdict(rig):
    trace = rig.run()
    assert rig.service.cancel(LOCAL, trace.id) == trace


def test_hidden_checks_reach_the_verify_stage_alone(rig):
    rig.register(hidden=HiddenChecks(files={"test_secret.py": b"SECRET"}))
    revealing = StageResult(
        status="passed",
        runs=(RunRecord(name="hidden", tree="t", status="completed", hidden=True, log="SECRET"),),
        tests=(*PROVEN.tests, TestRecord(id="SECRET", origin="hidden", base="failed", patched="passed")),
    )
    submitted = rig.submit(agent("a"), overrides={})
    orders = rig.drain(lambda order: revealing if order.stage == "verify" else PASSED)
    assert [order.stage for order in orders if order.hidden] == ["verify"]
    for_models = [order for order in orders if order.stage in ("generate", "review")]
    assert len(for_models) == 2
    shown = [*for_models, *(rig.service.get(agent("a", role), submitted.id) for role in ("submit", "read"))]
    assert not any("SECRET" in record.model_dump_json() for record in shown)
    assert "SECRET" in rig.get(submitted).model_dump_json()


def test_only_flakes_of_the_bases_own_tests_are_remembered_and_only_for_the_tenant(rig):
    varying = (
        TestRecord(id="old", origin="base", base="flaky", patched="passed"),
        TestRecord(id="edited", origin="patch", baseline="flaky", base="passed", patched="passed"),
        TestRecord(id="made flaky", origin="patch", baseline="passed", base="flaky", patched="passed"),
        TestRecord(id="secret", origin="hidden", base="flaky", patched="passed"),
    )
    flaky = StageResult(status="passed", tests=varying)
    rig.run(agent("a"), result=lambda order: flaky if order.stage == "verify" else usual_result(order))

    def known_to(tenant):
        rig.submit(agent(tenant))
        return rig.drain()[-1].known_flaky

    assert (known_to("a"), known_to("b")) == (("edited", "old"), ())
    rig.clock.now += 31 * 86_400
    rig.worker("w1")
    assert known_to("a") == ()


def test_observers_hear_each_stage_and_each_end_once(rig):
    heard = []
    rig.service.observers.append(lambda trace, stage: heard.append(stage.name if stage else trace.state))
    rig.run()
    assert heard == ["build", "verify", "done"]
