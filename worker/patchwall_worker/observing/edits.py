"""Tells the code that a patch adds beside the old from the old code that it edits."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from patchwall_core.diff import compare
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.imports import rebound_names
from patchwall_worker.syntax import parse, text_of, walk

WORD = re.compile(r"[^\W\d]\w*")
_FUNCTION = re.compile(r"function_(definition|declaration|item)|method_(definition|declaration)")
_DEFINITION = re.compile(
    rf"{_FUNCTION.pattern}|(class|type|interface|enum|const|var|lexical|field|type_alias)_(definition|declaration)"
    r"|(struct|enum|const|static|type|trait|mod|impl)_item|(class|struct|enum)_specifier|preproc_(function_)?def"
    r"|declaration|assignment"
)
_INERT = re.compile(r"(line_|block_)?comment|(future_)?import_\w+|preproc_include|use_declaration")
_WRAPPERS = ("decorated_definition", "export_statement", "template_declaration", "expression_statement")
_NOT_CODE = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|benchmarks?)(/|$)|\.(md|rst|txt|adoc|pyi|typed|in|cfg|toml|ini|lock|cmake|sum|mod)$"
    r"|(^|/)([A-Z][A-Z_-]+|Makefile|package(-lock)?\.json|setup\.py|noxfile\.py)$"
)


@dataclass(frozen=True)
class Edit:
    """One block of changed old code, in lines of the patched file."""

    path: str
    lines: tuple[int, ...] = ()
    """Empty for a deletion, and for a file that we cannot parse."""
    owner: str = ""
    """The name of the definition that holds it."""
    owner_lines: range = range(0)


def edits_in(path: str, base: Tree, patched: Tree) -> Iterator[Edit]:
    if path not in base or _NOT_CODE.search(path):
        return
    old_source, new_source = base.read(path), patched.read(path) if path in patched else b""
    old, new = parse(path, old_source), parse(path, new_source)
    if not (old and new):
        yield Edit(path)
        return
    if path.endswith(".py"):
        yield from (Edit(path, lines, name) for name, lines in rebound_names(old_source, new_source))
    known = set(WORD.findall(old_source.decode("utf-8", "replace")))
    before, after = _old_code(old.root_node, old_source, known), _old_code(new.root_node, new_source, known)
    numbers = list(after)
    for first, added in _changed_blocks(
        posixpath.basename(path), list(before.values()), list(after.values())
    ):
        lines = tuple(numbers[first : first + added])
        around = lines or numbers[max(first - 1, 0) : first] or [0]
        owner = _owner(new.root_node, around[0])
        yield Edit(path, lines, _name(owner), _lines(owner)) if owner else Edit(path, lines)


def _old_code(root: Node, source: bytes, known: set[str]) -> dict[int, bytes]:
    """Lines by number, without comments, imports, and definitions of names that the old file never used."""
    kept, pending = bytearray(source), [(root, False)]
    while pending:
        node, in_function = pending.pop()
        if _is_inert(node) or (not in_function and _is_new_definition(node, known)):
            while node.parent and node.parent.type in _WRAPPERS:
                node = node.parent
            span = slice(_with_attributes(node).start_byte, node.end_byte)
            kept[span] = re.sub(rb"[^\n]", b" ", kept[span])
        else:
            inside = in_function or bool(_FUNCTION.fullmatch(node.type))
            pending.extend((child, inside) for child in node.children)
    lines = enumerate(bytes(kept).split(b"\n"), 1)
    return {number: line.rstrip() for number, line in lines if line.strip(b" \t\r;")}


def _with_attributes(node: Node) -> Node:
    """Rust's attributes stand before their item, and not inside it."""
    first = node
    while "comment" not in node.type and (before := first.prev_named_sibling):
        if before.type not in ("attribute_item", "line_comment", "block_comment"):
            break
        first = before
    return first


def _is_inert(node: Node) -> bool:
    is_docstring = node.type == "expression_statement" and [c.type for c in node.children] == ["string"]
    return is_docstring or bool(_INERT.fullmatch(node.type))


def _is_new_definition(node: Node, known: set[str]) -> bool:
    name = _name(node) if _DEFINITION.fullmatch(node.type) else ""
    # A new special method changes how old code behaves.
    return bool(name) and name not in known and not name.startswith("__")


def _name(definition: Node) -> str:
    implemented = definition.child_by_field_name("type") if definition.type == "impl_item" else None
    node = implemented or definition
    while inner := next(filter(None, map(node.child_by_field_name, ("name", "declarator", "left"))), None):
        node = inner
    names = (child for child in walk(node) if child.type.endswith("identifier"))
    return text_of(next(names, None))


def _lines(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def _owner(root: Node, line: int) -> Node | None:
    """The outermost function around a line, else the innermost other definition."""
    owner, node = None, root
    while child := next((child for child in node.named_children if line in _lines(child)), None):
        node = child
        if _FUNCTION.fullmatch(node.type):
            return node
        if _DEFINITION.fullmatch(node.type):
            owner = node
    return owner


def _changed_blocks(name: str, before: list[bytes], after: list[bytes]) -> Iterator[tuple[int, int]]:
    """For each block that differs, its index in `after` and how many lines it has there."""
    old, new = (Tree.of({name: b"".join(line + b"\n" for line in lines)}) for lines in (before, after))
    for file in compare(old, new, context=0):
        added, removed = file.added, file.removed
        i = j = 1
        while i <= len(before) or j <= len(after):
            first, changed = j, i in removed or j in added
            while i in removed:
                i += 1
            while j in added:
                j += 1
            if changed:
                yield first - 1, j - first
            i, j = i + 1, j + 1
