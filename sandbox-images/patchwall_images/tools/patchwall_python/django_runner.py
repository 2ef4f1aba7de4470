"""Starts a Django project's own test command, and takes over at the moment when that would run its suite.

The settings, the test runner's class, the databases, the system checks, and which tests run in which order
are thus Django's. pytest runs each test, so that it is watched like any other.
"""

from __future__ import annotations

import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from . import failures, places


def _cases(suite: Any) -> Iterator[Any]:
    for member in getattr(suite, "subsuites", suite):
        yield from _cases(member) if isinstance(member, unittest.BaseTestSuite) else [member]


def _files_of(case: Any) -> list[str]:
    """A module that failed to load, or was skipped whole, leaves a stand-in that bears its name."""
    if type(case).__module__ != "unittest.loader":
        return [getattr(sys.modules.get(type(case).__module__), "__file__", None) or ""]
    name = case._testMethodName.replace(".", "/")
    paths = (os.path.abspath(f"{top}/{name}{end}") for top in sys.path for end in (".py", "/__init__.py"))
    return [path for path in paths if os.path.isfile(path)][:1]


class Suite:
    """A plugin that keeps pytest to Django's tests, and to their order."""

    def __init__(self, suite: Any, *, forced: bool) -> None:
        cases, self._forced = list(_cases(suite)), forced
        self._order = {(type(case), case._testMethodName): at for at, case in enumerate(cases)}
        files = [file for case in cases for file in _files_of(case)]
        modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        files += [module.get("__file__") or "" for module in modules if "load_tests" in module]
        self.files = [file for file in dict.fromkeys(files) if file.startswith(places.WORK)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        session.config.args = self.files

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        found: dict[Any, Any] = {}
        for item in items:
            is_case = type(item).__name__ == "TestCaseFunction"
            key = (item.cls, item.name) if is_case else item
            # A class that another module imports is collected there too.
            if not is_case or sys.modules[item.cls.__module__] is item.module or key not in found:
                found[key] = item
        last = len(self._order)
        kept = [
            k for k, item in found.items() if k in self._order or self._forced or _is_from_load_tests(item)
        ]
        items[:] = [found[key] for key in sorted(kept, key=lambda key: self._order.get(key, last))]


def _is_from_load_tests(item: Any) -> bool:
    return type(item).__name__ == "Loaded"


def run(
    command: list[str], run_pytest: Callable[[Any], int], send: Callable[..., None], *, forced: bool
) -> int:
    """`run_pytest` is given a further plugin, and answers with pytest's exit status."""
    statuses: list[int] = []

    class Runner:
        def __init__(self, **options: Any) -> None:
            pass

        def run(self, suite: Any) -> unittest.TestResult:
            statuses.append(run_pytest(Suite(suite, forced=forced)))
            return unittest.TestResult()

    problem = ""
    try:
        _take_over(Runner)
        _start(command)
    except SystemExit as ending:
        problem = f"Django's test command ended with status {ending.code}." if ending.code else ""
    except Exception as error:
        problem = f"{type(error).__name__}: {' '.join(str(error).split())}"[: failures.LONGEST]
        traceback.print_exc()
    if statuses:
        return statuses[0] or int(bool(problem))
    send("unloaded", "", problem or "Django's test command ran no suite. Set test.command in patchwall.toml.")
    send("collected", [])
    return 1


def _take_over(runner: type) -> None:
    from django.test.runner import DiscoverRunner

    usual = DiscoverRunner.__init__

    def init(self: Any, *arguments: Any, **options: Any) -> None:
        usual(self, *arguments, **{**options, "parallel": 1, "interactive": False})
        self.test_runner = runner
        # Installed runners, such as those that write XML, replace the whole step.
        if not type(self).run_suite.__code__.co_filename.startswith(places.WORK):
            self.run_suite = DiscoverRunner.run_suite.__get__(self)

    DiscoverRunner.__init__ = init


def _start(command: list[str]) -> None:
    sys.argv[:] = command
    if command[0] == "django":
        runpy.run_module("django", run_name="__main__")
        return
    script = sys.argv[0] = os.path.abspath(command[0])
    if script.endswith("/manage.py"):
        os.chdir(os.path.dirname(script))
    sys.path.insert(0, os.path.dirname(script))
    runpy.run_path(script, run_name="__main__")
