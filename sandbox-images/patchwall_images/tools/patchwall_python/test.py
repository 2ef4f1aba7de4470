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

from . import failures, suites
from .bytecode import Pack
from .channel import Channel
from .imports import InstalledPlugins, open_tree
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
    """Keeps the project's plugins from moving tests to other processes, shuffling or tracing them."""

    def __init__(
        self, plugins: InstalledPlugins, pack: Pack, watch: Watch, send: Callable[..., None], *, gated: bool
    ) -> None:
        self._plugins, self._pack, self._watch, self._send = plugins, pack, watch, send
        self._gated = gated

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
        if hasattr(known, "numprocesses"):
            args += ["-n0", "--dist=no"]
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


def main() -> None:
    request, root = json.load(sys.stdin), os.getcwd()
    sys.dont_write_bytecode = True
    send, leave = Channel(request.pop("secret")).send, os._exit
    plugins, namespaces = warm_up()
    pack = Pack(request["compiled"])
    pack.serve()
    watch = Watch(namespaces, pack.imported, root, send)
    open_tree(request["roots"], request["installed_roots"], request["own_names"], request["new_names"])
    reach = Reach(request["coverage"]) if request["coverage"] else None
    reporter = Reporter(request, root, send, watch, reach)
    # Only one trace function can be set, so pytest-cov gives way to ours.
    ours: list[object] = [Startup(plugins, pack, watch, send, gated=request["plain"] and not reach), reporter]
    if request["load_tests"]:
        ours.append(suites)
    if request["within"] is not None:
        files = list(map(os.path.abspath, request["within"]))
        ours.append(Narrowing(files, forced=request["files"] is not None))
    arguments = [f"--rootdir={root}", *OPTIONS, *request["arguments"]]
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    plugins.begin()
    status = 1
    try:
        status = int(pytest.main(arguments, plugins=ours))
    finally:
        watch.check()
        if reach:
            send("reach", reach.finish())
        send("end", status, reporter.cut_short)
    if request["plain"]:
        sys.exit(status)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    # The plain run has shown what exit handlers and stray threads do.
    leave(status)
