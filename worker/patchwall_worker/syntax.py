"""Syntax trees of source files. Parsing never runs the code, and never fails on bad code."""

import posixpath
from collections.abc import Container, Iterator
from functools import cache
from pkgutil import resolve_name

from tree_sitter import Language, Node, Parser, Tree

MAX_SOURCE_BYTES = 2_000_000

_GRAMMARS = {
    "python": "tree_sitter_python:language",
    "cpp": "tree_sitter_cpp:language",
    "go": "tree_sitter_go:language",
    "java": "tree_sitter_java:language",
    "kotlin": "tree_sitter_kotlin:language",
    "rust": "tree_sitter_rust:language",
    "javascript": "tree_sitter_javascript:language",
    "typescript": "tree_sitter_typescript:language_typescript",
    "tsx": "tree_sitter_typescript:language_tsx",
}
_SUFFIXES = {
    "python": ".py .pyi",
    "cpp": ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .inl .ipp .tpp",
    "go": ".go",
    "java": ".java",
    "kotlin": ".kt",
    "rust": ".rs",
    "javascript": ".js .mjs .cjs .jsx",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    """C counts as `cpp`, whose grammar reads both."""
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


@cache
def _grammar(language: str) -> Language:
    return Language(resolve_name(_GRAMMARS[language])())


def parse(path: str, source: bytes) -> Tree | None:
    """None for an unknown suffix, or a file too large to be written by hand."""
    language = language_of(path)
    if language is None or len(source) > MAX_SOURCE_BYTES:
        return None
    return Parser(_grammar(language)).parse(source)


def walk(root: Node, skip: Container[str] = ()) -> Iterator[Node]:
    """Nodes in source order, without those of the `skip` types and all below them."""
    pending = [root]  # No recursion: a patch chooses how deep its code nests.
    while pending:
        node = pending.pop()
        if node.type not in skip:
            yield node
            pending.extend(reversed(node.children))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def shape_of(root: Node) -> str:
    """The tokens alone: equal for code that differs only in layout and comments."""
    nodes = walk(root, skip=("comment", "line_comment", "block_comment"))
    return " ".join(text_of(node) for node in nodes if not node.children)


def without_prose(path: str, source: bytes) -> bytes:
    """With blanks for its comments, and for the docstrings that hold no doctest."""
    code = bytearray(source)
    for node in walk(parsed.root_node) if (parsed := parse(path, source)) else ():
        if "comment" in node.type or (is_docstring(node) and ">>>" not in text_of(node)):
            code[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    return bytes(code)


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and [child.type for child in node.children] == ["string"]
