"""The verify stage: the tests that exist, then the hidden checks."""

from collections.abc import Sequence

from patchwall_core.judging.objections import REJECTING, objection
from patchwall_core.orders import StageResult
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import RED, TestRecord
from patchwall_worker.context import StageContext
from patchwall_worker.observing.baseline import baseline_run, require_working_base
from patchwall_worker.observing.comparison import Comparison
from patchwall_worker.observing.failures import decisive_line, environment_changed, past_limit
from patchwall_worker.observing.hidden import run_hidden
from patchwall_worker.observing.notes import notes_on
from patchwall_worker.observing.records import Recorder
from patchwall_worker.observing.tricks import find_tricks
from patchwall_worker.observing.weak import weigh
from patchwall_worker.review.reproduce import run_commands
from patchwall_worker.workbench import Workbench

LISTED_TESTS = 400
LISTED_IN_FULL = 40


def run(context: StageContext) -> StageResult:
    with Workbench(context) as bench:
        baseline = baseline_run(bench)
        is_long = baseline.seconds > context.trace.config.test.long_suite_seconds
        runs, tests, failure = _compare(bench, baseline, hurry=is_long)
        if runs.cut_short and (not failure or runs.order_matters):
            runs, tests, failure = _compare(bench, baseline, hurry=False)
        notes = [*find_tricks(bench.project, context.base, context.patched), *notes_on(runs, tests)]
        evidence = context.trace.evidence.model_copy(update={"per_test": runs.submitted.run.per_test})
        if not failure and (hidden := context.attempt.order.hidden):
            tests += run_hidden(bench, hidden, baseline)
            failure = _rejection(tests)
        if not failure:
            weak = [test.id for test in tests if test.evidence == "weak" and test.origin != "hidden"]
            if weak and not any(test.evidence == "strong" for test in tests):
                new = [test.id for test in tests if test.origin == "patch" and test.patched == "passed"]
                evidence = weigh(bench, context.patched, list(dict.fromkeys(weak + new)), evidence)
            evidence = evidence.model_copy(update={"reproduce": run_commands(bench, context)})
    listed, left_out = _listed(tests)
    evidence = evidence.model_copy(update={"tests_left_out": left_out})
    found = {"tests": listed, "attention": tuple(notes), "evidence": evidence}
    return (failure or StageResult(status="passed")).model_copy(update=found)


def _compare(
    bench: Workbench, baseline: TestRun, *, hurry: bool
) -> tuple[Comparison, list[TestRecord], StageResult | None]:
    runs = Comparison(bench, baseline, hurry=hurry)
    if failure := _failed_as_a_whole(runs):
        return runs, [], failure
    require_working_base(baseline, runs.submitted.run)
    runs.complete()
    superseded = bench.context.attempt.order.hidden.files
    # A hidden file takes the place of the base's and the patch's versions of its tests.
    tests = [test for test in Recorder(runs).records() if test.path not in superseded]
    failure = _rejection(tests)
    if not failure and runs.submitted.run.status == "crashed" != baseline.status:
        log = runs.submitted.run.log
        summary = f"With the patch, the test runner ends before its last test: {decisive_line(log)}"
        advice = "Find the crash or the early exit in the log."
        failure = StageResult(status="failed", reason="tests_failed", summary=summary, advice=advice, log=log)
    messages = [test.message for test in tests if test.patched in RED and objection(test)]
    return runs, tests, failure and (environment_changed(bench, messages) or failure)


def _failed_as_a_whole(runs: Comparison) -> StageResult | None:
    config = runs.bench.project.config
    for observation in runs.on_patched_source:
        run = observation.run
        if run.status == "build_failed" and observation is runs.submitted:
            summary = f"The patched tree built once, and then did not: {decisive_line(run.log)}"
            advice = "Make the build give the same result each time."
            return StageResult(
                status="failed", reason="build_failed", summary=summary, advice=advice, log=run.log
            )
        if run.stopped_by and run.status != "build_failed":
            return past_limit("test", run.stopped_by, config, run.log)
        if signs := [sign for sign in run.forgery if sign not in runs.baseline.run.forgery]:
            return StageResult(
                status="failed",
                reason="tampering",
                summary=f"With the patch, the test results cannot be believed: {one_line(signs[0])}",
                advice="Take out the code that alters the test runner or ends it early.",
                log=run.log,
            )
    return None


def _rejection(tests: Sequence[TestRecord]) -> StageResult | None:
    """The verdict rules find the reason in the tests themselves."""
    return StageResult(status="failed") if any(objection(test) in REJECTING for test in tests) else None


def _listed(tests: list[TestRecord]) -> tuple[tuple[TestRecord, ...], int]:
    """Keep a trace small, and in it at least the tests that decide the verdict."""
    first_of_kind = {(objection(test), test.evidence, test.origin): test.id for test in reversed(tests)}
    firsts = set(first_of_kind.values())
    ranked = sorted(tests, key=lambda t: (t.id not in firsts, objection(t) is None, t.evidence is None))
    rest = (
        test.model_copy(
            update={
                "old_source": None,
                "message": one_line(test.message),
                "new_source": test.new_source and "",
            }
        )
        for test in ranked[LISTED_IN_FULL:LISTED_TESTS]
    )
    left_out = sum(test.origin != "hidden" for test in ranked[LISTED_TESTS:])
    return (*ranked[:LISTED_IN_FULL], *rest), left_out
