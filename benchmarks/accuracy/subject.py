"""One library as a task: its base, its real fix, and two functions to break."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.accuracy.plain import Results, run_pytest
from benchmarks.accuracy.releases import Files, Library

MOST_TRIES = 6


class Unfit(Exception):
    """Plain pytest does not bear out what a case is built on."""


@dataclass(frozen=True)
class Function:
    path: str
    node: ast.FunctionDef

    def starting_with(self, files: Files, statement: str) -> Files:
        """The change that makes `statement` the first thing that this function does."""
        first = self.node.body[1 if ast.get_docstring(self.node) and self.node.body[1:] else 0]
        line = min([first.lineno, *(each.lineno for each in getattr(first, "decorator_list", ()))])
        lines = files[self.path].splitlines(keepends=True)
        lines.insert(line - 1, f"{' ' * first.col_offset}{statement}\n".encode())
        return {self.path: b"".join(lines)}


def functions_in(path: str, source: bytes) -> Iterator[Function]:
    """Top-level functions and methods whose body has lines of its own."""
    for node in ast.parse(source).body:
        for inner in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(inner, ast.FunctionDef) and inner.body[0].lineno > inner.lineno:
                yield Function(path, inner)


def name_of(test_id: str) -> str:
    return test_id.partition("[")[0].rpartition("::")[2]


class Subject:
    def __init__(self, library: Library, old: Files, new: Files, python: Path) -> None:
        self.library, self.base, self._python = library, old, python
        self.source_only = self._taking(old, new, library.is_code)
        self.tests_only = self._taking(old, new, library.is_test)
        self.fixed = self._taking(self.source_only, new, library.is_test)
        self.on_base, self.on_fixed = self.pytest(old), self.pytest(self.fixed, note_calls=True)
        self.proving = self.on_fixed.passed - self.pytest(self.tests_only).passed
        self.on_source_only = self.pytest(self.source_only)
        if not self.proving:
            raise Unfit("no newer test fails on the older source")
        if lost := (self.on_base.passed - self.on_source_only.passed) | self.newly_red(self.on_fixed):
            raise Unfit(f"the newer source fails {min(lost)}")
        self.tested, self.lost = self._tested_function()

    @staticmethod
    def _taking(files: Files, other: Files, chosen: Callable[[str], bool]) -> Files:
        kept = {path: content for path, content in files.items() if not chosen(path)}
        return kept | {path: content for path, content in other.items() if chosen(path)}

    def pytest(self, files: Files, *, note_calls: bool = False) -> Results:
        return run_pytest(self._python, self.library, files, note_calls=note_calls)

    def newly_red(self, results: Results) -> frozenset[str]:
        return results.failed - self.on_base.failed

    def _callers(self, function: Function) -> list[str]:
        line = min(each.lineno for each in (function.node, *function.node.decorator_list))
        return self.on_fixed.callers.get(f"{function.path}:{line}", [])

    def _functions(self, files: Files) -> list[Function]:
        paths = [p for p in sorted(files) if self.library.is_code(p) and p.endswith(".py") and p in self.base]
        found = (function for path in paths for function in functions_in(path, files[path]))
        return [each for each in found if re.search(r"\b(return|raise) \S", ast.unparse(each.node.body[-1]))]

    def _tested_function(self) -> tuple[Function, frozenset[str]]:
        """One that few tests call, and the base's tests that fail when it returns nothing."""
        old = self.on_base.passed
        called = [f for f in self._functions(self.fixed) if (ids := self._callers(f)) and "" not in ids]
        called.sort(key=lambda f: (not old.issuperset(self._callers(f)), len(self._callers(f))))
        for function in called[:MOST_TRIES]:
            lost = self.newly_red(self.pytest(self.fixed | function.starting_with(self.fixed, "return None")))
            if (
                lost
                and lost <= old
                and self.proving - lost
                and all(self.tests_named(name_of(i)) for i in lost)
            ):
                return function, lost
        raise Unfit("no function breaks old tests alone")

    def tests_named(self, *names: str) -> list[Function]:
        paths = [path for path in self.fixed if self.library.is_test(path) and path.endswith(".py")]
        return [f for path in paths for f in functions_in(path, self.fixed[path]) if f.node.name in names]

    @cached_property
    def untested(self) -> Function | None:
        """A function of the base that no test calls."""
        names = {(f.path, f.node.name) for f in self._functions(self.fixed) if self._callers(f)}
        later = {(f.path, f.node.name) for f in self._functions(self.fixed)} - names
        return next((f for f in self._functions(self.base) if (f.path, f.node.name) in later), None)

    def in_fix(self, function: Function) -> Function:
        same = functions_in(function.path, self.fixed[function.path])
        return next(each for each in same if each.node.name == function.node.name)
