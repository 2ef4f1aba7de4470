"""Adds up the commands of one test run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from patchwall_core.results import TestResult, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, RunStatus
from patchwall_core.trace.stages import Limit
from patchwall_worker.runners.formats import merge, short_message
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.sandbox.protocol import ENV, REPORT, Outcome

MOST_RESTARTS = 25
"""How often a test program is started again after a test has crashed it."""
MOST_NAMES = 500
"""More tests are not selected by name: one argument holds at most 128 kB."""
_LOG_CHARACTERS = 20_000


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


def failed(message: str) -> TestResult:
    return TestResult(status="failed", message=short_message(message) or "It failed without a message.")


class Tally:
    def __init__(self, shell: Shell, request: TestRequest) -> None:
        self.shell, self.request = shell, request
        self.results: dict[str, TestResult] = {}
        self.unloaded: dict[str, str] = {}
        self.forgery: list[str] = []
        self.log: list[str] = []
        self.crashed = False
        self.stopped_by: Limit | None = None
        self._ran: dict[str, dict[int, bool]] = {}
        self._seconds = 0.0
        self.run(["sh", "-c", f"cat {ENV}/debian/NOTICE 2> /dev/null"])

    def run(self, argv: Sequence[str], variables: Mapping[str, str] | None = None, cwd: str = "") -> Outcome:
        """After a limit nothing more is run."""
        if self.stopped_by:
            return Outcome(1, stopped_by=self.stopped_by)
        shell = replace(self.shell, cwd=cwd or self.shell.cwd)
        outcome = shell.run(argv, variables=variables)
        self.stopped_by = outcome.stopped_by
        self._seconds += outcome.seconds
        self.log.append(outcome.output)
        return outcome

    def read(self, pattern: str) -> list[bytes]:
        return [] if self.stopped_by else list(self.shell.sandbox.read(pattern).values())

    def add(self, place: str, results: Mapping[str, TestResult], *, armed: bool) -> None:
        """The results of one test program. `armed` says that a canary must be among them."""
        word = self.request.canary[1:]  # Go wants its first letter in upper case.
        canaries = [result.status for name, result in results.items() if word and word in name]
        tests = {name: result for name, result in results.items() if not (word and word in name)}
        if "passed" in canaries:
            self.forgery.append(f"A test that must fail passed in {place}.")
        elif word and armed and not canaries and any(result.status == "passed" for result in tests.values()):
            self.forgery.append(f"A test that must fail was not reported in {place}.")
        merge(self.results, tests)
        self.log += [f"FAILED {name}\n{r.message}" for name, r in tests.items() if r.status in RED]

    @property
    def has_lost_a_test(self) -> bool:
        return any(r.status in RED for test_id, r in self.results.items() if test_id in self.request.stop_at)

    def cover(self, path: str, hits: Mapping[int, int]) -> None:
        if path in self.request.coverage:
            ran = self._ran.setdefault(path, {})
            ran.update({line: count > 0 or ran.get(line, False) for line, count in hits.items()})

    def finish(self) -> TestRun:
        status: RunStatus = "stopped" if self.stopped_by else "crashed" if self.crashed else "completed"
        coverage: dict[str, dict[int, tuple[str, ...] | None]] = {
            path: {line: () if ran else None for line, ran in lines.items()}
            for path, lines in self._ran.items()
        }
        return TestRun(
            status=status,
            stopped_by=self.stopped_by,
            results=self.results,
            unloaded=self.unloaded,
            forgery=tuple(self.forgery),
            coverage=coverage if self.request.coverage else None,
            log=bounded("\n".join(filter(None, self.log)), _LOG_CHARACTERS),
            seconds=self._seconds,
        )
