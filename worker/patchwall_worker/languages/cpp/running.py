"""One run of a built project's tests.

The worker starts each program itself, so code under test has no driver in the sandbox to tamper with.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from patchwall_core.results import TestResult, TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.cpp import building, coverage, ctest, sources, suite
from patchwall_worker.languages.cpp.building import Program
from patchwall_worker.languages.cpp.ctest import Ending, Entry
from patchwall_worker.runners.cpp_frameworks import FRAMEWORKS, Framework
from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.tally import Tally, any_red
from patchwall_worker.sandbox.protocol import REPORT, Outcome

_MOST_CTEST_CALLS = 50
_MOST_CASES_MEASURED_ALONE = 30
_SELECTION_BYTES = 50_000  # Linux limits one argument to 128 KiB.
# With any other property, only CTest can say whether the test passed.
_DIRECT_PROPERTIES = {"WORKING_DIRECTORY", "ENVIRONMENT", "LABELS", "TIMEOUT", "COST", "PROCESSORS"}
_DIRECT_PROPERTIES |= {"RUN_SERIAL", "RESOURCE_LOCK", "SKIP_REGULAR_EXPRESSION", "SKIP_RETURN_CODE"}
_EXITS_WITH_SUCCESS = re.compile(
    r"\b_?(?:quick_|pthread_)?[eE]xit\s*\((?!\s*(?:-?[1-9]|EXIT_FAILURE))|\bexec[lv]"
)
_OWN_MAIN = re.compile(r"\bint\s+main\s*\(")
_FAILED, _ALL_SKIPPED = (1, 42), 4  # Exit statuses. The last two are those of Catch2 3.
_PARAMETRISED = re.compile(r"\bINSTANTIATE_\w+_P\s*\(\s*(\w+)\s*,\s*(\w+)|\bTYPED_TEST\s*\(\s*(\w+)")


class _Stopped(Exception):
    """By a limit, or at a failure as asked."""


@dataclass(frozen=True)
class _Launch:
    """How to start a GoogleTest or Catch2 program as CTest would."""

    entry: Entry
    framework: Framework
    selectors: list[str]
    arguments: list[str]


class Run:
    def __init__(
        self, tally: Tally, tree: Tree, role: Callable[[str], Role], ctest_arguments: Sequence[str]
    ) -> None:
        self.tally, self.request, self.tree, self.role = tally, tally.request, tree, role
        self.ctest_arguments = ctest_arguments
        self._programs = building.programs(tally.shell, role)
        self._listed: dict[tuple[str, ...], list[str]] = {}

    def finish(self) -> TestRun:
        try:
            self._run_all()
        except _Stopped:
            pass
        except BadReport as error:
            self.tally.crashed = True
            self.tally.log.append(f"The report cannot be used: {error}.")
        return self.tally.finish()

    def _command(self, argv: Sequence[str], during: str = "a step between tests") -> Outcome:
        # The sanitizer's status must differ from that of a failed test, and it must allow cpp_watch.c.
        outcome = self.tally.run(argv, {"ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=23"})
        if outcome.stopped_by:
            self.tally.log.append(f"Stopped by the {outcome.stopped_by} limit in {during}.")
            raise _Stopped
        return outcome

    def _is_wanted(self, test_id: str) -> bool:
        only = self.request.only
        return only is None or test_id in only or suite.identify(test_id).function in only

    def _run_all(self) -> None:
        entries = ctest.read_entries(self._command(["sh", "-c", ctest.LIST]).report)
        if self.ctest_arguments:
            chosen = self._command(["sh", "-c", ctest.LIST, "sh", *self.ctest_arguments]).report
            names = {entry.name for entry in ctest.read_entries(chosen)}
            entries = [entry for entry in entries if entry.name in names]
        if self.request.coverage and coverage.measure(self.tally, None):
            for path in filter(self.tree.__contains__, self.request.coverage):
                if sources.is_code(path) and sources.functions(self.tree.read(path)):
                    self.tally.cover_unused(path, self.tree.text(path))
        plain = []
        for entry in self._built(self._of_files(entries)):
            launch = self._launch(entry)
            if launch and self._list(launch, []):
                self._run_program(launch)
            elif self._is_wanted(entry.name):
                plain.append(entry)
        size = math.ceil(len(plain) / _MOST_CTEST_CALLS) or 1
        for start in range(0, len(plain), size):
            self._run_ctest(plain[start : start + size])

    def _of_files(self, entries: list[Entry]) -> list[Entry]:
        wanted = set(self.request.files or ())
        compiled = {path for program in self._programs.values() for path in program.test_files}
        if self.request.files is None or not wanted <= compiled:
            return entries
        others = {p.file for p in self._programs.values() if p.test_files and wanted.isdisjoint(p.test_files)}
        return [entry for entry in entries if entry.file not in others]

    def _built(self, entries: list[Entry]) -> Iterator[Entry]:
        """Report the tests of programs that did not compile, and yield the others."""
        errors = building.unbuilt(self.tally.shell, self._programs.values())
        for file, error in errors.items():
            if self._programs[file].framework:
                self._report_unbuilt_cases(self._programs[file], ctest.decisive_first(error))
        by_target = {self._programs[file].target: error for file, error in errors.items()}
        for entry in entries:
            if not errors or (entry.file and entry.file not in errors):
                yield entry
                continue
            program = self._programs.get(entry.file)
            if not (program and program.framework) and not entry.name.endswith("_NOT_BUILT"):
                error = errors.get(entry.file) or by_target.get(entry.name) or "".join(errors.values())
                self.tally.results[entry.name] = _unbuilt(ctest.decisive_first(error))

    def _report_unbuilt_cases(self, program: Program, error: str) -> None:
        for path in filter(self.tree.__contains__, program.test_files):
            for case in sources.functions(self.tree.read(path)):
                if case.macro not in (None, "TEST_P", "TYPED_TEST"):
                    self.tally.results[case.name] = _unbuilt(error)
            for instance, name, typed in _PARAMETRISED.findall(self.tree.text(path)):
                self.tally.unloaded[f"{typed}/" if typed else f"{instance}/{name}"] = error

    def _record(self, results: dict[str, TestResult]) -> None:
        self.tally.add("", results, armed=False)
        if self.request.coverage:
            coverage.measure(
                self.tally, [test for test, result in results.items() if result.status != "skipped"]
            )
        if self.tally.should_stop():
            raise _Stopped

    def _run_ctest(self, entries: Sequence[Entry]) -> None:
        outcome = self._command(
            ["sh", "-c", ctest.RUN, "sh", *self.ctest_arguments, *ctest.selection(entries)],
            ", ".join(entry.name for entry in entries),
        )
        results = ctest.read_results(outcome.report)
        if outcome.ok == any_red(results):
            if outcome.ok:
                self.tally.forgery.append(
                    f"CTest's exit status is at odds with its report on {entries[0].name}."
                )
            else:
                self.tally.fail_outside("CTest", outcome.output)
        odd = [ending for ending in ctest.read_endings(outcome.report) if ending.returned != 0]
        for entry in entries:
            result = results.setdefault(entry.name, TestResult(status="error", message="CTest left it out."))
            ending = next((ending for ending in odd if ending.file == entry.file), None)
            if ending and result.status == "passed" and len(entries) > 1:
                del results[entry.name]
                self._run_ctest([entry])  # Several tests may share the program.
            elif ending and result.status == "passed":
                results[entry.name] = self._doubted(entry, ending) or result
        self._record(results)

    def _doubted(self, entry: Entry, ending: Ending) -> TestResult | None:
        """The true result of a test that passed although its main did not return 0."""
        program = self._programs.get(entry.file)
        if not (program and program.test_files) or "WILL_FAIL" in entry.properties:
            return None
        if ending.returned is not None:
            if "PASS_REGULAR_EXPRESSION" in entry.properties:
                return None
            self.tally.forgery.append(
                f"The main of {entry.name} returned a failure, but the program ended with 0."
            )
            return TestResult(status="failed", message=f"main returned {ending.returned}.")
        included = [path for file in program.test_files for path in sources.local_includes(self.tree, file)]
        own = [path for path in (*program.test_files, *included) if self.role(path) == "test"]
        if any(_EXITS_WITH_SUCCESS.search(self.tree.text(path)) for path in own):
            return None
        return TestResult(status="error", message="The program ended before its main returned.")

    def _launch(self, entry: Entry) -> _Launch | None:
        program = self._programs.get(entry.file)
        framework = FRAMEWORKS.get(program.framework) if program else None
        if not framework or not entry.properties.keys() <= _DIRECT_PROPERTIES:
            return None
        parts = framework.split(entry.arguments)
        return _Launch(entry, framework, *parts) if parts else None

    def _start(self, launch: _Launch, arguments: Sequence[str], redirect: str = "") -> Outcome:
        entry = launch.entry
        variables = [*entry.properties.get("ENVIRONMENT", ())]
        if self.request.canary:
            variables.append(f"PATCHWALL_CANARY={self.request.canary}")
        limit = (
            ["timeout", "-s", "KILL", str(seconds)] if (seconds := entry.properties.get("TIMEOUT")) else []
        )
        script = f'cd "$1" && shift && exec "$@" {redirect}'
        program = [*limit, "env", *map(str, variables), entry.file, *launch.arguments, *arguments]
        return self._command(["sh", "-c", script, "sh", entry.folder, *program], entry.name)

    def _list(self, launch: _Launch, selectors: Sequence[str]) -> list[str]:
        key = (
            launch.entry.file,
            str(launch.entry.properties.get("ENVIRONMENT")),
            *launch.arguments,
            *selectors,
        )
        for listing in launch.framework.listings:
            if not self._listed.get(key):
                report = self._start(launch, [*selectors, *listing], f"> {REPORT} 2> /dev/null").report
                self._listed[key] = launch.framework.read_listing(report.decode(errors="replace"))
        return self._listed[key]

    def _run_program(self, launch: _Launch) -> None:
        everything = self._list(launch, [])
        canary = launch.framework.canary_id(self.request.canary)
        # Discovery makes an entry for each case, and listing each again would double the work.
        named = [word.removeprefix("--gtest_filter=") for word in launch.selectors]
        cases = named if len(named) == 1 and named[0] in everything else self._list(launch, launch.selectors)
        whole = self._is_wanted(launch.entry.name)
        cases = [case for case in cases if case != canary and (whole or self._is_wanted(case))]
        size = _SELECTION_BYTES // max((len(case.encode()) + 1 for case in cases), default=1) or 1
        if self.request.coverage and len(cases) <= _MOST_CASES_MEASURED_ALONE:
            size = 1
        pending = [cases[start : start + size] for start in range(0, len(cases), size)]
        while pending:
            pending[:1] = self._run_cases(launch, pending[0], canary if canary in everything else None)

    def _run_cases(self, launch: _Launch, cases: list[str], canary: str | None) -> list[list[str]]:
        """Returns the groups that must run again, because a crash took their results with it."""
        outcome = self._start(launch, launch.framework.running([*cases, canary] if canary else cases))
        try:
            results = launch.framework.read_report(outcome.report)
        except BadReport:
            results = {}
        self._check(launch.entry, outcome, results, canary)
        results.pop(canary or "", None)
        left = [case for case in cases if case not in results]
        if left == cases and len(cases) == 1:
            results[left.pop()] = _crashed(outcome)
        elif results and not left and not any_red(results):
            self._check_exit(launch, cases, outcome, canary)
        if results:
            self._record(results)
        middle = len(left) // 2 if left == cases else 0
        return [group for group in (left[:middle], left[middle:]) if group]

    def _check(
        self, entry: Entry, outcome: Outcome, results: dict[str, TestResult], canary: str | None
    ) -> None:
        failed = [test for test, result in results.items() if result.status in RED]
        if outcome.ok and failed:
            self.tally.forgery.append(f"{entry.name} reported a failure, but ended with status 0.")
        # Only a failure can have ended the program before the canary's turn.
        elif canary and results and canary not in failed and (canary in results or not failed):
            self.tally.forgery.append(f"A test that must fail did not fail in {entry.name}.")

    def _check_exit(self, launch: _Launch, cases: list[str], outcome: Outcome, canary: str | None) -> None:
        """After cases that all passed. A `main` of the project's own may fail as the canary does."""
        if canary and outcome.exit_code in _FAILED:
            files = self._programs[launch.entry.file].test_files
            if not (self.request.plain or any(_OWN_MAIN.search(self.tree.text(path)) for path in files)):
                return
            outcome = self._start(launch, launch.framework.running(cases))
        if outcome.exit_code not in (0, _ALL_SKIPPED):
            self.tally.fail_outside(launch.entry.name, _crashed(outcome).message)


def _unbuilt(message: str) -> TestResult:
    return TestResult(status="error", message=message, missing_name=True)


def _crashed(outcome: Outcome) -> TestResult:
    code = outcome.exit_code
    how = f"signal {-code}" if code < 0 else f"status {code}"
    summary = f"The program ended with {how} before its tests were done."
    return TestResult(status="error", message=ctest.decisive_first(outcome.output, summary))
