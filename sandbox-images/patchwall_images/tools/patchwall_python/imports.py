"""Makes the tree importable, without letting it stand in for anything that is installed."""

from __future__ import annotations

import importlib.metadata
import os
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import places
from .classes import SET_ASIDE
from .unshipped import Installed
from .wheels import Wheel

STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def installed_path() -> list[str]:
    return [entry for entry in sys.path if entry and not (entry + "/").startswith(places.WORK)]


class InstalledFirst:
    """For the names that the patch brings into the tree, an installed module of the same name wins."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names, self._path = frozenset(names), installed_path()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        spec = PathFinder.find_spec(name, self._path)
        return spec if spec and spec.loader else None


def open_tree(
    roots: list[str], installed_roots: list[str], own_names: list[str], new_names: list[str]
) -> None:
    # A project that pytest itself depends on: pytest keeps the copy it has, and the tests get the tree's.
    loaded = {name for name in own_names if name in sys.modules and not _is_standard(sys.modules[name])}
    for name in [name for name in sys.modules if name.partition(".")[0] in loaded] if loaded else ():
        SET_ASIDE.append(sys.modules.pop(name))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), InstalledFirst(new_names))
    front = [places.SITE, places.BASE_SITE, *map(os.path.abspath, roots)]
    sys.path[:] = [*front, *(entry for entry in sys.path if "/patchwall/tools" not in entry)]
    for entry in front:
        sys.path_importer_cache.pop(entry, None)
    wheel = Wheel.read(places.WHEEL)
    for folder in map(os.path.abspath, installed_roots):
        if wheel and wheel.left_out:
            # With its own spelling, it stays apart from the same folder as pytest or a conftest.py adds it.
            sys.path[sys.path.index(folder)] = f"{folder}/"
            sys.path_importer_cache[f"{folder}/"] = Installed(folder, wheel.left_out)
    os.environ["PYTHONPATH"] = os.pathsep.join([*front, *filter(None, [os.environ.get("PYTHONPATH")])])
    os.environ["PATH"] += os.pathsep + places.SCRIPTS


def _is_standard(module: object) -> bool:
    file = getattr(module, "__file__", None) or STANDARD_LIBRARY
    return file.startswith(STANDARD_LIBRARY) and "-packages/" not in file


class _Installed:
    """A distribution whose facts are read once, ahead of the fork."""

    def __init__(self, distribution: importlib.metadata.Distribution) -> None:
        self._distribution = distribution
        self.entry_points, self.metadata = distribution.entry_points, distribution.metadata
        # pytest rewrites the asserts of every file listed. /env cannot cache that, and it can take seconds.
        is_the_project = str(distribution.locate_file("")).startswith(places.BASE_SITE)
        self.files = distribution.files if is_the_project else []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._distribution, name)


class InstalledPlugins:
    """While pytest starts it sees only these distributions, so metadata in the tree loads no plugin."""

    def __init__(self) -> None:
        self._usual = importlib.metadata.distributions
        self._plugins = [
            _Installed(distribution)
            for distribution in self._usual(path=[places.BASE_SITE, *installed_path()])
            if any(entry.group == "pytest11" for entry in distribution.entry_points)
        ]

    def modules(self) -> set[str]:
        entries = (entry for plugin in self._plugins for entry in plugin.entry_points)
        return {entry.value.partition(":")[0].strip() for entry in entries if entry.group == "pytest11"}

    def begin(self) -> None:
        def distributions(**query: Any) -> Any:
            asker = sys._getframe(1).f_globals.get("__name__", "")
            return self._plugins if asker.startswith(("_pytest.", "pluggy.")) else self._usual(**query)

        importlib.metadata.distributions = distributions

    def end(self) -> None:
        importlib.metadata.distributions = self._usual
