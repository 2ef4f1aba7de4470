"""Looks further for a difference in the edits that no evidence reaches, guided by coverage."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from patchwall_core.judging.behaviour import CallFacts, FunctionFacts, behaviour_of
from patchwall_worker.languages.calling import Call, Callee
from patchwall_worker.observing.behaviour.replay import Replay
from patchwall_worker.observing.behaviour.session import Session

ROUNDS, CALLS_IN_A_ROUND = 2, 2000
_COST_OF_A_SEQUENCE, _MOST_KEPT, _WEIGHT_OF_AN_EDIT, _FEW_RESULTS = 4, 10, 4, 12


def searched(
    session: Session,
    callees: Sequence[Callee],
    functions: Mapping[int, FunctionFacts],
    unproven: Collection[str] | None,
) -> tuple[list[Callee], dict[int, FunctionFacts]]:
    """With the further calls that differ, which are then made as carefully as the first ones were."""
    callees, found, was_whole = list(callees), dict(functions), session.completed
    is_refactoring = session.bench.context.trace.inputs.refactoring
    searches = {
        at: _Search(session, callees[at], found[at], None if is_refactoring else unproven) for at in found
    }
    searches = {at: each for at, each in searches.items() if each.has_a_goal}
    for turn in range(1, ROUNDS + 1):
        known = behaviour_of(list(found.values()), unproven, completed=True).differences
        if not searches or any(each.certain and (is_refactoring or not each.tested) for each in known):
            break
        share = CALLS_IN_A_ROUND // len(searches)
        asked = [each.next_calls(share, is_bold=turn == ROUNDS) for each in searches.values()]
        replay = Replay(session, asked, once=True)
        asked = [each.worth_keeping(replay.facts(place)) for place, each in enumerate(searches.values())]
        replay = Replay(session, asked)
        for place, at in enumerate(searches):
            callees[at] = replace(callees[at], calls={**callees[at].calls, **asked[place].calls})
            found[at] = replace(found[at], calls=(*found[at].calls, *replay.facts(place)))
    session.completed = was_whole  # What the first calls showed stands, however far the search got.
    return callees, found


class _Search:
    def __init__(
        self, session: Session, callee: Callee, function: FunctionFacts, unproven: Collection[str] | None
    ) -> None:
        self._calling, self._callee, self._function = session.calling, callee, function
        self._edits = {
            e: inside for e, inside in session.edits.items() if unproven is None or e.mark in unproven
        }
        self._chance = random.Random(0)
        self._calls = {str(call): call for call in callee.calls}
        self._ways = defaultdict[tuple[object, ...], list[CallFacts]](list)
        """The calls, by the lines that they ran and the kind of result that they gave."""
        self._has_few_results = len({call.base for call in function.calls}) <= _FEW_RESULTS
        self._learn(function.calls)

    @property
    def has_a_goal(self) -> bool:
        """Some call comes as far as an edited function, and the results can be trusted."""
        calls = [own[0] for own in self._ways.values()]
        ran = {place for call in calls for place in call.lines}
        is_near = any((edit.path, n) in ran for edit in self._edits.values() for n in edit.function)
        is_near = is_near or any(call.edits & self._edits.keys() for call in calls)
        is_steady = all(call.base_again in (None, call.base) for call in self._function.calls)
        return is_near and is_steady and self._function.is_public

    def next_calls(self, count: int, *, is_bold: bool) -> Callee:
        """Each way gets its share, so a rare one is tried as often as the usual one."""
        ways, chance, found = list(self._ways.values()), self._chance, dict[Call, str]()
        weights = [_WEIGHT_OF_AN_EDIT if own[0].edits & self._edits.keys() else 1 for own in ways]
        alike = defaultdict[str, list[CallFacts]](list)
        for own in ways:
            alike[own[0].guess] += own
        count //= _COST_OF_A_SEQUENCE if self._function.is_sequence else 1
        for parent in map(chance.choice, chance.choices(ways, weights, k=count)):
            call, other = (self._calls[each.code] for each in (parent, chance.choice(alike[parent.guess])))
            call = self._calling.varied(self._callee, call, other, chance, is_bold=is_bold)
            if self._calls.setdefault(str(call), call) is call:
                found[call] = parent.guess
        return replace(self._callee, calls=found)

    def worth_keeping(self, calls: Sequence[CallFacts]) -> Callee:
        """The shortest few that differ, of each guess. Others show how far the other guesses get."""
        kept = defaultdict[str, list[CallFacts]](list)
        for call in sorted(self._learn(calls), key=lambda each: len(each.code)):
            differs = call.base and call.patched and call.patched.differs_from(call.base)
            if differs and call.edits & self._edits.keys():
                kept[call.guess].append(call)
        found = [call for own in kept.values() for call in own[:_MOST_KEPT]]
        found += {(own[0].guess, own[0].lines): own[0] for own in self._ways.values() if any(kept)}.values()
        return replace(self._callee, calls={self._calls[call.code]: call.guess for call in found})

    def _learn(self, calls: Iterable[CallFacts]) -> list[CallFacts]:
        """Gives those that the base accepts."""
        accepted = []
        for call in calls:
            if call.code in self._calls and call.base and not (call.base.is_accident or call.hangs):
                kind = call.base.value if self._has_few_results else len(call.base.value).bit_length()
                self._ways[call.guess, call.lines, call.base.errors, kind].append(call)
                accepted.append(call)
        return accepted
