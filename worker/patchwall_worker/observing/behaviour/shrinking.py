"""Cuts a long input down to a small one that shows the same difference."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from patchwall_core.judging.behaviour import CallFacts, FunctionFacts, behaviour_of, safe
from patchwall_worker.languages.calling import Callee
from patchwall_worker.observing.behaviour.replay import Replay
from patchwall_worker.observing.behaviour.session import Session

MOST_ROUNDS, SHORT_ENOUGH = 3, 40


def shrunk(
    session: Session,
    callees: Sequence[Callee],
    functions: Mapping[int, FunctionFacts],
    unproven: Collection[str] | None,
) -> list[FunctionFacts]:
    """Adds smaller calls, of which the judge shows the shortest."""
    found, known = dict(functions), [dict(callee.calls) for callee in callees]
    was_whole, tried = session.completed, set[tuple[int, str]]()
    for _ in range(MOST_ROUNDS):
        differences = behaviour_of(list(found.values()), unproven, completed=True).differences
        shown = {(each.function, each.input) for each in differences if each.certain}
        originals: list[dict[str, CallFacts]] = [{} for _ in callees]
        asked = [replace(callee, calls={}) for callee in callees]
        for at, function in found.items():
            calls = {str(call): call for call in known[at] if len(call.arguments) > SHORT_ENOUGH}
            long = (each for each in function.calls if each.code in calls and each.base != each.patched)
            # A sequence's text is cut, so several may look like the one that is shown.
            alike = sorted(
                (f for f in long if (function.name, safe(f.code)) in shown), key=lambda f: len(f.code)
            )
            for facts in {safe(each.code): each for each in reversed(alike)}.values():
                if not facts.is_suggested and (at, facts.code) not in tried:
                    tried.add((at, facts.code))
                    smaller = dict.fromkeys(
                        session.calling.smaller(callees[at], calls[facts.code]), facts.guess
                    )
                    asked[at] = replace(asked[at], calls={**asked[at].calls, **smaller})
                    originals[at] |= dict.fromkeys(map(str, smaller), facts)
                    known[at] |= smaller
        if not any(originals):
            break
        replay = Replay(session, asked, once=True)
        for at, own in enumerate(originals):
            kept = (each for each in replay.facts(at) if each.code in own and _is_like(each, own[each.code]))
            found[at] = replace(found[at], calls=(*found[at].calls, *kept))
    session.completed = was_whole  # The difference stands, whether or not it could be shrunk.
    return list(found.values())


def _is_like(small: CallFacts, large: CallFacts) -> bool:
    """It must not turn into another difference on the way."""

    def kind(call: CallFacts) -> object:
        results = [each and (each.errors, each.is_accident, each.hangs) for each in (call.base, call.patched)]
        return results, call.base == call.patched, call.edits, call.own_fix_keeps

    return kind(small) == kind(large)
