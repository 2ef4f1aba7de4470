"""What a model is told of a C or C++ project, and how its drafts reach the code under test."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property

from patchwall_core.tree import Tree
from patchwall_worker import syntax
from patchwall_worker.languages.base import Brief, Role
from patchwall_worker.languages.cpp import sources, suite
from patchwall_worker.languages.cpp.sources import INCLUDE, Function

FRAMEWORK_HEADERS = {
    "gtest": re.compile(r"(^|/)g(test|mock)\.h$"),
    "catch": re.compile(r"(^|/)catch(_test_macros|_all|_amalgamated)?\.hpp$"),
}
_SAMPLE_CHARACTERS = 1500
_MOST_TESTS_COMPARED = 200
_STYLES = {
    "gtest": "Use GoogleTest. Write each test as TEST(Suite, Name) { ... } with EXPECT_EQ or EXPECT_TRUE.",
    "catch": 'Use Catch2. Write each test as TEST_CASE("name") { ... } with REQUIRE.',
    "": "Use no test framework. Write each test as a function void test_name(void) { ... } with assert().",
}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _functions(tree: Tree, path: str) -> tuple[Function, ...]:
    return sources.functions(tree.read(path)) if path in tree else ()


def _differing(tree: Tree, other: Tree, path: str) -> list[Function]:
    shapes = {syntax.shape_of(function.node) for function in _functions(other, path)}
    return [function for function in _functions(tree, path) if syntax.shape_of(function.node) not in shapes]


def _signature(function: Function) -> str:
    name = re.compile(rf"(?<![\w:]){re.escape(function.name)}(?=\s*\()")
    scope = "".join(f"{each}::" for each in function.scopes if each)
    heading = name.sub(lambda match: scope + match[0], function.heading, count=1)
    # The grammar takes a return type in a macro, as in EXPORT(int), for a statement of its own.
    before = function.node.prev_sibling
    wrapped = before and before.start_point.row == function.node.start_point.row and before.has_error
    return f"{syntax.text_of(before)} {heading};" if wrapped else f"{heading};"


class Subject:
    """The code that a patch changes, and the base's test that is nearest to it."""

    def __init__(self, base: Tree, patched: Tree, role: Callable[[str], Role]) -> None:
        self.base, self.patched, self.role = base, patched, role
        self.code = [path for path in patched if sources.is_code(path) and role(path) == "source"]
        self.changed = [path for path in self.code if base.entries.get(path) != patched.entries[path]]

    def headers_named(self, name: str) -> list[str]:
        """The project's headers that an include may mean, the likeliest first."""
        headers = [path for path in self.code if sources.is_header(path) and _stem(path) == _stem(name)]
        return sorted(headers, key=lambda path: (not f"/{path}".endswith(f"/{name}"), len(path)))

    def interface_of(self, path: str) -> list[str]:
        """What a test includes to call the functions of one file."""
        if sources.is_header(path):
            return [path]
        included = [name for _, name in INCLUDE.findall(self.patched.text(path))]
        headers = [header for name in included for header in self.headers_named(name)[:1]]
        return [header for header in headers if _stem(header) == _stem(path)][:1] or headers[:3] or [path]

    @cached_property
    def includes(self) -> list[str]:
        return list(dict.fromkeys(header for path in self.changed for header in self.interface_of(path)))

    @cached_property
    def functions(self) -> list[Function]:
        return [function for path in self.changed for function in _functions(self.patched, path)]

    @cached_property
    def namespaces(self) -> list[str]:
        texts = (self.patched.text(path) for path in self.includes)
        return sorted(
            {name for text in texts for name in re.findall(r"(?m)^namespace ([\w:]+)\s*\{", text)[:1]}
        )

    @cached_property
    def defined_names(self) -> set[str]:
        """What a draft must not define again."""
        texts = "\n".join(self.patched.text(path) for path in (*self.changed, *self.includes))
        types = re.findall(r"\b(?:class|struct)\s+(?:[A-Z_]+\s+)?(\w+)[^;(){}]*\{|#\s*define\s+(\w+)", texts)
        names = {function.name.rpartition("::")[2] for function in self.functions}
        return (names | {name for pair in types for name in pair}) - {"main", ""}

    @cached_property
    def _changed_functions(self) -> list[Function]:
        return [function for path in self.changed for function in _differing(self.patched, self.base, path)]

    @cached_property
    def sample(self) -> str | None:
        names = {function.name.rpartition("::")[2] for function in self._changed_functions}
        stems = {_stem(path) for path in self.changed}

        def nearness(path: str) -> tuple[bool, int, int]:
            text = self.base.text(path)
            has_tests = re.search(r"(?m)^\s*(TEST|SCENARIO)\w*\s*\(|\bmain\s*\(", text) is not None
            mentions = sum(f"{name}(" in text for name in names) + sum(stem in path for stem in stems)
            return has_tests, mentions, -path.count("/")

        files = [path for path in suite.test_files(self.base, self.role) if not sources.is_header(path)]
        files.sort(key=lambda path: not any(stem in path for stem in stems))
        return max(files[:_MOST_TESTS_COMPARED], key=nearness, default=None)

    @cached_property
    def framework(self) -> tuple[str, str]:
        """Its name, and its header as the tests spell it or as a path in the tree. Empty for none."""
        for path in (self.sample, *sources.local_includes(self.base, self.sample)) if self.sample else ():
            for _, header in INCLUDE.findall(self.base.text(path)):
                for name, pattern in FRAMEWORK_HEADERS.items():
                    if pattern.search(header):
                        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), header))
                        return name, beside if beside in self.base else header
        return "", ""

    @cached_property
    def is_c(self) -> bool:
        compiled = (path for path in self.changed if not sources.is_header(path))
        files = [*compiled] or [path for path in self.code if not sources.is_header(path)]
        return bool(files) and all(path.endswith(".c") for path in files)

    def brief(self) -> Brief:
        old = {path: _differing(self.base, self.patched, path) for path in self.changed if path in self.base}
        includes = " ".join(f'#include "{posixpath.basename(path)}"' for path in self.includes)
        framework, _ = self.framework
        instructions = (
            f"{_STYLES[framework]} Write no main function. The code under test comes from {includes}. "
            "Call it, and do not define it again."
        )
        return Brief(
            language="c" if self.is_c and not framework else "cpp",
            instructions=instructions,
            new_signatures="\n".join(map(_signature, self._changed_functions)),
            old_code={
                path: "\n\n".join(function.text for function in found) or self._start(path)
                for path, found in old.items()
                if found or not self._changed_functions
            },
            sample_tests={self.sample: self._start(self.sample)} if self.sample else {},
        )

    def _start(self, path: str) -> str:
        """The first lines of a file of the base, after its licence."""
        text = re.sub(r"\A(\s|//.*|/\*(?s:.*?)\*/)*+", "", self.base.text(path))
        return text if len(text) <= _SAMPLE_CHARACTERS else text[:_SAMPLE_CHARACTERS].rpartition("\n")[0]
