"""The functions and classes at the top of a file of JavaScript or TypeScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import SETTER
from patchwall_worker.languages.common.cases import field, names_in, root_in
from patchwall_worker.languages.node.sources import module_beside
from patchwall_worker.languages.node.values import children
from patchwall_worker.syntax import text_of

_FUNCTIONS = (
    "function_declaration",
    "generator_function_declaration",
    "arrow_function",
    "function_expression",
)
_MOST_IMPORTS, _NAMES_A_TYPE = 10, re.compile(r"\{[^{}]*\b[A-Z]")
EXPORTED = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")


def definitions(root: Node) -> Iterator[tuple[str, str, Node]]:
    """Each function and class at the top of a file: its name, an expression that gives it, and its node."""
    for statement in children(root):
        node = statement.child_by_field_name("declaration") or statement
        if node.type in (*_FUNCTIONS, "class_declaration"):
            yield field(node, "name"), field(node, "name"), node
        for each in children(node):
            value = each.child_by_field_name("value") or each.child_by_field_name("right")
            if value is None or value.type not in (*_FUNCTIONS, "class"):
                continue
            if each.type == "variable_declarator":
                yield field(each, "name"), field(each, "name"), value
            elif exported := EXPORTED.fullmatch(field(each, "left")):
                yield exported[1] or field(value, "name") or "exported", exported[0], value


def functions_in(root: Node) -> dict[tuple[str, ...], Node]:
    """Methods too, after their class's name."""
    found: dict[tuple[str, ...], Node] = {}
    for name, _, node in definitions(root):
        if node.type in _FUNCTIONS:
            found[(name,)] = node
        for method in children(node.child_by_field_name("body")) if "class" in node.type else ():
            if method.type == "method_definition":
                found[name, field(method, "name") + SETTER * ("set" in marks_of(method))] = method
    return found


def marks_of(function: Node) -> set[str]:
    """Such as `static`, `get`, `async` and `*`."""
    marks = (each for each in function.children if not each.is_named or each.type.endswith("_modifier"))
    return set(map(text_of, marks))


def parameters_of(function: Node) -> list[Node]:
    only = function.child_by_field_name("parameter")
    listed = [only] if only else children(function.child_by_field_name("parameters"))
    return [each for each in listed if not re.match(r"this\b", text_of(each))]


def pattern_of(parameter: Node) -> Node:
    """Without its type and its default."""
    return parameter.child_by_field_name("pattern") or parameter.child_by_field_name("left") or parameter


def types_in_reach(tree: Tree, path: str) -> dict[str, Node]:
    """Those of the file, those that it imports from the files beside it, and what these may be made of."""
    imports = (node for node in children(root_in(tree, path)) if node.type == "import_statement")
    near = [
        node for node in imports if _NAMES_A_TYPE.search(text_of(node)) and field(node, "source")[1:2] == "."
    ]
    beside, imported = dict[str, Node](), dict[str, Node]()
    for node in near[:_MOST_IMPORTS]:
        stem = module_beside(path, field(node, "source")[1:-1])
        for file in (stem + ending for ending in (".ts", ".d.ts", "/index.ts") if stem + ending in tree):
            beside |= (own := _types_of(root_in(tree, file)))
            imported |= {name: own[name] for name in names_in(node) & own.keys()}
    return beside | imported | _types_of(root_in(tree, path))


def _types_of(root: Node) -> dict[str, Node]:
    nodes = (each.child_by_field_name("declaration") or each for each in children(root))
    kinds = ("type_alias_declaration", "interface_declaration", "enum_declaration")
    return {
        field(node, "name"): node.child_by_field_name("value") or node for node in nodes if node.type in kinds
    }
