"""What each file of tests runs, names, reads and leaves behind.

A scope is a bit: one for each file of tests or part of one, and one for what all of them share.
"""

from __future__ import annotations

import _posixsubprocess
import importlib
import linecache
import os
import re
import sys
from _thread import get_ident
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from operator import or_
from os.path import relpath
from posix import getcwd, readlink
from time import monotonic
from types import CodeType, FrameType, FunctionType
from typing import Any

from . import places
from .classes import ClassUses
from .executed import watch_calls
from .keys import EARLY, SHARED, WHOLE, Keys
from .leftovers import EVERYONE, Leftovers, file_of, modules
from .parts import SEPARATOR
from .tracer import STARTS

MANY_FILES, PAUSE_FACTOR = 30, 15
UNSEEN = STARTS | {"os.fork", "os.forkpty", "os.spawn", "sys.setprofile"}
"""After these, code may run that is not recorded."""
ASKS_THE_SYSTEM = ("platform", "ctypes.util", "uuid", "patchwall_python.executed", "patchwall_python.apart")
WRITES = frozenset({"os.remove", "os.rename", "os.truncate", "sqlite3.connect"})
OF_FILES = WRITES | {"open", "os.listdir", "os.scandir", "ctypes.dlopen"}
LOOKS_FOR_MODULES = re.compile(r"_frozen_importlib|importlib[._](_?bootstrap|metadata)")
RUNNER = ("_pytest", "pluggy", "patchwall_python", "coverage", "pytest_cov")
GATHERS_CONSTANTS = "hypothesis.internal.constants_ast"
"""It reads all source, and only in order to vary inputs that are random anyway."""
WRITING = os.O_WRONLY | os.O_RDWR


class Footprints:
    def __init__(self, root: str, known: list[str]) -> None:
        """The `known` files keep the bits that they have in an earlier map."""
        self.files = {file: 2 << at for at, file in enumerate(known)}
        self.seconds: dict[int, float] = defaultdict(float)
        self.keys = Keys(root)
        self.leftovers = Leftovers()
        self.private: set[str] = set()
        """Test modules whose body ran in their own scope."""
        self.doctested: dict[str, set[str]] = defaultdict(set)
        """For each file, the sources in which its `load_tests` found doctests, which alone need the text."""
        self.is_collecting = True
        self._root, self._thread, self._is_on = root, get_ident(), True
        self._file = self._depth = self._imports = self._unsettled = self._suspects = self._singled_out = 0
        self._since = self._next_look = monotonic()
        self._entered: tuple[str, ...] = ()
        self._ran: dict[int, list[Any]] = {}
        self._used: dict[tuple[str, str], int] = defaultdict(int)
        self._are_few = sum(SEPARATOR not in file for file in known) <= MANY_FILES
        self.classes = ClassUses()
        self.leftovers.add_modules()
        self._calls = watch_calls()
        self._wrap_imports()
        self._wrap_spawning()
        sys.addaudithook(self._on_event)

    @property
    def scope(self) -> int:
        return SHARED if self._depth or not self._file else self._file

    @property
    def _is_spared(self) -> bool:
        return self.is_collecting and not self._file & self._suspects

    def suspect(self, file: str) -> None:
        """Look at what this file leaves behind when it is collected."""
        self._suspects |= self.number(file)

    def single_out(self, file: str) -> None:
        """Look before and after this file, so that it is not blamed for what its neighbours leave."""
        self._singled_out |= self.number(file)

    def number(self, *files: str) -> int:
        return sum(self.files.setdefault(file, 2 << len(self.files)) for file in files)

    def enter(self, *files: str) -> None:
        """What happens from now on is these files' doing, or with none that of all."""
        if files == self._entered:
            return
        is_same_file = {_file_of(each) for each in files} == {_file_of(each) for each in self._entered}
        bits, self._entered = self.number(*files), files
        self._take()
        self._unsettled |= 0 if self._is_spared else self._file
        if self.is_collecting:
            is_due = bool(self._unsettled or bits & self._suspects)
        else:
            self.seconds[self._file] += monotonic() - self._since
            # Among very many files, a look after each would take longer than their tests.
            is_cheap = (self._are_few and not is_same_file) or monotonic() > self._next_look
            is_due = bool(self._unsettled) and (is_cheap or bool((bits | self._file) & self._singled_out))
        if is_due:
            self.settle()
        self._file, self._since = bits, monotonic()

    def end_collection(self) -> None:
        self.settle()
        self.classes.take()
        self.is_collecting = False

    @property
    def codes(self) -> list[CodeType]:
        """What has run since the last `name_all`."""
        return [code for code, _ in self._ran.values()]

    def settle(self, *, unfinished: bool = False) -> None:
        """Put what has changed since the last call down to the files that have had a turn since."""
        started, files, self._unsettled = monotonic(), self._unsettled, 0
        with self._calls.paused():
            for name in self.leftovers.changes():
                key = name if name.startswith(EVERYONE) else f"name {name}"
                self.keys.leaves[EARLY * self.is_collecting + key] |= files
            self.leftovers.add_modules(self.private, unfinished=unfinished)
        self._next_look = monotonic() + PAUSE_FACTOR * (monotonic() - started)

    def end_turn(self) -> None:
        """Before the session's fixtures undo what later files would have met."""
        self._unsettled |= self._file
        self.settle()
        self.leftovers.freeze()

    def forget_sources(self) -> None:
        """Or inspect.getsource would open a file only for the first test that asks."""
        for name, entry in list(linecache.cache.items()):
            if str(name).startswith(places.WORK) and len(entry) > 1 and entry[1] is not None:
                linecache.cache.pop(name, None)

    def _take(self) -> None:
        if not self._is_on:  # A profiler that we have stopped would look like one that a test took away.
            return
        scope = self.scope
        for code in self._calls.take():
            self._ran.setdefault(id(code), [code, 0])[1] |= scope
        for name in () if self.is_collecting else self.classes.take():
            self._used[name] |= scope
        if self._calls.is_blind:
            self.keys.uses[EVERYONE] |= scope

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
                stem = name.rpartition(".")[2]
                self.keys.uses[f"name {stem}"] |= self.scope
                if not _is_on_the_way(name, sys._getframe(1).f_back):
                    self.keys.uses[WHOLE + stem] |= self.scope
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
            self.keys.uses[EVERYONE] |= SHARED
            return None

    def _wrap_spawning(self) -> None:
        """multiprocessing starts a program with no audit event."""
        usual = _posixsubprocess.fork_exec

        def fork_exec(*arguments: Any) -> int:
            if sys._getframe(1).f_globals.get("__name__") != "subprocess":
                self.keys.uses[EVERYONE] |= self.scope
            return usual(*arguments)

        _posixsubprocess.fork_exec = fork_exec

    def _importing(self, origin: str) -> Callable[[], None] | None:
        if not self._is_on or origin in self.private or get_ident() != self._thread:
            return None
        # Every run makes the imports of the collection, whichever of its tests it leaves out.
        is_shared = self.is_collecting and origin.startswith(places.WORK)
        is_outermost = not (self._imports or self._is_spared)
        looks = is_outermost and self.is_collecting
        if looks:
            self._unsettled |= self._file
            self.settle(unfinished=True)
        self._imports += 1
        self._nest(is_shared)

        def end() -> None:
            self._imports -= 1
            self._nest(-is_shared)
            if looks:
                self.settle(unfinished=True)
            elif is_outermost:  # The running file may yet change what it has imported.
                with self._calls.paused():
                    self.leftovers.add_modules(self.private, unfinished=self.is_collecting)

        return end

    def _nest(self, step: int) -> None:
        if step:
            self._take()
            self._depth += step

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self._calls.on_exec(arguments[0])
        elif event == "pickle.find_class":
            for name in ".".join(each for each in arguments if type(each) is str).split("."):
                self.keys.uses[f"name {name}"] |= self.scope
        elif event in OF_FILES and self._is_on:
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
                self.keys.uses[EVERYONE] |= self.scope

    def _on_file(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        is_listing = event in ("os.listdir", "os.scandir")
        is_write = event in WRITES or (event == "open" and arguments[2] & WRITING)
        # These list the import path for modules and for installed packages, which have rules of their own.
        if frame and is_listing and LOOKS_FOR_MODULES.match(str(frame.f_globals.get("__name__"))):
            return
        asker = _asker(frame)
        folder = arguments[-1] if event in ("os.remove", "os.rename") else -1
        for given in arguments[: 2 if event == "os.rename" else 1]:
            if isinstance(given, int):
                continue
            path = _decoded("." if given is None else given)
            if event == "sqlite3.connect" and (not path or "memory" in path.partition(":")[2]):
                continue
            if not path.startswith("/"):
                path = f"{readlink(f'/proc/self/fd/{folder}') if folder >= 0 else getcwd()}/{path}"
            if asker == "runner" and (is_listing or is_write or path.endswith(".py")):
                continue
            if self.is_collecting and self.scope != SHARED and _loads_doctests(frame):
                self.doctested[self._entered[0]].add(path)
                continue
            # What a library reads during the collection, it may keep for all.
            is_kept = self.is_collecting and asker == "library" and path.startswith(places.WORK)
            self.keys.touched["list" if is_listing else "read", path] |= SHARED if is_kept else self.scope
            if is_write:
                self.keys.touched["write", path] |= self._file

    def loaded(self) -> list[str]:
        """The tree's modules and the installed packages that have been imported."""
        files = [(name.partition(".")[0], file_of(names)) for name, names in modules()]
        own = {relpath(file, self._root) for _, file in files if file.startswith(places.WORK)}
        return sorted(own | {name for name, file in files if "-packages/" in file and name not in RUNNER})

    def stop(self) -> None:
        self._take()
        self._calls.stop()
        self._is_on = False

    def name_all(self) -> Keys:
        """All that has been seen so far."""
        self._take()
        ran, self._ran = self._ran, {}
        for code, scope in ran.values():
            self.keys.add_code(code, scope)
        used, self._used = self._used, defaultdict(int)
        for name in self.classes.worn_out():
            used[name] |= reduce(or_, self.seconds, self._file)
        for name, scope in used.items():
            self.keys.add_class(*name, scope)
        self.keys.sealed.update(self.leftovers.sealed())
        return self.keys


def _file_of(unit: str) -> str:
    return unit.partition(SEPARATOR)[0]


def _decoded(path: Any) -> str:
    path = path if isinstance(path, (str, bytes)) else type(path).__fspath__(path)
    return str.__str__(path) if isinstance(path, str) else path.decode("utf-8", "surrogateescape")


def _is_on_the_way(module: str, frame: FrameType | None) -> bool:
    """To find "shop.rates.LOW", mock.patch has pkgutil import `shop`, and looks nothing up in it."""
    if not frame or (frame.f_globals.get("__name__"), frame.f_code.co_name) != ("pkgutil", "resolve_name"):
        return False
    deeper = ".".join(frame.f_locals["name"].split(".")[: module.count(".") + 2])
    return deeper != module and deeper in sys.modules


def _loads_doctests(frame: FrameType | None) -> bool:
    callers = set()
    while frame:
        callers.add((frame.f_globals.get("__name__"), frame.f_code.co_name))
        frame = frame.f_back
    return {
        ("linecache", "getlines"),
        ("doctest", "find"),
        ("unittest.loader", "loadTestsFromModule"),
    } <= callers


def _asker(frame: FrameType | None) -> str:
    """Whose code it is that calls, directly or through the standard library."""
    while frame:
        file = frame.f_code.co_filename
        if file.startswith((places.WORK, "<doctest")):
            return "tree"
        module = "" if file.startswith("<frozen") else str(frame.f_globals.get("__name__"))
        if module.startswith((*RUNNER, GATHERS_CONSTANTS)):
            return "runner"
        if "-packages/" in file:
            return "library"
        frame = frame.f_back
    return "tree"
