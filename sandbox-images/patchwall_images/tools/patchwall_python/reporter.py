"""The pytest plugin that sends each result out as it happens."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import cases, failures, places, selection
from .canaries import add_canaries
from .reach import NO_TEST, Reach
from .unshipped import Installed
from .watch import Watch

RED = ("failed", "error")
TWO_COPIES = "is imported from the installed package and not from the tree, which pytest refuses"


class Reporter:
    """Its wrappers are of the old style, which every pluggy knows."""

    def __init__(
        self,
        request: dict[str, Any],
        root: str,
        send: Callable[..., None],
        watch: Watch,
        reach: Reach | None,
    ) -> None:
        self.cut_short = False
        self._request, self._root, self._send, self._watch, self._reach = request, root, send, watch, reach
        self._stop_at = frozenset(request["stop_at"])
        self._canaries: set[str] = set()
        self._deselected: list[Any] = []
        self._parameters: dict[str, str] = {}
        self._of_installed_copy: set[str] = set()
        self._session: Any = None
        self._begin_test()

    def _begin_test(self, *, retried: bool = False) -> None:
        self._retried = retried
        self._result: dict[str, Any] = {"status": None}
        self._seconds = 0.0
        self._raised = False
        self._error: BaseException | None = None
        self._labels: Counter[str] = Counter()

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
        if report.failed:
            self._send("unloaded", report.nodeid, failures.message(report))
        elif report.skipped:
            file = str(report.longrepr[0]) if isinstance(report.longrepr, tuple) else None
            self._send(
                "passed_over", report.nodeid, failures.message(report), places.in_tree(file, self._root)
            )

    def pytest_itemcollected(self, item: Any) -> None:
        self._watch.collected(item)
        is_installed = (
            isinstance(item, pytest.Function) and getattr(item.module, "__name__", "") in Installed.found
        )
        if is_installed and item.config.getoption("importmode") != "importlib":
            self._of_installed_copy.add(item.nodeid)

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
        if request["without"]:
            cut = {name.partition("::")[0] for name, _ in request["parts"]} if request["mapped"] else None
            items[:], files = selection.without(items, request["without"], cut)
            self._send("left_out", files)
        if self._stop_at and request["changed_names"]:
            items[:] = selection.likely_failures_first(items, request["changed_names"], self._stop_at)
        for item in () if request["explain"] else items:
            item.repr_failure = failures.without_traceback
        for item in items:
            if hasattr(item, "callspec"):
                self._parameters[item.nodeid] = cases.digest(sorted(item.callspec.params.items()))
        self._send("collected", [item.nodeid for item in items])
        if request["canary"] and items:
            self._canaries = {item.nodeid for item in add_canaries(items, request["canary"])}
            self._send("canaries", len(self._canaries))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._begin_test()
        if self._reach:
            self._reach.switch_to(NO_TEST if nodeid in self._canaries else nodeid)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        """The innermost wrapper sees what the test did, before any report is made of it."""
        self._watch.before_call(item)
        outcome = yield
        self._raised = bool(outcome.excinfo or vars(item).get("_excinfo"))
        self._watch.after_call(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo  # pytest puts its own exception in place of unittest's SkipTest.
        yield
        self._error = getattr(raised or call.excinfo, "value", None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None, Any, None]:
        if report.outcome == "rerun":
            self._begin_test(retried=True)
        elif hasattr(getattr(report, "context", None), "kwargs"):
            self._take_subtest(report)
        else:
            self._take(report)
        if report.failed and report.nodeid in self._canaries:
            # The exit status must be the project's own, so no other plugin may count this failure.
            report.outcome, report.longrepr = "passed", None
        yield

    def _outcome(self, report: Any) -> dict[str, Any]:
        status = "error" if report.failed and report.when != "call" else report.outcome
        found = {"status": status, "doubt": report.doubt} if hasattr(report, "doubt") else {"status": status}
        if report.passed and not hasattr(report, "wasxfail"):
            return found
        return {**found, **failures.explain(report, self._error, self._root)}

    def _take(self, report: Any) -> None:
        self._seconds += report.duration
        if self._result["status"] in RED or (report.passed and report.when != "call"):
            return
        self._result = self._outcome(report)
        is_hidden = report.passed and self._raised and report.nodeid not in self._canaries
        if is_hidden and not self._watch.may_excuse(self._request["changed_source"]):
            self._send("altered", "a test that raised an exception was reported as passed", None)
            self._result = {
                "status": "failed",
                "message": "It raised an exception, and was reported as passed.",
            }
        if self._result["status"] in RED:  # Its teardown may never end.
            self._send_test(report.nodeid)

    def _take_subtest(self, report: Any) -> None:
        parent, label, result = report.nodeid, cases.label(report.context), self._outcome(report)
        while self._labels[label]:
            self._labels[label] += 1
            label = f"{label} #{self._labels[label]}"
        self._labels[label] = 1
        of_parent = self._parameters.get(parent, "none")
        own = {"part_of": parent, "parameters": of_parent and cases.digest([of_parent, label])}
        self._send_result(f"{parent}[{label}]", {**result, **own, "seconds": report.duration})
        if report.failed and self._result["status"] not in RED:
            self._result = result
            self._send_test(parent)

    def _send_test(self, test_id: str) -> None:
        if test_id not in self._canaries:
            own = {"parameters": self._parameters.get(test_id, ""), "seconds": self._seconds}
            own.update({"doubt": TWO_COPIES} if test_id in self._of_installed_copy else {})
            self._send_result(test_id, {**self._result, **own})

    def _send_result(self, test_id: str, result: dict[str, Any]) -> None:
        self._send("result", test_id, result)
        if result["status"] in RED and test_id in self._stop_at:
            self.cut_short = True
            self._session.shouldfail = "stopping at the first failure of a test that passed before"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self._retried and not self._result["status"]:
            return  # pytest-rerunfailures ends each try, and only the last has a result.
        if nodeid in self._canaries:
            self._send("canary", self._result["status"])
        elif self._result["status"]:
            self._send_test(nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        """Keeps the canaries out of the log."""
        return ("", "", "") if report.nodeid in self._canaries else None
