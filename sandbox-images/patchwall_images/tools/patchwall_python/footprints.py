"""What each file of tests runs, names, reads and leaves behind. The worker's `impact` reads the keys.

A scope is a bit: one for each file of tests, and two for what all of them share.
"""

from __future__ import annotations

import importlib
import linecache
import os
import sys
from _thread import get_ident
from collections import defaultdict
from collections.abc import Callable
from os.path import basename, dirname, exists, isdir, realpath, relpath
from posix import getcwd, readlink
from time import monotonic
from types import CodeType, FrameType, FunctionType
from typing import Any

from . import places
from .executed import watch_calls
from .leftovers import EVERYONE, Leftovers, file_of, modules
from .mentions import REFLECTION, mentioned
from .tracer import STARTS

EARLY, LATE = 1, 2
"""Shared: before the first test, and later, as a session's fixture or a late import is."""
UNSEEN = STARTS | {"os.fork", "os.forkpty", "os.spawn", "sys.setprofile"}
"""After these, code may run that is not recorded."""
ASKS_THE_SYSTEM = ("platform", "ctypes.util", "uuid", "patchwall_python.executed")
WRITES = frozenset({"os.remove", "os.rename", "os.truncate", "sqlite3.connect"})
OF_FILES = WRITES | {"open", "os.listdir", "os.scandir", "ctypes.dlopen"}
RUNNER = ("_pytest", "pluggy", "patchwall_python", "coverage", "pytest_cov")
WRITING = os.O_WRONLY | os.O_RDWR


def stem_of(path: str) -> str:
    name = basename(path).partition(".")[0]
    return basename(dirname(path)) if name == "__init__" else name


class Footprints:
    def __init__(self, root: str, known: list[str], spared: set[str]) -> None:
        """The `known` files keep the bits that they have in an earlier map.

        That map already says what the `spared` ones leave behind when they are collected.
        """
        self.files = {file: 4 << at for at, file in enumerate(known)}
        self._spared = sum(bit for file, bit in self.files.items() if file in spared)
        self.seconds: dict[int, float] = defaultdict(float)
        self.uses: dict[str, int] = defaultdict(int)
        self.leaves: dict[str, int] = defaultdict(int)
        self.leftovers = Leftovers()
        self.private: set[str] = set()
        """Test modules whose body ran in their own scope."""
        self.shared = EARLY
        self._root, self._thread, self._is_on = root, get_ident(), True
        self._file = self._depth = self._spilt = self._imports = 0
        self._since = monotonic()
        self._ran: dict[int, list[Any]] = {}
        self._touched: dict[tuple[str, str], int] = defaultdict(int)
        self.leftovers.add_modules()
        self._calls = watch_calls()
        self._wrap_imports()
        sys.addaudithook(self._on_event)

    @property
    def scope(self) -> int:
        if self._file and not self._depth:
            return self._file
        return LATE | self._file if self.shared == LATE else EARLY

    @property
    def _is_spared(self) -> bool:
        return self.shared == EARLY and bool(self._file & self._spared)

    def enter(self, file: str | None) -> None:
        """What happens from now on is this file's doing, or with None that of all."""
        bit = self.files.setdefault(file, 4 << len(self.files)) if file is not None else 0
        if bit == self._file:
            return
        self._take()
        if not (self._is_spared and bit & self._spared):
            self._settle(0 if self._is_spared else self._file)
        self.seconds[self._file] += monotonic() - self._since if self.shared == LATE else 0
        self._file, self._since = bit, monotonic()

    def _settle(self, file: int, *, unfinished: bool = False) -> None:
        """Put down to this file what has changed since the last call."""
        with self._calls.paused():
            for name in self.leftovers.changes():
                self.leaves[name if name == EVERYONE else f"name {name}"] |= file
            self.leftovers.add_modules(self.private, unfinished=unfinished)

    def share(self) -> None:
        """Until `unshare`, what runs does so once for all tests."""
        self._take()
        self._depth += 1

    def unshare(self) -> None:
        self._take()
        self._depth -= 1

    def forget_sources(self) -> None:
        """Or inspect.getsource would open a file only for the first test that asks."""
        for name, entry in list(linecache.cache.items()):
            if str(name).startswith(places.WORK) and len(entry) > 1 and entry[1] is not None:
                linecache.cache.pop(name, None)

    def _take(self) -> None:
        scope, self._spilt = self.scope | self._spilt, 0
        for code in self._calls.take():
            self._ran.setdefault(id(code), [code, 0])[1] |= scope
        if self._calls.is_blind:
            self.uses[EVERYONE] |= scope

    def _wrap_imports(self) -> None:
        machinery = vars(importlib)["_bootstrap"]
        load, by_name = machinery._load_unlocked, machinery._gcd_import

        def _load_unlocked(spec: Any) -> Any:
            end = self._safely(lambda: self._importing(str(spec.origin)))
            try:
                return load(spec)
            finally:
                if end:
                    self._safely(end)

        def _gcd_import(name: Any, package: Any = None, level: int = 0) -> Any:
            if isinstance(name, str) and _asker(sys._getframe(1)) != "runner":
                self.uses[f"name {name.rpartition('.')[2]}"] |= self.scope
            return by_name(name, package, level)

        for each in (_load_unlocked, _gcd_import):
            # Warnings pass over the frames of this file when they look for the importer.
            code = each.__code__.replace(co_filename=load.__code__.co_filename)
            setattr(
                machinery,
                each.__name__,
                FunctionType(code, globals(), None, each.__defaults__, each.__closure__),
            )

    def _safely(self, step: Callable[[], Any]) -> Any:
        """A fault of ours spoils the map, and must not look like a module that does not load."""
        try:
            return step()
        except Exception:
            self.uses[EVERYONE] |= EARLY
            return None

    def _importing(self, origin: str) -> Callable[[], None] | None:
        is_own = origin.startswith(places.WORK)
        if not self._is_on or origin in self.private:
            return None
        if get_ident() != self._thread:
            self._spilt |= self.shared if is_own else 0
            return None
        is_outermost = not (self._imports or self._is_spared)
        if is_outermost and self.shared == EARLY:
            self._settle(self._file, unfinished=True)
        self._imports += 1
        if is_own:
            self.share()

        def end() -> None:
            self._imports -= 1
            if is_own:
                self.unshare()
            if is_outermost and self.shared == EARLY:
                # Every run makes these imports, whichever of its tests it leaves out.
                self._settle(0, unfinished=True)
            elif is_outermost:  # The running test may yet undo what it has changed.
                with self._calls.paused():
                    self.leftovers.add_modules(self.private)

        return end

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in OF_FILES and self._is_on:
            try:  # noqa: SIM105
                self._on_file(event, arguments, sys._getframe().f_back)
            except (AttributeError, OSError, TypeError, ValueError):
                pass  # The call itself is about to fail in the same way.
        elif event in UNSEEN and self._is_on:
            frame = sys._getframe().f_back
            while frame and frame.f_globals.get("__name__") == "subprocess":
                frame = frame.f_back
            asker = frame.f_globals.get("__name__") if frame else ""
            if asker not in ASKS_THE_SYSTEM and (asker, event) != ("threading", "sys.setprofile"):
                self.uses[EVERYONE] |= self.scope

    def _on_file(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        is_listing = event in ("os.listdir", "os.scandir")
        is_write = event in WRITES or (event == "open" and arguments[2] & WRITING)
        if frame and frame.f_code.co_name == "_fill_cache":
            return
        asker = _asker(frame)
        folder = arguments[-1] if event in ("os.remove", "os.rename") else -1
        for given in arguments[: 2 if event == "os.rename" else 1]:
            if isinstance(given, int):
                continue
            path = _decoded("." if given is None else given)
            if not path.startswith("/"):
                path = f"{readlink(f'/proc/self/fd/{folder}') if folder >= 0 else getcwd()}/{path}"
            if asker == "runner" and (is_listing or is_write or path.endswith(".py")):
                continue
            # A library may keep what it has read, where no later test is seen to use it.
            scope = self.scope | (self.shared if asker == "library" and path.startswith(places.WORK) else 0)
            self._touched["list" if is_listing else "read", path] |= scope
            if is_write:
                self._touched["write", path] |= self._file

    def loaded(self) -> list[str]:
        """The tree's modules and the installed packages that have been imported."""
        files = [(name.partition(".")[0], file_of(names)) for name, names in modules()]
        own = {relpath(file, self._root) for _, file in files if file.startswith(places.WORK)}
        return sorted(own | {name for name, file in files if "-packages/" in file and name not in RUNNER})

    def stop(self) -> None:
        self._take()
        self._calls.stop()
        self._is_on = False

    def finish(self) -> None:
        self.enter(None)
        self.stop()
        self._name_code()
        self._name_files()
        for name in self.leftovers.sealed():
            self.leaves[f"name {name}"] |= self.uses.get(f"name {name}", 0) & ~(EARLY | LATE)
        for file, bit in self.files.items():
            if f"{self._root}/{file}" in self.private:
                self.leaves[f"import {stem_of(file)}"] |= bit

    def _name_code(self) -> None:
        uses, paths, handed_on = self.uses, {}, []
        for code, scope in self._ran.values():
            file = code.co_filename
            if code.co_name == "spawnv_passfds":  # multiprocessing starts a program with no audit event.
                uses[EVERYONE] |= scope
            if file.startswith(("<frozen", sys.base_prefix + "/lib", places.ENV, dirname(__file__))):
                continue
            if file not in paths:
                paths[file] = relpath(realpath(os.path.join(self._root, file)), self._root)
            path, (names, imports) = paths[file], mentioned(code, file)
            uses[f"code {path} {_owner(code)}"] |= scope
            uses[f"globals {path}"] |= 0 if REFLECTION.isdisjoint(names) else scope
            if "__subclasses__" in names:  # Any file may define one, and so change the answer.
                uses[EVERYONE] |= scope & ~(EARLY | LATE)
            for name in names:
                uses[f"name {name}"] |= scope
            for module, name in imports:
                uses[f"import {name or module}"] |= scope & ~EARLY | (LATE if scope & EARLY else 0)
                # An import inside a test fails that test, whether or not it uses the name.
                uses[f"from {module} {name}"] |= scope & ~(EARLY | LATE) if scope & LATE else 0
                handed_on.append((f"from {module} {name}", path))
        for key, path in handed_on:
            uses[key] |= uses.get(f"name {stem_of(path)}", 0) | uses[f"globals {path}"]
        for file in self.private:
            # A function imports by the same names that it uses.
            uses[f"import {stem_of(file)}"] |= uses.get(f"name {stem_of(file)}", 0)

    def _name_files(self) -> None:
        touched: dict[tuple[str, str], int] = defaultdict(int)
        for (how, path), scope in self._touched.items():
            touched[how, realpath(path)] |= scope
        for (how, path), scope in touched.items():
            is_own, name = f"{path}/".startswith(places.WORK), relpath(path, self._root)
            readers = touched.get(("read", path), 0) if ("write", path) in touched else 0
            is_passed_on = readers & (readers - 1) and not (path.startswith("/dev/") or isdir(path))
            if how == "read" and path.startswith(places.SITE) and not _describes_the_package(path):
                self.uses[EVERYONE] |= scope  # The build made it, from any of the tree's files.
            elif how != "write" and (is_own or is_passed_on):
                self.uses[f"{how} {name}"] |= scope
            elif is_own or is_passed_on:
                self.leaves[f"read {name}"] |= scope
                self.leaves[f"list {dirname(name) or '.'}"] |= scope if is_own and exists(path) else 0


def _describes_the_package(path: str) -> bool:
    return ".dist-info" in path or "version" in basename(path)


def _owner(code: CodeType) -> str:
    """The function or method whose text holds the code. Before Python 3.11, its own bare name."""
    return getattr(code, "co_qualname", code.co_name).partition(".<locals>")[0]


def _decoded(path: Any) -> str:
    path = path if isinstance(path, (str, bytes)) else type(path).__fspath__(path)
    return path if isinstance(path, str) else path.decode("utf-8", "surrogateescape")


def _asker(frame: FrameType | None) -> str:
    """Whose code it is that calls, directly or through the standard library."""
    while frame:
        file = frame.f_code.co_filename
        if file.startswith((places.WORK, "<doctest")):
            return "tree"
        if not file.startswith("<frozen") and str(frame.f_globals.get("__name__")).startswith(RUNNER):
            return "runner"
        if "-packages/" in file:
            return "library"
        frame = frame.f_back
    return "tree"
