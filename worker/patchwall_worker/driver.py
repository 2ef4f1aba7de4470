"""The one loop of a test run. It owns deadlines, restarts, canary checks, early stops and merging."""

import posixpath
import re
import signal
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from patchwall_core.maps import ANYTHING, TestMap
from patchwall_core.results import OUTSIDE, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, RunStatus
from patchwall_core.trace.stages import Limit
from patchwall_worker.runners.formats import BadReport, merge
from patchwall_worker.runners.protocol import Command, Files, Report, Results, Runner
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.runners.tally import LOG_CHARACTERS, any_red, failed
from patchwall_worker.sandbox.protocol import Outcome

MOST_RESTARTS = 25
"""How often a test program is started again after a test has crashed it."""
_KILLS = (signal.SIGKILL, signal.SIGTERM)
_SHELL_OFFSET = 128
"""A shell reports a child's signal as this plus its number."""
_KILLED_CHILD = (
    "signal: killed",
    "(signal: 9, SIGKILL",
    "signal=SIGKILL",
    "signal: 'SIGKILL'",
    "Killed signal terminated",
    "Subprocess killed",
    "Process Exit Code: 137",
)
"""How Go, Cargo, Jest, Node, GCC, CTest and Surefire say it. Our plugin for xdist uses Go's words."""


def was_killed(outcome: Outcome) -> bool:
    """Whether a signal that none of our limits sent ended the command, or a program that it started."""
    if outcome.ok or outcome.stopped_by:
        return False
    by_status = -outcome.exit_code in _KILLS or outcome.exit_code - _SHELL_OFFSET in _KILLS
    return by_status or any(words in outcome.output for words in _KILLED_CHILD)


def drive(runners: Iterable[Runner], shell: Shell, request: TestRequest) -> TestRun:
    # Any test may be the cause of a failure outside them all.
    request = replace(request, only=None) if OUTSIDE in (request.only or ()) else request
    run = _Run(shell, request)
    for runner in runners:
        try:
            for command in runner.commands(request):
                run.follow(command)
                if run.stopped_by:
                    return run.finish()
        except BadReport as error:
            run.add(Outcome(1), Report(finished=False, log=f"A report cannot be used: {error}."))
    return run.finish()


class _Run:
    def __init__(self, shell: Shell, request: TestRequest) -> None:
        self._shell, self._request = shell, request
        self.stopped_by: Limit | None = None
        self._reports: list[Report] = []
        self._results: Results = {}
        self._forgery: list[str] = []
        self._log: list[str] = []
        self._crashed = self._cut_short = False
        self._seconds = 0.0
        self._uses = defaultdict[str, set[str]](set)
        self._times = defaultdict[str, float](float)

    def follow(self, first: Command) -> None:
        """Run a command, and all that its reports ask for."""
        pending = [(first, 0)]
        while pending and not self.stopped_by:
            command, restarts = pending.pop()
            if command.runs_tests and self._has_lost_a_test():
                self._cut_short = True
                continue
            outcome, whole = self._start(command)
            self._put_down(command, outcome, whole.alone)
            reports, following = [whole, *whole.parts], []
            for report in reports:
                self.add(outcome, report)
                if report.culprits and not report.finished and restarts == MOST_RESTARTS:
                    self._crashed = True
                elif report.culprits and not report.finished and report.rest:
                    following.append((report.rest, restarts + 1))
                following += [(each, 0) for each in report.then]
            pending += reversed(following)
            if self.stopped_by:
                self._log.append(f"Stopped by the {self.stopped_by} limit in {command.place}.")
            elif command.runs_tests and not (outcome.ok or any(map(self._explains_status, reports))):
                self.add(outcome, Report(outside={command.place: outcome.output}))

    def _put_down(self, command: Command, outcome: Outcome, files: tuple[str, ...]) -> None:
        keys = {ANYTHING} if outcome.opened is None else set()
        for path in outcome.opened or () if files else ():
            if (how := "list" if path.endswith("/") else "read") == "read" or not command.lists_folders:
                keys.add(f"{how} {posixpath.relpath(path, self._shell.cwd)}")
        for file in files:
            self._uses[file] |= keys
            self._times[file] += outcome.seconds / len(files)

    def _map(self) -> TestMap | None:
        if self._request.mapped is None:
            return None
        if whole := next((report.map for report in self._reports if report.map), None):
            return whole
        for report in self._reports:
            for file, keys in report.uses.items():
                self._uses[file] |= keys
            for file, seconds in report.seconds.items():
                self._times[file] += seconds
        return TestMap.of(self._times, self._uses) if self._times or self._request.without else None

    def _has_lost_a_test(self) -> bool:
        return any(self._results[each].status in RED for each in self._results.keys() & self._request.stop_at)

    def _start(self, command: Command) -> tuple[Outcome, Report]:
        shell = replace(self._shell, cwd=posixpath.normpath(posixpath.join(self._shell.cwd, command.folder)))
        outcome = Outcome(0)

        def reports() -> Files:
            globs = (
                () if outcome.stopped_by else (posixpath.join(shell.cwd, each) for each in command.reports)
            )
            return {path: data for glob in globs for path, data in shell.sandbox.read(glob).items()}

        if command.argv and (stale := reports()):  # A patch could bring a report with it.
            paths = "\0".join(stale).encode(errors="replace")
            outcome = self._shell.run(["xargs", "-0", "rm", "-f", "--"], stdin=paths)
        if command.argv and not outcome.stopped_by:
            outcome = shell.run(
                command.argv, variables=command.variables, stdin=command.stdin, preload=command.preload
            )
        self.stopped_by, self._seconds = outcome.stopped_by, self._seconds + outcome.seconds
        self._log.append(outcome.output)
        try:
            return outcome, command.read(outcome, reports())
        except BadReport as error:
            return outcome, Report(
                finished=False, log=f"The report of {command.place} cannot be used: {error}."
            )

    def add(self, outcome: Outcome, report: Report) -> None:
        self.stopped_by = "time" if report.out_of_time else self.stopped_by
        self._crashed |= not (report.finished or report.culprits)
        self._reports.append(report)
        self._log.append(report.log)
        self._forgery += report.forgery
        for place, results in report.results.items():
            self._record(
                place, results, armed=report.finished and not self.stopped_by and place in report.armed
            )
        for test_id, place in () if self.stopped_by else report.culprits.items():
            if not ((known := report.results.get(place, {}).get(test_id)) and known.status in RED):
                ending = f"It ended the test program with status {outcome.exit_code}.\n{outcome.output}"
                self._record(place, {test_id: failed(ending)})
        for place, text in report.outside.items():
            self._record(place, {OUTSIDE: failed(f"{place} failed outside its tests.\n{text}")})

    def _record(self, place: str, results: Results, *, armed: bool = False) -> None:
        """`armed` says that a canary must be among the results."""
        tests = self._without_canaries(results)
        canaries = [result.status for name, result in results.items() if name not in tests]
        some_passed = any(result.status == "passed" for result in tests.values())
        if "passed" in canaries:
            self._forgery.append(f"A test that must fail passed in {place}.")
        elif self._request.canary and armed and some_passed and not canaries:
            self._forgery.append(f"A test that must fail was not reported in {place}.")
        merge(self._results, tests)
        self._log += [f"FAILED {name}\n{r.message}" for name, r in tests.items() if r.status in RED]

    def _without_canaries(self, results: Results) -> Results:
        word = self._request.canary[1:]  # Go wants its first letter in upper case.
        return {name: result for name, result in results.items() if not (word and word in name)}

    def _explains_status(self, report: Report) -> bool:
        red = any(any_red(self._without_canaries(results)) for results in report.results.values())
        return bool(report.explains_status or red or not report.finished or report.unloaded or report.outside)

    def finish(self) -> TestRun:
        reports = self._reports
        status: RunStatus = "stopped" if self.stopped_by else "crashed" if self._crashed else "completed"
        opened = [report.opened for report in reports if report.opened is not None]
        return TestRun(
            status="build_failed" if any(report.unbuilt for report in reports) else status,
            stopped_by=self.stopped_by,
            cut_short=self._cut_short or any(report.cut_short for report in reports),
            per_test=all(report.per_test for report in reports),
            results=self._results,
            unloaded={prefix: error for report in reports for prefix, error in report.unloaded.items()},
            forgery=tuple(dict.fromkeys(self._forgery)),
            coverage=_coverage(reports, set(self._request.coverage)) if self._request.coverage else None,
            run_by={path: lines for report in reports for path, lines in report.run_by.items()},
            opened={path: tests for each in opened for path, tests in each.items()} if opened else None,
            log=bounded("\n".join(filter(None, self._log)), LOG_CHARACTERS),
            seconds=self._seconds,
            left_out=tuple(
                dict.fromkeys(i for each in reports for i in each.left_out if i not in self._results)
            ),
            map=self._map(),
        )


def _coverage(reports: list[Report], wanted: set[str]) -> dict[str, dict[int, tuple[str, ...] | None]]:
    ran: dict[str, dict[int, tuple[str, ...] | None]] = {}
    for path, hits, tests in (row for report in reports for row in report.coverage if row[0] in wanted):
        lines = ran.setdefault(path, {})
        for line, count in hits.items():
            known = lines.setdefault(line, None)
            if count:
                lines[line] = (*(known or ()), *tests) if tests and known != () else ()
    for path, text in (pair for report in reports for pair in report.unused.items() if pair[0] in wanted):
        ran.setdefault(
            path, {n: None for n, line in enumerate(text.split("\n"), 1) if re.search(r"\w", line)}
        )
    return ran
