"""Runs pytest on the tree."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Generator
from typing import Any

import pytest
from _pytest.config import ConftestImportFailure

from . import django_runner, failures, suites
from .bytecode import Pack
from .channel import Channel
from .controller import Controller
from .imports import InstalledPlugins, open_tree
from .mapping import Mapping
from .reach import Reach
from .reporter import Reporter
from .selection import Narrowing
from .warm import warm_up
from .watch import Watch

OPTIONS = (
    "--continue-on-collection-errors",
    "--maxfail=0",
    "--tb=short",
    "--color=no",
    "--no-header",
    "--verbosity=-1",
    "--disable-warnings",
)
STEADYING = {"randomly_seed": "--randomly-seed=0", "hypothesis_seed": "--hypothesis-seed=0"}
"""The same tree must give the same results."""


class Startup:
    """Keeps the project's plugins from shuffling or tracing the tests, and from starting too many workers."""

    def __init__(
        self,
        plugins: InstalledPlugins,
        pack: Pack,
        watch: Watch,
        send: Callable[..., None],
        *,
        gated: bool,
        workers: int,
    ) -> None:
        self._plugins, self._pack, self._watch, self._send = plugins, pack, watch, send
        self._gated, self._workers = gated, workers

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Generator[None, Any, None]:
        self._plugins.end()
        known = early_config.known_args_namespace
        plugins = (*self._plugins.modules(), *known.plugins)
        self._watch.plugin_packages.update(name.partition(".")[0] for name in plugins)
        with contextlib.suppress(ValueError):
            self._pack.serves_tests = not early_config.getini("enable_assertion_pass_hook")
        args[:0] = [option for name, option in STEADYING.items() if hasattr(known, name)]
        if hasattr(known, "randomly_reorganize"):
            args.append("--randomly-dont-reorganize")
        if not self._gated:
            known.cov_source = []
        if getattr(known, "numprocesses", None):
            args.append(f"--maxprocesses={min(self._workers, known.maxprocesses or self._workers)}")
        outcome = yield
        if outcome.excinfo and isinstance(error := outcome.excinfo[1], ConftestImportFailure):
            cause = error.__cause__ or error
            message = f"{type(cause).__name__}: {cause}\n\nwhile loading {error.path}"
            self._send("unloaded", "", message[: failures.LONGEST])
            self._send("collected", [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        if not self._gated:
            config.option.cov_source = []


class Watched:
    """One process in which pytest runs, with the plugins that watch it."""

    def __init__(self, request: dict[str, Any]) -> None:
        root, sys.dont_write_bytecode = os.getcwd(), True
        channel = Channel(request["secret"])
        self.send = send = channel.send
        self.installed, namespaces = warm_up()
        pack = Pack(request["compiled"])
        pack.serve()
        self.watch = watch = Watch(namespaces, pack.imported, root, send)
        open_tree(request["roots"], request["installed_roots"], request["own_names"], request["new_names"])
        self.reach = (
            Reach(request["coverage"], request["recorded"], request["witnessed"])
            if request["coverage"]
            else None
        )
        self.reporter = Reporter(request, root, send, watch, self.reach)
        # Only one trace function can be set, so pytest-cov gives way to ours.
        gated = request["plain"] and not (self.reach or request["is_part"])
        workers = 1 if self.reach or request["within"] is not None else max(2, request["cores"])
        startup = Startup(self.installed, pack, watch, send, gated=gated, workers=workers)
        self.plugins: list[object] = [startup, self.reporter]
        self.mapping = None if request["mapped"] is None else Mapping(root, request, channel.adopt)
        self._is_only_for_the_map = bool(request["apart"])
        if self.mapping:
            self.plugins.append(self.mapping)
        if request["load_tests"]:
            self.plugins.append(suites)
        # Hidden and generated tests are asked for by file, and may be written for pytest.
        if request["only_unittest"] and request["files"] is None:
            self.plugins.append(suites.BareFunctions())
        if request["within"] is not None:
            files = list(map(os.path.abspath, request["within"]))
            self.plugins.append(Narrowing(files, forced=request["files"] is not None))

    def finish(self) -> None:
        self.watch.check()
        if self.reach:
            self.send("reach", self.reach.finish())
        if self.mapping:
            self.send("map", self.mapping.finish())

    def hand_over(self, manager: Any) -> None:
        """Workers run the tests, and each reports its own."""
        manager.unregister(self.reporter)
        if self.mapping:
            manager.unregister(self.mapping)
            self.mapping.abandon("pytest-xdist deals the tests out afresh in each run")
            if self._is_only_for_the_map:
                pytest.exit("No map can be made.")
        if self.reach:
            self.reach.abandon()
            self.reach = None


def main() -> None:
    request, root, leave = json.load(sys.stdin), os.getcwd(), os._exit
    python_path = os.environ.get("PYTHONPATH", "")
    watched = Watched(request)
    controller = Controller(request, python_path, watched.send, watched.hand_over)
    arguments = [f"--rootdir={root}", *OPTIONS, *request["arguments"]]
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]

    def run_pytest(*more: object) -> int:
        watched.installed.begin()
        return int(pytest.main(arguments, plugins=[*watched.plugins, controller, *more]))

    status = 1
    try:
        if request["django"]:
            status = django_runner.run(
                request["django"], run_pytest, watched.send, forced=request["files"] is not None
            )
        else:
            status = run_pytest()
    finally:
        watched.finish()
        watched.send("end", status, watched.reporter.cut_short or controller.cut_short)
    if request["plain"]:
        sys.exit(status)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    # The plain run has shown what exit handlers and stray threads do.
    leave(status)
