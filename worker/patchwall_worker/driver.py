"""The one loop of a test run. It owns deadlines, restarts, canary checks, early stops and merging."""

import posixpath
import signal
from collections.abc import Iterable

from patchwall_core.results import TestRun
from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.protocol import Command, Files, Report, Runner
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.runners.tally import MOST_RESTARTS, Tally, any_red, failed
from patchwall_worker.sandbox.protocol import Outcome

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
"""How Go, Cargo, Jest, Node, GCC, CTest and Surefire say it."""


def was_killed(outcome: Outcome) -> bool:
    """Whether a signal that none of our limits sent ended the command, or a program that it started."""
    if outcome.ok or outcome.stopped_by:
        return False
    by_status = -outcome.exit_code in _KILLS or outcome.exit_code - _SHELL_OFFSET in _KILLS
    return by_status or any(words in outcome.output for words in _KILLED_CHILD)


def drive(runners: Iterable[Runner], shell: Shell, request: TestRequest) -> TestRun:
    tally, unused = Tally(shell, request), dict[str, str]()

    def follow(command: Command, restarts: int = 0) -> None:
        if tally.stopped_by or (command.runs_tests and tally.should_stop()):
            return
        outcome, whole = _start(tally, command)
        reports = [whole, *whole.parts]
        for report in reports:
            _add(tally, outcome, report)
            unused.update(report.unused)
        if command.runs_tests and not (outcome.ok or any(_explains(tally, each) for each in reports)):
            tally.fail_outside(command.place, outcome.output)
        for report in reports:
            if not (report.finished or tally.stopped_by):
                goes_on = bool(report.culprits) and restarts < MOST_RESTARTS
                tally.crashed |= not goes_on
                if goes_on and report.rest:
                    follow(report.rest, restarts + 1)
            for each in report.then:
                follow(each)

    for command in (command for runner in runners for command in runner.commands(tally.request)):
        follow(command)
        if tally.stopped_by:
            break
    for path, text in unused.items():
        tally.cover_unused(path, text)
    return tally.finish()


def _start(tally: Tally, command: Command) -> tuple[Outcome, Report]:
    folder = posixpath.normpath(posixpath.join(tally.shell.cwd, command.folder))

    def reports() -> Files:
        globs = () if tally.stopped_by else (posixpath.join(folder, glob) for glob in command.reports)
        return {path: data for glob in globs for path, data in tally.shell.sandbox.read(glob).items()}

    outcome = Outcome(0)
    if command.argv:
        if stale := reports():  # A patch could bring a report with it.
            tally.shell.run(
                ["xargs", "-0", "rm", "-f", "--"], stdin="\0".join(stale).encode(errors="replace")
            )
        outcome = tally.run(
            command.argv, command.variables, folder, stdin=command.stdin, preload=command.preload
        )
    try:
        return outcome, command.read(outcome, reports())
    except BadReport as error:
        return outcome, Report(finished=False, log=f"The report of {command.place} cannot be used: {error}.")


def _add(tally: Tally, outcome: Outcome, report: Report) -> None:
    tally.unbuilt |= report.unbuilt
    tally.stopped_by = "time" if report.out_of_time else tally.stopped_by
    reached_end = report.finished and not tally.stopped_by
    tally.log.append(report.log)
    tally.forgery += report.forgery
    tally.per_test &= report.per_test
    tally.unloaded |= report.unloaded
    tally.cut_short |= report.cut_short
    if report.opened is not None:
        tally.opened = (tally.opened or {}) | report.opened
    for place, results in report.results.items():
        tally.add(place, results, armed=reached_end and place in report.armed)
    for test_id, place in () if tally.stopped_by else report.culprits.items():
        if not any_red({i: r for i, r in report.results.get(place, {}).items() if i == test_id}):
            ending = f"It ended the test program with status {outcome.exit_code}.\n{outcome.output}"
            tally.add(place, {test_id: failed(ending)}, armed=False)
    for place, text in report.outside.items():
        tally.fail_outside(place, text)
    for path, hits, tests in report.coverage:
        tally.cover(path, hits, tests)


def _explains(tally: Tally, report: Report) -> bool:
    """Whether something in the report accounts for a failing exit status."""
    red = any(any_red(tally.without_canaries(results)) for results in report.results.values())
    broke = tally.stopped_by or not report.finished
    return bool(report.explains_status or red or broke or report.unloaded or report.outside)
