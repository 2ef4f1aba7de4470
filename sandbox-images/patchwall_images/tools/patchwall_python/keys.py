"""Turns the code and the files that were used into the keys of a map. The worker's `impact` reads them."""

from __future__ import annotations

import marshal
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from os.path import basename, dirname, exists, isdir, realpath, relpath
from types import CodeType
from typing import Any

from . import places
from .leftovers import EVERYONE
from .mentions import REFLECTION, mentioned

SHARED = 1
EARLY = "early "
"""It starts the key of state that is left during the collection, and so in every run."""
WHOLE = "whole "
"""With a module's name, it is the key of those who hold that module, and can look up anything in it."""
METADATA = "/metadata"
"""It stands for the installed package's metadata, whose folder is named after the version."""


def stem_of(path: str) -> str:
    name = basename(path).partition(".")[0]
    return basename(dirname(path)) if name == "__init__" else name


def files_in(dumped: bytes, how: str) -> list[str]:
    """Those that a child was seen to `read` or to `write`."""
    return [path for kind, path in marshal.loads(dumped)[2] if kind == how]


class Keys:
    def __init__(self, root: str) -> None:
        self._root = root
        self.uses: dict[str, int] = defaultdict(int)
        self.leaves: dict[str, int] = defaultdict(int)
        self.touched: dict[tuple[str, str], int] = defaultdict(int)
        self.sealed: set[str] = set()
        """The names that lead to an object whose state cannot be seen."""
        self._handed_on: set[tuple[str, str]] = set()
        self._aliases: set[tuple[str, str]] = set()
        """Whoever holds the first of a pair holds the second."""
        self._paths: dict[str, str] = {}

    def dumped(self) -> bytes:
        tables = dict(self.uses), dict(self.leaves), dict(self.touched)
        return marshal.dumps((*tables, self.sealed, self._handed_on, self._aliases))

    def take_in(self, dumped: bytes, but_for: Sequence[bytes] = ()) -> None:
        """What a child has seen, less what any of those others has."""
        *tables, sealed, handed_on, aliases = marshal.loads(dumped)
        others = list(map(marshal.loads, but_for))
        ours: tuple[dict[Any, int], ...] = self.uses, self.leaves, self.touched
        for at, (table, own) in enumerate(zip(tables, ours)):
            known = {key for other in others for key, scope in other[at].items() if scope}
            for key in table.keys() - known:
                own[key] |= table[key]
        self.sealed |= sealed
        self._handed_on |= handed_on
        self._aliases |= aliases

    def add_code(self, code: CodeType, scope: int) -> None:
        uses, file = self.uses, code.co_filename
        if file.startswith(("<frozen", sys.base_prefix + "/lib", places.ENV, dirname(__file__))):
            return
        path, (names, whole, imports, aliases) = self._path_of(file), mentioned(code, file)
        uses[f"code {path} {_owner(code)}"] |= scope
        uses[f"globals {path}"] |= 0 if REFLECTION.isdisjoint(names) else scope
        # Whoever looks up what `dir` has listed is seen to use the class.
        uses["lists"] |= scope if "vars" in names or ("dir" in names and "getattr" not in names) else 0
        if "__subclasses__" in names:  # Any file may define one, and so change the answer.
            uses[EVERYONE] |= scope & ~SHARED
        for name in names:
            uses[f"name {name}"] |= scope
        for name in whole:
            uses[WHOLE + name] |= scope
        for alias, name in aliases:
            self._aliases.update({(alias, name), (stem_of(path), name)})
        for module, name in imports:
            uses[f"import {name or module}"] |= scope
            # An import fails its file's tests, whether or not they use the name.
            uses[f"from {module} {name}"] |= scope & ~SHARED
            self._handed_on.add((f"from {module} {name}", path))

    def add_class(self, file: str, name: str, scope: int) -> None:
        self.uses[f"class {self._path_of(file)} {name}"] |= scope

    def _path_of(self, file: str) -> str:
        if file not in self._paths:
            self._paths[file] = relpath(realpath(os.path.join(self._root, file)), self._root)
        return self._paths[file]

    def spread(self, parts: dict[int, int]) -> None:
        """What a file uses while it is collected, or in none of its parts alone, each part uses."""

        @lru_cache(maxsize=None)
        def wider(scope: int) -> int:
            return scope | sum(own for file, own in parts.items() if scope & file) & ~scope

        for table in (self.uses, self.leaves) if parts else ():
            table.update({key: wider(scope) for key, scope in table.items() if not key.startswith(EARLY)})

    def complete(self, test_modules: dict[str, int]) -> None:
        """Add what follows from all scopes together."""
        uses = self.uses
        self._keep_holders_of_modules()
        for key, path in self._handed_on:
            uses[key] |= uses.get(WHOLE + stem_of(path), 0) | uses.get(f"globals {path}", 0)
        for name in self.sealed:
            self.leaves[f"held {name}"] = uses[f"held {name}"] = uses.get(f"name {name}", 0) & ~SHARED
        for file, bit in test_modules.items():
            # A function imports by the same names that it uses.
            uses[f"import {stem_of(file)}"] |= uses.get(f"name {stem_of(file)}", 0)
            self.leaves[f"{EARLY}import {stem_of(file)}"] |= bit
        self._name_files()

    def _keep_holders_of_modules(self) -> None:
        uses, pairs = self.uses, [(WHOLE + alias, WHOLE + name) for alias, name in self._aliases]
        while behind := [(alias, key) for alias, key in pairs if uses[alias] & ~uses[key]]:
            for alias, key in behind:
                uses[key] |= uses[alias]
        paths = (key[len("code ") :].rpartition(" ")[0] for key in uses if key.startswith("code "))
        modules = {WHOLE + stem_of(path) for path in paths}
        for key in [key for key in uses if key.startswith(WHOLE) and key not in modules]:
            del uses[key]

    def _name_files(self) -> None:
        touched: dict[tuple[str, str], int] = defaultdict(int)
        for (how, path), scope in self.touched.items():
            touched[how, realpath(path)] |= scope
        for (how, path), scope in touched.items():
            is_own, name = f"{path}/".startswith(places.WORK), relpath(path, self._root)
            readers = touched.get(("read", path), 0) if ("write", path) in touched else 0
            is_passed_on = readers & (readers - 1) and not (path.startswith("/dev/") or isdir(path))
            if how == "read" and path.startswith(f"{places.SITE}/"):
                self.uses[f"read {METADATA}"] |= scope
            elif how != "write" and (is_own or is_passed_on):
                self.uses[f"{how} {name}"] |= scope
            elif is_own or is_passed_on:
                self.leaves[f"read {name}"] |= scope
                self.leaves[f"list {dirname(name) or '.'}"] |= scope if is_own and exists(path) else 0


def _owner(code: CodeType) -> str:
    """The function or method whose text holds the code. Before Python 3.11, its own bare name."""
    return getattr(code, "co_qualname", code.co_name).partition(".<locals>")[0]
