"""Finds which of CTest's tests a build has made, reports the others, and hands the rest to the runner."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from patchwall_core.results import TestId, TestResult
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.cpp import building, sources
from patchwall_worker.runners.cpp_programs import VARIABLES
from patchwall_worker.runners.ctest import LIST, CTest, Program
from patchwall_worker.runners.formats.ctest import Entry, decisive_first, read_entries
from patchwall_worker.runners.protocol import Command, Report, ask, tell
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import BUILD, REPORT

_EXITS_WITH_SUCCESS = re.compile(
    r"\b_?(?:quick_|pthread_)?[eE]xit\s*\((?!\s*(?:-?[1-9]|EXIT_FAILURE))|\bexec[lv]"
)
_OWN_MAIN = re.compile(r"\bint\s+main\s*\(")
_PARAMETRISED = re.compile(r"\bINSTANTIATE_\w+_P\s*\(\s*(\w+)\s*,\s*(\w+)|\bTYPED_TEST\s*\(\s*(\w+)")
_NDEBUG = ("grep", "-qE", "^ +(FLAGS|DEFINES) = .*NDEBUG", f"{BUILD}/build.ninja")
_HIDDEN_NDEBUG = "The build defines NDEBUG, which switches assertions off, and no script names it."


@dataclass(frozen=True)
class BuiltSuite:
    tree: Tree
    root: str
    role: Callable[[str], Role]
    arguments: Sequence[str]
    identify: Callable[[str], TestId]
    may_hide_ndebug: bool

    def commands(self, request: TestRequest) -> Iterator[Command]:
        if self.may_hide_ndebug and (yield from ask("the build", _NDEBUG))[0].ok:
            yield tell(Report(forgery=[_HIDDEN_NDEBUG]))
        state = building.State(
            (yield from ask("the build", reports=building.State.FILES))[1], self.root, self.role
        )
        entries = read_entries((yield from ask("CTest's list", LIST, VARIABLES))[0].report)
        if self.arguments:
            chosen, _ = yield from ask("CTest's list", [*LIST, *self.arguments], VARIABLES)
            names = {entry.name for entry in read_entries(chosen.report)}
            entries = [entry for entry in entries if entry.name in names]
        entries = _of_files(entries, state.programs, request.files)
        if errors := (yield from _errors(state)):
            unbuilt = [entry for entry in entries if not entry.file or entry.file in errors]
            yield tell(self._report(unbuilt, state.programs, errors))
            entries = [entry for entry in entries if entry not in unbuilt]
        yield from CTest(
            entries=entries,
            programs=state.programs,
            arguments=self.arguments,
            root=self.root,
            identify=self.identify,
            has_own_main=cache(lambda program: self._finds(_OWN_MAIN, program.test_files)),
            exits_early=self._exits_early,
            unused=self._with_functions,
        ).commands(request)

    def _finds(self, pattern: re.Pattern[str], paths: Sequence[str]) -> bool:
        return any(pattern.search(self.tree.text(path)) for path in paths if self.role(path) == "test")

    def _exits_early(self, program: Program) -> bool:
        included = [path for file in program.test_files for path in sources.local_includes(self.tree, file)]
        return self._finds(_EXITS_WITH_SUCCESS, [*program.test_files, *included])

    def _with_functions(self, paths: Sequence[str]) -> dict[str, str]:
        code = (path for path in paths if path in self.tree and sources.is_code(path))
        return {path: self.tree.text(path) for path in code if sources.functions(self.tree.read(path))}

    def _report(
        self, entries: list[Entry], programs: Mapping[str, Program], errors: dict[str, str]
    ) -> Report:
        """On the tests of programs that did not compile."""
        lost, unloaded = dict[str, str](), dict[str, str]()
        for file in (file for file in errors if programs[file].framework):
            for path in filter(self.tree.__contains__, programs[file].test_files):
                cases = sources.functions(self.tree.read(path))
                lost |= {c.name: errors[file] for c in cases if c.macro not in (None, "TEST_P", "TYPED_TEST")}
                for instance, name, typed in _PARAMETRISED.findall(self.tree.text(path)):
                    unloaded[f"{typed}/" if typed else f"{instance}/{name}"] = decisive_first(errors[file])
        by_target = {programs[file].target: error for file, error in errors.items()}
        for entry in entries:
            if not ((entry.file and programs[entry.file].framework) or entry.name.endswith("_NOT_BUILT")):
                lost[entry.name] = (
                    errors.get(entry.file) or by_target.get(entry.name) or "".join(errors.values())
                )
        results = {
            name: TestResult(status="error", message=decisive_first(error), missing_name=True)
            for name, error in lost.items()
        }
        return Report({"the build": results}, unloaded=unloaded)


def _of_files(
    entries: list[Entry], programs: Mapping[str, Program], files: Sequence[str] | None
) -> list[Entry]:
    compiled = {path for program in programs.values() for path in program.test_files}
    if files is None or not compiled.issuperset(files):
        return entries
    others = {p.file for p in programs.values() if p.test_files and set(files).isdisjoint(p.test_files)}
    return [entry for entry in entries if entry.file not in others]


def _errors(state: building.State) -> Generator[Command, None, dict[str, str]]:
    """The error of each program that needs a failed step. An earlier build's file may still be there."""
    errors = {}
    for program in state.programs.values() if state.failures else ():
        listing = ["sh", "-c", f'ninja -C {BUILD} -t commands "$1" > {REPORT}', "sh", program.target]
        commands = (yield from ask("the build", listing))[0].report.decode(errors="replace").replace('"', "")
        if messages := [step.message for step in state.failures if f" -o {step.product} " in commands]:
            errors[program.file] = "".join(messages)
    return errors
