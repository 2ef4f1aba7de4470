"""Finds calls for a traceback that comes with no code to lead to it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.judging.stated import Stated
from patchwall_worker.languages.base import Examples, Step
from patchwall_worker.languages.calling import Callee, Calling
from patchwall_worker.observing.behaviour import prepare
from patchwall_worker.observing.behaviour.making import make_calls
from patchwall_worker.observing.examples.script import Entry, Script
from patchwall_worker.workbench import Workbench

MOST_OF_A_KIND, MOST_OBJECTS = 50, 20


def script_for(bench: Workbench, language: Examples, claimed: Script, claim: str) -> Script | None:
    """Calls that raise the claim's error on the base, and then some that work or are refused there."""
    errors = [error for error in claimed.errors if error.frames]
    if not (errors and (session := prepare(bench))):
        return None
    # Of a chain of errors, the last is the one that its writer met.
    error, calling = errors[-1], session.calling
    calling.most_objects = MOST_OBJECTS  # The cause of the error may lie in the object.
    callees = [
        replace(each, calls={**dict.fromkeys(calling.with_values_of(each, error.text), ""), **each.calls})
        for each in calling.callees(None)
        if _is_in(error, each, calling) and f"{PurePosixPath(each.path).stem}." in claim
    ]
    codes = [str(call) for each in callees for call in each.calls]
    results = make_calls(session, bench.context.base, callees, explains=True).results
    made = {code: results[number] for number, code in enumerate(codes) if number in results}
    raising = [code for code, result in made.items() if _is_the_error(result, error)]
    working = {code for code, each in made.items() if not (each.is_accident or each.hangs)}.difference(
        raising
    )
    # Of several wishes, none is known to be about these calls.
    hints = [replace(each, mood="hint") for each in claimed.wishes] if len({*claimed.wishes}) == 1 else []
    entries = [Entry(step, 1, hints) for step in _steps(raising, language)]
    return Script([*entries, *(Entry(s, 1) for s in _steps(working, language))], [error]) if entries else None


def _is_in(error: Stated, callee: Callee, calling: Calling) -> bool:
    """A stack of JavaScript names a constructor by its class."""
    is_a_constructor = callee.names[-1] == calling.constructor
    is_named = callee.names[-1] in error.frames or (is_a_constructor and callee.names[0] in error.frames)
    return is_named and calling.is_public(callee)


def _is_the_error(result: CallResult, error: Stated) -> bool:
    """Among thousands of calls, some fail in nearly the same words for another cause."""
    innermost = [name for name in error.frames if not name.startswith("<")][-1:]
    has_its_words = result.message.partition("\n")[0].strip() == error.text.strip()
    return result.errors[:1] == (error.error,) and [result.raised_in] == innermost and has_its_words


def _steps(codes: Iterable[str], language: Examples) -> list[Step]:
    """The shortest first, and evenly from there to the longest."""
    ordered = sorted(codes, key=lambda code: (len(code), code))
    count = min(len(ordered), MOST_OF_A_KIND)
    chosen = (ordered[place * len(ordered) // count] for place in range(count))
    return [step for code in chosen for step in language.parse(code) or ()]
