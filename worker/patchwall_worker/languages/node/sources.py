"""Tests in JavaScript and TypeScript files."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import Case, ancestors, field, names_in, root_in
from patchwall_worker.runners.javascript import SEPARATOR
from patchwall_worker.runners.tally import json_object
from patchwall_worker.syntax import text_of, walk

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_CALL = re.compile(
    r"(?:[xf]?(?:(it|test|specify)|describe|suite|context)|t\.test)(?:\.\w+(?:\(.*\))?)*", re.DOTALL
)
_CHECK = re.compile(r"(t\.)?(assert|expect)\w*\b|(strictEqual|deepStrictEqual|deepEqual|equal|ok|throws)$")
_FRAMEWORK = {"assert", "expect", "t"}
IMPORT = re.compile(r"""\b(?:from|import|require|URL)[\s(]*["'`]((?:[.@~#]|\w+/)[^"'`\n*]*)""")
SNAPSHOT = re.compile(r"(.*?)(?:__snapshots__/)?([^/]*)\.snap(?:shot)?")


def module_of(path: str) -> str:
    """The same for every way in which an import may name the file."""
    return re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", posixpath.normpath(path))


def module_beside(path: str, source: str) -> str:
    """The module that a relative import in this file names."""
    return module_of(posixpath.join(posixpath.dirname(path), source))


def _title(node: Node) -> str | None:
    """Of a call that declares a test or a group."""
    arguments = node.child_by_field_name("arguments") if node.type == "call_expression" else None
    if not (arguments and arguments.named_child_count > 1 and _CALL.fullmatch(field(node, "function"))):
        return None
    first = arguments.named_children[0]
    return re.sub(r"\\(['\"`\\])", r"\1", text_of(first)[1:-1]) if "string" in first.type else text_of(first)


def is_group(node: Node) -> bool:
    return _title(node) is not None and bool(re.match(r"[xf]?(describe|suite|context)", text_of(node)))


def cases(root: Node) -> Iterator[Case]:
    for node in walk(root):
        if (title := _title(node)) is not None and not is_group(node):
            above = [each for each in map(_title, ancestors(node)) if each is not None]
            yield Case(SEPARATOR.join([*reversed(above), title]), (node,), sum(map(_can_fail, walk(node))))


def _can_fail(node: Node) -> bool:
    """Counts `expect(a).toBe(b)` once, at its first call, and only if it has more than constants."""
    if node.type == "member_expression":
        return field(node, "property") == "should"
    called = field(node, "function") if node.type == "call_expression" else ""
    if "(" in called or not _CHECK.match(called):
        return node.type == "throw_statement"
    while node.parent and node.parent.type in ("member_expression", "call_expression"):
        node = node.parent
    arguments = [each for each in walk(node) if each.type == "arguments"]
    return any(names_in(each) - _FRAMEWORK for each in arguments)


def is_module(tree: Tree, path: str) -> bool:
    """Whether the file imports with `import`, and not with `require`."""
    if path.endswith((".mjs", ".mts", ".cjs")):
        return not path.endswith(".cjs")
    if any(node.type in ("import_statement", "export_statement") for node in root_in(tree, path).children):
        return True
    while path:
        path = posixpath.dirname(path)
        if (manifest := posixpath.join(path, "package.json")) in tree:
            return json_object(tree.text(manifest)).get("type") == "module"
    return False
