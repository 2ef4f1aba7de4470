import pytest

from patchwall.records.jobs import LOCAL
from patchwall.scheduling import answers
from patchwall_core.orders import StageResult
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace.calls import Settlement, TokenRequest
from tests.support.rig import BUILD_FAILED, LOST, PASSED, QUICK, agent, patch


def test_the_same_tree_is_answered_at_no_cost_however_the_diff_is_spelt(rig):
    attempt = rig.reach("generate", value=1)
    attempt.reserve(TokenRequest(key="k", purpose="generate", endpoint="default", model="m", tokens=90))
    attempt.settle("k", Settlement(used=40, status="ok"))
    attempt.finish(PASSED)
    rig.drain()
    first = rig.get(attempt.order.trace)
    again = rig.submit(patch=b"Here it is:\n" + patch(1), overrides={}, name="again")
    assert (again.answered_from, again.name) == (first.id, "again")
    assert (again.verdict, again.tests) == (first.verdict, first.tests)
    assert (first.spent.tokens, again.spent.tokens, again.calls) == (40, 0, ())
    assert rig.published() == []
    assert rig.service.files.path(again.id).exists()


@pytest.mark.parametrize(
    "difference",
    [
        {"value": 2},
        {"claim": "Something else."},
        {"refactoring": True},
        {"accepted_changes": ["test_value"]},
        {"hidden": HiddenChecks(commands=["true"])},
        {"overrides": QUICK | {"budget": {"test_seconds": 5}}},
        {"caller": agent("other")},
        {"fresh": True},
    ],
    ids=lambda difference: next(iter(difference)),
)
def test_any_other_input_runs_again(rig, difference):
    rig.run(value=1)
    assert rig.submit(**{"value": 1} | difference).state == "queued"


@pytest.mark.parametrize(
    "result",
    [
        LOST,
        StageResult(status="error", reason="environment_failed"),
        StageResult(status="failed", reason="build_timeout"),
    ],
    ids=lambda result: result.reason,
)
def test_an_error_or_a_timeout_answers_for_nothing(rig, result):
    assert rig.run(value=1, result=lambda order: result).verdict.reason == result.reason
    assert rig.submit(value=1).state == "queued"


def test_an_unfinished_or_cancelled_patch_answers_for_nothing(rig):
    for trace in rig.submit(value=1), rig.submit(value=1):
        assert rig.service.cancel(LOCAL, trace.id).verdict.outcome == "cancelled"
    assert rig.submit(value=1).state == "queued"


def test_another_model_runs_again_only_what_met_a_model(rig):
    rig.run(value=1, overrides={})
    rig.run(value=2, overrides={}, result=lambda order: BUILD_FAILED)
    rig.worker("w1", model=1, identity="large")
    assert [rig.submit(value=value, overrides={}).state for value in (1, 2)] == ["queued", "done"]


def test_other_code_or_another_default_backend_runs_again(rig, monkeypatch):
    rig.run(value=1)
    with monkeypatch.context() as patched:
        patched.setattr(answers, "code_version", lambda: "next")
        assert rig.submit(value=1).state == "queued"
    rig.worker("w1", backend="bubblewrap")
    assert rig.submit(value=1).state == "queued"


def test_resubmitting_the_same_failure_is_told_to_stop(rig):
    first = rig.run(value=1, result=lambda order: BUILD_FAILED)
    again = rig.submit(value=1, parent=first.id)
    assert (first.verdict.retry, again.verdict.retry, again.answered_from) == (True, False, first.id)
    assert [ruling.decision for ruling in again.rulings] == ["stop"]
