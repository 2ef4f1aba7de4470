"""Finds the one place of each hunk in a file, by exact context, or refuses."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from patchwall_core.diff.limits import Effort
from patchwall_core.diff.sections import Repairs, WrittenHunk, inapplicable
from patchwall_core.errors import BadPatch
from patchwall_core.text import one_line


class AlreadyThere(Exception):
    """The file holds the hunk's new side in place of its old one."""

    def __init__(self, number: int) -> None:
        self.number = number


class Placer:
    def __init__(self, lines: list[bytes], path: str, effort: Effort, repairs: Repairs) -> None:
        self._lines, self._path, self._effort, self._repairs = lines, path, effort, repairs
        self._shift = 0  # how far the previous hunk was from its line number
        self._floor = 0  # where the previous hunk's changes end

    def place(self, hunk: WrittenHunk, number: int) -> int:
        """The index of the hunk's first old line."""
        old, new = hunk.side(b"-"), hunk.side(b"+")
        stated = None if hunk.start is None else max(hunk.start - bool(old), 0)
        at = self._by_context(hunk, old, stated, number) if old else self._by_number(hunk, stated, number)
        if old and old != new and self._repeats(hunk, at, stated, old, new):
            raise AlreadyThere(number)
        if stated is None and self._lines:
            self._repairs.add(f"{self._path}: placed hunks without line numbers by their context.")
        elif stated is not None and at != stated:
            self._repairs.add(f"{self._path}: hunk {number} matches at line {at + 1}, not {stated + 1}.")
        self._shift = 0 if stated is None else at - stated
        self._floor = at + len(old) - hunk.margins()[1]
        return at

    def _by_number(self, hunk: WrittenHunk, stated: int | None, number: int) -> int:
        if not self._lines or hunk.at_end:
            return len(self._lines)
        if stated is None or self._shift:
            raise self._ambiguous(number, "has no context, and no line number that can be trusted")
        if stated > len(self._lines):
            raise inapplicable(f"Hunk {number} of {self._path} adds lines after line {stated}, past its end.")
        return stated

    def _by_context(self, hunk: WrittenHunk, old: list[bytes], stated: int | None, number: int) -> int:
        expected = set() if stated is None else {stated, stated + self._shift}
        if hunk.at_end:
            expected = {len(self._lines) - len(old)}
        if len(old) == len(self._lines):
            expected = {0}
        places = [at for at in sorted(expected) if self._holds(old, at)]
        # Lines that are only removed, with no context, are known by their number alone.
        if not places and (stated is None or hunk.side(b"+")):
            places = self._narrowed(self._find(old), hunk)
        if len(places) > 1:
            lines = ", ".join(str(at + 1) for at in places[:5]) + (", ..." if len(places) > 5 else "")
            raise self._ambiguous(number, f"matches in {len(places):,} places (lines {lines})")
        if places:
            return places[0]
        if (new := hunk.side(b"+")) and self._find(new):
            raise AlreadyThere(number)
        raise inapplicable(
            f"Hunk {number} of {self._path} does not match the base: {self._why(old, stated)}."
        )

    def _narrowed(self, places: list[int], hunk: WrittenHunk) -> list[int]:
        lead = hunk.margins()[0]
        later = [at for at in places if at + lead >= self._floor] or places
        if len(later) < 2 or not hunk.anchors:
            return later
        self._effort.spend(len(self._lines) * len(hunk.anchors))
        after = 0
        for depth, anchor in enumerate(hunk.anchors):
            found = [n for n in range(after, len(self._lines)) if self._lines[n].strip().startswith(anchor)]
            if not found or (len(found) > 1 and not depth):
                return later
            after = found[0]
        return [at for at in later if at + lead >= after][:1] or later

    def _repeats(
        self, hunk: WrittenHunk, at: int, stated: int | None, old: list[bytes], new: list[bytes]
    ) -> bool:
        """Whether the old side matches only because it is part of the new side, or has a twin elsewhere."""
        lead, trail = hunk.margins()
        if len(new) > len(old) and lead and not trail and self._holds(new, at):
            return True
        if len(new) > len(old) and trail and not lead and self._holds(new, at + len(old) - len(new)):
            return True
        moved = stated is not None and at not in (stated, stated + self._shift)
        return (
            moved
            and bool(new)
            and self._holds(new, (stated or 0) + self._shift)
            and not (self._holds(new, at) or self._holds(new, at + len(old) - len(new)))
        )

    def _holds(self, lines: list[bytes], at: int) -> bool:
        self._effort.spend(1 + len(lines) // 8)
        return at >= 0 and self._lines[at : at + len(lines)] == lines

    @cached_property
    def _places(self) -> dict[bytes, list[int]]:
        places = defaultdict(list)
        for at, line in enumerate(self._lines):
            places[line].append(at)
        return places

    def _find(self, lines: list[bytes]) -> list[int]:
        rarest = min(range(len(lines)), key=lambda n: len(self._places.get(lines[n], ())))
        candidates = self._places.get(lines[rarest], ())
        self._effort.spend(len(candidates) * (4 + sum(map(len, lines)) // 256))
        return [at - rarest for at in candidates if self._holds(lines, at - rarest)]

    def _why(self, old: Sequence[bytes], stated: int | None) -> str:
        if absent := next((line for line in old if line not in self._places), None):
            alike = next((line for line in self._places if line.split() == absent.split()), None)
            hint = " (one differs from it only in white space)" if alike else ""
            return f"the file has no line `{one_line(absent.decode(errors='replace'), 80)}`{hint}"
        return "its lines are not together" if stated is None else f"its lines are not at line {stated + 1}"

    def _ambiguous(self, number: int, fact: str) -> BadPatch:
        return inapplicable(
            f"Hunk {number} of {self._path} is ambiguous: it {fact}.",
            "Give it more context or its exact line number, as `git diff` does.",
        )
