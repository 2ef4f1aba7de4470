"""Runs each set of files in a child of the process that collected them, and then each part of a long file.

No child finds a cache that another has filled, so each is seen to run all the code that it depends on.
"""

from __future__ import annotations

import marshal
import os
import signal
import tempfile
from collections.abc import Callable
from os import _exit
from time import monotonic
from typing import Any, NamedTuple

from .footprints import Footprints
from .keys import Keys, files_in
from .leftovers import EVERYONE
from .parts import first_part, part_name

PATIENCE, MARGIN_SECONDS = 3, 10


def from_a_child(work: Callable[[], bytes], seconds: float = 0) -> bytes:
    """Empty if the child dies, or takes longer than `seconds`."""
    with tempfile.TemporaryFile() as answer:
        if pid := os.fork():
            os.waitpid(pid, 0)
            answer.seek(0)
            return answer.read()
        try:
            if seconds:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(int(seconds))
            answer.write(work())
            answer.flush()
        finally:
            _exit(0)


class Turn(NamedTuple):
    keys: bytes
    outcomes: dict[str, list[str]]
    seconds: dict[str, float]


class Apart:
    """It is a plugin too, and hears how each test fares."""

    def __init__(self, seen: Footprints, root: str, in_child: Callable[[], None], canary: str) -> None:
        self.parts: dict[str, list[str]] = {}
        self.units: tuple[str, ...] = ()
        """In a child, whose turn it is."""
        self._seen, self._root, self._in_child, self._canary = seen, root, in_child, canary
        self._turn = Turn(b"", {}, {})
        self._overheads: list[float] = []

    def pytest_runtest_logreport(self, report: Any) -> None:
        _, outcomes, seconds = self._turn
        outcomes.setdefault(report.nodeid, []).append(str(report.outcome))
        seconds[report.nodeid] = seconds.get(report.nodeid, 0) + report.duration

    def run(self, sets: dict[tuple[str, ...], list[Any]], part_seconds: float, spare_seconds: float) -> None:
        """A child that dies leaves its tests without results, and so spoils the run."""
        seen, turns = self._seen, {}
        whole = seen.name_all()
        for files, items in sets.items():
            if turn := self._take_turn(files, items):
                turns[files] = turn
            else:
                whole.uses[EVERYONE] |= seen.number(*files)
        deadline = monotonic() + spare_seconds
        for files, turn in sorted(turns.items(), key=lambda each: -sum(each[1].seconds.values())):
            is_long = len(files) == 1 and sum(turn.seconds.values()) > 2 * part_seconds > 0
            parts = self._cut(files[0], sets[files], turn, part_seconds, deadline) if is_long else []
            for each in parts:
                whole.take_in(each)
            whole.take_in(turn.keys, but_for=parts)

    def _cut(self, file: str, items: list[Any], whole: Turn, least: float, deadline: float) -> list[bytes]:
        """What each part uses. Nothing, unless every test fares as it did among the others."""
        items = [item for item in items if not (self._canary and self._canary in item.nodeid.lower())]
        parts: dict[str, list[str]] = {}
        # A part that finds one of these is not seen to run the code that made it.
        keys, litter = [], set(filter(os.path.isfile, files_in(whole.keys, "write")))
        while items:
            # Where a process has much to set up, or the time is over, parts get longer.
            overhead = sum(self._overheads) / (len(self._overheads) + 1)
            part = first_part(items, whole.seconds, max(least, overhead))
            part = part if monotonic() < deadline else items
            if len(part) == len(items) and not parts:
                return []
            name, started = part_name(file, len(parts) + 1), monotonic()
            expected = sum(whole.seconds.get(item.nodeid, 0) for item in part)
            self._seen.number(name)
            self.parts[name] = parts[name] = [item.nodeid for item in part]
            turn = self._take_turn((name,), part, PATIENCE * sum(whole.seconds.values()) + MARGIN_SECONDS)
            self._overheads.append(monotonic() - started - expected)
            is_alike = turn and turn.outcomes == {i: whole.outcomes.get(i) for i in parts[name]}
            if not (turn and is_alike and litter.isdisjoint(files_in(turn.keys, "read"))):
                for each in parts:
                    del self.parts[each], self._seen.files[each]
                return []
            keys.append(turn.keys)
            items = items[len(part) :]
        return keys

    def _take_turn(self, units: tuple[str, ...], items: list[Any], seconds: float = 0) -> Turn | None:
        """Only a whole file reports its results, and only a part has a limit."""

        def work() -> bytes:
            seen = self._seen
            if not seconds:
                self._in_child()
            self.units, seen.keys = units, Keys(self._root)
            seen.enter(*units)
            for item, following in zip(items, [*items[1:], None]):
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            return marshal.dumps((seen.name_all().dumped(), *self._turn[1:]))

        answer = from_a_child(work, seconds)
        return Turn(*marshal.loads(answer)) if answer else None
