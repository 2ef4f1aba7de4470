"""Gives one tree the shared tests and inputs, and writes down what came of each."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from patchwall_core.judging.behaviour import CallResult, safe
from patchwall_core.judging.stated import StepResult
from patchwall_core.results import TestRun
from patchwall_core.trace.piles import Answers, Member, SharedPlan, SharedTest
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Call, Callee, Function
from patchwall_worker.observing.behaviour.making import VARIES, make_calls
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.observing.examples.running import results_on
from patchwall_worker.rivals.field import Field
from patchwall_worker.rivals.shared_tests import cells, files_of, separate_trees, with_copies
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

_SLOWER_FACTOR, _SLOWER_MARGIN_SECONDS = 10, 30
_MOST_NAMED_FILES = 20
_ANY_FUNCTION = Function(range(0), (), (), frozenset())


class Result(NamedTuple):
    kind: Literal["example", "test", "call"]
    input: str
    text: str
    is_accident: bool = False


@dataclass(frozen=True)
class Seen:
    results: dict[str, Result]
    """By a key that is the same on every tree."""
    runs: list[tuple[SharedTest, TestRun]]
    seconds: float


def answers_of(field: Field, rival: Member, plan: SharedPlan, seen: Seen) -> Answers:
    texts = (found.text if (found := seen.results.get(probe.key)) else None for probe in plan.probes)
    results = {at: text for at, text in enumerate(texts) if text != plan.probes[at].usual}
    return Answers(rival=rival.id, tests=tuple(cells(field, rival, seen.runs)), results=results)


def observe(
    field: Field, bench: Workbench, plan: SharedPlan, source: Tree, *, seeks_chance: bool = False
) -> Seen:
    project, results = field.project, dict[str, Result]()
    calling = project.toolchain.calling(project.inner(source), []) if plan.functions else None
    session = calling and Session(bench, calling, {})
    tree, together = with_copies(field, source, plan.tests), TestRun()
    if ids := (*(test.copy_id for test in plan.tests if test.copy_id), *plan.reaching):
        together = _test(bench, plan, tree, _request(field, plan, ids))
    if session:
        session.calling.watch(function.path for function in plan.functions)
        results |= _witnessed(session, plan, tree) if plan.reaching and not together.stopped_by else {}
        results |= _called(session, plan, source, seeks_chance)
    if field.claim and bench.budget.examples_seconds:
        results |= _examples(field, bench, source)
    apart = {
        author: _test(
            bench, plan, mixed, TestRequest(only=tuple(t.id for t in plan.tests if t.author == author))
        )
        for author, mixed in (() if seeks_chance else separate_trees(field, source, plan.tests))
    }
    runs = [(test, together if test.copy_id else apart.get(test.author, TestRun())) for test in plan.tests]
    return Seen(results, runs, max(run.seconds for run in (together, *apart.values())))


def _request(field: Field, plan: SharedPlan, ids: tuple[str, ...]) -> TestRequest:
    watched = plan.functions if plan.reaching else ()
    files = files_of(field, ids)
    # pytest reads a folder again for each file that it is given, so many are left to its own search.
    is_found_anyway = len(files or ()) > _MOST_NAMED_FILES and not field.project.config.test.args
    return TestRequest(
        only=ids,
        files=None if is_found_anyway else files,
        coverage=tuple({field.project.outer_path(function.path): None for function in watched}),
        witnessed=tuple({function.names[-1]: None for function in watched}),
    )


def _test(bench: Workbench, plan: SharedPlan, tree: Tree, request: TestRequest) -> TestRun:
    """A rival that hangs must not hold the others up for the whole limit on a suite."""
    seconds = _SLOWER_FACTOR * plan.seconds + _SLOWER_MARGIN_SECONDS if plan.seconds else None
    return bench.test("rivals' tests", tree, request, lenient=True, test_seconds=seconds)


def _witnessed(session: Session, plan: SharedPlan, tree: Tree) -> Iterator[tuple[str, Result]]:
    wanted = {(function.path, function.names) for function in plan.functions}
    for call, result in session.calling.witnessed(session.shell(tree), on_base=False).items():
        if (call.path, call.names) in wanted and call.test in plan.reaching:
            code = f"{'.'.join(call.names)}({call.arguments}) in {call.test}"
            yield _digest(call), Result("test", safe(code), _spelt(result))


def _called(
    session: Session, plan: SharedPlan, tree: Tree, seeks_chance: bool
) -> Iterator[tuple[str, Result]]:
    callees = [
        Callee(each.path, each.names, _ANY_FUNCTION, True, {Call(*call): "" for call in each.calls})
        for each in plan.functions
    ]
    made = make_calls(session, tree, callees, seeks_chance=seeks_chance).results
    for number, call in enumerate(call for callee in callees for call in callee.calls):
        if (result := made.get(number)) and result != VARIES and not result.hangs:
            yield f"call {number}", Result("call", safe(str(call)), _spelt(result), result.is_accident)


def _examples(field: Field, bench: Workbench, tree: Tree) -> Iterator[tuple[str, Result]]:
    for number, (code, result) in enumerate(results_on(bench, tree, field.claim, field.tree(field.lead))):
        is_idle = result.is_own_error or result.lacking or result.is_empty
        yield f"example {number}", Result("example", safe(code), _spelt(_as_call(result)), is_idle)


def _as_call(step: StepResult) -> CallResult:
    return CallResult(step.value or step.text.strip() or "nothing", errors=step.errors)


def _spelt(result: CallResult) -> str:
    """Long values that differ still do."""
    text = str(result)
    return f"{text} #{_digest(result.value)[:6]}" if text.endswith("…") else text


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
