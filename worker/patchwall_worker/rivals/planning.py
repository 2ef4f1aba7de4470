"""Chooses what every rival is given: the tests of all, and inputs for the functions that they edit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from patchwall_core.judging.observations import Edit
from patchwall_core.results import TestRun
from patchwall_core.trace.piles import Answers, Probe, SharedFunction, SharedPlan
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Callee
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.rivals.answering import Seen, answers_of, observe
from patchwall_worker.rivals.field import Field
from patchwall_worker.rivals.shared_tests import files_of, shared_tests, with_copies
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

MOST_CALLS, MOST_REACHING, MOST_PROBES = 600, 30, 1500
REACHING_SECONDS = 2


def make_plan(field: Field) -> tuple[SharedPlan, Answers]:
    """With the first rival's answers, which the planning yields anyway."""
    lead, plan = field.tree(field.lead), SharedPlan(tests=shared_tests(field))
    with field.bench(field.lead) as bench:
        plan = _with_functions(field, bench, plan)
        first = observe(field, bench, plan, lead)
        plan = plan.model_copy(update={"seconds": first.seconds})
        again = observe(field, bench, plan, lead, seeks_chance=True) if first.results else first
        base = (
            observe(field, bench, plan.model_copy(update={"tests": ()}), field.base)
            if first.results
            else first
        )
    plan = plan.model_copy(update={"probes": tuple(_probes(first, again, base))[:MOST_PROBES]})
    return plan, answers_of(field, field.lead, plan, first)


def _probes(first: Seen, again: Seen, base: Seen) -> Iterator[Probe]:
    """Only steady results can tell rivals apart, and an input on which both trees stumble says nothing."""
    for key, result in first.results.items():
        before = base.results.get(key)
        if again.results.get(key) == result and not (
            result.is_accident and (not before or before.is_accident)
        ):
            yield Probe(
                key=key, kind=result.kind, input=result.input, base=before and before.text, usual=result.text
            )


def _with_functions(field: Field, bench: Workbench, plan: SharedPlan) -> SharedPlan:
    project, lead = field.project, field.tree(field.lead)
    calling = project.toolchain.calling(project.inner(lead), [])
    if not (calling and field.context.trace.config.behaviour.enabled):
        return plan
    calling.widen(
        [(project.inner(tree), _edits(field, tree)) for tree in map(field.tree, field.rivals.values())]
    )
    if not calling.chosen:
        return plan
    copies = tuple(test.copy_id for test in plan.tests if test.copy_id)
    paths = tuple(project.outer_path(path) for path, _, _ in calling.chosen)
    request = TestRequest(
        coverage=tuple(dict.fromkeys(paths)), recorded=calling.recorded_names, explain=False
    )
    seconds, session = field.context.trace.budget.strength_seconds, Session(bench, calling, {})
    tree = with_copies(field, lead, plan.tests)
    run = bench.test("recording", tree, request, lenient=True, test_seconds=seconds)
    if run.status != "completed" and copies:  # The suite is too long to be watched.
        request = replace(request, only=copies, files=files_of(field, copies))
        run = bench.test("recording", tree, request, lenient=True, test_seconds=seconds)
    callees = calling.callees(session.shell(tree) if run.status == "completed" else None)
    each = MOST_CALLS // max(sum(bool(callee.calls) for callee in callees), 1)
    functions = (SharedFunction(path=c.path, names=c.names, calls=tuple(c.calls)[:each]) for c in callees)
    return plan.model_copy(update={"functions": tuple(functions), "reaching": _reaching(field, callees, run)})


def _edits(field: Field, tree: Tree) -> list[Edit]:
    found = (edit for file in changes_of(field.project, field.base, tree) for edit in file.edits)
    return [replace(e, path=inside) for e in found for inside in field.project.inner_paths([e.path])]


def _reaching(field: Field, callees: Sequence[Callee], run: TestRun) -> tuple[str, ...]:
    """The quickest of the base's tests for each function, the edited ones first. Each rival runs them."""
    coverage: Mapping[str, Mapping[int, Sequence[str] | None]] = run.coverage or {}
    turns: dict[str, int] = {}
    for callee in callees:
        lines = coverage.get(field.project.outer_path(callee.path), {})
        own = {test for number in callee.function.lines for test in lines.get(number) or () if test}
        own = {test for test in own if all(path in field.base for path in files_of(field, [test]) or ())}
        # In whole tenths, so that a repeated step is likely to choose the same.
        for turn, test in enumerate(sorted(own, key=lambda test: (round(run.result(test).seconds, 1), test))):
            turns[test] = min(turn * (1 if callee.is_edited else 4), turns.get(test, 4 * turn))
    chosen, seconds = list[str](), 0.0
    for test in sorted(turns, key=lambda test: (turns[test], test)):
        if not chosen or seconds + run.result(test).seconds <= REACHING_SECONDS:
            chosen.append(test)
            seconds += run.result(test).seconds
    return tuple(chosen[:MOST_REACHING])
