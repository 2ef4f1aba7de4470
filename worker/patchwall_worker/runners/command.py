"""Runs a project's own test command, which reports by JUnit XML, TAP or its exit status."""

import re
from dataclasses import dataclass, replace

from patchwall_core.config import TestConfig
from patchwall_core.results import OUTSIDE, TestResult
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED
from patchwall_worker.runners.formats import BadReport, merge, short_message
from patchwall_worker.runners.formats.junit import read_junit
from patchwall_worker.runners.formats.tap import read_tap
from patchwall_worker.runners.protocol import Command, Files, Report, Results
from patchwall_worker.runners.requests import TestRequest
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


@dataclass(frozen=True)
class OwnCommand:
    command: str
    settings: TestConfig

    @property
    def kind(self) -> str:
        return self.settings.format or ("junit" if self.settings.report else "exit")

    def commands(self, request: TestRequest) -> list[Command]:
        reports = (self.settings.report,) if self.settings.report and self.kind != "exit" else ()
        redirect = f" > {REPORT}" if self.kind != "exit" and not reports else ""
        argv = ["sh", "-c", f'{_KEEP_GOING}; exec sh -c "$1"{redirect}', "sh", self.command]
        return [Command("The test command", argv, self._read, reports=reports)]

    def _read(self, outcome: Outcome, files: Files) -> Report:
        printed = outcome.report.decode(errors="replace")
        report = Report(per_test=self.kind != "exit", explains_status=True, log=printed)
        whole = _exit_result(outcome.exit_code, bounded(printed + outcome.output, LOG_CHARACTERS))
        if outcome.stopped_by:
            return report
        if self.kind == "exit":
            return replace(report, results={"": {self.command: whole}})
        reports = files if self.settings.report else {"standard output": outcome.report}
        found, problem = (
            _read(reports, self.kind) if reports else ({}, f"No file matches {self.settings.report}.")
        )
        results, unloaded = _sorted_out(found)
        # The exit status and the report must agree, on the worse of the two.
        if whole.missing_name and (problem or not results) and not unloaded:
            unloaded[""] = whole.message
        elif problem:
            report.finished, report.log = False, f"{printed}\n{problem}"
        elif not (outcome.ok or unloaded or any_red(results)):
            results[OUTSIDE] = whole.model_copy(update={"status": "failed"})
        return replace(report, results={"": results}, unloaded=unloaded)


def _sorted_out(reported: Results) -> tuple[Results, dict[str, str]]:
    """The tests, and the files that did not load, which such reports list as tests too."""
    results, unloaded = Results(), dict[str, str]()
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
    return results, unloaded


def _exit_result(exit_code: int, log: str) -> TestResult:
    if exit_code == 0:
        return TestResult(status="passed")
    missing = MISSING_NAME.search(log)
    decisive = missing or _FAILURE.search(log)
    summary = decisive[0].strip() if decisive else f"The command ended with status {exit_code}."
    message = short_message(f"{summary}\n{log}")
    return TestResult(status="error" if missing else "failed", message=message, missing_name=bool(missing))


def _read(reports: Files, kind: str) -> tuple[Results, str | None]:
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
