"""Notices changes to the attributes of modules and classes."""

from __future__ import annotations

import builtins
import contextlib
import gc
import itertools
import operator
import sys
from collections.abc import Iterator
from typing import Any

ABSENT: Any = object()


class Namespace:
    def __init__(self, name: str, owner: object) -> None:
        self.name, self.owner = name, owner
        attributes = vars(owner)
        # A class shows only a proxy of its dictionary.
        self.live: dict[str, Any] = gc.get_referents(attributes)[0] if isinstance(owner, type) else attributes
        self._first = self._last = dict(self.live)

    def changes(self) -> list[str]:
        """Names bound anew since the last call. It compares identities: `==` can be made to lie."""
        live, last = self.live, self._last
        if len(live) == len(last) and all(map(operator.is_, live.values(), last.values())):
            return []
        self._last = now = dict(live)
        return [key for key in {**last, **now} if last.get(key, ABSENT) is not now.get(key, ABSENT)]

    def is_restored(self, key: str) -> bool:
        return self.live.get(key, ABSENT) is self._first.get(key, ABSENT)

    def original(self, key: str) -> Any:
        """What the name meant at first, if only by inheritance."""
        if key in self._first:
            return self._first[key]
        parents = self.owner.__mro__[1:] if isinstance(self.owner, type) else (builtins,)
        return next((vars(parent)[key] for parent in parents if key in vars(parent)), ABSENT)


class Namespaces:
    """Many namespaces, checked in microseconds where CPython counts the writes to each dictionary."""

    def __init__(self, members: list[Namespace]) -> None:
        self._members = members
        self._counters = _write_counters([member.live for member in members])
        self._counts = b"".join(self._counters)

    def touched(self) -> Iterator[tuple[Namespace, list[str]]]:
        """Those written to since the last call. With no names changed, the write was undone."""
        if not self._counters:
            yield from ((member, keys) for member in self._members if (keys := member.changes()))
            return
        before, self._counts = self._counts, b"".join(self._counters)
        if before != self._counts:
            differs = map(operator.ne, memoryview(before).cast("Q"), memoryview(self._counts).cast("Q"))
            for member in itertools.compress(self._members, differs):
                yield member, member.changes()


def _write_counters(dictionaries: list[dict[str, Any]]) -> list[Any]:
    """Live views of each dictionary's version (PEP 509), which CPython kept until 3.13."""
    if sys.implementation.name != "cpython" or sys.version_info >= (3, 14):
        return []
    with contextlib.suppress(ImportError):
        import ctypes

        probe: dict[str, Any] = {"key": 0}
        offset = object.__basicsize__ + ctypes.sizeof(ctypes.c_ssize_t)
        counter, *counters = (ctypes.c_uint64.from_address(id(d) + offset) for d in [probe, *dictionaries])
        before = counter.value
        probe["key"] = 1
        if counter.value != before:
            return [memoryview(each).cast("B") for each in counters]
    return []
