"""The pytest plugin that tells `Footprints` whose turn it is, and sees whether a part can stand for all."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import places
from .apart import run_apart
from .footprints import MANY_FILES, Footprints
from .leftovers import EVERYONE, file_of
from .origins import home_of

SEE_THE_WHOLE_RUN = ("pytest_runtestloop", "pytest_sessionfinish", "pytest_terminal_summary")
JUDGE_NOTHING = re.compile(
    r"_pytest|patchwall_python|xdist|flaky|hypothesis|_hypothesis_pytestplugin"
    r"|pytest_(cov|benchmark|rerunfailures|sugar|html|metadata|timeout)"
)
"""Plugins with such hooks that only report. pytest-cov's threshold is looked for apart."""
MOST_SHIFTED = 9999
PLAIN_ITEMS = ("Function", "TestCaseFunction", "DoctestItem", "Coroutine")


class Mapping:
    def __init__(self, root: str, request: dict[str, Any], in_child: Callable[[], None]) -> None:
        self._seen, self._most_bytes = Footprints(root, request["mapped"]), request["map_bytes"]
        self._changed = set(request["changed"])
        self._first_changed = set(request["changed"][:MANY_FILES])
        self._root, self._in_child, self._canary = root, in_child, request["canary"]
        self._apart = {file: tuple(files) for files in request["apart"] for file in files}
        self._loaded: list[str] = []
        self._obstacle = ""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        file = collector.getparent(pytest.File)
        # A module that is collected for its doctests is source, and its body runs for all tests.
        is_test_module = type(file) is pytest.Module
        if is_test_module and collector is file:
            self._seen.private.add(str(file.path))
            if self._apart or file.nodeid in self._changed:  # An earlier map has seen the others.
                self._seen.suspect(file.nodeid)
        is_own = is_test_module or (file and file.path.suffix != ".py")
        self._seen.enter(*[file.nodeid] if is_own else [])
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        self._seen.enter()
        self._loaded = self._seen.loaded()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        seen = self._seen
        seen.settle()
        seen.is_collecting = False
        self._obstacle = _judge_of_the_whole(session.config)
        if not self._apart:
            return None
        sets: dict[tuple[str, ...], list[Any]] = {}
        for item in () if self._obstacle else session.items:
            sets.setdefault(self._files_of(item), []).append(item)
        for files in sets:
            seen.number(*files)
        run_apart(seen, self._root, sets, self._in_child)
        return True

    def _files_of(self, item: Any) -> tuple[str, ...]:
        file = os.path.relpath(item.path, self._root)  # A canary has its neighbour's path.
        return self._apart.get(file, (file,))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        seen = self._seen
        files = self._files_of(item)
        if files[0] in self._first_changed:
            seen.single_out(files[0])
        seen.enter(*files)
        seen.forget_sources()
        for name in getattr(item, "fixturenames", ()):
            seen.keys.uses[f"name {name}"] |= seen.scope
        is_own = file_of(home_of(type(item).runtest)).startswith(places.WORK)
        if type(item).__name__ not in PLAIN_ITEMS and not is_own:  # A linter's, say, may answer for any file.
            seen.keys.uses[EVERYONE] |= seen.scope
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        if nextitem is None:  # The last finalizer runs first.
            with contextlib.suppress(AssertionError):  # A test that is skipped has no session set up.
                item.session.addfinalizer(self._seen.end_turn)
        yield
        if nextitem is None:
            self._seen.end_turn()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        outcome = yield
        if fixturedef.scope in ("session", "package") and not outcome.excinfo:
            self._seen.leftovers.add(fixturedef.argname, outcome.get_result())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, Any, None]:
        self._seen.enter()
        yield

    def abandon(self, why: str) -> None:
        self._obstacle = why
        self._seen.stop()

    def finish(self) -> dict[str, Any]:
        seen = self._seen
        seen.stop()
        if self._obstacle:
            return {"obstacle": self._obstacle}
        keys = seen.name_all()
        keys.complete(
            {file: bit for file, bit in seen.files.items() if f"{self._root}/{file}" in seen.private}
        )
        uses = {key: _packed(scope) for key, scope in keys.uses.items() if scope or key.startswith("from ")}
        # A canary has another name in each run, and no test depends on it.
        left = (
            each for each in keys.leaves.items() if not (self._canary and self._canary in each[0].lower())
        )
        leaves = {key: _packed(scope) for key, scope in left if scope}
        size = sum(len(ascii(key)) + len(scope) + 6 for each in (uses, leaves) for key, scope in each.items())
        if size > self._most_bytes:
            return {"obstacle": "the tests use more than can be recorded within sandbox.output_mb"}
        files = {file: round(seen.seconds[bit], 4) for file, bit in seen.files.items()}
        return {"files": files, "uses": uses, "leaves": leaves, "loaded": self._loaded}


def _judge_of_the_whole(config: Any) -> str:
    # pytest-cov's own copy of the options also has a threshold from coverage's settings.
    options = getattr(config.pluginmanager.get_plugin("_cov"), "options", config.option)
    if getattr(options, "cov_fail_under", None) and getattr(options, "cov_source", None):
        return "a coverage threshold judges the run as a whole"
    for hook in SEE_THE_WHOLE_RUN:
        for each in getattr(config.hook, hook).get_hookimpls():
            package = str(home_of(each.function).get("__name__")).partition(".")[0]
            if not JUDGE_NOTHING.fullmatch(package):
                return f"the hook {hook} of {package} may judge the run as a whole"
    return ""


def _packed(bits: int) -> str:
    """Most keys belong to one file, and the zeros below it would make the map's size quadratic."""
    shift = min((bits & -bits).bit_length() - 1, MOST_SHIFTED)
    return f"{bits >> shift:x}<{shift}" if shift > 0 else f"{bits:x}"
