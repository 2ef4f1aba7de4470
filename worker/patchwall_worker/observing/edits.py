"""Tells the code that a patch adds beside the old from the old code that it edits."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from patchwall_core.diff import compare
from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.imports import rebound_names
from patchwall_worker.syntax import is_docstring, parse, text_of, walk

WORD = re.compile(r"[^\W\d]\w*")
TOKEN = re.compile(r"""\w+|[^\w\s,;"'()\[\]{}\\]""")
"""Without the punctuation that a longer list needs."""
_FUNCTION = re.compile(
    r"function_(definition|declaration|item)|(method|constructor)_(definition|declaration)"
)
_DEFINITION = re.compile(
    rf"{_FUNCTION.pattern}|(class|type|interface|enum|const|var|lexical|field|type_alias)_(definition|declaration)"
    r"|(struct|enum|const|static|type|trait|mod|impl)_item|(class|struct|enum)_specifier|preproc_(function_)?def"
    r"|(record|object|property|constant)_declaration|declaration|assignment"
)
_IMPORT = re.compile(r"(future_)?import_\w+|preproc_include|use_declaration")
_WRAPPERS = ("decorated_definition", "export_statement", "template_declaration", "expression_statement")
_METADATA = ("__all__", "__version__", "__version_info__", "__author__", "__copyright__", "__license__")
_EXPORT = re.compile(rb"(?:module\.)?exports\.(\w+)\s*=|(module\.exports\s*=|export)\s*\{[\w\s,]*\}")
_MAY_BE_SET_ASIDE = re.compile(rb"""[#/"']|import|use""")
"""Code in a function that has none of these holds no comment, docstring or import."""
_STRING = re.compile(r"string_(content|fragment)|\w+_string_literal_content")


def edits_in(path: str, old_source: bytes, new_source: bytes) -> list[Edit] | None:
    """The edited blocks, then all that is added as one. None for a file that is not code."""
    old, new = parse(path, old_source), parse(path, new_source)
    if not (old and new):
        return None
    known = set(WORD.findall(old_source.decode("utf-8", "replace")))
    (before, old_rest), (after, new_rest) = (
        _split(old.root_node, old_source, known),
        _split(new.root_node, new_source, known),
    )
    rebound = (
        rebound_names(old_source, new_source) if path.endswith(".py") else _swapped(old_rest, new_rest, after)
    )
    edits = [Edit(path, lines, (name,)) for name, lines in rebound]
    for removed, lines, above in _changed_blocks(posixpath.basename(path), before, after):
        owners = _owners(new.root_node, lines[0]) if lines else _owners(old.root_node, removed[0])
        names = tuple(map(_name, owners))
        if not lines:  # What was around a deletion may have gone with it.
            owners = [owner for owner in _owners(new.root_node, above) if _name(owner) in names]
        function = _lines(owners[-1]) if owners and _is_function(owners[-1]) else range(0)
        edits.append(Edit(path, lines, names, function))
    if not old_source:  # Whatever a new file does, no old code did it.
        edits, new_rest = [], new_rest | after
    kept = set(old_rest.values())
    added = tuple(sorted(number for number, line in new_rest.items() if line not in kept))
    return edits + [Edit(path, added, adds=True)] * bool(added)


def _swapped(
    old: dict[int, bytes], new: dict[int, bytes], code: dict[int, bytes]
) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Names that the code still uses, whose import or export has lost a part."""
    before, after, used = (
        set(WORD.findall(b"\n".join(s.values()).decode(errors="replace"))) for s in (old, new, code)
    )
    for line in old.values():
        words = set(WORD.findall(line.decode(errors="replace")))
        # Dropping an unused name from a list changes nothing. Trading a part for a new one may.
        if lost := words - after:
            yield from ((name, ()) for name in sorted(used & (words if after - before - used else lost)))


def vocabulary(path: str, source: bytes) -> set[str]:
    """The names that a file defines outside its functions, and the strings that it holds."""
    if not (parsed := parse(path, source)):
        return set()
    found, pending = set(), [(parsed.root_node, False)]
    while pending:
        node, in_function = pending.pop()
        if _STRING.fullmatch(node.type):
            found.add(text_of(node).strip())
        elif not in_function and _DEFINITION.fullmatch(node.type):
            found.add(_name(node))
        inside = in_function or bool(_FUNCTION.fullmatch(node.type))
        pending.extend((child, inside) for child in node.named_children if not is_docstring(child))
    return {word for word in found if len(word) > 2 and WORD.search(word)}


def _split(root: Node, source: bytes, known: set[str]) -> tuple[dict[int, bytes], dict[int, bytes]]:
    """Lines by number: the old code, and imports with definitions of names that the old file never used."""
    old, rest, pending = bytearray(source), bytearray(re.sub(rb"[^\n]", b" ", source)), [(root, False)]
    while pending:
        node, in_function = pending.pop()
        name = _name(node) if not in_function and _DEFINITION.fullmatch(node.type) else ""
        exported = _EXPORT.match(source, node.start_byte)
        exported = exported if exported and node.parent == root else None
        name = exported[1].decode() if exported and exported[1] else name
        is_kotlins_import = node.type == "import" and node.children
        is_list = _IMPORT.fullmatch(node.type) or is_kotlins_import or (exported and exported[2])
        is_silent = "comment" in node.type or is_docstring(node) or name in _METADATA
        # A new special or overriding method changes how old code behaves.
        is_special = name[:2] == "__" or (name and _overrides(node))
        if is_silent or is_list or (not known.issuperset(WORD.findall(name)) and not is_special):
            while node.parent and node.parent.type in _WRAPPERS:
                node = node.parent
            span = slice(_with_attributes(node).start_byte, node.end_byte)
            old[span] = re.sub(rb"[^\n]", b" ", source[span])
            rest[span] = old[span] if is_silent else source[span]
        elif not in_function or _MAY_BE_SET_ASIDE.search(source, node.start_byte, node.end_byte):
            inside = in_function or bool(_FUNCTION.fullmatch(node.type))
            pending.extend((child, inside) for child in node.named_children)
    return _numbered(old), _numbered(rest)


def _overrides(definition: Node) -> bool:
    modifiers = (text_of(child) for child in definition.children if child.type == "modifiers")
    return any(re.search(r"@Override|\boverride\b", each) for each in modifiers)


def _numbered(code: bytearray) -> dict[int, bytes]:
    lines = enumerate(bytes(code).split(b"\n"), 1)
    return {number: line.rstrip() for number, line in lines if line.strip(b" \t\r;")}


def _with_attributes(node: Node) -> Node:
    """Rust's attributes stand before their item, and not inside it."""
    first = node
    while "comment" not in node.type and (before := first.prev_named_sibling):
        if before.type not in ("attribute_item", "line_comment", "block_comment"):
            break
        first = before
    return first


def _name(definition: Node) -> str:
    implemented = definition.child_by_field_name("type") if definition.type == "impl_item" else None
    node = implemented or definition
    while inner := next(filter(None, map(node.child_by_field_name, ("name", "declarator", "left"))), None):
        node = inner
    names = (child for child in walk(node) if child.type.endswith("identifier"))
    return text_of(next(names, None))


def _lines(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def _is_function(definition: Node) -> bool:
    value = definition.named_children[-1].child_by_field_name("value") if definition.named_children else None
    return bool(_FUNCTION.fullmatch(definition.type) or (value and "function" in value.type))


def _owners(root: Node, line: int) -> list[Node]:
    """The definitions around a line, down to the outermost function. A decorator is inside its own."""
    owners, node = list[Node](), root
    while child := next((child for child in node.named_children if line in _lines(child)), None):
        node = child.child_by_field_name("definition") or child
        if _DEFINITION.fullmatch(node.type):
            owners.append(node)
            if _is_function(node):
                break
    return owners


def _changed_blocks(
    name: str, before: dict[int, bytes], after: dict[int, bytes]
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...], int]]:
    """For each block that differs: its old lines, its new lines, and the new file's last line above it."""
    old, new = (Tree.of({name: b"".join(line + b"\n" for line in each.values())}) for each in (before, after))
    old_numbers, new_numbers = (0, *before), (0, *after)
    for file in compare(old, new, context=0):
        added, removed = file.added, file.removed
        i = j = 1
        while i <= len(before) or j <= len(after):
            first_old, first_new = i, j
            while i in removed:
                i += 1
            while j in added:
                j += 1
            if (i, j) != (first_old, first_new):
                yield old_numbers[first_old:i], new_numbers[first_new:j], new_numbers[first_new - 1]
            i, j = i + 1, j + 1
