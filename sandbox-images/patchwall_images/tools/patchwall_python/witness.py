"""Writes down what some functions give when the tests call them, whatever their arguments are."""

from __future__ import annotations

import contextlib
import dis
import fcntl
import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from json.encoder import JSONEncoder
from os import write
from types import FrameType
from typing import Any

from . import places
from .spelling import Spelling, capped

CALLS_IN_A_TEST, MOST_CALLS = 4, 1000
SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Witness:
    def __init__(self, names: Sequence[str], tests: Sequence[str]) -> None:
        """`tests` are the ids by their numbers, as far as the run has come."""
        self._names, self._tests, self._encode = frozenset(names), tests, JSONEncoder().encode
        self._seen: Counter[object] = Counter()
        self._left = MOST_CALLS
        with open(f"{places.REACH}/results", "ab") as log:
            self._log = fcntl.fcntl(log, fcntl.F_DUPFD_CLOEXEC, 200)

    def __call__(self, frame: FrameType, test: int) -> Callable[[str, Any], None] | None:
        """Gives what wants to hear of the call's events."""
        code = frame.f_code
        if code.co_name not in self._names or code.co_flags & SUSPENDS or not (test and self._left):
            return None
        self._seen[code, test] += 1
        if (turn := self._seen[code, test]) > CALLS_IN_A_TEST:
            return None
        self._left -= 1
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = [
            _told(frame.f_locals.get(name)).get("value", "?") for name in names if name not in ("self", "cls")
        ]
        call = [code.co_filename, code.co_firstlineno, self._tests[test], turn, capped(", ".join(given))]
        raised: list[str] = []

        def hear(event: str, argument: Any) -> None:
            if event == "exception":
                raised[:] = [kind.__name__ for kind in argument[0].__mro__[:-1]]
            elif event == "return":  # An exception that leaves the function ends it with this event too.
                returns = dis.opname[code.co_code[frame.f_lasti]].startswith("RETURN_")
                line = self._encode([*call, _told(argument) if returns else {"errors": raised}])
                with contextlib.suppress(OSError):
                    write(self._log, f"{line}\n".encode())

        return hear


def _told(value: Any) -> dict[str, Any]:
    spelling = Spelling(uses_up=False)
    try:
        return {"value": capped(spelling.of(value)), "is_plain": spelling.is_plain}
    except Exception:  # An object that is not yet whole may have no printed form.
        return {"is_plain": False}
