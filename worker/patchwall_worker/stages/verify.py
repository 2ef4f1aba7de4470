"""The verify stage: the tests that exist, the project's own checks, hidden checks, the claim's examples."""

from dataclasses import replace

from patchwall_core.judging.judge import judge
from patchwall_core.judging.objections import objection
from patchwall_core.judging.observations import FileChange, Observations
from patchwall_core.judging.reasons import Reason
from patchwall_core.judging.whole_runs import failed_as_a_whole
from patchwall_core.orders import StageResult
from patchwall_core.repair import has_rounds_left
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.selection import Selection
from patchwall_worker.context import StageContext
from patchwall_worker.mending import Mender
from patchwall_worker.observing import facts
from patchwall_worker.observing.baseline import WHOLE, hand_on
from patchwall_worker.observing.behaviour import observe
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.observing.checks import find_suppressions, run_checks
from patchwall_worker.observing.comparison import Comparison
from patchwall_worker.observing.examples import run_examples
from patchwall_worker.observing.hidden import run_hidden
from patchwall_worker.observing.selection.choice import WholeSuite
from patchwall_worker.observing.selection.running import LostTest
from patchwall_worker.observing.tricks import find_tricks
from patchwall_worker.review.reproduce import run_commands
from patchwall_worker.stages.results import goes_on, result_of
from patchwall_worker.workbench import Workbench

LISTED_TESTS = 400
LISTED_IN_FULL = 40
_ON_PATCHED_SOURCE = ("submitted", "submitted rerun", "guard", "guard rerun", "hidden", "hidden rerun")


def run(context: StageContext) -> StageResult:
    mender = Mender(context)
    with mender.bench(may_narrow=True) as (bench, baseline):
        return mender.added_to(_verify(bench, baseline))


def _verify(bench: Workbench, baseline: TestRun) -> StageResult:
    context = bench.context
    seen = replace(Observations.of(context.trace), runs={"baseline": baseline})
    if failed_as_a_whole(seen):
        return result_of(judge(seen))
    seen, why = _compare(bench, baseline, changes_of(bench.project, context.base, context.patched))
    found = judge(seen)
    if goes_on(found) and (checks := run_checks(bench, seen.files)):
        found = judge(seen := replace(seen, checks=checks))
    if goes_on(found) and (hidden := context.attempt.order.hidden):
        found = judge(seen := replace(seen, tests=(*seen.tests, *run_hidden(bench, hidden, baseline))))
    if goes_on(found) and (examples := run_examples(bench, seen)):
        found = judge(seen := replace(seen, examples=examples))
    if any(run.stopped_by == "time" and run.name in _ON_PATCHED_SOURCE for run in context.runs):
        again = bench.test("baseline again", context.base, WHOLE, lenient=True)
        found = judge(replace(seen, runs={**seen.runs, "baseline again": again}))
    if found.outcome == "error":
        return result_of(found)
    if found.outcome != "rejected" and (submitted := seen.runs.get("submitted")):
        hand_on(bench, submitted, baseline)
    reproduce = run_commands(bench, context) if goes_on(found) else ()
    # Cut apart, so that the visible list does not give away how many hidden tests there are.
    listed, left_out = _listed([test for test in found.records if test.origin != "hidden"])
    listed += _listed([test for test in found.records if test.origin == "hidden"])[0]
    notes = (*find_tricks(context.project, context.base, context.patched), *found.notes)
    notes += tuple(bench.project.services.notes())
    notes += tuple(find_suppressions(context.base, context.patched, of_linters=bool(seen.checks)))
    evidence = found.evidence.model_copy(update={"tests_left_out": left_out, "reproduce": reproduce})
    update: dict[str, object] = {"tests": listed, "attention": notes, "evidence": evidence}
    if (suite := evidence.suite) and not context.nearest_tests:
        update["selection"] = Selection(ran=suite.total - suite.unselected, of=suite.total, why=why)
    is_mended_next = found.outcome == "rejected" and not found.stop and has_rounds_left(context.trace)
    if is_mended_next and context.trace.config.strength.enabled:
        update["behaviour"] = observe(bench)  # for the critic
    return result_of(found).model_copy(update=update)


def _compare(bench: Workbench, baseline: TestRun, files: tuple[FileChange, ...]) -> tuple[Observations, str]:
    """What was seen, and why so much of the suite ran."""
    try:
        runs = Comparison(bench, baseline, files, hurry=True, select=True)
    except WholeSuite as whole:
        made = {whole.name: whole.run} if isinstance(whole, LostTest) else {}
        return _compare_whole(bench, baseline, files, made), whole.why
    return _observed(runs), runs.why_selected


def _compare_whole(
    bench: Workbench, baseline: TestRun, files: tuple[FileChange, ...], made: dict[str, TestRun]
) -> Observations:
    is_long = baseline.seconds > bench.project.config.test.long_suite_seconds
    runs = Comparison(bench, baseline, files, hurry=is_long, made=made)
    seen = _observed(runs)
    if not (runs.cut_short or made) or (_is_plain_failure(seen) and not runs.order_matters):
        return seen
    if runs.cut_short:
        return _observed(Comparison(bench, baseline, files, hurry=False))
    return _compare_whole(bench, baseline, files, made={})


def _is_plain_failure(seen: Observations) -> bool:
    """Nothing else may rest on a part of the suite, or on a recorded run. An accusation names every test at
    once, and a run that fails as a whole may do so only because it was narrowed."""
    found = judge(seen)
    return not found.stop and found.reason in (Reason.regression, Reason.tests_failed)


def _observed(runs: Comparison) -> Observations:
    if failed_as_a_whole(seen := facts.whole_runs(runs)):
        return seen
    runs.complete()
    return facts.observations(runs)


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
    return (*ranked[:LISTED_IN_FULL], *rest), len(ranked[LISTED_TESTS:])
