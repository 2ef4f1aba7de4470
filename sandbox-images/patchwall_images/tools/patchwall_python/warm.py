"""The work that is the same in every run, which a preloaded interpreter does once."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from types import FunctionType, ModuleType

from _pytest.config import default_plugins

from .imports import InstalledPlugins
from .namespaces import Namespaces
from .watch import runner_namespaces

IMPORTED_LATE = "doctest unittest.mock pdb faulthandler pickle tomllib packaging.version _pytest._argcomplete"
SWITCHED_OFF = "pytest_cov.plugin xdist.plugin"


@functools.lru_cache(maxsize=None)
def warm_up() -> tuple[InstalledPlugins, Namespaces]:
    built_in = [f"_pytest.{plugin}" for plugin in default_plugins]
    for name in (*built_in, *IMPORTED_LATE.split(), *SWITCHED_OFF.split()):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    for name in built_in:
        _list_only_hooks_and_fixtures(sys.modules[name])
    return InstalledPlugins(), runner_namespaces()


def _list_only_hooks_and_fixtures(plugin: ModuleType) -> None:
    """pytest inspects every name of every plugin, twice in each run."""

    def is_plain(name: str, value: object) -> bool:
        undecorated = isinstance(value, FunctionType) and not vars(value)
        return not name.startswith("pytest_") and (undecorated or isinstance(value, (type, ModuleType, str)))

    names = [name for name, value in vars(plugin).items() if name[:2] != "__" and not is_plain(name, value)]
    vars(plugin)["__dir__"] = names.copy
