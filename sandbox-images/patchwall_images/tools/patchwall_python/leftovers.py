"""Finds the state that outlives a file of tests, by the names through which other code can get at it.

It asks the garbage collector what each object holds, so it runs none of the project's code.
"""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Container
from contextvars import copy_context
from gc import get_referents
from operator import is_
from posix import getcwd
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any
from zlib import crc32

from . import places

EVERYONE = "*"
"""It starts the name of what any code may depend on, such as a variable of the environment."""
_id = object.__hash__
"""It tells objects apart as `id` does, which would call every audit hook."""
MOST_OBJECTS, DEEPEST, CHUNK = 60_000, 5, 128
"""How many objects are watched, and how many references away from a module or a class."""
ATOMS = frozenset(map(_id, (str, bytes, int, float, bool, complex, type(None), CodeType, FrameType)))
SIZED = frozenset(map(_id, (list, tuple, dict, set, frozenset, deque)))
UNFOLLOWED = ("_pytest", "pluggy", "patchwall_python", "logging", "typing", "_abc", "os", "_frozen_importlib")
RESET_BY_THE_RUNNER = ("_pytest", "pluggy", "patchwall_python", "warnings", "_py_warnings")
SEALED = ("Connection", "socket", "bytearray", "StringIO", "BytesIO", "mmap")
"""Types whose state the collector cannot see. Whoever names such an object may have changed it."""
TRANSPARENT = ("builtins", "collections", "types", "dataclasses", "_abc")
BOOKKEEPING = frozenset({"__warningregistry__", "__slotnames__", "__builtins__", "__annotations__"}) | {
    "tearDown_exceptions",
    "_classSetupFailed",
}
OWN, ROOM_OF_A_TEST_MODULE = "own ", 2000
"""It starts the one name of all that a module of tests holds."""
SET_BY_THE_RUNNER = ("stdin", "stdout", "stderr", "last_type", "last_value", "last_traceback", "last_exc")
CAN_BE_PATCHED = 1 << 9
"""The flag of a class that was made at run time."""
CAN_BE_A_BASE = 1 << 10
_ABSENT = object()
_module_of, _name_of, _dict_of = (vars(type)[key].__get__ for key in ("__module__", "__name__", "__dict__"))
_flags_of = vars(type)["__flags__"].__get__
_globals_of = vars(ModuleType)["__dict__"].__get__


def _same(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


def _package_of(kind: type) -> str:
    try:
        return str.partition(_module_of(kind), ".")[0]
    except (AttributeError, TypeError):
        return ""


def may_change(value: object) -> bool:
    """By convention, what is hashed by its value never does."""
    return value is not None and not callable(value) and type(value).__hash__ in (None, object.__hash__)


def native_base(kind: type) -> type:
    """The nearest class that was not written in Python."""
    # An old Python completes a native type only when it is asked in this way.
    for base in type.__getattribute__(kind, "__mro__"):
        is_plain = _flags_of(base) & CAN_BE_PATCHED and _flags_of(base) & CAN_BE_A_BASE
        if not is_plain or type(_dict_of(base).get("__new__")) is BuiltinFunctionType:
            return base  # type: ignore[no-any-return]
    return object


def modules() -> list[tuple[str, dict[str, Any]]]:
    """The name and the globals of each loaded module. A lazy one is not woken."""
    loaded = list(sys.modules.items())
    return [(name, _globals_of(each)) for name, each in loaded if issubclass(type(each), ModuleType)]


def file_of(names: dict[str, Any]) -> str:
    file = names.get("__file__")
    return file if type(file) is str else ""


def _is_fake(module: Any) -> bool:
    return not issubclass(type(module), ModuleType) or _globals_of(module).get("__spec__") is None


def _is_imported_late(names: dict[str, Any], key: str) -> bool:
    """A package gains its modules when they are imported, and a lazy one also their classes and functions."""
    kind = type(value := names[key])
    name = _name_of(value) if issubclass(kind, type) else value.__name__ if kind is FunctionType else None
    return issubclass(kind, ModuleType) or (name == key and "__spec__" in names)


def _configured_loggers() -> set[tuple[str, object, bool, bool]]:
    root = getattr(sys.modules.get("logging"), "root", None)
    loggers = [(name, vars(each)) for name, each in list(root.manager.loggerDict.items())] if root else []
    found = (
        (name, it["level"], bool(it.get("propagate")), bool(it.get("disabled")))
        for name, it in loggers
        if type(it.get("level")) is int
    )
    return {each for each in found if each[1:] != (0, True, False)}


class Leftovers:
    def __init__(self) -> None:
        self._known: dict[int, Any] = {_id(sys.modules): sys.modules}
        self._holders: dict[int, list[int | str]] = {}
        """For each object, the objects and the names that hold it."""
        self._namespaces: dict[int, tuple[str, dict[str, Any], bool]] = {}
        """For the dict of a module or a class: its name, its last content, and whether it is the tree's."""
        self._watched: list[Any] = []
        self._contents: list[list[Any]] = []
        self._chunks: list[list[Any]] = []
        """`_contents` joined, so that most objects are compared without a loop in Python."""
        self._sealed: list[int] = []
        self._own_packages: set[str] = set()
        self._test_modules: dict[str, str] = {}
        self._environ = vars(os.environ)["_data"]
        self._process, self._modules = self._process_state(), dict(sys.modules)
        self._context, self._loggers = copy_context(), _configured_loggers()
        self._room, self._is_frozen = MOST_OBJECTS, False

    def add_modules(self, private: Container[str] = (), *, unfinished: bool = False) -> None:
        """Those loaded since the last call. What the `private` files define is their own business.

        With `unfinished`, such a file may still be loading.
        """
        new = [(name, names) for name, names in modules() if _id(names) not in self._known]
        new = [(name, names) for name, names in new if not (unfinished and file_of(names) in private)]
        own = {name for name, names in new if file_of(names).startswith(places.WORK)}
        self._own_packages.update(name.partition(".")[0] for name in own)
        for name, names in sorted(new, key=lambda module: file_of(module[1]) in private):
            self._known[_id(names)] = names
            if file_of(names) in private:
                for alias, value in list(names.items()):
                    self._holders.get(_id(value), []).append(alias)
            elif name.partition(".")[0] not in RESET_BY_THE_RUNNER:
                self._follow(self._add_namespace(names, name.rpartition(".")[2], name in own))

    def add_test_module(self, names: dict[str, Any], file: str) -> None:
        """Once a file's tests are chosen apart, what it defines is no longer its own business."""
        if _id(names) not in self._namespaces:
            self._test_modules[names["__name__"]] = OWN + file
            self._room = max(self._room, 0) + ROOM_OF_A_TEST_MODULE
            members = self._add_namespace(names, OWN + file, True)
            watched = len(self._watched)
            self._follow([(name, value) for name, value in members if _id(value) not in self._known])
            self._sealed += [_id(each) for each in self._watched[watched:] if self._is_opaque(each)]

    def _is_opaque(self, value: object) -> bool:
        """An array, a random generator or an iterator changes with no change to what it refers to."""
        kind = type(value)
        if _package_of(kind) in self._own_packages or not may_change(value):
            return False
        return _package_of(native_base(kind)) not in TRANSPARENT or hasattr(kind, "__next__")

    def add(self, name: str, value: object) -> None:
        self._follow([(name, value)])

    def _add_namespace(self, names: dict[str, Any], owner: str, is_own: bool) -> list[tuple[Any, Any]]:
        self._namespaces[_id(names)] = (owner, dict(names), is_own)
        self._watch(names)
        if is_own:
            return self._members(names, list(names))
        # Of a library, only the members of its modules and their classes are watched, and not what they hold.
        for value in list(names.values()) if "__spec__" in names else ():
            is_library_class = issubclass(type(value), type) and _flags_of(value) & CAN_BE_PATCHED
            if is_library_class and _id(value) not in self._known and not self._is_anothers(value):
                self._known[_id(value)] = value
                self._add_namespace(get_referents(_dict_of(value))[0], _name_of(value), False)
        return []

    def _is_anothers(self, kind: type) -> bool:
        return (package := _package_of(kind)) in self._own_packages or package in RESET_BY_THE_RUNNER

    def _members(self, names: dict[str, Any], keys: list[str]) -> list[tuple[Any, Any]]:
        """A special method is called through its class's name, and not through its own."""
        owner = self._namespaces[_id(names)][0]
        wanted = (key for key in keys if type(key) is str and key not in BOOKKEEPING)
        return [
            (owner if key.startswith("__") or owner.startswith(OWN) else key, names.get(key))
            for key in wanted
        ]

    def _watch(self, value: object) -> None:
        if len(self._watched) % CHUNK == 0:
            self._chunks.append([])
        self._watched.append(value)
        self._contents.append(get_referents(value))
        self._chunks[-1] += self._contents[-1]

    def _follow(self, members: list[tuple[Any, Any]]) -> None:
        """The nearest objects first."""
        pending = deque((holder, value, 1) for holder, value in members)
        while pending:
            holder, value, depth = pending.popleft()
            kind, key = type(value), _id(value)
            if _id(kind) in ATOMS or issubclass(kind, ModuleType):
                continue
            if (
                _id(kind) in SIZED and len(value) > MOST_OBJECTS
            ):  # A copy of it could exceed the memory limit.
                continue
            if key not in self._known and depth > (DEEPEST if self._room > 0 else 1):
                continue
            self._holders.setdefault(key, []).append(holder)
            if key in self._known:
                continue
            self._known[key] = value
            if issubclass(kind, type):
                if _package_of(value) in self._own_packages:
                    owner = self._test_modules.get(_module_of(value)) or _name_of(value)
                    inside = self._add_namespace(get_referents(_dict_of(value))[0], owner, True)
                    pending.extendleft((name, member, 1) for name, member in inside)
            elif kind is FunctionType:
                parts = (value.__defaults__, value.__kwdefaults__, value.__closure__, value.__dict__)
                pending += [(key, part, depth + 1) for part in parts]
            elif kind is tuple:
                pending += [(key, part, depth + 1) for part in value if _id(type(part)) not in ATOMS]
            elif _package_of(kind) not in UNFOLLOWED:
                if _name_of(kind) in SEALED:
                    self._sealed.append(key)
                self._watch(value)
                self._room -= 1
                pending += [
                    (key, part, depth + 1)
                    for part in self._contents[-1]
                    if _id(type(part)) not in ATOMS and part is not kind
                ]

    def _process_state(self) -> set[tuple[str, object]]:
        try:
            folder = getcwd()
        except OSError:
            folder = ""
        logging = getattr(sys.modules.get("logging"), "root", None)
        levels = (logging.level, logging.manager.disable) if logging else ()
        variables = [(ascii(k), v) for k, v in list(self._environ.items()) if k != b"PYTEST_CURRENT_TEST"]
        return {("folder", folder), ("logging", levels), *variables}

    def _swapped_modules(self) -> list[str]:
        before, now = self._modules, dict(sys.modules)
        self._modules = now
        fakes = [name for name in now.keys() - before.keys() if _is_fake(now[name])]
        return fakes + [name for name, module in before.items() if now.get(name) is not module]

    def _set_variables(self) -> list[int]:
        """The value of a ContextVar is held by the thread, and not by the variable."""
        old, now = self._context, copy_context()
        self._context = now
        return [_id(each) for each in {*old, *now} if old.get(each, _ABSENT) is not now.get(each, _ABSENT)]

    def _changed_loggers(self) -> list[str]:
        """The project's own, whose records a later test may expect."""
        before, self._loggers = self._loggers, _configured_loggers()
        return [name for name, *_ in before ^ self._loggers if name.partition(".")[0] in self._own_packages]

    def freeze(self) -> None:
        """No later change counts."""
        self._is_frozen = True

    def changes(self) -> set[str]:
        """The names that lead to something that has changed since the last call."""
        if self._is_frozen:
            return set()
        before, self._process = self._process, self._process_state()
        values = dict(self._process)
        of_all = [
            f"set {name} {crc32(ascii(values.get(name)).encode())}" for name, _ in before ^ self._process
        ]
        of_all += self._swapped_modules() + self._changed_loggers()
        found: list[int | str] = [f"{EVERYONE} {name}" for name in of_all]
        found += self._set_variables()
        fresh: list[tuple[Any, Any]] = []
        for number, chunk in enumerate(self._chunks):
            start = number * CHUNK
            watched = self._watched[start : start + CHUNK]
            if _same(chunk, get_referents(*watched)):
                continue
            self._chunks[number] = []
            for at, value in enumerate(watched, start):
                old, now = self._contents[at], get_referents(value)
                self._contents[at] = now
                self._chunks[number] += now
                if _same(old, now):
                    continue
                if _id(value) in self._namespaces:
                    found += self._rebound(value, fresh)
                else:
                    had = {_id(type(value)), *map(_id, old)}
                    found.append(_id(value))
                    fresh += [(_id(value), part) for part in now if _id(part) not in had]
        self._follow(fresh)
        return self._names(found)

    def _rebound(self, names: dict[str, Any], fresh: list[tuple[Any, Any]]) -> list[str]:
        (owner, old, is_own), now = self._namespaces[_id(names)], dict(names)
        self._namespaces[_id(names)] = (owner, now, is_own)
        keys = [
            key
            for key in {*old, *now} - BOOKKEEPING
            if old.get(key, _ABSENT) is not now.get(key, _ABSENT)
            and (key in old or not _is_imported_late(now, key))
        ]
        if is_own:
            fresh += self._members(names, keys)
            if owner.startswith(OWN):
                return [owner] if keys else []
            # A member that comes late may be a cache, which the worker can tell from its own name.
            named = [key for key in keys if type(key) is str]
            return [*named, *(f"{owner} {key}" if key in named and key not in old else owner for key in keys)]
        keys = [key for key in keys if type(key) is str and key not in SET_BY_THE_RUNNER]
        # A library's function may be called by other libraries, whose names are not recorded.
        called = (FunctionType, BuiltinFunctionType, type)
        return [
            f"{EVERYONE} {owner}.{key}" if issubclass(type(old.get(key)), called) else key for key in keys
        ]

    def sealed(self) -> set[str]:
        return self._names(list(self._sealed))

    def _names(self, pending: list[int | str]) -> set[str]:
        seen = set(pending)
        while pending:
            holders = self._holders.get(key, ()) if isinstance(key := pending.pop(), int) else ()
            pending += set(holders) - seen
            seen.update(holders)
        return {each for each in seen if isinstance(each, str)}
