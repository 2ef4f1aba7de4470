"""The pytest plugin that tells `Footprints` whose turn it is, and sees whether a part can stand for all."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import places
from .apart import Apart
from .footprints import MANY_FILES, Footprints
from .leftovers import EVERYONE, OWN, file_of
from .origins import home_of
from .parts import NEW_TESTS, SEPARATOR, part_name, shared_fixtures
from .suites import Loaded
from .survey import survey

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
        self._root, self._request, self._canary = root, request, request["canary"]
        self._apart = {file: tuple(files) for files in request["apart"] for file in files}
        self._children = Apart(self._seen, root, in_child, self._canary)
        self._parts = {test_id: name for name, ids in request["parts"] for test_id in ids}
        self._cut = {name.partition(SEPARATOR)[0] for name, _ in request["parts"]}
        self._items: list[Any] = []
        self._imported: dict[str, str] = {}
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

    def pytest_itemcollected(self, item: Any) -> None:
        if not self._is_canary(item):
            self._items.append(item)

    def _is_canary(self, item: Any) -> bool:
        return bool(self._canary) and self._canary in item.nodeid.lower()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        self._seen.enter()
        self._loaded = self._seen.loaded()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        seen, request = self._seen, self._request
        self._obstacle = _judge_of_the_whole(session.config)
        if request["surveyed"] and seen.classes.is_working and not self._obstacle:
            written = [path for how, path in seen.keys.touched if how == "write"]
            self._imported = survey(
                self._root, session.config, self._items, seen.codes, written, self._canary[::-1]
            )
        seen.end_collection()
        if not self._apart:
            return None
        sets: dict[tuple[str, ...], list[Any]] = {}
        for item in () if self._obstacle else session.items:
            sets.setdefault(self._files_of(item), []).append(item)
        for files in sets:
            seen.number(*files)
        session.config.pluginmanager.register(self._children)
        self._children.run(sets, request["part_seconds"], request["cutting_seconds"])
        return True

    def _files_of(self, item: Any) -> tuple[str, ...]:
        file = os.path.relpath(item.path, self._root)  # A canary has its neighbour's path.
        if file in self._cut:
            return (self._parts.get(item.nodeid) or part_name(file, NEW_TESTS),)
        return self._children.units or self._apart.get(file, (file,))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        seen = self._seen
        files = self._files_of(item)
        file, is_part, _ = files[0].partition(SEPARATOR)
        if not self._first_changed.isdisjoint((files[0], file)):
            seen.single_out(files[0])
        seen.enter(*files)
        if is_part and not self._is_canary(item):
            seen.keys.uses[f"name {OWN}{file}"] |= seen.scope
            if isinstance(item, pytest.Function):
                seen.leftovers.add_test_module(vars(item.module), file)
        if isinstance(item, Loaded):
            seen.keys.uses[f"loaded {file}"] |= seen.scope
            for path in seen.doctested[os.path.relpath(item.path, self._root)]:
                seen.keys.touched["read", path] |= seen.scope
        seen.forget_sources()
        for name in getattr(item, "fixturenames", ()):
            seen.keys.uses[f"name {name}"] |= seen.scope
        is_own = file_of(home_of(type(item).runtest)).startswith(places.WORK)
        if type(item).__name__ not in PLAIN_ITEMS and not is_own:  # A linter's, say, may answer for any file.
            seen.keys.uses[EVERYONE] |= seen.scope
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        keys, scope = self._seen.keys, self._seen.scope
        # A file is never cut across a fixture, but a later commit may give its parts one to share.
        for owner in shared_fixtures(item) if SEPARATOR in self._files_of(item)[0] else ():
            keys.uses[f"fixtures {owner}"] |= scope
            keys.leaves[f"fixtures {owner}"] |= scope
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
        parts: dict[int, int] = {}
        for name, bit in seen.files.items():
            if SEPARATOR in name:
                own = seen.files[name.partition(SEPARATOR)[0]]
                parts[own] = parts.get(own, 0) | bit
        keys.spread(parts)
        uses = {key: _packed(scope) for key, scope in keys.uses.items() if scope or key.startswith("from ")}
        # A canary has another name in each run, and no test depends on it.
        left = (
            each for each in keys.leaves.items() if not (self._canary and self._canary in each[0].lower())
        )
        leaves = {key: _packed(scope) for key, scope in left if scope}
        cut = self._children.parts
        room = self._most_bytes - len(json.dumps([uses, leaves, cut]))
        if room < 0:
            return {"obstacle": "the tests use more than can be recorded within sandbox.output_mb"}
        files = {file: round(seen.seconds[bit], 4) for file, bit in seen.files.items()}
        found = {"files": files, "uses": uses, "leaves": leaves, "loaded": self._loaded, "parts": cut}
        return {**found, "imported": self._imported if len(json.dumps(self._imported)) < room else {}}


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
