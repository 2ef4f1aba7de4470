"""Splits a CMake script into what builds the source and what selects and runs tests."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.conventions import align, is_test_path, names_tests
from patchwall_worker.languages.cpp import cmake
from patchwall_worker.languages.cpp.cmake import Statement, flatten
from patchwall_worker.languages.cpp.sources import exported, is_code, is_header

_BRANCHES = ("else", "elseif")
_DEFINES_TARGET = ("add_executable", "add_library")
_ACTS_ON_ANY_ARGUMENT = (
    "add_custom_command",
    "add_custom_target",
    "add_dependencies",
    "configure_file",
    "execute_process",
    "install",
)
_DISARMS_TESTS = re.compile(
    r"NDEBUG|CMAKE_BUILD_TYPE|CROSSCOMPILING_EMULATOR|TEST_INCLUDE_FILE|TEST_LAUNCHER|CTest|PATCHWALL"
    r"|CATCH_CONFIG|GTEST_|(?:^|-D|\s)(?:assert|abort|main|__assert_fail)[=(]"
)
_REFERENCE = re.compile(r"\$\{(\w+)\}")


def _subject(statement: Statement) -> str:
    """The target, variable, folder or package that a statement is about."""
    arguments = statement.arguments
    keyword_first = statement.name in ("list", "file", "string", "set_property")
    return "".join(arguments[1:2]) if keyword_first else statement.subject


class _Sides:
    """Tells the two kinds of statement apart, knowing both versions of one script."""

    def __init__(self, path: str, statements: Sequence[Statement], role: Callable[[str], Role]) -> None:
        self._path, self._role = path, role
        self._all_tests = is_test_path(path.removesuffix("CMakeLists.txt"))
        flat = list(flatten(statements))
        self._test_names = {s.subject for s in flat if self._defines_test_target(s)}
        self._add_test_variables(statements)

    def _defines_test_target(self, statement: Statement) -> bool:
        if statement.name not in _DEFINES_TARGET:
            return False
        files = [cmake.path_named(self._path, word) for word in statement.arguments[1:] if is_code(word)]
        tests = [self._role(file) == "test" for file in files]
        return any(tests) and (statement.name == "add_executable" or all(tests))

    def _add_test_variables(self, statements: Sequence[Statement]) -> None:
        """Variables that only the tests' side reads belong to it."""
        read_by_source = self._references(self.project(statements, tests=False))
        read_by_tests = self._references(self.project(statements, tests=True))
        own = {name for name in read_by_tests - read_by_source if not name.startswith(("CMAKE_", "PROJECT_"))}
        self._test_names |= own

    @staticmethod
    def _references(statements: Iterable[Statement]) -> set[str]:
        return {name for s in flatten(statements) for name in _REFERENCE.findall(" ".join(s.spelled))}

    def is_test(self, statement: Statement) -> bool:
        """For a block, whether all of it is."""
        if self._all_tests:
            return True
        if statement.body is not None:
            about_tests = any(map(names_tests, statement.arguments))
            if statement.name == "if":
                return about_tests and any(map(self.is_test, flatten(statement.body)))
            return about_tests or any(names_tests(inner.name) for inner in flatten(statement.body))
        if statement.name in ("project", "message", *_BRANCHES):
            return False
        if _DISARMS_TESTS.search(" ".join(statement.spelled)):
            return True
        if statement.name in _ACTS_ON_ANY_ARGUMENT:
            return any(word in self._test_names or names_tests(word) for word in statement.arguments)
        subject = _subject(statement)
        if statement.name == "return" or names_tests(statement.name) or subject in self._test_names:
            return True
        return names_tests(subject) or (statement.name, statement.subject) == ("set_property", "TEST")

    def project(self, statements: Sequence[Statement], *, tests: bool) -> list[Statement]:
        """One side alone, inside the blocks that enclose it."""
        kept = []
        for statement in statements:
            is_test = self.is_test(statement)
            if statement.body is not None and not is_test:
                body = self.project(statement.body, tests=tests)
                if any(inner.name not in _BRANCHES for inner in body) or not (tests or statement.body):
                    kept.append(replace(statement, body=tuple(body)))
            elif statement.name in _BRANCHES or is_test == tests:
                kept.append(statement)
        return kept

    def merge(self, source: Sequence[Statement], tests: Sequence[Statement]) -> list[Statement]:
        merged = []
        for ours, theirs in align(list(map(_heading, source)), list(map(_heading, tests))):
            if ours is not None and theirs is not None:
                merged.append(self._merge_pair(source[ours], tests[theirs]))
            elif ours is not None:
                merged += self.project([source[ours]], tests=False)
            elif theirs is not None and tests[theirs].name not in _BRANCHES:
                merged += self.project([tests[theirs]], tests=True)
        return merged

    def _merge_pair(self, ours: Statement, theirs: Statement) -> Statement:
        if ours.body is None or theirs.body is None or self.is_test(ours) or self.is_test(theirs):
            return theirs
        return replace(ours, body=tuple(self.merge(ours.body, theirs.body)))


def _heading(statement: Statement) -> tuple[object, ...]:
    branches = (inner for inner in statement.body or () if inner.name in _BRANCHES)
    return (statement.name, statement.spelled, *branches)


class _SourceNames:
    """Keeps the source files and libraries that test targets name in step with the source's tree."""

    def __init__(self, path: str, source: Tree, tests: Tree, role: Callable[[str], Role]) -> None:
        self._path = path
        self._source_only = self._only_in(source, tests, role)
        self._source_only -= _copies(self._source_only, source, tests, role)
        self._tests_only = self._only_in(tests, source, role)
        self._counterparts = {(s.name, _subject(s)): s for s in flatten(_parsed(source, path))}

    @staticmethod
    def _only_in(tree: Tree, other: Tree, role: Callable[[str], Role]) -> set[str]:
        def libraries(of: Tree) -> set[str]:
            found = ((p, s.subject) for p, s in cmake.statements_of(of) if s.name == "add_library")
            return {name for path, name in found if not is_test_path(path) and not names_tests(name)}

        files = {path for path in tree if path not in other and is_code(path) and role(path) == "source"}
        return files | (libraries(tree) - libraries(other))

    def _among(self, word: str, names: set[str]) -> bool:
        word = word.strip('"')
        return word in names or cmake.path_named(self._path, word) in names

    def follow(self, statement: Statement) -> Statement:
        if statement.body is not None:
            return replace(statement, body=tuple(map(self.follow, statement.body)))
        if statement.name not in ("add_executable", "target_sources", "target_link_libraries", "set"):
            return statement
        spelled = [*statement.spelled[:1]]
        spelled += [word for word in statement.spelled[1:] if not self._among(word, self._tests_only)]
        counterpart = self._counterparts.get((statement.name, _subject(statement)), statement)
        for index, word in enumerate(counterpart.spelled):
            if index and word not in spelled and self._among(word, self._source_only):
                spelled.insert(index, word)
        return replace(statement, spelled=tuple(spelled))


def _copies(new: set[str], source: Tree, tests: Tree, role: Callable[[str], Role]) -> set[str]:
    """New files that define a function of the old again. In a test program, theirs would win."""
    defined = {path: exported(source.read(path)) for path in new if path in source and not is_header(path)}
    names = {name.rpartition("::")[2].encode() for found in defined.values() for name, _ in found}
    kept = (source.read(p) for p in source if names and p in tests and is_code(p) and role(p) == "source")
    old = {each for text in kept if any(name in text for name in names) for each in exported(text)}
    return {path for path, found in defined.items() if found & old}


def _parsed(tree: Tree, path: str) -> tuple[Statement, ...]:
    return cmake.parse(tree.read(path)) if path in tree else ()


def mix_script(path: str, source: Tree, tests: Tree, role: Callable[[str], Role]) -> bytes | None:
    ours, theirs = _parsed(source, path), _parsed(tests, path)
    sides = _Sides(path, ours + theirs, role)
    names = _SourceNames(path, source, tests, role)
    own = set(ours)
    merged = tuple(s if s in own else names.follow(s) for s in sides.merge(ours, theirs))
    for tree, statements in ((source, ours), (tests, theirs)):
        if merged == statements:
            return tree.read(path) if path in tree else None
    return cmake.render(merged).encode("utf-8", "surrogateescape")
