"""A module in the parts that change apart: its named functions, and what runs when it loads.

Types and comments are left out, since nothing of them runs.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile

from tree_sitter import Node

from patchwall_worker.languages.common import cases
from patchwall_worker.languages.inputs import NO_VALUE
from patchwall_worker.languages.node.definitions import marks_of, parameters_of
from patchwall_worker.languages.node.values import children, literal
from patchwall_worker.syntax import text_of, walk

Place = tuple[str, ...]
"""A function's name, after those of the functions around it."""
Tokens = tuple[str, ...]
_TYPE_DECLARATIONS = ("interface_declaration", "type_alias_declaration", "function_signature")
_ERASED = {*_TYPE_DECLARATIONS, "comment", "method_signature", "type_arguments", "type_parameters"}
_ERASED |= {"type_annotation", "type_predicate_annotation", "asserts_annotation"}
_DECLARATIONS = ("function_declaration", "generator_function_declaration")
_EXPRESSIONS = ("arrow_function", "function_expression", "generator_function")
_NAMED_BY = {"variable_declarator": "name", "pair": "key", "public_field_definition": "name"}
_NAMED_BY |= {"field_definition": "property", "assignment_expression": "left"}
_OF_TYPES = re.compile(r"(import|export)\s+type\s*[{*]|import\s+type\s+(?!from\b)\w")
_STEERS_THE_COMPILER = re.compile(r"@jsx|@flow|@vite")
_DEEPEST = 200
_WORD = re.compile(r"[\w$]+")


@dataclass(frozen=True)
class Statement:
    tokens: Tokens
    """With only the head of each named function."""
    binds: frozenset[str] | None = None
    """Its names, if it only gives them functions or literals. None if it may do anything."""
    is_exported: bool = False


@dataclass
class Outline:
    statements: list[Statement] = field(default_factory=list)
    """All but the imports."""
    imports: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each module, in order, what each of its names is called here."""
    exported_types: set[str] = field(default_factory=set)
    functions: defaultdict[Place, list[Tokens]] = field(default_factory=lambda: defaultdict(list))
    kinds: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By name, how the functions are written. A compiler may keep the names of one kind and not another's."""

    def words(self) -> set[str]:
        parts = [*(s.tokens for s in self.statements), *(t for own in self.functions.values() for t in own)]
        return {token for tokens in parts for token in tokens}


def outline(root: Node) -> Outline | None:
    """None where types or comments may matter, or the file is no ordinary code."""
    if root.has_error or not root.child_count or _STEERS_THE_COMPILER.search(text_of(root)):
        return None
    found = Outline()
    if _nests_deeply(root):
        return None
    for node in children(root):
        inner = node.child_by_field_name("declaration") or node
        if inner.type in _TYPE_DECLARATIONS or _OF_TYPES.match(text_of(node)):
            names = [cases.field(inner, "name")] if inner != node else _WORD.findall(text_of(node))
            found.exported_types.update(names * (node.type == "export_statement"))
        elif node.type == "import_statement" and (source := cases.field(node, "source")):
            found.imports.setdefault(source[1:-1], {}).update(_imported(node))
        else:
            found.statements.append(
                Statement(_read(node, found), _bound(inner), node.type == "export_statement")
            )
    return None if "(decorator" in found.words() else found


def _nests_deeply(root: Node) -> bool:
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in node.named_children]
    return bool(level)


def _imported(statement: Node) -> dict[str, str]:
    """An import for its effects alone has the empty name."""
    found = {}
    for node in walk(statement):
        if node.type == "identifier" and (parent := node.parent):
            is_listed = parent.type == "import_specifier"
            local = cases.field(parent, "alias") if is_listed else ""
            found[local or text_of(node)] = cases.field(parent, "name") if is_listed else parent.type
    return found or {"": ""}


def _bound(node: Node) -> frozenset[str] | None:
    if node.type in _DECLARATIONS:
        return frozenset([cases.field(node, "name")])
    if node.type == "export_statement" and not node.child_by_field_name("source"):
        value = node.child_by_field_name("value")
        return frozenset() if value is None or value.type == "identifier" or _is_inert(value) else None
    declarators = children(node) if node.type == "lexical_declaration" else []
    names = frozenset(cases.field(each, "name") for each in declarators)
    is_inert = all(_is_inert(each.child_by_field_name("value")) for each in declarators)
    return names if names and is_inert and all(map(_WORD.fullmatch, names)) else None


def _is_inert(value: Node | None) -> bool:
    return value is None or value.type in (*_EXPRESSIONS, "regex") or literal(value) is not NO_VALUE


def _read(statement: Node, found: Outline) -> Tokens:
    top, functions = list[str](), list[tuple[Place, list[str]]]()
    pending: list[tuple[Node | None, Place, list[str]]] = [(statement, (), top)]
    while pending:
        node, place, tokens = pending.pop()
        if node is None:
            tokens.append(")")
        elif node.type in _ERASED:
            continue
        elif not node.child_count:
            tokens += [text_of(node), *["\n"] * _ends_with_its_line(node)]
        else:
            if name := _name_of(node):
                kind = f"{node.type} {node.parent.type if node.parent else ''}" * (node.type in _EXPRESSIONS)
                marks = sorted(marks_of(node) & {"get", "set", "static", "async", "*"})
                found.kinds[name].add(
                    f"{kind or node.type} {'get' in marks or 'set' in marks} {name[0] == '#'}"
                )
                tokens += [f"function {name}", *marks, str(_length(node))]
                functions.append((place := (*place, name), tokens := []))
            tokens.append(f"({node.type}")
            pending += [(each, place, tokens) for each in (None, *node.children[::-1])]
    for place, tokens in functions:
        found.functions[place].append(tuple(tokens))
    return tuple(top)


def _ends_with_its_line(word: Node) -> bool:
    """A line break after these ends the statement, which the parser does not always see."""
    if word.type not in ("return", "yield", "async") or not word.parent:
        return False
    later = (each for each in word.parent.children if each.start_byte > word.start_byte and not each.is_extra)
    return next(later, word).start_point.row > word.start_point.row


def _name_of(node: Node) -> str:
    """As V8 would call it. Empty for what is no function, or has no name."""
    if not (
        node.is_named and node.type in (*_DECLARATIONS, *_EXPRESSIONS, "method_definition") and node.parent
    ):
        return ""
    name, parent = cases.field(node, "name"), node.parent
    if name == "constructor":
        name = cases.field(parent.parent, "name")
    elif not name and parent.type == "export_statement":
        name = "default"
    elif not name and parent.type in _NAMED_BY:
        name = cases.field(parent, _NAMED_BY[parent.type]).rpartition(".")[2]
    return name if _WORD.fullmatch(name.removeprefix("#")) else ""


def _length(function: Node) -> int:
    """Code can read this without calling it."""

    def is_required(parameter: Node) -> bool:
        has_default = parameter.child_by_field_name("value") or parameter.type == "assignment_pattern"
        return not (has_default or text_of(parameter).startswith("..."))

    return len(list(takewhile(is_required, parameters_of(function))))
