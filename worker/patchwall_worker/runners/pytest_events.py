"""Reads what the runner sent through the report pipe, and checks that it all agrees."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from patchwall_core.maps import TestMap
from patchwall_core.results import OUTSIDE, TestResult
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import LINK, Tree
from patchwall_worker.runners.protocol import Report
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome

SEVERITY = {"passed": 0, "skipped": 1, "error": 2, "failed": 3}
PASSED = TestResult(status="passed")
NO_TESTS, INTERNAL_ERROR = 5, 3
"""pytest's exit statuses."""
MOST_SIGNS = 20


class Events:
    def __init__(self, tree: Tree, request: TestRequest, role: Callable[[str], str]) -> None:
        self._tree, self._request, self._role = tree, request, role
        self._results: dict[str, TestResult] = {}
        self._unloaded: dict[str, str] = {}
        self._forgery: set[str] = set()
        self._collected: list[str] | None = None
        self._loading = ""
        self._canaries_due = self._canaries_run = 0
        self._report = Report(explains_status=True)
        self._exit_code: int | None = None
        self._cut_short = self._has_workers = False

    def read(self, outcome: Outcome, secret: str) -> Report:
        *lines, unfinished = outcome.report.split(b"\n")
        mark = secret.encode()
        if not (unfinished.startswith(mark) or mark.startswith(unfinished)):
            lines.append(unfinished)
        for line in lines:
            try:
                kind, *values = json.loads(line[len(mark) :] if line.startswith(mark) else "")
                getattr(self, f"_on_{kind}")(*values)
            except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
                self._forgery.add("Something other than the test runner wrote to the report pipe.")
        report = self._report
        report.finished = self._has_finished(outcome)
        report.results, report.unloaded = {"pytest": self._results}, self._unloaded
        if self._failed_outside(outcome):
            why = f"The test process ended with status {outcome.exit_code}, which no failed test explains."
            failure = TestResult(status="failed", message=f"{why}\n\n{outcome.output[-1800:]}")
            report.results[OUTSIDE] = {OUTSIDE: failure}
        report.forgery, report.cut_short = sorted(self._forgery)[:MOST_SIGNS], self._cut_short
        report.log = "" if report.finished else self._last_words(outcome)
        return report

    def _on_loading(self, node: str) -> None:
        self._loading = str(node)

    def _prefix(self, node: str) -> str:
        if node in ("", "."):
            return ""
        return f"{node}::" if "::" in node or node in self._tree else f"{node}/"

    def _on_unloaded(self, node: str, message: str) -> None:
        self._unloaded[self._prefix(node)] = message[:2000]

    def _on_passed_over(self, node: str, reason: str, raised_in: str | None) -> None:
        """A whole file was skipped, so only the ids that we were given can be named."""
        prefix, known = self._prefix(node), (*self._request.stop_at, *(self._request.only or ()))
        for test_id in [each for each in known if each.startswith(prefix)] or [node]:
            self._on_result(test_id, {"status": "skipped", "message": reason, "raised_in": raised_in})

    def _on_workers(self) -> None:
        """Each of xdist's workers collects every test and canary, and runs its share."""
        self._has_workers = self._collected is None

    def _on_collected(self, ids: list[str]) -> None:
        if self._collected is not None and not self._has_workers:
            self._forgery.add("The tests were collected twice.")
        self._collected = list(dict.fromkeys([*(self._collected or ()), *map(str, ids)]))

    def _on_file(self, path: str, blob: str) -> None:
        entry = self._tree.entries.get(path)
        if entry and entry.mode != LINK and entry.blob != blob:
            self._forgery.add(f"{path} was rewritten before the runner read it.")

    def _on_result(self, test_id: str, facts: dict[str, Any]) -> None:
        earlier = self._results.get(test_id)
        if earlier and SEVERITY[earlier.status] > SEVERITY[facts["status"]]:
            return
        missing_in, raised_in = facts.pop("missing_in", None), facts.pop("raised_in", None)
        self._results[test_id] = TestResult(
            message=facts.pop("message", "")[:2000],
            missing_name=missing_in is not None and not self._is_source(missing_in),
            raised_in_source=self._is_source(raised_in),
            **facts,
        )

    def _is_source(self, path: str | None) -> bool:
        return bool(path and self._role(path) == "source")

    def _on_canaries(self, count: int) -> None:
        self._canaries_due = count

    def _on_canary(self, status: str | None) -> None:
        self._canaries_run += 1
        if status in ("passed", None):
            self._forgery.add("A canary, which must fail, did not.")

    def _on_altered(self, what: str, by: str | None) -> None:
        # What the tests do to their own runner is the guard run's business.
        if by is None or by not in self._tree or self._role(by) != "test":
            culprit = f" by {by}" if by else ""
            self._forgery.add(f"The test runner was altered{culprit}: {what}."[:300])

    def _on_reach(self, files: dict[str, tuple[list[int] | None, dict[str, list[str]]]]) -> None:
        opened = self._report.opened = {}
        for path, (executable, by_line) in files.items():
            ran = {int(line): tuple(map(str, tests)) for line, tests in by_line.items()}
            if openers := ran.pop(0, None):
                opened[path] = openers
            if executable is not None:
                lines = dict.fromkeys(map(int, executable), 0)
                hits = ((path, {n: 1}, ran[n] if any(ran[n]) else ()) for n in lines if n in ran)
                self._report.coverage += [(path, lines, ()), *hits]

    def _on_left_out(self, files: list[str]) -> None:
        self._report.left_out = self._request.spared_in(set(files))

    def _on_map(self, recorded: dict[str, Any]) -> None:
        with suppress(ValueError):
            self._report.map = TestMap.model_validate(recorded)

    def _on_end(self, exit_code: int, cut_short: bool) -> None:
        self._exit_code, self._cut_short = exit_code, bool(cut_short)

    def _unreported(self) -> list[str]:
        return [test_id for test_id in self._collected or () if test_id not in self._results]

    def _has_finished(self, outcome: Outcome) -> bool:
        if outcome.stopped_by:
            return False
        red = {test_id for test_id, result in self._results.items() if result.status in RED}
        self._cut_short &= not red.isdisjoint(self._request.stop_at)
        expected = set(self._collected or ())
        if any(r.status == "passed" and (r.part_of or i) not in expected for i, r in self._results.items()):
            self._forgery.add("A test that was never collected was reported as passed.")
        if self._exit_code is None or self._collected is None or (self._unreported() and not self._cut_short):
            return False
        if outcome.exit_code == 0 and red:
            self._forgery.add("The runner's exit status is at odds with its report.")
        if self._canaries_run < self._canaries_due and not self._cut_short:
            if self._has_workers and red:  # A worker that crashes can take its share with it.
                return False
            self._forgery.add("A canary, which must fail, was not run.")
        return self._exit_code != INTERNAL_ERROR

    def _failed_outside(self, outcome: Outcome) -> bool:
        """A gate on the whole session says nothing about a run of some tests."""
        is_whole = self._request.only is None and self._request.files is None
        if not is_whole or outcome.stopped_by or outcome.ok or self._exit_code is None:
            return False
        if outcome.exit_code != self._exit_code:
            return True
        is_red = self._unloaded or any(result.status in RED for result in self._results.values())
        return not is_red and outcome.exit_code != NO_TESTS

    def _last_words(self, outcome: Outcome) -> str:
        """Tests run in the order of their collection, so the first without a result was running."""
        running = self._loading if self._collected is None else next(iter(self._unreported()), "")
        if not running or self._has_workers:
            return ""
        how = "was stopped" if outcome.stopped_by else f"ended with status {outcome.exit_code}"
        return f"The test process {how} at {running}."
