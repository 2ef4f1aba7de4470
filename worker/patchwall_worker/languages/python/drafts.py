"""Cuts a model's reply into files of one test each, holding only what that test needs."""

import ast
import builtins
import copy
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeGuard

from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.sources import Definition, Function, called_name, count_checks

Import = ast.Import | ast.ImportFrom
IMPLICIT = re.compile(r"pytestmark|(setup|teardown)_(module|function)|(setUp|tearDown)Module")
STARTS_STATEMENT = re.compile(r"^(?=(?:async def|def|class|import|from) |@)", re.M)
_STARTS_METHOD = re.compile(r"^(?:[ \t]+@.*\n)*[ \t]+def ", re.M)
TEST_NAME = re.compile(r"def (test\w*)")
READS_SOURCE = {"getsource", "getsourcelines", "getsourcefile", "__code__"}


@dataclass(frozen=True)
class Subject:
    """The code under test."""

    changed: frozenset[str]
    """Names of the definitions that the patch changes or adds."""
    homes: Mapping[str, str]
    """The module of each top-level name in the changed files."""
    packages: frozenset[str]


@dataclass(frozen=True)
class Piece:
    name: str
    source: str
    dropped: str | None = None


def cut(code: str, subject: Subject) -> list[Piece]:
    statements, broken = _parse_what_parses(code)
    if not any(map(_tests_in, statements)) and any(isinstance(node, ast.Assert) for node in statements):
        statements = _wrap_script(statements)
    pieces = []
    for node in statements:
        for name, holder, function in _tests_in(node):
            needed = _needed_by(holder, [each for each in statements if each is not node])
            body = [*_forgotten_imports([*needed, holder], subject), *needed, holder]
            pieces.append(Piece(name, _render(body), _objection(function, body, subject)))
    return pieces + broken


def _parse_what_parses(code: str) -> tuple[list[ast.stmt], list[Piece]]:
    """A reply that was cut off, or has one bad test, keeps the others."""
    if module := parse_python(code.encode(errors="replace")):
        return module.body, []
    statements, broken, decorators = [], [], ""
    for chunk in STARTS_STATEMENT.split(code):
        if chunk.startswith("@"):
            decorators += chunk
            continue
        text, decorators = decorators + chunk, ""
        while not (module := parse_python(text.encode(errors="replace"))):
            later_methods = [*_STARTS_METHOD.finditer(text)][1:] if chunk.startswith("class ") else []
            at = later_methods[-1].start() if later_methods else 0
            names = TEST_NAME.findall(text[at:])
            broken += [Piece(name, text[at:], "It does not parse.") for name in names[:1]]
            text = text[:at]
        statements += module.body
    if not (broken or any(map(_tests_in, statements))):
        broken = [Piece("test", code, "It does not parse.")]
    return statements, broken


def _wrap_script(statements: list[ast.stmt]) -> list[ast.stmt]:
    function = ast.parse("def test_behaviour(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = [node for node in statements if not isinstance(node, Import | Definition)]
    return [*(node for node in statements if isinstance(node, Import | Definition)), function]


def _is_test(node: ast.stmt) -> TypeGuard[Function]:
    return isinstance(node, Function) and node.name.startswith("test") and "fixture" not in _decorators(node)


def _decorators(node: ast.stmt) -> str:
    return " ".join(map(ast.unparse, getattr(node, "decorator_list", ())))


def _tests_in(node: ast.stmt) -> list[tuple[str, ast.stmt, Function]]:
    """Each test's name, the statement that holds it and no other test, and its function."""
    if not isinstance(node, ast.ClassDef):
        return [(node.name, node, node)] if _is_test(node) else []
    found: list[tuple[str, ast.stmt, Function]] = []
    for method in filter(_is_test, node.body):
        alone = copy.copy(node)
        alone.body = [each for each in node.body if each is method or not _is_test(each)]
        found.append((f"{node.name}::{method.name}", alone, method))
    return found


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, Import):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return set()


def _used(node: ast.AST) -> set[str]:
    """Parameters count, since they name fixtures."""
    found = (getattr(each, "id", None) or getattr(each, "arg", None) for each in ast.walk(node))
    return {name for name in found if name}


def _needed_by(test: ast.stmt, others: list[ast.stmt]) -> list[ast.stmt]:
    """An invented import then costs only the tests that use it."""
    others = [node for node in others if not _tests_in(node)]
    used, needed = _used(test) | {"*", "annotations"}, set()
    while fresh := [
        node
        for node in others
        if node not in needed
        if _bound(node) & used or any(map(IMPLICIT.fullmatch, _bound(node))) or "autouse" in _decorators(node)
    ]:
        needed.update(fresh)
        used.update(*map(_used, fresh))
    kept = [copy.copy(node) for node in others if node in needed]
    for node in kept:
        if isinstance(node, Import):
            node.names = [a for a in node.names if (a.asname or a.name).partition(".")[0] in used]
    return kept


def _forgotten_imports(body: list[ast.stmt], subject: Subject) -> Iterator[ast.stmt]:
    nodes = [each for node in body for each in ast.walk(node)]
    bound = set().union(*map(_bound, nodes), (n.arg for n in nodes if isinstance(n, ast.arg)), dir(builtins))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    modules = {getattr(node.value, "id", None) for node in nodes if isinstance(node, ast.Attribute)}
    for name in sorted({name.id for name in names} - bound):
        if name in modules and name in {"pytest", *subject.packages, *sys.stdlib_module_names}:
            yield ast.Import([ast.alias(name)])
        elif name in subject.homes:
            yield ast.ImportFrom(subject.homes[name], [ast.alias(name)], 0)


def _render(body: list[ast.stmt]) -> str:
    imports = [node for node in body if isinstance(node, Import)]
    imports.sort(key=lambda node: "__future__" not in ast.dump(node))
    blocks = ["\n".join(map(ast.unparse, imports)), *(ast.unparse(n) for n in body if n not in imports)]
    return "\n\n\n".join(filter(None, blocks)) + "\n"


def _replaced_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Assign):
        targets = {target.attr for target in node.targets if isinstance(target, ast.Attribute)}
        if isinstance(node.value, ast.Lambda) or "Mock" in ast.dump(node.value):
            return targets | _bound(node)
        return set() if "self" in _used(node) else targets
    if isinstance(node, ast.Call) and called_name(node) in ("patch", "object", "setattr"):
        named = (each.value for each in node.args[:2] if isinstance(each, ast.Constant))
        return {name.rpartition(".")[2] for name in named if isinstance(name, str)}
    return set()


def _objection(test: Function, body: list[ast.stmt], subject: Subject) -> str | None:
    nodes = [each for node in body for each in ast.walk(node)]
    methods = {id(each) for node in nodes if isinstance(node, ast.ClassDef) for each in node.body}
    defined = {node.name for node in nodes if isinstance(node, Definition) and id(node) not in methods}
    replaced = set().union(*map(_replaced_names, nodes))
    if names := sorted(defined & subject.homes.keys() | replaced & subject.changed):
        return f"It redefines {names[0]}, which is under test."
    if READS_SOURCE & {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}:
        return "It reads the source in place of running it."
    helpers = {node.name: node for node in nodes if isinstance(node, Function) and node is not test}
    return None if count_checks(test, helpers) else "It asserts nothing."
