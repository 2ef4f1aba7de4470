"""Says how much a pass is worth: do the tests run the changed lines, and notice when they are wrong?"""

import time
from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from patchwall_core.generation import kept_drafts
from patchwall_core.judging.behaviour import notes_on
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations
from patchwall_core.orders import StageResult
from patchwall_core.results import TestRun
from patchwall_core.summary import of_strength
from patchwall_core.trace import Trace
from patchwall_core.trace.strength import Line, Mutant, Strength
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.observing.behaviour import compare, prepare
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.observing.selection.choice import ids_by_file
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.stages.results import goes_on
from patchwall_worker.stages.strength_scope import reached_by, scope_of
from patchwall_worker.strength import notes
from patchwall_worker.strength.changes import ChangedFile, changed_source
from patchwall_worker.strength.coverage import Coverage, Tests, with_tests
from patchwall_worker.strength.mutants import Candidate, choose, tells_nothing_new
from patchwall_worker.strength.scope import Scope
from patchwall_worker.strength.trials import Trials
from patchwall_worker.workbench import Workbench

_COVERAGE_SHARE = 0.75
"""The rest of the time is left for mutants."""
_SHARE_FOR_MUTANTS, _LEAST_FOR_MUTANTS = 0.5, 15
"""In a long suite, no mutant is begun after this share of one run of it, or after these seconds."""
_SHARE_TO_GO_FIRST = 0.25
"""Of the tests of a line. More would not be worth another start of the runner."""
_MORE_TIME = "Raise budget.strength_seconds to let it complete."


def run(context: StageContext) -> StageResult:
    trace = context.trace
    files = changed_source(context.project, context.base, context.patched)
    if not files:
        return StageResult(status="skipped", summary="The patch changes no line of source code.")
    earlier = trace.strength
    spent = earlier.seconds if earlier else 0
    with Workbench(context) as workbench:
        workbench.sandbox_for(context.patched)  # Setting up an environment has a budget of its own.
        started = time.monotonic()
        seconds = trace.budget.strength_seconds - spent
        calls = prepare(workbench)
        scope = scope_of(workbench, files)
        measured = _run_with_coverage(workbench, files, calls, scope, seconds * _COVERAGE_SHARE)
        paused = time.monotonic()
        behaviour = compare(calls, measured) if calls else None
        started += time.monotonic() - paused  # The comparison has a limit of its own.
        strength = _measure(workbench, files, measured, scope, deadline=started + seconds)
        if trace.inputs.refactoring:
            strength = _with_removals(workbench, strength, started + seconds - time.monotonic())
    if earlier and not strength.completed and (earlier.completed or strength.covered is None):
        strength = earlier
    strength = strength.model_copy(update={"seconds": round(spent + time.monotonic() - started, 3)})
    is_rejected = not goes_on(judge(replace(Observations.of(trace), behaviour=behaviour)))
    return StageResult(
        status="failed" if is_rejected else "passed",
        summary=of_strength(strength),
        advice="" if strength.completed else _MORE_TIME,
        log=measured.log if strength.covered is None else "",
        strength=strength,
        behaviour=behaviour,
        attention=(*(notes_on(behaviour) if behaviour else ()), *notes.attention(strength)),
    )


def _run_with_coverage(
    workbench: Workbench, files: Sequence[ChangedFile], calls: Session | None, scope: Scope, seconds: float
) -> TestRun:
    context = workbench.context
    if seconds <= 0:
        return TestRun(status="stopped", stopped_by="time")
    paths = tuple(dict.fromkeys([*(file.new.path for file in files), *(calls.paths if calls else ())]))
    recorded = calls.calling.recorded_names if calls else ()
    request = TestRequest(
        only=_tests_that_fit(context.trace),
        coverage=paths,
        recorded=recorded,
        without=(*scope.unaffected, *scope.far),
    )
    return workbench.test("coverage", _with_kept_tests(context), request, seconds=seconds, record=False)


def _measure(
    workbench: Workbench, files: Sequence[ChangedFile], measured: TestRun, scope: Scope, deadline: float
) -> Strength:
    context, trace = workbench.context, workbench.context.trace
    only = _tests_that_fit(trace)
    is_sound = measured.status == "completed" and not measured.forgery
    suite_seconds = max(measured.seconds, scope.baseline.seconds)
    is_long = suite_seconds > trace.config.test.long_suite_seconds
    may_spare = is_long and not (trace.config.strength.min_killed or trace.inputs.refactoring)
    # Each choice of files takes further starts of the runner, and a file may notice a mutant unseen.
    by_file = ids_by_file(context.project, measured) if may_spare and measured.run_by else {}
    coverage = Coverage(with_tests(measured, by_file) if is_sound else None, files)
    edited = {i for path in workbench.changed_paths for i in by_file.get(context.project.from_root(path), ())}

    flaky = {
        *context.attempt.order.known_flaky,
        *(t.id for t in trace.tests if "flaky" in (t.base, t.patched)),
    }
    trials = Trials(
        workbench, _with_kept_tests(context), deadline, flaky, scope.completed(measured) if is_sound else None
    )
    candidates = choose(files, trace.config.strength.mutants, reverts=not trace.inputs.refactoring)
    # One that any test might notice can use up the time of all the others.
    candidates.sort(key=lambda each: _tests_for(each, coverage) is None)
    mutants: list[Mutant] = []
    enough_at = time.monotonic() + max(_SHARE_FOR_MUTANTS * suite_seconds, _LEAST_FOR_MUTANTS)
    near = tuple(i for i, result in measured.results.items() if not result.part_of) if scope.far else ()

    def reached(candidate: Candidate) -> Tests | None:
        return reached_by(workbench, scope, candidate, deadline - time.monotonic())

    for candidate in candidates:
        is_enough = tells_nothing_new(candidate.mutant, mutants) or (mutants and time.monotonic() > enough_at)
        if settled := _settled(trace, candidate):
            mutants.append(settled)
        elif not (may_spare and is_enough):
            killed = _killed_early(trials, candidate, coverage, edited)
            mutants.append(killed or _tried(trials, candidate, coverage, only, near, reached))
    in_time = measured.stopped_by != "time" and all(mutant.result != "not_run" for mutant in mutants)
    return Strength(
        completed=in_time and only is None,
        covered=coverage.covered,
        uncovered=coverage.uncovered,
        unmeasured=coverage.unmeasured,
        mutants=tuple(sorted(mutants, key=lambda mutant: (mutant.path, mutant.line))),
    )


def _tests_for(candidate: Candidate, coverage: Coverage) -> Tests | None:
    tests = coverage.tests_of(candidate.source, candidate.lines)
    if candidate.mutant.kind == "revert" and candidate.mutant.after and not tests:
        return None  # The old lines may run where the new ones do not.
    return tests


def _killed_early(
    trials: Trials, candidate: Candidate, coverage: Coverage, edited: Set[str]
) -> Mutant | None:
    """Files that run apart keep their runner's order, so those that the patch edits run by themselves."""
    tests = _tests_for(candidate, coverage) or ()
    first = tuple(test for test in tests if test in edited)
    if not 0 < len(first) <= _SHARE_TO_GO_FIRST * len(tests):
        return None
    mutant = trials.judge(candidate, first)
    return mutant if mutant.result == "killed" else None


def _tried(
    trials: Trials,
    candidate: Candidate,
    coverage: Coverage,
    only: Tests | None,
    near: Tests,
    reached: Callable[[Candidate], Tests | None],
) -> Mutant:
    tests = _tests_for(candidate, coverage)
    if tests is None and only is None and near:
        if (mutant := trials.judge(candidate, near)).result != "survived":
            return mutant
        return trials.judge(candidate, reached(candidate), loads_all=True)
    return trials.judge(candidate, only if tests is None else tests)


def _with_removals(workbench: Workbench, strength: Strength, seconds: float) -> Strength:
    """Deleted code has no new line to cover or mutate, so the base must show that its tests ran it."""
    context = workbench.context
    undone = [f for f in changed_source(context.project, context.patched, context.base) if f.code_lines]
    if not undone:
        return strength
    request = TestRequest(coverage=tuple(file.new.path for file in undone))
    run = workbench.test("coverage", context.base, request, seconds=max(seconds, 0), record=False)
    if run.status != "completed":
        return strength.model_copy(update={"completed": False})
    coverage = Coverage(run.coverage, undone)
    unmeasured = (
        Line(path=f.new.path, line=f.code_lines[0]) for f in undone if f.new.path in coverage.unmeasured
    )
    return strength.model_copy(update={"untested_removals": (*coverage.uncovered, *unmeasured)})


def _settled(trace: Trace, candidate: Candidate) -> Mutant | None:
    """What an earlier run of the stage killed stays killed; further tests can only matter to the rest."""
    for mutant in trace.strength.mutants if trace.strength else ():
        untried = mutant.model_copy(update={"result": "not_run", "killed_by": None})
        if untried == candidate.mutant and mutant.result in ("killed", "not_built"):
            return mutant
    return None


def _with_kept_tests(context: StageContext) -> Tree:
    trace, drafting = context.trace, context.project.drafting()
    if not (trace.generation and drafting):
        return context.patched
    return drafting.install(context.patched, kept_drafts(trace.generation.drafts, trace.tests))


def _tests_that_fit(trace: Trace) -> Tests | None:
    """None for all. A suite that would use up the budget gives way to the patch's own tests."""
    latest = {run.name: run.seconds for run in trace.runs}
    # The baseline is slowed by its recording, and may hold tests that the patch cannot affect.
    suite_seconds = max(latest.get("submitted", latest.get("baseline", 0)), latest.get("guard", 0))
    suite_seconds += sum(run.seconds for run in trace.runs if run.name.endswith(", shard"))
    own = tuple(t.id for t in trace.tests if t.origin in ("patch", "generated") and t.patched == "passed")
    return own if own and suite_seconds > trace.budget.strength_seconds * _COVERAGE_SHARE else None
