"""A digest of what a patch does to the syntax trees, which layout and comments do not change."""

import ast
import hashlib
import re
import warnings
from contextlib import suppress

from tree_sitter import Node

from patchwall_core.tree import EXECUTABLE, FILE, Tree
from patchwall_worker.syntax import MAX_SOURCE_BYTES, language_of, parse

_COMMENTS_ARE_CODE = ("go", "rust")
"""They hold build constraints, the output of examples, and doctests."""
_DIRECTIVE = re.compile(rb"[@#]|^///")


def shape_of_patch(base: Tree, patched: Tree) -> str:
    shapes = ((path, _shape(base, path), _shape(patched, path)) for path in base.changed(patched))
    return _digest([(path, new) for path, old, new in shapes if new != old] or patched.id)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _shape(tree: Tree, path: str) -> object:
    entry, language = tree.entries.get(path), language_of(path)
    if not (entry and language and entry.mode in (FILE, EXECUTABLE)):
        return entry
    source = tree.read(path)
    if language == "python" and len(source) <= MAX_SOURCE_BYTES:
        with (
            suppress(SyntaxError, ValueError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return entry.mode, re.findall(rb"\A#!.*", source), _digest(ast.dump(ast.parse(source)))
    elif (parsed := parse(path, source)) and not parsed.root_node.has_error:
        return entry.mode, _digest(_outline(parsed.root_node, language in _COMMENTS_ARE_CODE))
    return entry


def _outline(root: Node, with_comments: bool) -> list[object]:
    found: list[object] = []
    pending = [root]
    while pending:
        node = pending.pop()
        children = [
            child
            for child in node.children
            if with_comments or "comment" not in child.type or _DIRECTIVE.search(child.text or b"")
        ]
        # Some grammars give no node to the plain text inside a literal or a comment.
        is_text = not node.children or re.search("string|comment|char", node.type)
        found.append((node.type, node.text if is_text else len(children)))
        pending += [] if is_text else children
    return found
