"""C and C++ projects that build with CMake and test with CTest."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Drafting, Role, TestSource
from patchwall_worker.languages.common.language import Described, Language
from patchwall_worker.languages.conventions import looks_like_test, names_tests
from patchwall_worker.languages.cpp import building, cmake, detection, suite
from patchwall_worker.languages.cpp.built import BuiltSuite
from patchwall_worker.languages.cpp.drafting import CppDrafting
from patchwall_worker.languages.cpp.mixing import mix_script
from patchwall_worker.languages.cpp.sources import INCLUDE, is_code, is_header
from patchwall_worker.runners.protocol import Known, Report, Runner
from patchwall_worker.runners.requests import BuildRequest, Shell
from patchwall_worker.sandbox.protocol import ENV, TOOLS, Environment, Outcome

# Assertions stay on, and debugging information would only slow the build.
_BUILD_TYPE = ("-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-O0", "-DCMAKE_CXX_FLAGS_DEBUG=-O0")
_SHADOWS_ASSERT = re.compile(r"([^/]+/)?(assert\.h|cassert)")
_FRAMEWORK = re.compile(r"(^|/)(gtest|gmock|googletest|doctest|catch2?)[/._]")


class Cpp(Described):
    name = "cpp"
    language = Language(
        image="cpp",
        programs=("cmake", "ctest", "ninja", "cc", "c++"),
        manifests=("CMakeLists.txt",),
        missing_dependency=re.compile(
            r"Could NOT find|Could not find a package|required packages? (was|were) not found"
            r"|fatal error: \S+: No such file|cannot find -l|(Build|Download) step for \S+ failed"
        ),
        variables={"CMAKE_PREFIX_PATH": ENV, "CPM_SOURCE_CACHE": f"{ENV}/cpm"},
        # Catch2's and CTest's ids are free text.
        ids=(suite.GOOGLETEST_ID, re.compile(r"(?P<name>.*)", re.DOTALL)),
    )

    @classmethod
    def marks_project(cls, tree: Tree, path: str) -> bool:
        """Every folder of a CMake project has a list, and only its top names a project."""
        return super().marks_project(tree, path) and bool(
            re.search(r"(?im)^[ \t]*project\s*\(", tree.text(path))
        )

    @cached_property
    def _statements(self) -> detection.Statements:
        return cmake.statements_of(self.base)

    @cached_property
    def _test_programs(self) -> set[str]:
        return suite.test_programs(self.base, self._statements)

    @cached_property
    def cmake_arguments(self) -> list[str]:
        options = detection.test_options(self._statements)
        if not any(names_tests(s.name) and s.name != "enable_testing" for _, s in self._statements):
            options["PATCHWALL_REGISTER_TESTS"] = "ON"
        switches = [f"-D{name}={value}" for name, value in options.items()]
        return ["-Wno-dev", "--no-warn-unused-cli", *_BUILD_TYPE, *switches, *self.config.build.args]

    def setup(self, tree: Tree) -> list[str]:
        fetch = shlex.join(["sh", f"{TOOLS}/cpp_fetch.sh", *self.cmake_arguments])
        return [fetch] if detection.fetches(cmake.statements_of(tree)) else []

    def environment(self, tree: Tree) -> Environment:
        packages = detection.required_packages(cmake.statements_of(tree))
        return super().environment(tree).model_copy(update={"packages": packages})

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return detection.declared_dependencies(cmake.statements_of(tree))

    def guessed_role(self, path: str) -> Role:
        if posixpath.basename(path).startswith("CTest") or path in self._test_programs:
            return "test"
        if cmake.is_script(path):
            return "mixed"
        shadows = _SHADOWS_ASSERT.fullmatch(path) and path not in self.base
        return "test" if shadows or looks_like_test(path, self.base.text(path)) else "source"

    def references(self, tree: Tree, path: str) -> list[str]:
        if path == "CMakeLists.txt":
            return [f"/{each}" for each in suite.shipped_files(cmake.statements_of(tree))]
        return [name for _, name in INCLUDE.findall(tree.text(path))] if is_code(path) else []

    def is_surely_test(self, tree: Tree, path: str) -> bool:
        """Source that includes a framework's header, or <assert.h>, does not make it source."""
        return bool(_SHADOWS_ASSERT.fullmatch(path) or _FRAMEWORK.search(path))

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return mix_script(path, source, tests, self.role)

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        measured = self._measured(tree) if request.coverage else []
        outcome = building.build(shell, tree, self.config, self.cmake_arguments, measured, request.lenient)
        if outcome.ok or outcome.stopped_by or not request.lenient:
            return outcome
        files = {
            path: data for name in building.State.FILES for path, data in shell.sandbox.read(name).items()
        }
        state = building.State(files, shell.cwd, self.role)
        return replace(outcome, exit_code=0) if state.only_tests_failed else outcome

    def _measured(self, tree: Tree) -> list[str]:
        """Counters go only into what the patch changed, so that the base's build still serves."""
        code = [path for path in tree if is_code(path) and self.role(path) == "source"]
        return [path for path in code if self.base.entries.get(path) != tree.entries[path]] or code

    def runners(self, tree: Tree, root: str) -> list[Runner]:
        may_hide_ndebug = building.may_hide_ndebug(self.base, tree, self.config.build.args)
        return [
            Known(Report(forgery=suite.disarmed_macros(self.base, tree, self.role))),
            BuiltSuite(tree, root, self.role, self.config.test.args, self.identify, may_hide_ndebug),
        ]

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        alone = all(is_code(path) and not is_header(path) and path in tree for path in changed)
        return tuple(changed) if alone else None

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        return suite.find_test(tree, test_id, self.role)

    def drafting(self) -> Drafting:
        return CppDrafting(self.base, self.role)
