"""The work that is the same in every run, which a preloaded interpreter does once."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import _pytest.config
from _pytest.config import default_plugins
from _pytest.fixtures import FixtureManager

from .imports import InstalledPlugins
from .namespaces import Namespaces
from .watch import runner_namespaces

IMPORTED_LATE = (
    "doctest unittest.mock pdb faulthandler pickle readline tomllib packaging.version _pytest._argcomplete"
)
COMMON_PLUGINS = "pytest_cov.plugin xdist.plugin"
READ_BY_A_NEW_CONFIG = ("PYTEST_DEBUG", "TOX_ENV_DIR")
WITHOUT_FIXTURES = re.compile(
    r"_pytest\.\w+\.(PytestPluginManager|Config|Session|FixtureManager|CaptureManager|TerminalReporter"
    r"|LoggingPlugin|LFPlugin|NFPlugin)|patchwall_python\..*"
)


@functools.lru_cache(maxsize=None)
def warm_up() -> tuple[InstalledPlugins, Namespaces]:
    built_in = [f"_pytest.{plugin}" for plugin in default_plugins]
    for name in (*built_in, *IMPORTED_LATE.split(), *COMMON_PLUGINS.split()):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    for name in built_in:
        _list_only_hooks_and_fixtures(sys.modules[name])
    _pass_over_plugins_without_fixtures()
    _make_config_ahead()
    # Its first call resolves the path of every loaded module, and a failure's traceback makes that call.
    inspect.getmodule(compile("", "<nowhere>", "exec"), "<nowhere>")
    return InstalledPlugins(), runner_namespaces()


def _list_only_hooks_and_fixtures(plugin: ModuleType) -> None:
    """pytest inspects every name of every plugin, twice in each run."""

    def is_plain(name: str, value: object) -> bool:
        undecorated = isinstance(value, FunctionType) and not vars(value)
        return not name.startswith("pytest_") and (undecorated or isinstance(value, (type, ModuleType, str)))

    names = [name for name, value in vars(plugin).items() if name[:2] != "__" and not is_plain(name, value)]
    vars(plugin)["__dir__"] = names.copy


def _pass_over_plugins_without_fixtures() -> None:
    usual = FixtureManager.parsefactories

    def parsefactories(manager: Any, *arguments: Any, **named: Any) -> None:
        kind = type(arguments[0] if arguments else named.get("holder"))
        if not WITHOUT_FIXTURES.fullmatch(f"{kind.__module__}.{kind.__name__}"):
            usual(manager, *arguments, **named)

    FixtureManager.parsefactories = functools.wraps(usual)(parsefactories)  # type: ignore[method-assign,assignment]


def _make_config_ahead() -> None:
    """Registering the built-in plugins and their options is a fifth of a short run."""
    usual: Any = _pytest.config.get_config
    unused = [usual(prog="pytest") if "prog" in inspect.signature(usual).parameters else usual()]

    def get_config(args: Any = None, plugins: Any = None, **named: Any) -> Any:
        config = unused.pop() if unused else None
        blocks_plugins = any(str(argument).startswith("-p") for argument in args or ())
        if config is None or blocks_plugins or any(map(os.environ.get, READ_BY_A_NEW_CONFIG)):
            return usual(args, plugins, **named)
        config.invocation_params = config.InvocationParams(args=args or (), plugins=plugins, dir=Path.cwd())
        return config

    _pytest.config.get_config = functools.wraps(usual)(get_config)
