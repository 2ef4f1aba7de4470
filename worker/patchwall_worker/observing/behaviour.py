"""Makes the same calls on the base and with the patch, each time in a reset sandbox."""

import json
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from pydantic import TypeAdapter

from patchwall_core.judging.behaviour import CallFacts, CallResult, FunctionFacts, behaviour_of
from patchwall_core.judging.observations import Edit
from patchwall_core.trace.behaviour import Behaviour
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Callee, Calling, Turn
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.runners.requests import BuildRequest
from patchwall_worker.workbench import Workbench

_RUNS = 4
"""Each may take an equal part of the time."""
_LONGEST_TEST = 1000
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

    def compare(self, *, has_records: bool) -> Behaviour | None:
        """`has_records` says that the sandbox is as the tests left it when they recorded their calls."""
        bench, context, calling = self._bench, self._bench.context, self._calling
        if not (calling and calling.chosen):
            return None
        shell = bench.project.shell(bench.sandbox_for(context.patched), time.monotonic())
        callees = calling.callees(shell if has_records else None)

        def run(tree: Tree, **how: bool) -> _Run:
            return self._run(calling, callees, tree, Turn(bench.project.inner(tree), **how))

        base, again = run(context.base), run(context.base, other_hashes=True, under_test=True)
        patched, under_test = run(context.patched, is_measured=True), run(context.patched, under_test=True)
        hiding = {
            n: result for n, result in under_test.results.items() if patched.results.get(n, result) != result
        }
        if hiding:  # Chance that the patch brings in would look the same.
            second, other = run(context.patched), run(context.patched, under_test=True)
            is_steady = second.results == patched.results and other.results == under_test.results
            hiding = hiding if is_steady else {}
        numbers, functions = count(), []
        for callee in callees:
            calls = []
            for call, guess in callee.calls.items():
                code, n = str(call), next(numbers)
                before, after = base.results.get(n), patched.results.get(n)
                differs = before != after or n in hiding
                test = calling.as_test(callee, code, before.value) if before and differs else ""
                edits = self._ran(callee, patched.lines.get(n, set()), differs=differs)
                facts = (before, after, again.results.get(n), hiding.get(n), edits, guess)
                calls.append(CallFacts(code, *facts, test * (len(test) <= _LONGEST_TEST)))
            name, path = calling.full_name(callee), bench.project.outer_path(callee.path)
            is_public = calling.is_public(callee)
            functions.append(
                FunctionFacts(name, path, callee.function.lines, tuple(calls), is_public, callee.is_edited)
            )
        return behaviour_of(functions, context.trace.evidence.unproven_edits, completed=self._completed)

    def _run(self, calling: Calling, callees: Sequence[Callee], tree: Tree, turn: Turn) -> _Run:
        bench, secret, found = self._bench, secrets.token_hex(8), _Run({}, {})
        if not any(callee.calls for callee in callees):
            return found
        if not bench.build(tree, BuildRequest(lenient=True)).ok:
            self._completed = False
            return found
        deadline = time.monotonic() + bench.context.trace.config.behaviour.seconds / _RUNS
        outcome = calling.run(bench.project.shell(bench.sandbox_for(tree), deadline), turn, callees, secret)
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
