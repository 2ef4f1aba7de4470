"""Finds a set of patches that passes together, with few runs.

The search starts afresh from the recorded trials at each step, so any worker can take it up.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from patchwall_core.text import one_line, short_name
from patchwall_core.trace.piles import LeftOut, Member, PileWork

Ids = tuple[str, ...]


class Untried(Exception):
    """The search needs this set tested before it can go on."""

    def __init__(self, members: Ids) -> None:
        self.members = members


class Search:
    """An earlier patch keeps its place, and the later one of a pair is left out."""

    def __init__(self, work: PileWork, applies: Callable[[Ids], bool]) -> None:
        """`applies` says whether these patches merge, in this order."""
        self._work, self._applies = work, applies
        self._members = {member.id: member for member in work.members}
        self._trials = {trial.members: trial.failures for trial in work.trials}

    def settled(self) -> PileWork:
        """Raises Untried. The accepted set is always one that a trial has passed."""
        left_out, sound = {each.id: each for each in self._work.left_out}, 0
        while True:
            # Who stood in the way of a patch may since have been left out.
            chosen, displaced = self._choose([name for name in self._members if name not in left_out])
            if not self._failures(chosen):
                omitted = (*left_out.values(), *displaced)
                return self._work.model_copy(update={"accepted": chosen, "left_out": omitted})
            sound = _shortest(chosen, self._failures, sound + 1) - 1
            left_out[chosen[sound]] = self._blamed(chosen[sound], chosen[:sound])

    def _choose(self, candidates: Sequence[str]) -> tuple[Ids, list[LeftOut]]:
        chosen: Ids = ()
        displaced = []
        for name in candidates:
            if obstacle := next(self._obstacles(self._members[name], chosen), None):
                displaced.append(obstacle)
            else:
                chosen += (name,)
        return chosen, displaced

    def _obstacles(self, member: Member, chosen: Ids) -> Iterator[LeftOut]:
        for other in map(self._members.__getitem__, chosen):
            if member.shape == other.shape or (member.task and member.task == other.task):
                how = "makes the same change as" if member.shape == other.shape else "is for the same task as"
                why = f"It {how} {self._named([other.id])}."
                yield LeftOut(id=member.id, reason="duplicate", others=(other.id,), why=why)
        if not self._applies((*chosen, member.id)):
            others = _needed(chosen, member.id, lambda some: not self._applies(some))
            why = f"It changes the same lines or files as {self._named(others)}."
            yield LeftOut(id=member.id, reason="conflict", others=others, why=why)

    def _blamed(self, name: str, earlier: Ids) -> LeftOut:
        others = _needed(earlier, name, lambda some: self._applies(some) and self._failures(some))
        first = one_line(self._failures((*others, name))[0], 300)
        where = f"Together with {self._named(others)}" if others else "On the head, even alone"
        return LeftOut(id=name, reason="fails_together", others=others, why=f"{where}: {first}")

    def _failures(self, members: Ids) -> Sequence[str]:
        if members and members not in self._trials:
            raise Untried(members)
        return self._trials.get(members, ())

    def _named(self, ids: Sequence[str]) -> str:
        return " and ".join(short_name(self._members[name].name, 60) for name in ids)


def _shortest(members: Ids, fails: Callable[[Ids], object], least: int = 0, beside: Ids = ()) -> int:
    """The length of the shortest start of `members` that fails together with `beside`. The whole does."""
    return bisect_left(range(len(members)), True, least, key=lambda n: bool(fails((*members[:n], *beside))))


def _needed(earlier: Ids, culprit: str, fails: Callable[[Ids], object]) -> Ids:
    """As few of `earlier` as it takes to fail with the culprit, found from the last to the first."""
    found: Ids = (culprit,)
    while length := _shortest(earlier, fails, beside=found):
        earlier, found = earlier[: length - 1], (earlier[length - 1], *found)
        if fails(found):
            break
    return found[:-1]
