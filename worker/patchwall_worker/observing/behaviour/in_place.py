"""Where no call can be replayed, those that the base's own tests make are compared as they happen."""

from collections.abc import Mapping

from patchwall_core.judging.behaviour import CallFacts, CallResult
from patchwall_core.judging.observations import Edit
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import SETTER, Callee, Witnessed
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.runners.requests import TestRequest

MOST_TESTS = 20


def calls_in_place(
    session: Session, callees: Mapping[int, Callee], measured: TestRun
) -> dict[int, tuple[CallFacts, ...]]:
    bench, base_tree, coverage = session.bench, session.bench.context.base, measured.coverage or {}
    edits = {
        at: frozenset(edit for edit, inside in session.edits.items() if lies_in(inside, callee))
        for at, callee in callees.items()
    }
    places = [(e.path, number) for own in edits.values() for e in own for number in e.lines or e.function]
    ran = [tests for path, n in places if (tests := coverage.get(path, {}).get(n)) is not None]
    reaching = sorted({test for tests in ran for test in tests if test})
    near = session.calling.tests_near(callees.values()) if ran and not reaching else ()
    if not (reaching or near):
        return {}
    request = TestRequest(
        only=tuple(reaching[:MOST_TESTS]) or None,
        files=tuple(map(bench.project.outer_path, near)) or None,
        coverage=tuple({path for path, _ in places}),
        witnessed=tuple({callee.names[-1].removesuffix(SETTER) for callee in callees.values()}),
        explain=False,
    )

    def run(tree: Tree) -> Mapping[Witnessed, CallResult]:
        ran = bench.test("calls", tree, request, lenient=True, test_seconds=session.seconds, record=False)
        session.completed &= ran.status == "completed"
        if ran.stopped_by:
            return {}
        return session.calling.witnessed(session.shell(tree), on_base=tree is base_tree)

    base, patched = run(base_tree), run(bench.guard_tree)
    differs = any(patched.get(call, result) != result for call, result in base.items())
    again = run(base_tree) if differs else base

    def facts(call: Witnessed, own: frozenset[Edit]) -> CallFacts:
        code = f"{'.'.join(call.names)}({call.arguments}) in {call.test}"
        return CallFacts(code, base[call], patched.get(call), again.get(call), edits=own)

    return {
        at: tuple(
            facts(call, edits[at]) for call in base if (call.path, call.names) == (each.path, each.names)
        )
        for at, each in callees.items()
    }


def lies_in(edit: Edit, callee: Callee) -> bool:
    return edit.path == callee.path and bool(edit.function) and edit.function[-1] in callee.function.lines
