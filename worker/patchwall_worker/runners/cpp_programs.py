"""GoogleTest and Catch2 programs, started as CTest would start them.

The worker starts each program itself, so code under test has no driver in the sandbox to tamper with.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from patchwall_core.results import TestResult
from patchwall_worker.runners.cpp_frameworks import Framework
from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.formats.ctest import Entry, decisive_first
from patchwall_worker.runners.protocol import Command, Files, Report, Results, ask
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import any_red
from patchwall_worker.sandbox.protocol import REPORT, Outcome

# The sanitizer's status must differ from that of a failed test, and it must allow cpp_watch.c.
VARIABLES = {"ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=23"}
_MOST_CASES_MEASURED_ALONE = 30
_SELECTION_BYTES = 50_000  # Linux limits one argument to 128 KiB.
_FAILED, _ALL_SKIPPED = (1, 42), 4  # Exit statuses. The last two are those of Catch2 3.


@dataclass(frozen=True)
class CaseProgram:
    entry: Entry
    framework: Framework
    selectors: list[str]
    arguments: list[str]
    has_own_main: bool
    request: TestRequest
    measure: Callable[[Results], list[Command]]
    listed: dict[tuple[str, ...], list[str]]
    """Shared by the entries of one run, many of which may start the same program."""

    def _argv(self, arguments: Sequence[str], redirect: str = "") -> list[str]:
        entry, canary = self.entry, self.request.canary
        variables = [
            *entry.properties.get("ENVIRONMENT", ()),
            *([f"PATCHWALL_CANARY={canary}"] if canary else []),
        ]
        limit = (
            ["timeout", "-s", "KILL", str(seconds)] if (seconds := entry.properties.get("TIMEOUT")) else []
        )
        program = [*limit, "env", *map(str, variables), entry.file, *self.arguments, *arguments]
        return ["sh", "-c", f'cd "$1" && shift && exec "$@" {redirect}', "sh", entry.folder, *program]

    def cases(self, selectors: Sequence[str] = ()) -> Generator[Command, None, list[str]]:
        key = (self.entry.file, str(self.entry.properties.get("ENVIRONMENT")), *self.arguments, *selectors)
        for listing in self.framework.listings:
            if not self.listed.get(key):
                argv = self._argv([*selectors, *listing], f"> {REPORT} 2> /dev/null")
                outcome, _ = yield from ask(self.entry.name, argv, VARIABLES)
                self.listed[key] = self.framework.read_listing(outcome.report.decode(errors="replace"))
        return self.listed[key]

    def run(self, is_wanted: Callable[[str], bool]) -> Iterator[Command]:
        everything = yield from self.cases()
        canary = self.framework.canary_id(self.request.canary)
        # Discovery makes an entry for each case, and listing each again would double the work.
        cases = [word.removeprefix("--gtest_filter=") for word in self.selectors]
        if len(cases) != 1 or cases[0] not in everything:
            cases = yield from self.cases(self.selectors)
        whole = is_wanted(self.entry.name)
        cases = [case for case in cases if case != canary and (whole or is_wanted(case))]
        size = _SELECTION_BYTES // max((len(case.encode()) + 1 for case in cases), default=1) or 1
        if self.request.coverage and len(cases) <= _MOST_CASES_MEASURED_ALONE:
            size = 1
        for start in range(0, len(cases), size):
            yield self._command(cases[start : start + size], [canary] if canary in everything else [])

    def _command(self, cases: list[str], canaries: list[str]) -> Command:
        argv = self._argv(self.framework.running(cases + canaries))
        return Command(self.entry.name, argv, partial(self._read, cases, canaries), VARIABLES)

    def _read(self, cases: list[str], canaries: list[str], outcome: Outcome, files: Files) -> Report:
        place, report = self.entry.name, Report(explains_status=True)
        if outcome.stopped_by:
            return report
        try:
            reported = self.framework.read_report(outcome.report)
        except BadReport:
            reported = {}
        if outcome.ok and any_red(reported):
            report.forgery.append(f"{place} reported a failure, but ended with status 0.")
        results = {case: result for case, result in reported.items() if case not in canaries}
        left = [case for case in cases if case not in results]
        if left == cases and len(cases) == 1:
            results[left.pop()] = _crashed(outcome)
        elif not (left or any_red(results)):
            report = self._after_passes(cases, bool(canaries), outcome, report)
        report.results[place] = {c: r for c, r in reported.items() if r.status != "skipped"} | results
        # Only a failure can have ended the program before the canary's turn.
        report.armed = {place} if canaries and not any_red(results) else set()
        # A crash takes the whole report with it, so halves run again until the culprit is alone.
        middle = len(left) // 2 if left == cases else 0
        report.then += self.measure(results) if results else []
        report.then += [self._command(group, canaries) for group in (left[:middle], left[middle:]) if group]
        return report

    def _after_passes(self, cases: list[str], had_canary: bool, outcome: Outcome, report: Report) -> Report:
        """A `main` of the project's own may fail as the canary does, so the cases run again without it."""

        def read_again(outcome: Outcome, files: Files) -> Report:
            return self._after_passes(cases, False, outcome, Report(explains_status=True))

        if had_canary and outcome.exit_code in _FAILED:
            if self.request.plain or self.has_own_main:
                argv = self._argv(self.framework.running(cases))
                report.then.append(Command(self.entry.name, argv, read_again, VARIABLES))
        elif outcome.exit_code not in (0, _ALL_SKIPPED) and not outcome.stopped_by:
            report.outside[self.entry.name] = _crashed(outcome).message
        return report


def _crashed(outcome: Outcome) -> TestResult:
    code = outcome.exit_code
    how = f"signal {-code}" if code < 0 else f"status {code}"
    summary = f"The program ended with {how} before its tests were done."
    return TestResult(status="error", message=decisive_first(outcome.output, summary))
