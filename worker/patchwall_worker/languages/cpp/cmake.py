"""Reads CMake scripts without running them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from patchwall_core.tree import Tree

_TOKEN = re.compile(
    r"""(?P<comment>\#\[(?P<a>=*)\[.*?(?:\](?P=a)\]|\Z)|\#[^\n]*)
    | \[(?P<b>=*)\[.*?(?:\](?P=b)\]|\Z)
    | (?:"(?:\\.|[^"\\])*+"?|\\.|[^\s()\#"\\])++
    | [()]""",
    re.VERBOSE | re.DOTALL,
)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")
_CLOSERS = tuple("end" + name for name in _OPENERS)
_MAX_DEPTH = 50
_OWN_FOLDER = re.compile(r"^\$\{CMAKE_CURRENT_(SOURCE|LIST)_DIR\}/")
_ROOT_FOLDER = re.compile(r"^\$\{\w+_SOURCE_DIR\}/")


@dataclass(frozen=True)
class Statement:
    name: str
    """In lower case."""
    spelled: tuple[str, ...]
    """The arguments with their quotes."""
    body: tuple[Statement, ...] | None = None
    """For a block, everything before its end, `else` included."""

    @property
    def arguments(self) -> list[str]:
        return [word[1:-1] if word.startswith('"') else word for word in self.spelled]

    @property
    def subject(self) -> str:
        return self.spelled[0].strip('"') if self.spelled else ""


def is_script(path: str) -> bool:
    return posixpath.basename(path) == "CMakeLists.txt" or path.endswith(".cmake")


def _flat_statements(text: str) -> Iterator[Statement]:
    name, depth = "", 0
    arguments: list[str] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match["comment"]:
            continue
        if depth == 0:
            name, depth, arguments = (name, 1, []) if token == "(" else (token.lower(), 0, [])
            continue
        depth += (token == "(") - (token == ")")
        if depth:
            arguments.append(token)
        else:
            yield Statement(name, tuple(arguments))


@lru_cache(maxsize=1024)
def parse(source: bytes) -> tuple[Statement, ...]:
    open_blocks: list[tuple[Statement, list[Statement]]] = []
    current: list[Statement] = []
    for statement in _flat_statements(source.decode("utf-8-sig", "surrogateescape")):
        if statement.name in _OPENERS and len(open_blocks) < _MAX_DEPTH:
            open_blocks.append((statement, current))
            current = []
        elif statement.name in _CLOSERS and open_blocks:
            opener, outer = open_blocks.pop()
            outer.append(Statement(opener.name, opener.spelled, tuple(current)))
            current = outer
        else:
            current.append(statement)
    for opener, outer in reversed(open_blocks):  # Never closed: CMake will say so.
        current = [*outer, opener, *current]
    return tuple(current)


def render(statements: Iterable[Statement]) -> str:
    lines = []
    for statement in statements:
        lines.append(f"{statement.name}({' '.join(statement.spelled)})\n")
        if statement.body is not None:
            lines.append(f"{render(statement.body)}end{statement.name}()\n")
    return "".join(lines)


def flatten(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from flatten(statement.body or ())


def statements_of(tree: Tree) -> list[tuple[str, Statement]]:
    """Every statement of every script, with the script's path."""
    return [(path, found) for path in tree if is_script(path) for found in flatten(parse(tree.read(path)))]


def path_named(script: str, argument: str) -> str:
    """The path in the tree that an argument would stand for, if it is one."""
    if _ROOT_FOLDER.match(argument) and not _OWN_FOLDER.match(argument):
        return posixpath.normpath(_ROOT_FOLDER.sub("", argument))
    return posixpath.normpath(posixpath.join(posixpath.dirname(script), _OWN_FOLDER.sub("", argument)))


def registered_test(statement: Statement) -> tuple[str, str] | None:
    """The name and the program of an add_test statement."""
    arguments = [word for word in statement.arguments if word not in ("NAME", "COMMAND")]
    if statement.name != "add_test" or len(arguments) < 2:
        return None
    return arguments[0], posixpath.basename(arguments[1].removeprefix("$<TARGET_FILE:").removesuffix(">"))
