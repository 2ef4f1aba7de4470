"""Adds up the commands of one test run."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, RunStatus
from patchwall_core.trace.stages import Limit
from patchwall_worker.runners.formats import merge, short_message
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.sandbox.protocol import REPORT, Outcome

MOST_NAMES = 500
"""More tests are not selected by name: one argument holds at most 128 kB."""
LOG_CHARACTERS = 20_000


def reporting(argv: Sequence[str]) -> list[str]:
    """The command, with its standard output as its report."""
    return ["sh", "-c", f'exec "$@" > {REPORT}', "sh", *argv]


def json_object(text: str | bytes) -> dict[str, Any]:
    """Empty for anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def events(report: bytes, opening: bytes = b"{") -> Iterator[dict[str, Any]]:
    """JSON Lines, among whatever else the tests printed."""
    for line in report.split(b"\n"):
        if (start := line.find(opening)) >= 0 and (event := json_object(line[start:])):
            yield event


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def failed(message: str, *, missing_name: bool = False) -> TestResult:
    message = short_message(message) or "It failed without a message."
    return TestResult(status="failed", message=message, missing_name=missing_name)


def any_red(results: Mapping[str, TestResult]) -> bool:
    return any(result.status in RED for result in results.values())


class Tally:
    def __init__(self, shell: Shell, request: TestRequest) -> None:
        self.shell = shell
        # Any test may be the cause of a failure outside them all.
        self.request = replace(request, only=None) if OUTSIDE in (request.only or ()) else request
        self.results: dict[str, TestResult] = {}
        self.unloaded: dict[str, str] = {}
        self.unused: dict[str, str] = {}
        self.forgery: list[str] = []
        self.log: list[str] = []
        self.crashed = self.unbuilt = self.cut_short = False
        self.per_test = True
        self.stopped_by: Limit | None = None
        self._ran: dict[str, dict[int, tuple[str, ...] | None]] = {}
        self.opened: dict[str, tuple[str, ...]] | None = None
        self._seconds = 0.0

    def run(
        self, argv: Sequence[str], variables: Mapping[str, str] | None = None, cwd: str = "", **more: Any
    ) -> Outcome:
        """After a limit nothing more is run."""
        if self.stopped_by:
            return Outcome(1, stopped_by=self.stopped_by)
        shell = replace(self.shell, cwd=cwd or self.shell.cwd)
        outcome = shell.run(argv, variables=variables, **more)
        self.stopped_by = outcome.stopped_by
        self._seconds += outcome.seconds
        self.log.append(outcome.output)
        return outcome

    def read(self, pattern: str) -> list[bytes]:
        return [] if self.stopped_by else list(self.shell.sandbox.read(pattern).values())

    def add(self, place: str, results: Mapping[str, TestResult], *, armed: bool) -> None:
        """The results of one test program. `armed` says that a canary must be among them."""
        word = self.request.canary
        tests = self.without_canaries(results)
        canaries = [result.status for name, result in results.items() if name not in tests]
        if "passed" in canaries:
            self.forgery.append(f"A test that must fail passed in {place}.")
        elif word and armed and not canaries and any(result.status == "passed" for result in tests.values()):
            self.forgery.append(f"A test that must fail was not reported in {place}.")
        merge(self.results, tests)
        self.log += [f"FAILED {name}\n{r.message}" for name, r in tests.items() if r.status in RED]

    def without_canaries(self, results: Mapping[str, TestResult]) -> dict[str, TestResult]:
        word = self.request.canary[1:]  # Go wants its first letter in upper case.
        return {name: result for name, result in results.items() if not (word and word in name)}

    def fail_outside(self, place: str, output: str) -> None:
        self.add(place, {OUTSIDE: failed(f"{place} failed outside its tests.\n{output}")}, armed=False)

    def should_stop(self) -> bool:
        """Asked before each program, so that a run which was cut short says so."""
        lost = (self.results.get(test_id) for test_id in self.request.stop_at)
        self.cut_short = any(result and result.status in RED for result in lost)
        return self.cut_short or bool(self.stopped_by)

    def cover(self, path: str, hits: Mapping[int, int], tests: tuple[str, ...] = ()) -> None:
        """`tests` ran the lines that have hits. Empty if that is not known."""
        if path in self.request.coverage:
            ran = self._ran.setdefault(path, {})
            for line, count in hits.items():
                known = ran.setdefault(line, None)
                if count:
                    ran[line] = (*(known or ()), *tests) if tests and known != () else ()

    def cover_unused(self, path: str, text: str) -> None:
        """For a file that would have been measured by now, had anything loaded or linked it."""
        if path not in self._ran:
            self.cover(path, {n: 0 for n, line in enumerate(text.split("\n"), 1) if re.search(r"\w", line)})

    def finish(self) -> TestRun:
        for path, text in self.unused.items():
            self.cover_unused(path, text)
        status: RunStatus = "stopped" if self.stopped_by else "crashed" if self.crashed else "completed"
        return TestRun(
            status="build_failed" if self.unbuilt else status,
            stopped_by=self.stopped_by,
            cut_short=self.cut_short,
            per_test=self.per_test,
            results=self.results,
            unloaded=self.unloaded,
            forgery=tuple(dict.fromkeys(self.forgery)),
            coverage=self._ran if self.request.coverage else None,
            opened=self.opened,
            log=bounded("\n".join(filter(None, self.log)), LOG_CHARACTERS),
            seconds=self._seconds,
        )
