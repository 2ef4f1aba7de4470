"""Finds a call for a traceback that comes with no code to lead to it."""

from collections.abc import Sequence
from dataclasses import replace

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.judging.stated import Stated, StepResult
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Examples
from patchwall_worker.languages.calling import Call, Callee, Calling
from patchwall_worker.observing.behaviour import prepare
from patchwall_worker.observing.behaviour.making import make_calls
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.observing.examples.script import Entry, Script
from patchwall_worker.workbench import Workbench

LONGEST_MESSAGE = 200
"""The sandbox reports no more of one."""


def script_for(bench: Workbench, language: Examples, claimed: Script) -> Script | None:
    """Of all the calls that raise the claim's error on the base, the one that the patch mends least."""
    errors = [error for error in claimed.errors if error.frames]
    if not (errors and (session := prepare(bench))):
        return None
    # Of a chain of errors, the last is the one that its writer met.
    error, calling = errors[-1], session.calling
    if not any(name in error.frames for _, names, _ in calling.chosen for name in names):
        return None
    callees = [
        _with_named_values(calling, each, error)
        for each in calling.callees(None)
        if _may_raise(calling, each, error)
    ]
    before = _results(session, bench.context.base, callees)
    raising = {call for call, result in before.items() if result and _is_the_error(result, error)}
    callees = [replace(each, calls={call: "" for call in each.calls if call in raising}) for each in callees]
    if not (after := _results(session, bench.context.patched, callees)):
        return None
    chosen = min(after, key=lambda call: (_how_well_mended(after[call], error), len(str(call))))
    return _script_of(str(chosen), language, claimed, error)


def _results(session: Session, tree: Tree, callees: Sequence[Callee]) -> dict[Call, CallResult | None]:
    made = make_calls(session, tree, callees, explains=True).results
    return {call: made.get(n) for n, call in enumerate(call for each in callees for call in each.calls)}


def _may_raise(calling: Calling, callee: Callee, error: Stated) -> bool:
    """No caller need give a private function the inputs that we would."""
    is_a_constructor = callee.names[-1] == calling.constructor
    is_named = callee.names[-1] in error.frames or (is_a_constructor and callee.names[0] in error.frames)
    return is_named and calling.is_public(callee)


def _with_named_values(calling: Calling, callee: Callee, error: Stated) -> Callee:
    return replace(
        callee, calls={**dict.fromkeys(calling.with_values_of(callee, error.text), ""), **callee.calls}
    )


def _is_the_error(result: CallResult, error: Stated) -> bool:
    """Among thousands of calls, some fail in nearly the same words for another cause."""
    innermost = [name for name in error.frames if not name.startswith("<")][-1:]
    has_its_words = result.message.partition("\n")[0].strip() == error.text[:LONGEST_MESSAGE].strip()
    return result.errors[:1] == (error.error,) and [result.raised_in] == innermost and has_its_words


def _how_well_mended(result: CallResult | None, error: Stated) -> int:
    if result is None:
        return 3  # Time ran out before it.
    if result.hangs or error.error in result.errors:
        return 0
    return 1 if result.errors else 2 if StepResult(value=result.value).is_empty else 4


def _script_of(code: str, language: Examples, claimed: Script, error: Stated) -> Script | None:
    if not (steps := language.parse(code)):
        return None
    # Whatever the claim asks for may be about this call.
    hints = [replace(each, mood="hint") for each in claimed.wishes]
    return Script([Entry(steps[0], block=1, stated=hints)], errors=[error])
