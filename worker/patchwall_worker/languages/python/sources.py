"""Finds tests and definitions in Python source."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import TestSource
from patchwall_worker.languages.python.files import parse_python

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
CHECKING_CALL = re.compile(r"_*(assert|check|verify|expect|fail|raises|warns|deprecated_call)", re.I)
CAUGHT_FAILURES = {"AssertionError", "Exception", "BaseException"}
MOST_REMEMBERED = 5000
_measured: dict[tuple[str, ...], tuple[int, str]] = {}


def definitions(body: Sequence[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """Functions, classes and methods by dotted name, those under `if` and `try` included."""
    for node in body:
        if isinstance(node, Definition):
            yield prefix + node.name, node
            if isinstance(node, ast.ClassDef):
                yield from definitions(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from definitions([*node.body, *getattr(node, "orelse", ())], prefix)


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def lines_of(text: str) -> list[str]:
    """Unlike str.splitlines, it breaks only where Python does."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def text_at(lines: list[str], node: ast.stmt) -> str:
    return "".join(lines[first_line(node) - 1 : node.end_lineno])


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _is_constant(node: ast.expr) -> bool:
    return not any(isinstance(each, ast.Name) for each in ast.walk(node))


def _always_holds(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return (any if isinstance(node.op, ast.Or) else all)(map(_always_holds, node.values))
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.Is | ast.LtE | ast.GtE):
        return _same_plain_value(node.left, node.comparators[0]) or _is_constant(node)
    if isinstance(node, ast.Constant):
        return bool(node.value)
    return _is_constant(node) or isinstance(node, ast.Tuple)


def _same_plain_value(left: ast.expr, right: ast.expr) -> bool:
    return ast.dump(left) == ast.dump(right) and not any(isinstance(n, ast.Call) for n in ast.walk(left))


def _is_check(node: ast.AST, helpers: dict[str, Function]) -> bool:
    if isinstance(node, ast.Assert):
        return not _always_holds(node.test)
    if isinstance(node, ast.Raise):
        return node.exc is not None and "AssertionError" in ast.dump(node.exc)
    if not isinstance(node, ast.Call):
        return False
    name, arguments = called_name(node), node.args
    if name in helpers:
        return count_checks(helpers[name], {}) > 0 or bool(CHECKING_CALL.match(name))
    if name.startswith("assert") and name[6:7].isupper() and arguments:
        return not (
            all(map(_is_constant, arguments)) or (arguments[1:] and _same_plain_value(*arguments[:2]))
        )
    return bool(CHECKING_CALL.match(name))


def _swallows_failures(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        managers = [item.context_expr for item in node.items if isinstance(item.context_expr, ast.Call)]
        caught = [each for call in managers if called_name(call) == "suppress" for each in call.args]
    elif isinstance(node, ast.Try):
        quiet = [
            h
            for h in node.handlers
            if not any(isinstance(n, ast.Raise) or _is_check(n, {}) for n in ast.walk(h))
        ]
        caught = [handler.type or ast.Name("BaseException") for handler in quiet]
    else:
        return False
    return any(getattr(name, "id", "") in CAUGHT_FAILURES for each in caught for name in ast.walk(each))


def _live_nodes(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Every node that can run, and whose failure would be seen."""
    for node in body:
        yield node
        if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
            yield from _live_nodes(node.body if node.test.value else node.orelse)
        elif _swallows_failures(node):
            yield from _live_nodes([*getattr(node, "orelse", ()), *getattr(node, "finalbody", ())])
        else:
            for _, value in ast.iter_fields(node):
                children = value if isinstance(value, list) else [value]
                yield from _live_nodes([child for child in children if isinstance(child, ast.AST)])
        if isinstance(node, ast.Return):
            return


def count_checks(function: Function, helpers: dict[str, Function]) -> int:
    return sum(_is_check(node, helpers) for node in _live_nodes(function.body))


def helpers_of(module: ast.Module) -> dict[str, Function]:
    return {node.name: node for _, node in definitions(module.body) if isinstance(node, Function)}


def _shape(node: Function) -> str:
    body = node.body[1:] if ast.get_docstring(node) is not None else node.body
    return "\n".join(ast.dump(part) for part in (*node.decorator_list, node.args, *body))


class _Index:
    """What looking up each test of a long module would otherwise work out again."""

    def __init__(self, module: ast.Module, source: bytes) -> None:
        self.definitions, self._helpers = dict(definitions(module.body)), helpers_of(module)
        self.lines = lines_of(source.decode("utf-8-sig", "replace"))

    def measure(self, test: Function) -> tuple[int, str]:
        """Most tests of an edited file are the base's, with the same helpers, and are measured only once."""
        text = text_at(self.lines, test)
        helpers = (self._helpers[word] for word in re.findall(r"\w+", text) if word in self._helpers)
        key = (text, *(text_at(self.lines, helper) for helper in dict.fromkeys(helpers)))
        if not (measured := _measured.get(key)):
            if len(_measured) > MOST_REMEMBERED:
                _measured.clear()
            measured = _measured[key] = count_checks(test, self._helpers), _shape(test)
        return measured


@lru_cache(maxsize=16)
def _indexed(source: bytes) -> _Index | None:
    return _Index(module, source) if (module := parse_python(source)) else None


def find_test(tree: Tree, test_id: str) -> TestSource | None:
    path, _, rest = test_id.partition("::")
    names = rest.partition("[")[0].split("::")
    if not (path.endswith(".py") and path in tree and (module := _indexed(tree.read(path)))):
        return None
    found = module.definitions
    if "." in names[0]:
        return _find_doctest(path, names[0], found)
    # A class may inherit the test from another in the same file.
    inherited = (node for name, node in found.items() if name.endswith("." + names[-1]))
    node = found.get(".".join(names)) or (next(inherited, None) if ".".join(names[:-1]) in found else None)
    if not isinstance(node, Function):
        return None
    try:
        checks, shape = module.measure(node)
    except RecursionError:
        return None
    return TestSource(path, first_line(node), text_at(module.lines, node), checks, shape)


def examples_in(docstring: str) -> list[str]:
    return re.findall(r"^ *>>>.*(?:\n *\S.*)*", docstring, re.M)


def _find_doctest(path: str, dotted: str, found: dict[str, Definition]) -> TestSource | None:
    name = max((name for name in found if dotted.endswith("." + name)), key=len, default=None)
    if not name or not (text := ast.get_docstring(found[name])):
        return None
    shape = " ".join(" ".join(examples_in(text)).split())
    return TestSource(
        path, found[name].body[0].lineno, text, shape.count(">>>") - shape.count("+SKIP"), shape
    )


def changed_names(old: bytes, new: bytes) -> set[str]:
    """The top-level definitions and methods whose text differs. It is for ordering only, so it is rough."""

    def chunks(source: bytes) -> set[tuple[bytes, bytes]]:
        parts = re.split(rb"^(?: {4})?(?:async def|def|class) (\w+)", source, flags=re.M)
        return set(zip(parts[1::2], parts[2::2], strict=True))

    return {name.decode() for name, _ in chunks(old) - chunks(new) if not name.startswith(b"__")}


def changed_definitions(old: bytes, new: bytes) -> tuple[dict[str, Definition], dict[str, Definition]]:
    """The old and the new version of each function that differs, and each class that is on one side only."""
    before, after = (dict(definitions(m.body)) if (m := parse_python(s)) else {} for s in (old, new))

    def differing(ours: dict[str, Definition], theirs: dict[str, Definition]) -> dict[str, Definition]:
        return {
            name: node
            for name, node in ours.items()
            if name not in theirs or (isinstance(node, Function) and ast.dump(node) != ast.dump(theirs[name]))
        }

    return differing(before, after), differing(after, before)
