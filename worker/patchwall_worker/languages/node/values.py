"""Plain data in JavaScript's syntax: the value of a literal, and a few values of a TypeScript type."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tree_sitter import Node

from patchwall_worker.languages.common.cases import field
from patchwall_worker.languages.inputs import DEEPEST, NO_VALUE, USUAL, Source
from patchwall_worker.syntax import text_of

_LONGEST = 400
_PRIMITIVES = {"string": USUAL[str][:3], "number": [*USUAL[int][:3], 1.5], "boolean": USUAL[bool]}
_DAYS = ("2024-01-06T00:00:00Z", "2024-02-29T12:30:00Z", "2023-12-31T23:59:00Z")
_PRIMITIVES["Date"] = [Source(f'new Date("{day}")') for day in _DAYS]
_IN_JSON = {"\\'": "'", '"': '\\"'}
_WRAPPERS = ("type_annotation", "parenthesized_type", "readonly_type")


def children(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"] if node else []


def literal(node: Node | None) -> Any:
    if node is None or len(text := text_of(node)) > _LONGEST:
        return NO_VALUE
    if node.type == "array":
        items = list(map(literal, children(node)))
        return NO_VALUE if NO_VALUE in items else items
    if node.type == "object":
        pairs = {
            field(n, "key").strip("'\""): literal(n.child_by_field_name("value")) for n in children(node)
        }
        return NO_VALUE if NO_VALUE in pairs.values() or any("[" in key for key in pairs) else pairs
    with suppress(ValueError):
        if node.type in ("true", "false", "null", "number", "unary_expression"):
            return json.loads(text.replace("_", ""))
        if node.type == "string":
            body = re.sub(r'\\.|"', lambda found: _IN_JSON.get(found[0], found[0]), text[1:-1])
            return json.loads(f'"{body}"')
    return NO_VALUE


def samples(node: Node | None, aliases: Mapping[str, Node], depth: int = 0) -> list[Any]:
    """There are none of a type that is no plain data. `aliases` are the types that the file defines."""
    if node is None or depth > 2 * DEEPEST + 2:
        return []
    inner, name = children(node), text_of(node)
    if node.type in _WRAPPERS or node.type == "union_type":
        return [
            value
            for each in inner
            for value in samples(each, aliases, depth + (node.type != "type_annotation"))
        ]
    if node.type == "literal_type":
        return [value for value in map(literal, inner) if value is not NO_VALUE]
    if node.type == "function_type":
        given = next(iter(children(node.child_by_field_name("parameters"))), None)
        takes_its_result = bool(given) and name.rpartition("=>")[2].strip() == field(
            given or node, "type"
        ).lstrip(": ")
        plain = (each for each in samples(inner[-1], aliases, depth + 1) if type(each) in USUAL)
        return [Source(f"(a) => {each}") for each in ["a"] * takes_its_result + list(map(json.dumps, plain))]
    if name in aliases:
        return samples(aliases[name], aliases, depth + 1)
    if node.type in ("object_type", "interface_body"):
        needed = [each for each in inner if not any(child.type == "?" for child in each.children)]
        held = {
            field(each, "name"): samples(each.child_by_field_name("type"), aliases, depth + 1)
            for each in inner
        }
        is_whole = all(held[field(each, "name")] for each in needed) and all(map(str.isidentifier, held))
        return [{key: values[0] for key, values in held.items() if values}] if is_whole else []
    if node.type == "generic_type":
        name, inner = field(node, "name"), children(node.child_by_field_name("type_arguments"))
    items = [samples(each, aliases, depth + 1) for each in inner]
    if not all(items):
        return []
    if items and (node.type == "array_type" or name in ("Array", "ReadonlyArray", "Iterable")):
        return [items[0][2::-1]]
    if node.type == "tuple_type":
        return [tuple(values[0] for values in items)]
    if name == "Record" and len(items) == 2:
        return [dict(zip(map(str, items[0]), items[1], strict=False))]
    is_type_parameter = len(name) == 1 and name.isupper()
    return list(_PRIMITIVES.get("number" if is_type_parameter else name, ()))


def is_closed(node: Node | None, aliases: Mapping[str, Node]) -> bool:
    """Whether the type may name its values one by one, so that their neighbours would not be of it."""
    own = text_of(node)
    texts = [own, *(text_of(alias) for name, alias in aliases.items() if name in own)]
    return any(re.search(r"""['"]|\b\d""", text) for text in texts)
