"""Which of the tree's classes are used, whether or not any of their code runs.

CPython gives a class and its bases a version when an attribute is first looked up through it or an instance.
Taking the versions away therefore shows who is used next, at no cost to the tests.
"""

from __future__ import annotations

import atexit
import sys
from collections.abc import Iterable
from gc import get_referents
from typing import Any

from . import places
from .leftovers import CAN_BE_PATCHED, file_of, modules

HAS_VERSION = 1 << 19
SET_ASIDE: list[object] = []
"""The runner's copies of the tree's modules. Their classes have the same names as the tree's."""
_subclasses_of = vars(type)["__subclasses__"]
_id = object.__hash__
_flags_of, _dict_of, _bases_of, name_of = (
    vars(type)[key].__get__ for key in ("__flags__", "__dict__", "__mro__", "__qualname__")
)


def below(kind: type) -> list[type]:
    """It and all its subclasses."""
    found, known = [kind], {_id(kind)}
    for each in found:
        fresh = [one for one in _subclasses_of(each) if _id(one) not in known]
        known.update(map(_id, fresh))
        found += fresh
    return found


def own_classes() -> list[tuple[type, str]]:
    """Each with the file of its module."""
    files = {name: file for name, names in modules() if (file := file_of(names)).startswith(places.WORK)}
    copies = {_id(value) for module in SET_ASIDE for value in vars(module).values()}
    made = (kind for kind in below(object) if _flags_of(kind) & CAN_BE_PATCHED and _id(kind) not in copies)
    homes = ((kind, _dict_of(kind).get("__module__")) for kind in made)
    return [(kind, files[home]) for kind, home in homes if type(home) is str and home in files]


class Versions:
    def __init__(self) -> None:
        import ctypes

        self._ctypes = ctypes
        self._watched: dict[int, type] = {}
        self._forget = self._function("PyType_Modified", None, ctypes.c_void_p)

    def _function(self, name: str, result: Any, *arguments: Any) -> Any:
        return self._ctypes.PYFUNCTYPE(result, *arguments)((name, self._ctypes.pythonapi))

    def watch(self, kind: type) -> None:
        raise NotImplementedError

    def take(self) -> set[int]:
        """The addresses of those that were used since the last call."""
        raise NotImplementedError

    def worn_out(self) -> list[int]:
        return []


class Told(Versions):
    """From Python 3.12, a watcher hears of each class that loses its version."""

    def __init__(self) -> None:
        super().__init__()
        number, address = self._ctypes.c_int, self._ctypes.c_void_p
        self._used: set[int] = set()
        self._tops: list[int] = []
        note = self._used.add
        self._callback = self._ctypes.PYFUNCTYPE(number, address)(lambda kind: note(kind) or 0)
        self._watcher = self._function("PyType_AddWatcher", number, address)(self._callback)
        self._watch = self._function("PyType_Watch", number, number, address)
        self._assign = self._function("PyUnstable_Type_AssignVersionTag", number, address)
        # It must not be called while the interpreter is taken apart.
        atexit.register(self._function("PyType_ClearWatcher", number, number), self._watcher)

    def watch(self, kind: type) -> None:
        if not any(id(base) in self._watched for base in _bases_of(kind)[1:]):
            self._tops.append(id(kind))
        self._watched[id(kind)] = kind
        self._watch(self._watcher, id(kind))

    def take(self) -> set[int]:
        for address in self._tops:
            self._forget(address)
        used = set(self._used)
        self._used -= used
        return used

    def worn_out(self) -> list[int]:
        """A class gets only so many versions."""
        found = [address for address in self._watched if not self._assign(address)]
        self.take()
        return found


class Flagged(Versions):
    """Before that, a flag shows the version. A new value clears it, but its dict counts every change."""

    def __init__(self) -> None:
        super().__init__()
        self._counters: list[Any] = []
        self._counts: list[int] = []

    def watch(self, kind: type) -> None:
        self._watched[id(kind)] = kind
        place = id(get_referents(_dict_of(kind))[0]) + 3 * self._ctypes.sizeof(self._ctypes.c_void_p)
        self._counters.append(self._ctypes.c_uint64.from_address(place))
        self._counts.append(self._counters[-1].value)

    def take(self) -> set[int]:
        used = {address for address, kind in self._watched.items() if _flags_of(kind) & HAS_VERSION}
        for address in used:
            self._forget(address)
        before, self._counts = self._counts, [each.value for each in self._counters]
        if before != self._counts:
            edited = (
                kind
                for kind, *counts in zip(self._watched.values(), before, self._counts)
                if len({*counts}) > 1
            )
            used.update(id(each) for kind in edited for each in (*below(kind), *_bases_of(kind)))
        return used


class ClassUses:
    def __init__(self) -> None:
        self._versions = _working_versions()
        self._names: dict[int, tuple[str, str]] = {}
        self._modules = 0

    @property
    def is_working(self) -> bool:
        return self._versions is not None

    def take(self) -> list[tuple[str, str]]:
        """The file and the name of each that was used, or has been defined, since the last call."""
        if not (versions := self._versions):
            return []
        used = set()
        if self._modules != len(sys.modules):
            is_late, self._modules = bool(self._modules), len(sys.modules)
            for kind, file in own_classes():
                # To watch a class is to keep it, and a test may expect its own to be gone.
                if id(kind) not in self._names and not (is_late and "<locals>" in name_of(kind)):
                    self._names[id(kind)] = file, name_of(kind)
                    versions.watch(kind)
                    used.add(id(kind))
        return self._named(used | versions.take())

    def worn_out(self) -> list[tuple[str, str]]:
        """Those that may have been used unseen."""
        return self._named(self._versions.worn_out() if self._versions else ())

    def _named(self, addresses: Iterable[int]) -> list[tuple[str, str]]:
        return [self._names[address] for address in addresses if address in self._names]


def _working_versions() -> Versions | None:
    """None unless this interpreter is seen to behave as we expect."""
    if sys.implementation.name != "cpython":
        return None
    try:
        versions = Told() if sys.version_info >= (3, 12) else Flagged()
    except (ImportError, AttributeError, RuntimeError):
        return None
    sample: Any = type("Sample", (), {"size": 0})
    versions.watch(sample)
    seen = []
    for step in (lambda: 0, lambda: 0, lambda: sample.size, lambda: setattr(sample, "size", sample.size + 1)):
        step()
        seen.append(id(sample) in versions.take())
    return versions if seen[1:] == [False, True, True] else None
