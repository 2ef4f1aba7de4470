"""Where attempts go when workers are unfit, cordoned or lacking, and what a patch is told."""

import pytest

from patchwall.records.jobs import LOCAL, Forbidden, NotFound
from patchwall_core.orders import StageResult
from patchwall_core.trace.calls import Settlement, TokenRequest
from tests.support.rig import LOST, PASSED, agent, usual_result

NO_ENGINE = {"sandbox": "No Docker engine answers."}
CALL = TokenRequest(key="k", purpose="generate", endpoint="default", model="m", tokens=9)


def error(reason):
    return StageResult(status="error", reason=reason, summary="It failed here.")


def why(rig, trace, caller=LOCAL):
    return rig.service.summary(caller, trace.id).waiting


def test_no_message_goes_where_an_unfit_worker_would_drop_it(rig):
    rig.worker("w1", sandbox=4, unfit=NO_ENGINE)
    rig.worker("w2", sandbox=2)
    for _ in range(5):
        rig.submit()
    assert [message.worker for message in rig.published()] == ["w2", "w2"]
    rig.worker("w1", sandbox=4)
    assert [message.worker for message in rig.published()] == [None] * 3


def test_a_worker_without_an_engine_still_runs_model_stages(rig):
    rig.reach("verify").finish(PASSED)
    rig.worker("w1", model=1, unfit=NO_ENGINE)
    assert [message.stage for message in rig.published()] == ["generate"]


def test_a_lost_stage_waits_for_a_busy_worker_that_has_not_lost_it(rig):
    rig.worker("w2")
    rig.submit(), rig.submit()
    first, second = rig.published()
    busy = rig.claim(second, "w2")
    rig.claim(first, "w1").finish(LOST)
    rig.wait(90, busy)
    assert [message.worker for message in rig.published()] == ["w2"]


def test_a_free_worker_that_never_claims_does_not_keep_a_lost_stage(rig):
    rig.worker("w2")
    rig.submit()
    rig.claim().finish(LOST)
    assert [message.worker for message in rig.published()] == ["w2"]
    rig.wait(70)
    assert [message.worker for message in rig.published()] == [None]


def test_a_patch_that_harms_every_worker_ends_after_its_attempts(rig):
    for number in range(2, 8):
        rig.worker(f"w{number}")
    trace = rig.submit()
    while messages := rig.published():
        name = messages[0].worker or "w1"
        attempt = rig.claim(messages[0], name)
        rig.worker(name, unfit=NO_ENGINE)
        attempt.finish(LOST)
    trace = rig.get(trace)
    assert (trace.verdict.outcome, len({stage.worker for stage in trace.stages[1:]})) == ("error", 4)


@pytest.mark.parametrize(
    ("reason", "statuses"),
    [
        ("sandbox_unavailable", ["lost", "error"]),
        ("internal_error", ["lost", "error"]),
        ("environment_failed", ["lost", "error"]),
        ("base_broken", ["error"]),
    ],
)
def test_an_error_that_may_be_the_workers_own_is_tried_once_on_each(rig, reason, statuses):
    rig.worker("w2")
    trace = rig.submit()
    while messages := rig.published():
        rig.claim(messages[0], messages[0].worker or "w1").finish(error(reason))
    trace = rig.get(trace)
    assert ([stage.status for stage in trace.stages[1:]], trace.verdict.reason) == (statuses, reason)


@pytest.mark.parametrize(("used", "status"), [(0, "lost"), (5, "error")])
def test_a_failed_model_is_asked_from_another_worker_only_if_it_cost_nothing(rig, used, status):
    attempt = rig.reach("generate")
    rig.worker("w2", model=1)
    attempt.reserve(CALL)
    attempt.settle("k", Settlement(used=used, status="refused"))
    attempt.finish(error("model_failed"))
    assert rig.get(attempt.order.trace).stages[-1].status == status


def test_a_cordon_stops_claims_but_no_stage_and_outlasts_a_restart(rig):
    rig.worker("w1", sandbox=2)
    rig.submit(), rig.submit()
    first, second = rig.published()
    running = rig.claim(first)
    rig.service.operating.cordon(LOCAL, "w1", "new kernel")
    assert (rig.claim(second), running.finish(PASSED)) == (None, True)
    rig.service.workers.leave("w1")
    rig.wait(6)
    [worker] = rig.service.workers.list()
    assert (rig.published(), worker.state, worker.why) == ([], "cordoned", "Cordoned: new kernel")
    rig.service.operating.cordon(LOCAL, "w1", None)
    assert len(rig.published()) == 2
    with pytest.raises(NotFound, match="w9"):
        rig.service.operating.cordon(LOCAL, "w9", "")
    with pytest.raises(Forbidden):
        rig.service.operating.cordon(agent("a"), "w1", "")


def wait_unstaffed(rig, seconds):
    rig.service.stranded.release()
    rig.wait(seconds)
    rig.service.stranded.release()


def test_without_a_model_slot_model_stages_are_given_up_after_a_wait(rig):
    rig.worker("w1", model=0)
    trace, task = (
        rig.run(value=7, overrides={}),
        rig.service.solve(LOCAL, rig.submission(overrides={}), "Fix"),
    )
    wait_unstaffed(rig, 50)
    assert why(rig, trace) == "No live worker has a model slot."
    wait_unstaffed(rig, 11)
    rig.drain()
    rig.service.stranded.release()
    trace = rig.get(trace)
    skipped = [stage.name for stage in trace.stages if "model slot" in stage.summary]
    assert (trace.verdict.outcome, skipped) == ("verified", ["generate", "review"])
    assert rig.get(task).verdict.reason == "model_failed"
    rig.worker("w1", model=1)
    assert rig.submit(value=7, overrides={}).answered_from is None


def test_model_stages_wait_for_a_worker_that_will_be_back(rig):
    attempt = rig.reach("verify")
    attempt.finish(usual_result(attempt.order))
    rig.worker("w1", model=1, unfit={"model": "The disk is full."})
    wait_unstaffed(rig, 100)
    assert why(rig, attempt.order.trace) == "Every worker with a model slot is unfit."


def test_a_waiting_patch_says_why(rig):
    rig.worker("w1", sandbox=2)
    big = [rig.submit(agent("big")) for _ in range(2)]
    rig.submit(agent("small"))
    assert "ahead" in why(rig, big[0])
    rig.published()
    rig.wait(6)
    assert "check the broker" in why(rig, big[0])
    for message in rig.published():
        rig.claim(message)
    assert why(rig, big[0]) is None
    assert why(rig, big[1], agent("big")) == "Its tenant has its share: 1 of 2 sandbox slots."
    assert why(rig, rig.submit(agent("third"))) == "No slot is free: the cluster has 2 sandbox slots."
    rig.clock.now += 60
    listed = {patch.waiting for patch in rig.service.list(LOCAL).items}
    assert listed == {None, "No live worker has a sandbox slot."}


def test_a_paused_patch_says_so_until_the_pause_ends(rig):
    attempt = rig.reach("generate")
    attempt.pause("default", 10)
    assert attempt.reserve(CALL).limit == "paused"
    assert "rate limit" in why(rig, attempt.order.trace)
    rig.wait(11, attempt)
    assert why(rig, attempt.order.trace) is None
