"""Runs a project's own test command, which reports by JUnit XML, TAP or its exit status."""

import posixpath
import re

from patchwall_core.config import TestConfig
from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED
from patchwall_worker.runners.formats import BadReport, merge, short_message
from patchwall_worker.runners.formats.junit import read_junit
from patchwall_worker.runners.formats.tap import read_tap
from patchwall_worker.runners.requests import Shell
from patchwall_worker.runners.tally import LOG_CHARACTERS, any_red
from patchwall_worker.sandbox.protocol import REPORT, Outcome

MISSING_NAME = re.compile(
    r"(?m)^.*(undefined reference to|No rule to make target|cannot find symbol|command not found|: not found$"
    r"|:\d+:\d+: (fatal )?error: |\.java:\d+: error: |\.go:\d+:\d+: undefined: "
    r"|error\[E0(4\d\d|599)\]|Call to undefined "
    r"|\b(Import|ModuleNotFound|Name|NoMethod|Load|NoClassDefFound|NoSuchMethod)Error(: |\))"
    r"|AttributeError: (?!'NoneType')|TypeError: .*(unexpected keyword argument|positional arguments? but)"
    r"|is not (defined|a function|a constructor)|Cannot find (module|package)|does not provide an export).*$"
)
_NOT_COLLECTED = "collection failure"
_DOES_NOT_LOAD = re.compile(
    r"Failed to import test module|Test suite failed to run|\[(build|setup) failed\]|(?m:^exitCode: \d)"
    r"|error occurred while loading"
)
# Otherwise one file that pytest cannot load keeps all the others from running.
_KEEP_GOING = 'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --continue-on-collection-errors"'
_FAILURE = re.compile(r"(?im)^(?!make).*(assert|\bfail|\berror\b|^not ok).*$")


def run_command(shell: Shell, command: str, settings: TestConfig) -> TestRun:
    kind = settings.format or ("junit" if settings.report else "exit")
    pattern = posixpath.join(shell.cwd, settings.report) if settings.report and kind != "exit" else None
    if pattern and (stale := shell.sandbox.read(pattern)):
        shell.run(["rm", "-f", "--", *stale])  # A patch could bring a report with it.
    redirect = f" > {REPORT}" if kind != "exit" and not pattern else ""
    outcome = shell.run(["sh", "-c", f'{_KEEP_GOING}; exec sh -c "$1"{redirect}', "sh", command])
    log = bounded(outcome.report.decode(errors="replace") + outcome.output, LOG_CHARACTERS)
    run = TestRun(log=log, seconds=outcome.seconds, per_test=kind != "exit")
    if outcome.stopped_by:
        return run.model_copy(update={"status": "stopped", "stopped_by": outcome.stopped_by})
    if kind == "exit":
        return run.model_copy(update={"results": {command: _exit_result(outcome.exit_code, log)}})
    reports = shell.sandbox.read(pattern) if pattern else {"standard output": outcome.report}
    results, problem = _read(reports, kind) if reports else ({}, f"No file matches {settings.report}.")
    return _reconciled(run, outcome, results, problem)


def _reconciled(
    run: TestRun, outcome: Outcome, reported: dict[str, TestResult], problem: str | None
) -> TestRun:
    """Make the exit status and the report agree, on the worse of the two."""
    whole = _exit_result(outcome.exit_code, run.log)
    results, unloaded = dict[str, TestResult](), dict[str, str]()
    for test_id, result in reported.items():
        red = result.status in RED
        if red and result.message.startswith(_NOT_COLLECTED):
            unloaded[f"{test_id}."] = _exit_result(1, result.message).message
        elif red and _DOES_NOT_LOAD.search(result.message):
            # Such a report does not say how the file's ids would start.
            unloaded[f"{test_id}::" if len(reported) > 1 else ""] = result.message
        else:
            lacks_name = red and bool(MISSING_NAME.search(result.message))
            results[test_id] = result.model_copy(update={"missing_name": lacks_name})
    if whole.missing_name and (problem or not results) and not unloaded:
        unloaded[""] = whole.message
    elif problem:
        run = run.model_copy(update={"status": "crashed", "log": f"{run.log}\n{problem}"})
    elif not (outcome.ok or unloaded or any_red(results)):
        results[OUTSIDE] = whole.model_copy(update={"status": "failed"})
    return run.model_copy(update={"results": results, "unloaded": unloaded})


def _exit_result(exit_code: int, log: str) -> TestResult:
    if exit_code == 0:
        return TestResult(status="passed")
    missing = MISSING_NAME.search(log)
    decisive = missing or _FAILURE.search(log)
    summary = decisive[0].strip() if decisive else f"The command ended with status {exit_code}."
    message = short_message(f"{summary}\n{log}")
    return TestResult(status="error" if missing else "failed", message=message, missing_name=bool(missing))


def _read(reports: dict[str, bytes], kind: str) -> tuple[dict[str, TestResult], str | None]:
    """The results, and why they are incomplete."""
    results: dict[str, TestResult] = {}
    problem = None
    for name, report in sorted(reports.items()):
        try:
            if kind == "tap":
                tap = read_tap(report)
                merge(results, tap.results)
                problem = problem or tap.unfinished
            else:
                merge(results, read_junit(report))
        except BadReport as error:
            problem = f"The report in {name} cannot be used: {error}. Check `test.report` and `test.format`."
    return results, problem
