"""One run of a built project's tests.

The worker starts each program itself, so code under test has no driver in the sandbox to tamper with.
"""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from patchwall_core.results import TestResult, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, RunStatus
from patchwall_core.trace.stages import Limit
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.cpp import building, ctest, sources
from patchwall_worker.languages.cpp.building import Program
from patchwall_worker.languages.cpp.coverage import Coverage
from patchwall_worker.languages.cpp.ctest import Ending, Entry
from patchwall_worker.runners.cpp_frameworks import FRAMEWORKS, Framework
from patchwall_worker.runners.formats import BadReport, merge
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.sandbox.protocol import REPORT, Outcome

_LOG_CHARACTERS = 20_000
_MOST_CTEST_CALLS = 50
_MOST_CASES_MEASURED_ALONE = 30
_SELECTION_BYTES = 50_000  # Linux limits one argument to 128 KiB.
# With any other property, only CTest can say whether the test passed.
_DIRECT_PROPERTIES = {"WORKING_DIRECTORY", "ENVIRONMENT", "LABELS", "TIMEOUT", "COST", "PROCESSORS"}
_DIRECT_PROPERTIES |= {"RUN_SERIAL", "RESOURCE_LOCK", "SKIP_REGULAR_EXPRESSION", "SKIP_RETURN_CODE"}
_EXITS_WITH_SUCCESS = re.compile(
    r"\b_?(?:quick_|pthread_)?[eE]xit\s*\((?!\s*(?:-?[1-9]|EXIT_FAILURE))|\bexec[lv]"
)
_PARAMETRISED = re.compile(r"\bINSTANTIATE_\w+_P\s*\(\s*(\w+)\s*,\s*(\w+)|\bTYPED_TEST\s*\(\s*(\w+)")


class _Stopped(Exception):
    def __init__(self, limit: Limit | None) -> None:
        self.limit = limit


@dataclass(frozen=True)
class _Launch:
    """How to start a GoogleTest or Catch2 program as CTest would."""

    entry: Entry
    framework: Framework
    selectors: list[str]
    arguments: list[str]


@dataclass
class Run:
    shell: Shell
    tree: Tree
    request: TestRequest
    role: Callable[[str], Role]
    ctest_arguments: Sequence[str]
    forgery: list[str]
    results: dict[str, TestResult] = field(default_factory=dict)
    unloaded: dict[str, str] = field(default_factory=dict)
    log: str = ""

    def __post_init__(self) -> None:
        self._programs = building.programs(self.shell, self.role)
        self._coverage = Coverage(self.shell.cwd, self.request.coverage)
        self._only = None if self.request.only is None else set(self.request.only)
        self._listed: dict[tuple[str, ...], list[str]] = {}

    def finish(self) -> TestRun:
        started = time.monotonic()
        status: RunStatus = "completed"
        stopped = None
        try:
            self._run_all()
        except _Stopped as error:
            stopped, status = error, "stopped" if error.limit else "completed"
        except BadReport as error:
            status, self.log = "crashed", f"{self.log}\nThe report cannot be used: {error}."
        return TestRun(
            status=status,
            stopped_by=stopped.limit if stopped else None,
            cut_short=bool(stopped and not stopped.limit),
            results=self.results,
            unloaded=self.unloaded,
            forgery=tuple(dict.fromkeys(self.forgery)),
            coverage=self._coverage.by_line() if self.request.coverage else None,
            log=self.log,
            seconds=time.monotonic() - started,
        )

    def _command(self, argv: Sequence[str], during: str = "a step between tests") -> Outcome:
        # The sanitizer's status must differ from that of a failed test, and it must allow cpp_watch.c.
        variables = {"ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=23"}
        outcome = self.shell.run(argv, variables=variables)
        self.log = bounded(self.log + outcome.output, _LOG_CHARACTERS)
        if outcome.stopped_by:
            self.log += f"\nStopped by the {outcome.stopped_by} limit in {during}."
            raise _Stopped(outcome.stopped_by)
        return outcome

    def _run_all(self) -> None:
        entries = ctest.read_entries(self._command(["sh", "-c", ctest.LIST]).report)
        if self.ctest_arguments:
            chosen = self._command(["sh", "-c", ctest.LIST, "sh", *self.ctest_arguments]).report
            names = {entry.name for entry in ctest.read_entries(chosen)}
            entries = [entry for entry in entries if entry.name in names]
        self._measure(())
        plain = []
        for entry in self._built(self._of_files(entries)):
            launch = self._launch(entry)
            if launch and self._list(launch, []):
                self._run_program(launch)
            elif self._only is None or entry.name in self._only:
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
        errors = building.unbuilt(self.shell, self._programs.values())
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
                self.results[entry.name] = _unbuilt(ctest.decisive_first(error))

    def _report_unbuilt_cases(self, program: Program, error: str) -> None:
        for path in filter(self.tree.__contains__, program.test_files):
            for case in sources.functions(self.tree.read(path)):
                if case.macro not in (None, "TEST_P", "TYPED_TEST"):
                    self.results[case.name] = _unbuilt(error)
            for instance, suite, typed in _PARAMETRISED.findall(self.tree.text(path)):
                self.unloaded[f"{typed}/" if typed else f"{instance}/{suite}"] = error

    def _record(self, results: dict[str, TestResult]) -> None:
        merge(self.results, results)
        self._measure([test for test, result in results.items() if result.status != "skipped"])
        if any(result.status in RED and test in self.request.stop_at for test, result in results.items()):
            raise _Stopped(None)

    def _measure(self, tests: Sequence[str]) -> None:
        if self.request.coverage:
            counters = bool(self.results)
            self._coverage.add(self._command(self._coverage.command(counters=counters)).report, tests)

    def _run_ctest(self, entries: Sequence[Entry]) -> None:
        outcome = self._command(
            ["sh", "-c", ctest.RUN, "sh", *self.ctest_arguments, *ctest.selection(entries)],
            ", ".join(entry.name for entry in entries),
        )
        results = ctest.read_results(outcome.report)
        if outcome.ok == any(result.status in RED for result in results.values()):
            self.forgery.append(f"CTest's exit status is at odds with its report on {entries[0].name}.")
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
            self.forgery.append(f"The main of {entry.name} returned a failure, but the program ended with 0.")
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
        wanted = None if self._only is None or launch.entry.name in self._only else self._only
        cases = [case for case in cases if case != canary and (wanted is None or case in wanted)]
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
        elif results and not left and _failed_at_exit(outcome, results, canary):
            results[launch.entry.name] = _crashed(outcome)
        if results:
            self._record(results)
        middle = len(left) // 2 if left == cases else 0
        return [group for group in (left[:middle], left[middle:]) if group]

    def _check(
        self, entry: Entry, outcome: Outcome, results: dict[str, TestResult], canary: str | None
    ) -> None:
        failed = [test for test, result in results.items() if result.status in RED]
        if outcome.ok and failed:
            self.forgery.append(f"{entry.name} reported a failure, but ended with status 0.")
        # Only a failure can have ended the program before the canary's turn.
        elif canary and results and canary not in failed and (canary in results or not failed):
            self.forgery.append(f"A test that must fail did not fail in {entry.name}.")


def _failed_at_exit(outcome: Outcome, results: dict[str, TestResult], canary: str | None) -> bool:
    explained = (0, 1, 42) if canary else (0, 4)  # Catch2 3 has 42 for a failure and 4 for all skipped.
    return outcome.exit_code not in explained and not any(r.status in RED for r in results.values())


def _unbuilt(message: str) -> TestResult:
    return TestResult(status="error", message=message, missing_name=True)


def _crashed(outcome: Outcome) -> TestResult:
    code = outcome.exit_code
    how = f"signal {-code}" if code < 0 else f"status {code}"
    summary = f"The program ended with {how} before its tests were done."
    return TestResult(status="error", message=ctest.decisive_first(outcome.output, summary))
