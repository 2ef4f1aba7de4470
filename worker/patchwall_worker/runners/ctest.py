"""The tests that CTest lists. It runs those of which only it can say whether they passed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from patchwall_core.results import TestId, TestResult
from patchwall_worker.runners.cpp_frameworks import FRAMEWORKS
from patchwall_worker.runners.cpp_programs import VARIABLES, CaseProgram
from patchwall_worker.runners.formats import gcov
from patchwall_worker.runners.formats.ctest import Ending, Entry, read_endings, read_results
from patchwall_worker.runners.protocol import Command, Files, Report, Results
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import any_red
from patchwall_worker.sandbox.protocol import BUILD, REPORT, Outcome

STATE = f"{BUILD}/.patchwall"
# A build command of the user's own may have built in the tree.
_ENTER = f'for d in {BUILD} build .; do [ -f "$d/CTestTestfile.cmake" ] && cd "$d" && break; done; '
LIST = ("sh", "-c", _ENTER + f'exec ctest --show-only=json-v1 "$@" > {REPORT}', "sh")
_RUN = _ENTER + (
    f"[ -f {STATE}/watch.so ] && watch={STATE}/watch.so; report=$(mktemp); "
    f'LD_PRELOAD=$watch PATCHWALL_WATCH={REPORT} ctest --output-on-failure --output-junit "$report" "$@"; '
    f'status=$?; cat "$report" > {REPORT}; exit $status'
)
_GCOV = (
    f"cd {BUILD} && [ -s {STATE}/flags ] && command -v gcov > /dev/null && "
    'find . -name "*.$1" -exec gcov --stdout --relative-only --source-prefix "$2" {} + '
    f"> /tmp/gcov 2> /dev/null; status=$?; grep -saoE '{gcov.ROWS}' /tmp/gcov > {REPORT}; "
    'find . -name "*.gcda" -delete; exit $status'
)
_MOST_CALLS = 50
# With any other property, only CTest can say whether the test passed.
_DIRECT_PROPERTIES = {"WORKING_DIRECTORY", "ENVIRONMENT", "LABELS", "TIMEOUT", "COST", "PROCESSORS"}
_DIRECT_PROPERTIES |= {"RUN_SERIAL", "RESOURCE_LOCK", "SKIP_REGULAR_EXPRESSION", "SKIP_RETURN_CODE"}


@dataclass(frozen=True)
class Program:
    """An executable target."""

    file: str
    target: str
    framework: str
    test_files: tuple[str, ...]
    """Those of its sources that are tests, by their paths in the tree."""


@dataclass(frozen=True)
class CTest:
    entries: Sequence[Entry]
    programs: Mapping[str, Program]
    """By their files."""
    arguments: Sequence[str]
    root: str
    identify: Callable[[str], TestId]
    has_own_main: Callable[[Program], bool]
    exits_early: Callable[[Program], bool]
    """Whether its tests themselves may end the process with success."""
    unused: Callable[[Sequence[str]], dict[str, str]]

    def commands(self, request: TestRequest) -> Iterator[Command]:
        def is_wanted(test_id: str) -> bool:
            return (
                request.only is None
                or test_id in request.only
                or self.identify(test_id).function in request.only
            )

        measure, plain, listed = partial(self._measure, request), [], dict[tuple[str, ...], list[str]]()
        yield from measure(None)
        for entry in self.entries:
            program = self.programs.get(entry.file)
            framework = FRAMEWORKS.get(program.framework) if program else None
            is_direct = entry.properties.keys() <= _DIRECT_PROPERTIES
            if program and framework and is_direct and (parts := framework.split(entry.arguments)):
                direct = CaseProgram(
                    entry, framework, *parts, self.has_own_main(program), request, measure, listed
                )
                if (yield from direct.cases()):
                    yield from direct.run(is_wanted)
                    continue
            plain += [entry] if is_wanted(entry.name) else []
        size = math.ceil(len(plain) / _MOST_CALLS) or 1
        yield from (self._command(request, plain[at : at + size]) for at in range(0, len(plain), size))

    def _measure(self, request: TestRequest, results: Results | None) -> list[Command]:
        """Counts what these tests ran, and clears the counters. With None, finds the executable lines."""
        tests = tuple(test for test, result in (results or {}).items() if result.status != "skipped")

        def read(outcome: Outcome, files: Files) -> Report:
            rows, known = gcov.read_gcov(outcome.report), tests if len(tests) == 1 else ()
            return Report(
                coverage=[(path, {line: ran and bool(tests)}, known) for path, line, ran in rows],
                unused=self.unused(request.coverage) if results is None and outcome.ok else {},
            )

        argv = ["sh", "-c", _GCOV, "sh", "gcno" if results is None else "gcda", self.root]
        return [Command("gcov", argv, read, runs_tests=False)] if request.coverage else []

    def _command(self, request: TestRequest, entries: Sequence[Entry]) -> Command:
        numbers = ",".join(str(entry.number) for entry in entries)
        argv = ["sh", "-c", _RUN, "sh", *self.arguments, "-I", f"0,0,0,{numbers}"]
        place = ", ".join(entry.name for entry in entries)
        return Command(place, argv, partial(self._read, request, entries), VARIABLES)

    def _read(self, request: TestRequest, entries: Sequence[Entry], outcome: Outcome, files: Files) -> Report:
        if outcome.stopped_by:
            return Report()
        results = read_results(outcome.report)
        report = Report({"CTest": results}, explains_status=True)
        if outcome.ok and any_red(results):
            report.forgery.append(f"CTest's exit status is at odds with its report on {entries[0].name}.")
        elif not (outcome.ok or any_red(results)):
            report.outside["CTest"] = outcome.output
        odd = {each.file: each for each in reversed(read_endings(outcome.report)) if each.returned != 0}
        for entry in entries:
            result = results.setdefault(entry.name, TestResult(status="error", message="CTest left it out."))
            if entry.file in odd and result.status == "passed" and len(entries) > 1:
                del results[entry.name]
                report.then.append(self._command(request, [entry]))  # Several tests may share the program.
            elif entry.file in odd and result.status == "passed":
                results[entry.name] = self._doubted(entry, odd[entry.file], report) or result
        report.then[:0] = self._measure(request, results)
        return report

    def _doubted(self, entry: Entry, ending: Ending, report: Report) -> TestResult | None:
        """The true result of a test that passed although its main did not return 0."""
        program = self.programs.get(entry.file)
        if not (program and program.test_files) or "WILL_FAIL" in entry.properties:
            return None
        if ending.returned is None:
            early = TestResult(status="error", message="The program ended before its main returned.")
            return None if self.exits_early(program) else early
        if "PASS_REGULAR_EXPRESSION" in entry.properties:
            return None
        report.forgery.append(f"The main of {entry.name} returned a failure, but the program ended with 0.")
        return TestResult(status="failed", message=f"main returned {ending.returned}.")
