"""The one loop of a test run. It owns deadlines, restarts, canary checks, early stops and merging."""

import posixpath
import signal
from collections.abc import Iterable

from patchwall_core.results import TestRun
from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.protocol import Command, Files, Report, Runner
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.runners.tally import Tally, any_red, failed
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
"""How Go, Cargo, Jest, Node, GCC, CTest and Surefire say it."""


def was_killed(outcome: Outcome) -> bool:
    """Whether a signal that none of our limits sent ended the command, or a program that it started."""
    if outcome.ok or outcome.stopped_by:
        return False
    by_status = -outcome.exit_code in _KILLS or outcome.exit_code - _SHELL_OFFSET in _KILLS
    return by_status or any(words in outcome.output for words in _KILLED_CHILD)


def drive(runners: Iterable[Runner], shell: Shell, request: TestRequest) -> TestRun:
    tally = Tally(shell, request)
    for runner in runners:
        try:
            for command in () if tally.stopped_by else runner.commands(tally.request):
                _follow(tally, command)
                if tally.stopped_by:
                    break
        except BadReport as error:
            tally.log.append(f"A report cannot be used: {error}.")
            tally.crashed = True
    return tally.finish()


def _follow(tally: Tally, first: Command) -> None:
    """Run a command, and all that its reports ask for."""
    pending = [(first, 0)]
    while pending and not tally.stopped_by:
        command, restarts = pending.pop()
        if command.runs_tests and tally.should_stop():
            continue
        outcome, whole = _start(tally, command)
        reports, following = [whole, *whole.parts], []
        for report in reports:
            _add(tally, outcome, report)
            if not (report.finished or tally.stopped_by):
                goes_on = bool(report.culprits) and restarts < MOST_RESTARTS
                tally.crashed |= not goes_on
                following += [(report.rest, restarts + 1)] if goes_on and report.rest else []
            following += [(each, 0) for each in report.then]
        pending += reversed(following)
        if tally.stopped_by:
            tally.log.append(f"Stopped by the {tally.stopped_by} limit in {command.place}.")
        elif command.runs_tests and not (outcome.ok or any(_explains(tally, each) for each in reports)):
            tally.fail_outside(command.place, outcome.output)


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
    tally.unused |= report.unused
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
    return bool(report.explains_status or red or not report.finished or report.unloaded or report.outside)
