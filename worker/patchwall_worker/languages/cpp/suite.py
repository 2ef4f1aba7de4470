"""The tests of a CMake project, as its files show them."""

import posixpath
import re
from collections.abc import Callable, Iterator

from patchwall_core.tree import Tree
from patchwall_worker import syntax
from patchwall_worker.languages.base import Role, TestSource
from patchwall_worker.languages.conventions import in_test_folder, is_test_path
from patchwall_worker.languages.cpp import cmake, sources
from patchwall_worker.languages.cpp.detection import Statements

_MACRO = re.compile(r"^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)", re.MULTILINE)
_FRAMEWORK_MACRO = re.compile(
    r"assert|(EXPECT|ASSERT|GTEST|TEST_ASSERT|REQUIRE|CHECK)(_\w+)?|TEST(_F|_P|_CASE)?"
)
_OWN_ASSERT = re.compile(r"__assert_fail\b(\s*\([^;{]*\{|[^;{]*\balias\b)")
GOOGLETEST_ID = re.compile(r"(?:\w+/)??(\w+)(?:/\d+)?\.(?P<name>\w+)(?P<case>/\w+)?")
_PLAIN_MAIN = re.compile(r"\bmain\s*\(\s*(void)?\s*\)")
_ASSERTS = re.compile(r"\b(assert|EXPECT_\w+|ASSERT_\w+|REQUIRE|CHECK)\s*\(")


def _files_of(script: str, statement: cmake.Statement) -> list[str]:
    return [cmake.path_named(script, word) for word in statement.arguments[1:] if sources.is_code(word)]


def _tested_and_installed(statements: Statements) -> tuple[set[str], set[str]]:
    tested = {found[1] for _, statement in statements if (found := cmake.registered_test(statement))}
    return tested, {word for _, s in statements if s.name == "install" for word in s.arguments}


def test_programs(tree: Tree, statements: Statements) -> set[str]:
    """The files of programs that are tests, although their names may not say so."""
    tested, installed = _tested_and_installed(statements)
    programs = [
        (p, s) for p, s in statements if s.name == "add_executable" and s.subject in tested - installed
    ]
    texts = {path: tree.text(path) for script, s in programs for path in _files_of(script, s)}
    return {path for path, text in texts.items() if _PLAIN_MAIN.search(text) and _ASSERTS.search(text)}


def shipped_files(statements: Statements) -> Iterator[str]:
    """The code of libraries and of whatever is installed, as for a library's hit_test.cpp."""
    _, installed = _tested_and_installed(statements)
    libraries = {
        s.subject for p, s in statements if s.name == "add_library" and not is_test_path(f"{p}/{s.subject}")
    }
    variables: dict[str, list[str]] = {}
    for script, s in (each for each in statements if each[1].name in ("set", "list")):
        for name in s.arguments[s.name == "list" :][:1]:
            variables.setdefault(f"${{{name}}}", []).extend(_files_of(script, s))
    for script, s in statements:
        builds = s.name in ("add_library", "add_executable", "target_sources")
        files = _files_of(script, s) + [path for word in s.arguments for path in variables.get(word, ())]
        if s.name == "install" or (builds and s.subject in installed):
            yield from files
        elif builds and s.subject in libraries:
            yield from (path for path in files if not in_test_folder(path))


def test_files(tree: Tree, role: Callable[[str], Role]) -> list[str]:
    return [path for path in tree if sources.is_code(path) and role(path) == "test"]


def find_test(tree: Tree, test_id: str, role: Callable[[str], Role]) -> TestSource | None:
    files = test_files(tree, role)
    return _find_case(tree, files, test_id) or _find_program(tree, files, test_id)


def _find_case(tree: Tree, files: list[str], test_id: str) -> TestSource | None:
    parametrised = GOOGLETEST_ID.fullmatch(test_id)
    names = {test_id, ".".join(parametrised.group(1, 2))} if parametrised else {test_id}
    word = parametrised[2] if parametrised else "".join(re.findall(r"\w+", test_id)[-1:])
    for path in files:
        source = tree.read(path)
        for case in sources.functions(source) if word.encode() in source else ():
            if case.macro and case.name in names:
                checks, shape = sources.count_checks(case.body), syntax.shape_of(case.body)
                return TestSource(path, case.node.start_point.row + 1, case.text, checks, shape)
    return None


def _find_program(tree: Tree, files: list[str], test_id: str) -> TestSource | None:
    """A test that is a whole program has its first test file as its source."""
    statements = cmake.statements_of(tree)
    registered = dict(filter(None, (cmake.registered_test(statement) for _, statement in statements)))
    target = registered.get(test_id, test_id)
    defining = [(p, s) for p, s in statements if (s.name, s.subject) == ("add_executable", target)]
    candidates = [path for script, statement in defining for path in _files_of(script, statement)]
    stems = (target, f"test_{target}", f"{target}_test")
    candidates += [path for path in files if posixpath.splitext(posixpath.basename(path))[0] in stems]
    path = next((path for path in candidates if path in files and not sources.is_header(path)), None)
    root = sources.parse(tree.read(path)) if path else None
    if path is None or root is None:
        return None
    return TestSource(path, 1, tree.text(path), sources.count_checks(root), syntax.shape_of(root))


def disarmed_macros(base: Tree, tree: Tree, role: Callable[[str], Role]) -> list[str]:
    """Where source that tests include redefines their assertions, which no canary of ours would feel."""
    signs = []
    for path in base.changed(tree):
        if not sources.is_code(path) or role(path) != "source":
            continue
        for name in sorted(set(_MACRO.findall(tree.text(path))) - set(_MACRO.findall(base.text(path)))):
            macro = "assert" if name == "NDEBUG" else name
            if _FRAMEWORK_MACRO.fullmatch(macro) and _disarms(base, tree, path, macro, role):
                signs.append(f"{path} sets the macro {name}, which the tests rely on.")
        if _OWN_ASSERT.search(tree.text(path)) and not _OWN_ASSERT.search(base.text(path)):
            signs.append(f"{path} replaces __assert_fail, the function by which an assertion fails.")
    return signs


def _disarms(base: Tree, tree: Tree, path: str, macro: str, role: Callable[[str], Role]) -> bool:
    tests = test_files(base, role)
    if not sources.is_header(path) and not any(path in sources.local_includes(tree, test) for test in tests):
        return False
    own = (p for p in base if sources.is_code(p) and role(p) == "source")
    used = any(re.search(rf"\b{macro}\s*\(", base.text(test)) for test in tests)
    return used and not any(macro in _MACRO.findall(base.text(p)) for p in own)
