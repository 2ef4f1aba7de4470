"""Makes the same calls on both trees outside the test runner, each time in a reset sandbox."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from patchwall_core.judging.behaviour import CallFacts, CallResult
from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import STEPS, Callee
from patchwall_worker.observing.behaviour.making import Made, make_calls
from patchwall_worker.observing.behaviour.own_fix import with_functions
from patchwall_worker.observing.behaviour.session import Session

_LONGEST_TEST = 1000


class Replay:
    def __init__(self, session: Session, callees: Sequence[Callee], *, once: bool = False) -> None:
        """`once` is for functions whose results are known to be steady."""
        self._session, self._callees, self._context = session, callees, session.bench.context
        self._starts = [0, *accumulate(len(callee.calls) for callee in callees)]
        base, patched = self._context.base, self._context.patched
        self._base = self._patched = self._under_test = self._again = self._run(base).results
        self._lines: dict[int, set[tuple[str, int]]] = {}
        guesses = [guess for callee in callees for guess in callee.calls.values()]
        if all(result.is_accident and guesses[n % len(guesses)] for n, result in self._base.items()):
            return  # No guess at the arguments works, so further runs could show nothing.
        self._patched, self._lines = self._run(patched, is_measured=True)
        self._under_test = self._patched if once else self._run(patched, under_test=True).results
        if not once and not self._base == self._patched == self._under_test:
            # The base runs first and last, so that the passing of time shows on it too.
            self._again = self._run(base, seeks_chance=True, under_test=True).results

    def facts(self, place: int) -> tuple[CallFacts, ...]:
        callee, numbers = self._callees[place], range(*self._starts[place : place + 2])
        hides, found, calling = self._hides_from_tests(numbers), [], self._session.calling
        for (call, guess), n in zip(callee.calls.items(), numbers, strict=True):
            before, after = self._base.get(n), self._patched.get(n)
            hidden = self._under_test.get(n) if hides and self._under_test.get(n) != after else None
            if not (before and (after or before.hangs)):
                continue  # It cannot be made, or time ran out.
            differs = before != after or hidden is not None
            shown = calling.shown(str(call))
            if shown != str(call) and hidden is None and calling.may_hold_state_otherwise(callee):
                continue
            edits = self._ran(callee, self._lines.get(n, set()), differs=differs)
            if call.name == STEPS and edits and differs:
                # A changed constant or default runs no line, and may be the cause all the same.
                edits |= {
                    e for e, inside in self._session.edits.items() if inside.path == callee.path
                } - self._unproven
            test = calling.as_test(callee, str(call), before.value) if differs and call.name != STEPS else ""
            found.append(
                CallFacts(
                    code=shown,
                    is_borrowed=shown != str(call),
                    is_suggested=call.arguments in callee.suggested,
                    base=before,
                    patched=after,
                    base_again=self._again.get(n),
                    under_test=hidden,
                    edits=self._to_blame(n, edits) if differs else edits,
                    own_fix=self._with_own_fix.get(n) if differs and edits - self._unproven else None,
                    guess=guess,
                    lines=frozenset(self._lines.get(n, ())),
                    test=test if len(test) <= _LONGEST_TEST else "",
                )
            )
        return tuple(found)

    def _hides_from_tests(self, numbers: range) -> bool:
        """Chance that the patch brings in would look the same, unless both results come again."""
        runs = (self._patched, self._under_test)
        made = [n for n in numbers if n in runs[0] and n in runs[1]]
        if not (differing := [n for n in made if runs[0][n] != runs[1][n]]):
            return False
        pairs = list(zip(runs, self._second_runs, strict=True))
        again = [n for n in made if all(n in second for _, second in pairs)]
        return not set(again).isdisjoint(differing) and all(
            one[n] == two[n] for one, two in pairs for n in again
        )

    @cached_property
    def _second_runs(self) -> list[dict[int, CallResult]]:
        return [
            self._run(self._context.patched, seeks_chance=True, under_test=is_on).results
            for is_on in (False, True)
        ]

    def _to_blame(self, number: int, edits: frozenset[Edit]) -> frozenset[Edit]:
        """A proven edit must not vouch for another in the same call, if that one changes the result."""
        unproven = edits & self._unproven
        if not unproven or unproven == edits:
            return edits
        alone = self._with_proven_edits_alone.get(number)
        return unproven if alone and not alone.is_accident and alone != self._patched.get(number) else edits

    @cached_property
    def _unproven(self) -> frozenset[Edit]:
        marks = self._context.trace.evidence.unproven_edits or ()
        return frozenset(edit for edit in self._session.edits if edit.mark in marks)

    @cached_property
    def _with_proven_edits_alone(self) -> dict[int, CallResult]:
        base, patched = self._context.base, self._context.patched
        lines = {
            edit.path: set[int]() for edit in self._unproven if edit.path in base and edit.path in patched
        }
        for edit in self._unproven:
            lines.get(edit.path, set()).update(edit.lines)
        undone = {path: _undone(base.read(path), patched.read(path), own) for path, own in lines.items()}
        return self._try(patched.with_files(undone))

    @cached_property
    def _with_own_fix(self) -> dict[int, CallResult]:
        generation, project = self._context.trace.generation, self._session.bench.project
        files = with_functions(self._session.calling, generation.own_fix) if generation else {}
        files = {project.outer_path(path): text for path, text in files.items()}
        return self._try(self._context.base.with_files(files)) if files else {}

    def _try(self, tree: Tree) -> dict[int, CallResult]:
        """Half a patch need not build, and nor need a model's."""
        was_whole, results = self._session.completed, self._run(tree).results
        self._session.completed = was_whole
        return results

    def _run(self, tree: Tree, **how: bool) -> Made:
        return make_calls(self._session, tree, self._callees, **how)

    def _ran(self, callee: Callee, lines: set[tuple[str, int]], *, differs: bool) -> frozenset[Edit]:
        """The edits that a call ran. Of a changed default, a deletion or a constant, no line runs."""

        def any_ran(edit: Edit, numbers: Sequence[int]) -> bool:
            return any((edit.path, number) in lines for number in numbers)

        def is_beside(edit: Edit) -> bool:
            return edit.path == callee.path and not edit.function

        own, words = self._session.edits.items(), callee.function.words
        found = frozenset(
            edit
            for edit, inside in own
            if any_ran(inside, inside.lines or inside.function)
            or (not inside.function and words & {*inside.names})
        )
        if found or not (lines and (differs or callee.is_edited)):
            return found
        return frozenset(
            edit for edit, inside in own if is_beside(inside) or any_ran(inside, inside.function)
        )


def _undone(old: bytes, new: bytes, numbers: Collection[int]) -> bytes:
    """The new text, without the changes that hold these lines of it."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    parts = (
        before[i:j] if any(number in numbers for number in range(k + 1, m + 1)) else after[k:m]
        for _, i, j, k, m in SequenceMatcher(None, before, after).get_opcodes()
    )
    return b"".join(line for part in parts for line in part)
