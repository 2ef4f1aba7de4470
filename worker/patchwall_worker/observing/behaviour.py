"""Makes the same calls on the base and with the patch, each time in a reset sandbox."""

import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from pydantic import TypeAdapter

from patchwall_core.judging.behaviour import CallFacts, CallResult, FunctionFacts, behaviour_of
from patchwall_core.judging.observations import Edit
from patchwall_core.results import TestRun
from patchwall_core.trace.behaviour import Behaviour
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Callee, Calling, Turn, Witnessed
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.workbench import Workbench

_LONGEST_TEST, _MOST_TESTS = 1000, 20
_RESULT, _LINES = TypeAdapter(CallResult), TypeAdapter(set[tuple[str, int]])


class _Run(NamedTuple):
    """By the calls' numbers."""

    results: dict[int, CallResult]
    lines: dict[int, set[tuple[str, int]]]


class Replay:
    def __init__(self, bench: Workbench) -> None:
        context, project = bench.context, bench.project
        self._bench, self._completed = bench, True
        files = (
            changes_of(project, context.base, context.patched)
            if context.trace.config.behaviour.enabled
            else ()
        )
        self._edits = {
            edit: replace(edit, path=inside)
            for file in files
            for edit in file.edits
            if not edit.adds
            for inside in project.inner_paths([edit.path])
        }
        inner = list(self._edits.values())
        self._calling = project.toolchain.calling(project.inner(context.patched), inner) if inner else None
        self.recorded_names = self._calling.recorded_names if self._calling else ()

    def compare(self, measured: TestRun) -> Behaviour | None:
        """`measured` is the run of the tests that recorded their calls, and the last that the sandbox saw."""
        bench, context, calling = self._bench, self._bench.context, self._calling
        if not (calling and calling.chosen):
            return None
        callees = calling.callees(self._shell(context.patched) if measured.status == "completed" else None)
        functions = [
            FunctionFacts(
                calling.full_name(callee),
                bench.project.outer_path(callee.path),
                callee.function.lines,
                calls,
                calling.is_public(callee),
                callee.is_edited,
            )
            for callee, calls in zip(callees, self._replayed(calling, callees), strict=True)
        ]
        unproven = context.trace.evidence.unproven_edits
        unreached = behaviour_of(functions, unproven, completed=True).unreached
        left = {at: callee for at, callee in enumerate(callees) if functions[at].name in unreached}
        for at, calls in zip(left, self._in_place(calling, list(left.values()), measured), strict=False):
            functions[at] = replace(functions[at], calls=calls)
        return behaviour_of(functions, unproven, completed=self._completed)

    def _replayed(self, calling: Calling, callees: Sequence[Callee]) -> Iterator[tuple[CallFacts, ...]]:
        bench, context = self._bench, self._bench.context

        def run(tree: Tree, **how: bool) -> _Run:
            return self._run(calling, callees, tree, Turn(bench.project.inner(tree), **how))

        base, again = run(context.base), run(context.base, other_hashes=True, under_test=True)
        patched, under_test = run(context.patched, is_measured=True), run(context.patched, under_test=True)
        hiding = {
            n: result for n, result in under_test.results.items() if patched.results.get(n, result) != result
        }
        if hiding:  # Chance that the patch brings in would look the same.
            second, other = run(context.patched).results, run(context.patched, under_test=True).results
            hiding = {
                n: r for n, r in hiding.items() if (second.get(n), other.get(n)) == (patched.results[n], r)
            }
        numbers = count()
        for callee in callees:
            calls, own = [], [next(numbers) for _ in callee.calls]
            # One call that gives the same twice may still have done so by chance.
            is_steady = all(n in hiding or patched.results.get(n) == under_test.results.get(n) for n in own)
            for (call, guess), n in zip(callee.calls.items(), own, strict=True):
                before, after, hidden = (
                    base.results.get(n),
                    patched.results.get(n),
                    hiding.get(n) if is_steady else None,
                )
                differs = before != after or hidden is not None
                test = calling.as_test(callee, str(call), before.value) if before and differs else ""
                edits = self._ran(callee, patched.lines.get(n, set()), differs=differs)
                facts = (before, after, again.results.get(n), hidden, edits, guess)
                calls.append(CallFacts(str(call), *facts, test * (len(test) <= _LONGEST_TEST)))
            yield tuple(calls)

    def _in_place(
        self, calling: Calling, callees: list[Callee], measured: TestRun
    ) -> list[tuple[CallFacts, ...]]:
        """Where no call can be replayed, those that the base's own tests make are compared as they happen."""
        bench, context = self._bench, self._bench.context
        edits = [
            frozenset(e for e, inside in self._edits.items() if _lies_in(inside, each)) for each in callees
        ]
        places = [(e.path, number) for own in edits for e in own for number in e.lines or e.function]
        reaching = {
            test for path, n in places for test in (measured.coverage or {}).get(path, {}).get(n) or ()
        }
        if not reaching:
            return []
        request = TestRequest(
            only=tuple(sorted(reaching)[:_MOST_TESTS]),
            coverage=tuple({path for path, _ in places}),
            witnessed=tuple({each.names[-1] for each in callees}),
            explain=False,
        )

        def run(tree: Tree) -> Mapping[Witnessed, CallResult]:
            ran = bench.test("calls", tree, request, lenient=True, test_seconds=self._seconds, record=False)
            self._completed &= ran.status == "completed"
            return (
                calling.witnessed(self._shell(tree), on_base=tree is context.base)
                if not ran.stopped_by
                else {}
            )

        base, patched = run(context.base), run(bench.guard_tree)
        again = (
            base
            if all(patched.get(call, result) == result for call, result in base.items())
            else run(context.base)
        )
        return [
            tuple(
                CallFacts(
                    f"{'.'.join(c.names)}({c.arguments}) in {c.test}",
                    result,
                    patched.get(c),
                    again.get(c),
                    None,
                    own,
                )
                for c, result in base.items()
                if (c.path, c.names) == (callee.path, callee.names)
            )
            for callee, own in zip(callees, edits, strict=True)
        ]

    @property
    def _seconds(self) -> float:
        return self._bench.context.trace.config.behaviour.seconds

    def _shell(self, tree: Tree) -> Shell:
        return self._bench.project.shell(self._bench.sandbox_for(tree), time.monotonic() + self._seconds)

    def _run(self, calling: Calling, callees: Sequence[Callee], tree: Tree, turn: Turn) -> _Run:
        bench, secret, found = self._bench, secrets.token_hex(8), _Run({}, {})
        if not any(callee.calls for callee in callees):
            return found
        if not bench.build(tree, BuildRequest(lenient=True)).ok:
            self._completed = False
            return found
        outcome = calling.run(self._shell(tree), turn, callees, secret)
        self._completed &= outcome.ok
        for line in outcome.report.decode(errors="replace").split("\n"):
            with suppress(ValueError, TypeError, LookupError, RecursionError):
                [event] = json.loads(line.partition(secret)[2])
                found.lines[event["call"]] = _LINES.validate_python(event.get("lines", ()))
                found.results[event["call"]] = _RESULT.validate_python(event)
        return found

    def _ran(self, callee: Callee, lines: set[tuple[str, int]], *, differs: bool) -> frozenset[Edit]:
        """The edits that a call ran. Of a changed default, a deletion or a constant, no line runs."""

        def is_run(edit: Edit) -> bool:
            is_used = not edit.function and edit.path == callee.path and callee.function.words & {*edit.names}
            return bool(is_used) or any(
                (edit.path, number) in lines for number in edit.lines or edit.function
            )

        def may_have_run(edit: Edit) -> bool:
            in_callee = edit.path == callee.path and not edit.function
            return in_callee or any((edit.path, number) in lines for number in edit.function)

        own = self._edits.items()
        found = frozenset(edit for edit, inside in own if is_run(inside))
        is_due = not found and (differs or callee.is_edited) and bool(lines)
        return frozenset(edit for edit, inside in own if may_have_run(inside)) if is_due else found


def _lies_in(edit: Edit, callee: Callee) -> bool:
    return edit.path == callee.path and any(number in callee.function.lines for number in edit.function[-1:])
