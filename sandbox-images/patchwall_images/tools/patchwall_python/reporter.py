"""The pytest plugin that sends each result out as it happens."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import failures, places, selection
from .canaries import add_canaries
from .tracer import ON_IMPORT, Tracer
from .watch import Watch


class Reporter:
    """Its wrappers are of the old style, which every pluggy knows."""

    def __init__(
        self,
        request: dict[str, Any],
        root: str,
        send: Callable[..., None],
        watch: Watch,
        tracer: Tracer | None,
    ) -> None:
        self.cut_short = False
        self._request, self._root, self._send, self._watch, self._tracer = request, root, send, watch, tracer
        self._stop_at = frozenset(request["stop_at"])
        self._canaries: set[str] = set()
        self._deselected: list[Any] = []
        self._session: Any = None
        self._begin_test()

    def _begin_test(self) -> None:
        self._status: str | None = None
        self._reason = ""
        self._raised = False
        self._missing_in: str | None = None

    def _vouch_for(self, file: str) -> None:
        """The worker compares this with the tree, in case the code under test has rewritten the file."""
        if path := places.in_tree(file, self._root):
            with open(file, "rb") as source:
                content = source.read()
            self._send("file", path, hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest())

    def pytest_plugin_registered(self, plugin: Any) -> None:
        if (file := getattr(plugin, "__dict__", {}).get("__file__") or "").endswith("/conftest.py"):
            self._vouch_for(file)
            named = getattr(plugin, "pytest_plugins", ())
            names = named.split(",") if isinstance(named, str) else named
            self._watch.plugin_packages.update(name.partition(".")[0] for name in names)

    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session
        self._watch.follow(session.config.pluginmanager)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        is_file = isinstance(collector, pytest.File) and collector.path.is_file()
        if is_file:
            self._send("loading", collector.nodeid)
            self._vouch_for(str(collector.path))
        outcome = yield
        if is_file:
            self._watch.check()
            if outcome.excinfo:  # sys.exit() on import would end the whole session.
                error = f"{outcome.excinfo[0].__name__}: {outcome.excinfo[1]}"
                outcome.force_result(pytest.CollectReport(collector.nodeid, "failed", error, []))
            elif type(collector) is pytest.Module and outcome.get_result().passed:
                self._watch.loaded(str(collector.path))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._send(
                "unloaded" if report.failed else "passed_over", report.nodeid, failures.message(report)
            )

    def pytest_itemcollected(self, item: Any) -> None:
        self._watch.collected(item)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += items

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        request = self._request
        if request["files"] is not None:
            items += selection.unmarked(self._deselected)
        if request["only"] is not None:
            items[:] = selection.only(items, request["only"])
        if known := set(request["without"]):
            items[:] = [item for item in items if item.nodeid not in known]
        if self._stop_at and request["changed_names"]:
            items[:] = selection.likely_failures_first(items, request["changed_names"], self._stop_at)
        for item in () if request["explain"] else items:
            item.repr_failure = failures.without_traceback
        self._send("collected", [item.nodeid for item in items])
        if request["canary"] and items:
            self._canaries = {item.nodeid for item in add_canaries(items, request["canary"])}
            self._send("canaries", len(self._canaries))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._begin_test()
        if self._tracer:
            self._tracer.switch_to(ON_IMPORT if nodeid in self._canaries else nodeid)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        """The innermost wrapper sees what the test did, before any report is made of it."""
        self._watch.before_call(item)
        outcome = yield
        self._raised = bool(outcome.excinfo or vars(item).get("_excinfo"))
        self._watch.after_call(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        yield
        if call.excinfo:
            self._missing_in = failures.place_of_missing_name(call.excinfo.value, self._root)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":
            self._begin_test()
        elif self._status in ("failed", "error"):
            return
        elif report.failed:
            self._fail(
                report.nodeid, "failed" if report.when == "call" else "error", failures.message(report)
            )
        elif report.skipped:
            self._status, self._reason = "skipped", failures.message(report)
        elif report.when == "call" and self._status is None and not hasattr(report, "context"):
            self._status = "passed"
            if self._raised and report.nodeid not in self._canaries:
                self._send("altered", "a test that raised an exception was reported as passed", None)
                self._fail(report.nodeid, "failed", "It raised an exception, and was reported as passed.")

    def _fail(self, test_id: str, status: str, message: str) -> None:
        self._status = status
        if test_id in self._canaries:
            return
        self._send("result", test_id, status, message, self._missing_in)
        if test_id in self._stop_at:
            self.cut_short = True
            self._session.shouldfail = "stopping at the first failure of a test that passed before"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self._canaries:
            self._send("canary", self._status)
        elif self._status in ("passed", "skipped"):
            self._send("result", nodeid, self._status, self._reason, None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        """Keeps the canaries out of the log."""
        return ("", "", "") if report.nodeid in self._canaries else None
