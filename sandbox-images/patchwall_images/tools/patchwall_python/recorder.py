"""Writes down the arguments with which the tests call some functions. It keeps a few from each test."""

from __future__ import annotations

import fcntl
from collections import Counter
from collections.abc import Sequence
from os import write
from types import FrameType
from typing import Any

from . import places
from .freezing import frozen

LOOKS_IN_A_TEST, MOST_CALLS, MOST_ITEMS, LONGEST = 4, 500, 60, 400
TRIES_TO_FREEZE = 8
TAKES_MORE, TAKES_KEYWORDS = 0x04, 0x08
ATOMS, GROUPS = (type(None), bool, int, float, str, bytes), (list, tuple, set)


def is_small_and_plain(value: Any) -> bool:
    """By exact types, so that looking at it runs none of the project's code."""
    pending, seen = [value], 0
    while pending:
        each, seen = pending.pop(), seen + 1
        kind = type(each)
        if kind in (dict, *GROUPS) and seen + len(pending) + len(each) <= MOST_ITEMS:
            pending += each.items() if isinstance(each, dict) else each
        elif kind not in ATOMS or each.__sizeof__() > LONGEST:
            return False
    return True


class Recorder:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = frozenset(names)
        self._written: set[str] = set()
        self._looks: Counter[object] = Counter()
        self._calls: Counter[object] = Counter()
        self._tries: Counter[object] = Counter()
        with open(f"{places.REACH}/calls", "ab") as log:
            self._log = fcntl.fcntl(log, fcntl.F_DUPFD_CLOEXEC, 200)

    def __call__(self, frame: FrameType, test: int) -> None:
        if (code := frame.f_code).co_name not in self._names:
            return
        self._looks[code, test] += 1
        if self._looks[code, test] > LOOKS_IN_A_TEST or self._calls[code] > MOST_CALLS:
            return
        names, values = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], frame.f_locals
        plain = {name: values[name] for name in names if name in values and is_small_and_plain(values[name])}
        if code.co_flags & TAKES_KEYWORDS:
            keywords = values.get(code.co_varnames[len(names) + bool(code.co_flags & TAKES_MORE)])
            plain.update({"**": keywords} if type(keywords) is dict and is_small_and_plain(keywords) else {})
        others = [name for name in names if name in values and name not in plain]
        objects = {}
        # From one call of a test, so that the few objects come from different tests.
        if others and self._looks[code, test] == 1 and self._tries[code] < TRIES_TO_FREEZE:
            self._tries[code] += 1
            is_unbuilt = code.co_name in ("__init__", "__new__")
            objects = {name: found for name in others[is_unbuilt:] if (found := frozen(values[name]))}
        line = f"{(code.co_filename, code.co_firstlineno, plain, objects)!a}\n"
        if line not in self._written:
            self._written.add(line)
            self._calls[code] += 1
            try:  # noqa: SIM105
                write(self._log, line.encode())
            except OSError:
                pass  # A daemon closes what it inherits.
