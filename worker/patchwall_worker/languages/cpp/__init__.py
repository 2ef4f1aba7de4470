"""C and C++ projects that build with CMake and test with CTest."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from patchwall_core.results import TestId, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Drafting, Role, TestSource
from patchwall_worker.languages.common.shipping import Shipping
from patchwall_worker.languages.conventions import looks_like_test, names_tests
from patchwall_worker.languages.cpp import building, cmake, detection, suite
from patchwall_worker.languages.cpp.drafting import CppDrafting
from patchwall_worker.languages.cpp.mixing import mix_script
from patchwall_worker.languages.cpp.running import Run
from patchwall_worker.languages.cpp.sources import INCLUDE, is_code, is_header
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.tally import Tally
from patchwall_worker.sandbox.protocol import ENV, TOOLS, Environment, Outcome

# Assertions stay on, and debugging information would only slow the build.
_BUILD_TYPE = ("-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-O0", "-DCMAKE_CXX_FLAGS_DEBUG=-O0")
_SHADOWS_ASSERT = re.compile(r"([^/]+/)?(assert\.h|cassert)")
_FRAMEWORK = re.compile(r"(^|/)(gtest|gmock|googletest|doctest|catch2?)[/._]")
_LACKS_DEPENDENCY = re.compile(
    r"Could NOT find|Could not find a package|required packages? (was|were) not found"
    r"|fatal error: \S+: No such file|cannot find -l|(Build|Download) step for \S+ failed"
)


class Cpp(Shipping):
    name = "cpp"

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        return "CMakeLists.txt" in tree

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

    def environment(self, tree: Tree) -> Environment:
        statements = cmake.statements_of(tree)
        fetch = shlex.join(["sh", f"{TOOLS}/cpp_fetch.sh", *self.cmake_arguments])
        return Environment(
            toolchain_image="cpp",
            packages=detection.required_packages(statements),
            programs=("cmake", "ctest", "ninja", "cc", "c++"),
            setup=(fetch,) if detection.fetches(statements) else (),
            variables={"CMAKE_PREFIX_PATH": ENV, "CPM_SOURCE_CACHE": f"{ENV}/cpm"},
        )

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
        return replace(outcome, exit_code=0) if building.only_tests_failed(shell, self.role) else outcome

    def _measured(self, tree: Tree) -> list[str]:
        """Counters go only into what the patch changed, so that the base's build still serves."""
        code = [path for path in tree if is_code(path) and self.role(path) == "source"]
        return [path for path in code if self.base.entries.get(path) != tree.entries[path]] or code

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        tally = Tally(shell, request)
        tally.forgery += suite.disarmed_macros(self.base, tree, self.role)
        if building.hides_ndebug(shell, self.base, tree, self.config.build.args):
            tally.forgery.append(
                "The build defines NDEBUG, which switches assertions off, and no script names it."
            )
        return Run(tally, tree, self.role, self.config.test.args).finish()

    def identify(self, test_id: str) -> TestId:
        return suite.identify(test_id)

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        alone = all(is_code(path) and not is_header(path) and path in tree for path in changed)
        return tuple(changed) if alone else None

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        return suite.find_test(tree, test_id, self.role)

    def lacks_dependency(self, message: str) -> bool:
        return bool(_LACKS_DEPENDENCY.search(message))

    def drafting(self) -> Drafting:
        return CppDrafting(self.base, self.role)
