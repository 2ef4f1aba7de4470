"""A digest of all that the process holds once the tests are collected. The worker's `imported` compares two.

Each object belongs to the nearest root that leads to it. Another root that holds it only refers to that one.
"""

from __future__ import annotations

import marshal
import re
import sys
from _abc import _get_dump  # type: ignore[import-not-found]
from _random import Random
from abc import ABCMeta
from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from inspect import CO_NESTED
from os import urandom
from os.path import relpath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, Tuple, Union

from . import places
from .classes import name_of, own_classes
from .contents import Opaque, held_by, parts_of_function, steps_of
from .leftovers import CAN_BE_PATCHED, file_of, modules, native_base
from .mentions import mentioned

LIBRARY = "library "
MOST_OBJECTS = 2_000_000
RUNNER = frozenset(
    {"_pytest", "pytest", "pluggy", "patchwall_python", "coverage", "pytest_cov", "__main__", "__mp_main__"}
)
KEEPS_TIMES = "hypothesis.internal."
"""These modules hold timings and the constants of all source, and none of a project's settings."""
STANDARD = getattr(sys, "stdlib_module_names", ())
RUNNERS_DATA = re.compile(
    r"_pytest\.(python_api|raises|recwarn)\.\w+|.*\.(Mark(Decorator)?|ParameterSet|FixtureFunction\w+)"
)
UNTOLD = frozenset(
    [
        "__builtins__",
        "__loader__",
        "__spec__",
        "__cached__",
        "__warningregistry__",
        "__slotnames__",
        "__firstlineno__",
        "_abc_impl",
        "__dict__",
        "__weakref__",
        "__static_attributes__",
        "__annotations_cache__",
    ]
)
REMEMBERED = re.compile(
    r"cache|^(modules|modulesbyfile|_filesbymodname|_module_locks|_blocking_on|_value2member_map_|last_\w+)$"
    r"|_overload_registry",
    re.I,
)
"""A library's names for what it can work out again."""
READ_WITHOUT_A_LOOKUP = (
    "__doc__",
    "__annotations__",
    "__annotate_func__",
    "__module__",
    "__abstractmethods__",
)
Place = Tuple[str, Union[int, str]]
"""The root of an object, and its number there, or the name that holds it."""
_id = object.__hash__
_ATOM_KINDS = frozenset(map(_id, (str, bytes, int, float, bool, complex, type(None))))
_ALIAS: type = type(Tuple[int])
_FUNCTIONS = (_id(FunctionType), _id(BuiltinFunctionType))
_dict_of, _mro_of, _flags_of, _module_of = (
    vars(type)[key].__get__ for key in ("__dict__", "__mro__", "__flags__", "__module__")
)
_globals_of = vars(ModuleType)["__dict__"].__get__


class _Walk:
    def __init__(self, pending: list[list[Any]]) -> None:
        self.pending, self.digest, self.count = pending, blake2b(digest_size=6), 0
        self.entered: set[int] = set()
        self.others: set[str] = set()
        """The roots that own an object which this one has met."""


class Snapshot:
    def __init__(self, root: str, ran: Iterable[CodeType], canary: str) -> None:
        """`ran` has the code of the tree's modules."""
        self._roots: dict[str, list[Any]] = defaultdict(list)
        self._places: dict[int, Place] = {}
        self._kept: list[Any] = []
        self._chances: dict[str, str] = {}
        self._natives: dict[int, type | None] = {}
        bodies = [it for it in ran if it.co_name == "<module>" and it.co_filename.startswith(places.WORK)]
        self._namesakes = _namesakes(bodies)
        self._aliases = {it.co_filename: mentioned(it, it.co_filename).aliases for it in bodies}
        self._classes = {_id(kind) for kind, _ in own_classes()}
        for kind, file in own_classes():
            self._add_class(kind, f"{relpath(file, root)} {name_of(kind)}", canary)
        for name, names in sorted(
            modules(), key=lambda each: (file_of(each[1]).startswith(places.WORK), each[0])
        ):
            self._places.setdefault(_id(names), (f"{LIBRARY}{name}", -1))
            is_own = file_of(names).startswith(places.WORK)
            if canary and canary in name:
                continue
            if is_own:
                key = f"module {relpath(file_of(names), root)}"
                self._roots[key], self._places[_id(sys.modules[name])] = [], (key, -1)
            if is_own or not (name.partition(".")[0] in RUNNER or name.startswith(KEEPS_TIMES)):
                self._add_module(names, relpath(file_of(names), root) if is_own else "", name)

    def add(self, key: str, value: object) -> None:
        self._roots[key].append(value)

    def _add_module(self, names: dict[str, Any], path: str, module: str) -> None:
        aliases = self._aliases.get(file_of(names), ())
        for name, value in list(names.items()):
            if name in UNTOLD or type(name) is not str:
                continue
            is_module = issubclass(type(value), ModuleType)
            title = str(_globals_of(value).get("__name__")) if is_module else ""
            if is_module and ((last := title.rpartition(".")[2]) == name or (name, last) in aliases):
                value = f"module {title}"  # Whoever gets at it in this way is seen to name it.
            if path:
                key = f"global {path} {name}"
            elif is_module:
                continue
            elif REMEMBERED.search(name):
                self._places.setdefault(_id(value), (LIBRARY, name))
                continue
            else:
                key = (
                    f"{LIBRARY}{module} {'' if _id(type(value)) in _FUNCTIONS or name[:2] == '__' else name}"
                )
            held = self._roots[key]
            held += [name, value]
            # Or its owner would depend on which libraries happen to be loaded.
            is_borrowed = _is_fixed(value) or (not path and _home_of(value) not in (None, module))
            if _id(type(value)) not in _ATOM_KINDS and not (is_module or is_borrowed):
                self._places.setdefault(_id(value), (key, name))

    def _add_class(self, kind: type, name: str, canary: str) -> None:
        """Whoever uses its members is seen to. The rest of it is like any object that a name holds."""
        if canary and canary in name:
            return
        members = {key: value for key, value in _dict_of(kind).items() if key not in UNTOLD}
        special = [key for key in members if str(key).startswith("__")]
        head = [
            type(kind),
            _mro_of(kind)[1:],
            special,
            [members.pop(key, None) for key in READ_WITHOUT_A_LOOKUP],
        ]
        subclasses = sorted(map(name_of, type.__subclasses__(kind)))
        self._places[_id(kind)] = f"kind {name}", -1
        self._roots[f"kind {name}"] += [*head, _registered(kind)]
        self._roots[f"class {name}"] += [members, subclasses]

    def digests(self) -> dict[str, str]:
        """For each root its digest, then the numbers of the tree's roots that it refers to."""
        keys = sorted(
            self._roots, key=lambda key: (not key.startswith(LIBRARY), not key.startswith("global "))
        )
        numbers = {key: at for at, key in enumerate(keys) if not key.startswith(LIBRARY)}
        # What lies inside a library depends on the order of its use, so the tree's roots walk it again.
        of_libraries = dict(self._places)
        walks = {key: _Walk([self._roots[key]]) for key in keys}
        unfinished = keys
        while unfinished:
            for key in unfinished:
                self._advance(key, walks[key], self._places if key in numbers else of_libraries)
            unfinished = [key for key in unfinished if walks[key].pending]
        found = {
            key: [
                walk.digest.hexdigest(),
                *(str(numbers[it]) for it in sorted(walk.others - {key}) if it in numbers),
            ]
            for key, walk in walks.items()
        }
        return {**{key: " ".join(words) for key, words in found.items()}, **self._chances}

    def _advance(self, key: str, walk: _Walk, places_of: dict[int, Place]) -> None:
        """By one reference."""
        is_library, level, walk.pending = key.startswith(LIBRARY), walk.pending, []
        for parts in level:
            if not _ATOM_KINDS.issuperset(map(_id, map(type, parts))):
                parts = list(parts)
                for at, part in enumerate(parts):
                    if _id(type(part)) in _ATOM_KINDS:
                        continue
                    place = places_of.get(_id(part))
                    is_named = place is not None and type(place[1]) is str
                    if place is None or (is_named and place[0] == key and _id(part) not in walk.entered):
                        walk.entered.add(_id(part))
                        walk.pending.append(self._parts(part, is_library))
                        walk.count += 1
                        # Equal tuples, or equal types such as `List[str]`, may or may not be one object.
                        if place is None and not (type(part) is tuple or _is_alias(part) or _is_fixed(part)):
                            places_of[_id(part)] = key, walk.count
                        parts[at] = ()
                    else:
                        walk.others.add(place[0])
                        is_inside = is_library and place[0].startswith(LIBRARY) and not is_named
                        parts[at] = (LIBRARY,) if is_inside else place
            walk.digest.update(marshal.dumps(parts, 2))
            if len(self._kept) > MOST_OBJECTS:
                raise MemoryError

    def _parts(self, value: Any, is_library: bool) -> list[Any]:
        kind = type(value)
        self._kept.append(value)  # Or another object could take its address.
        if kind is tuple or kind is list:
            return [kind is list, *value]
        if _is_alias(value):
            return [kind, value.__origin__, value.__args__, vars(value).get("__metadata__")]
        if kind is FunctionType:
            return self._function(value)
        if issubclass(kind, ModuleType):
            return ["module", _globals_of(value).get("__name__")]
        if issubclass(kind, type):
            is_named = _is_fixed(value) or _package_of(value) in RUNNER
            return [name_of(value)] if is_named else _of_foreign_class(value)
        if kind is CodeType:
            return steps_of(value)
        if _id(kind) not in self._natives:
            base = native_base(kind)
            is_data = (
                RUNNERS_DATA.fullmatch(f"{_module_of(kind)}.{name_of(kind)}") or _id(kind) in self._classes
            )
            self._natives[_id(kind)] = base if is_data or _package_of(kind) not in RUNNER else None
            self._kept.append(kind)
        if not (native := self._natives[_id(kind)]):
            return [name_of(kind)]
        if native is Random:  # Unless it is seeded, it would make all that hold it vary.
            self._chances[f"{LIBRARY}- chance {len(self._chances)}"] = f"{hash(Random.getstate(value)):x}"
            return [kind]
        if native.__name__ == "_lru_cache_wrapper":
            return [value.__wrapped__] if is_library else [*held_by(value, object), *value.cache_info()]
        try:
            return [kind, *held_by(value, native)]
        except Opaque:
            return [kind, b"" if is_library else urandom(8)]

    def _function(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        is_own = code.co_filename.startswith((places.WORK, "<")) and not code.co_filename.startswith(
            "<frozen"
        )
        if not is_own and str(function.__globals__.get("__name__")).partition(".")[0] in RUNNER:
            return [function.__qualname__]
        # The map knows who runs a function with a name of its own, and the worker sees the edits of its text.
        is_known = not is_own or (self._namesakes[_title(code)] == 1 and not code.co_flags & CO_NESTED)
        return [*parts_of_function(function, is_own=is_own), None if is_known else steps_of(code)]


def _is_alias(value: object) -> bool:
    return issubclass(type(value), _ALIAS)


def _is_fixed(value: object) -> bool:
    return issubclass(type(value), type) and not _flags_of(value) & CAN_BE_PATCHED


def _home_of(value: object) -> object:
    """The name of the module that a function or a class comes from."""
    if issubclass(type(value), type):
        return _dict_of(value).get("__module__")
    return value.__module__ if _id(type(value)) in _FUNCTIONS else None


def _title(code: CodeType) -> tuple[str, str]:
    return code.co_filename, getattr(code, "co_qualname", code.co_name)


def _namesakes(modules: Iterable[CodeType]) -> Counter[tuple[str, str]]:
    found = list(modules)
    for code in found:
        found += [each for each in code.co_consts if type(each) is CodeType]
    return Counter(_title(code) for code in found if not code.co_name.startswith("<"))


def _package_of(kind: type) -> str:
    return str(_dict_of(kind).get("__module__")).partition(".")[0]


def _registered(kind: type) -> list[str]:
    if not (issubclass(type(kind), ABCMeta) and "_abc_impl" in _dict_of(kind)):
        return []
    # Modules of the standard library register their own classes, and a warm process has imported more.
    found = (each() for each in _get_dump(kind)[0])
    return sorted(name_of(each) for each in found if each is not None and _package_of(each) not in STANDARD)


def _of_foreign_class(kind: type) -> list[Any]:
    members = (pair for pair in _dict_of(kind).items() if pair[0] not in UNTOLD)
    held = [
        part for pair in members if callable(pair[1]) or not REMEMBERED.search(str(pair[0])) for part in pair
    ]
    return [name_of(kind), type(kind), _mro_of(kind)[1:], _registered(kind), *held]
