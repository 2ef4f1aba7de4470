"""Tests and functions as they are written in a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import TestSource
from patchwall_worker.syntax import parse, shape_of, text_of, walk

_HOLDERS = {"variable_declarator": "name", "assignment_expression": "left", "pair": "key"}
_FUNCTIONS = {"function_declaration", "generator_function_declaration", "function_item", "arrow_function"}
_FUNCTIONS |= {"method_declaration", "method_definition", "function_expression"}


@dataclass(frozen=True)
class Case:
    name: str
    """With the modules or groups around it in its file."""
    nodes: tuple[Node, ...]
    """Its attributes, then the test itself."""
    checks: int

    @property
    def span(self) -> slice:
        return slice(self.nodes[0].start_byte, self.nodes[-1].end_byte)

    @property
    def text(self) -> str:
        holder = self.nodes[0].parent or self.nodes[0]
        start, stop = self.span.start - holder.start_byte, self.span.stop - holder.start_byte
        return (holder.text or b"")[start:stop].decode(errors="replace")

    def source(self, path: str) -> TestSource:
        shape = " ".join(map(shape_of, self.nodes))
        return TestSource(path, self.nodes[0].start_point.row + 1, self.text, self.checks, shape)


@dataclass(frozen=True)
class Function:
    name: str
    signature: str
    node: Node


@lru_cache(maxsize=32)
def root_of(path: str, source: bytes) -> Node:
    """An empty file stands for one that is too large to parse."""
    parsed = parse(path, source) or parse(path, b"")
    if parsed is None:
        raise ValueError(f"{path} is in no known language")
    return parsed.root_node


def root_in(tree: Tree, path: str) -> Node:
    return root_of(path, tree.read(path) if path in tree else b"")


def field(node: Node | None, name: str) -> str:
    return text_of(node.child_by_field_name(name)) if node else ""


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def names_in(node: Node) -> set[str]:
    return {text_of(each) for each in walk(node) if each.type.endswith("identifier")}


def functions(root: Node) -> Iterator[Function]:
    """Those with a name, of their own or of what holds them."""
    for node in walk(root):
        bodies = (child for child in node.children if child.type == "function_body")  # Kotlin's is no field.
        body = (node.child_by_field_name("body") or next(bodies, None)) if node.type in _FUNCTIONS else None
        if body is None:
            continue
        whole = node.parent if node.parent and node.parent.type in _HOLDERS else node
        if name := field(whole, _HOLDERS.get(whole.type, "name")):
            head = (whole.text or b"")[: body.start_byte - whole.start_byte]
            yield Function(name.rpartition(".")[2], head.decode(errors="replace").strip(), whole)
