"""The pytest plugin that tells `Footprints` whose turn it is, and sees whether a part can stand for all."""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from typing import Any

import pytest

from .footprints import LATE, Footprints
from .leftovers import EVERYONE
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
    def __init__(self, root: str, request: dict[str, Any]) -> None:
        spared = {test_id.partition("::")[0] for test_id in request["without"]}
        self._seen, self._most_bytes = Footprints(root, request["mapped"], spared), request["map_bytes"]
        self._root = root
        self._loaded: list[str] = []
        self._obstacle = ""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        module = collector.getparent(pytest.File)
        # A module that is collected for its doctests is source, and its body runs for all tests.
        is_test_module = type(module) is pytest.Module
        if is_test_module and collector is module:
            self._seen.private.add(str(module.path))
        self._seen.enter(module.nodeid if is_test_module else None)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        self._seen.enter(None)
        self._loaded = self._seen.loaded()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        self._seen.share()
        self._seen.unshare()
        self._seen.shared = LATE
        yield
        self._seen.enter(None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        seen = self._seen
        seen.enter(os.path.relpath(item.path, self._root))  # A canary has its neighbour's path.
        seen.forget_sources()
        for name in getattr(item, "fixturenames", ()):
            seen.uses[f"name {name}"] |= seen.scope
        if type(item).__name__ not in PLAIN_ITEMS:  # A linter's item, say, may answer for any file.
            seen.uses[EVERYONE] |= seen.scope
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope not in ("session", "package"):
            yield
            return
        seen = self._seen
        # The last finalizer runs first, so these two enclose the fixture's teardown.
        fixturedef.addfinalizer(seen.unshare)
        seen.share()
        outcome = yield
        seen.unshare()
        fixturedef.addfinalizer(seen.share)
        if not outcome.excinfo:
            seen.leftovers.add(fixturedef.argname, outcome.get_result())

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        config = session.config
        # pytest-cov's own copy of the options also has a threshold from coverage's settings.
        options = getattr(config.pluginmanager.get_plugin("_cov"), "options", config.option)
        if getattr(options, "cov_fail_under", None) and getattr(options, "cov_source", None):
            self._obstacle = "a coverage threshold judges the run as a whole"
        for hook in SEE_THE_WHOLE_RUN:
            for each in getattr(config.hook, hook).get_hookimpls():
                package = str(home_of(each.function).get("__name__")).partition(".")[0]
                if not JUDGE_NOTHING.fullmatch(package):
                    self._obstacle = f"the hook {hook} of {package} may judge the run as a whole"

    def abandon(self, why: str) -> None:
        self._obstacle = why
        self._seen.stop()

    def finish(self) -> dict[str, Any]:
        seen = self._seen
        if self._obstacle:
            seen.stop()
            return {"obstacle": self._obstacle}
        seen.finish()
        uses = {key: _packed(scope) for key, scope in seen.uses.items() if scope or key.startswith("from ")}
        leaves = {key: _packed(scope) for key, scope in seen.leaves.items() if scope}
        size = sum(len(ascii(key)) + len(scope) + 6 for each in (uses, leaves) for key, scope in each.items())
        if seen.leftovers.is_full or size > self._most_bytes:
            return {"obstacle": "the tests hold or use more than can be recorded"}
        files = {file: round(seen.seconds[bit], 4) for file, bit in seen.files.items()}
        return {"files": files, "uses": uses, "leaves": leaves, "loaded": self._loaded}


def _packed(bits: int) -> str:
    """Most keys belong to one file, and the zeros below it would make the map's size quadratic."""
    shift = min((bits & -bits).bit_length() - 1, MOST_SHIFTED)
    return f"{bits >> shift:x}<{shift}" if shift > 0 else f"{bits:x}"
