"""Plain data in JavaScript's syntax: the value of a literal, and a few values of a TypeScript type."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import cycle
from typing import Any

from tree_sitter import Node

from patchwall_worker.languages.common.cases import field
from patchwall_worker.languages.inputs import DEEPEST, NO_VALUE
from patchwall_worker.languages.samples import (
    ANYTHING,
    DAYS,
    USUAL,
    Built,
    Source,
    lists_of,
    one_of,
    only,
    unique,
    variants,
)
from patchwall_worker.syntax import text_of

_LONGEST, _MOST_MEMBERS, _MOST_BASES, _DEEPEST_BASE = 400, 30, 3, 8
_PRIMITIVES = {"string": USUAL[str][:3], "number": [*USUAL[int][:3], 1.5], "boolean": USUAL[bool]}
_TIMES = ("00:00", "12:30", "23:59", "08:00", "00:00")
_DAYS = [f"{year}-{month:02}-{day:02}T{time}:00Z" for (year, month, day), time in zip(DAYS, cycle(_TIMES))]
_PRIMITIVES["Date"] = one_of(f'new Date("{day}")' for day in _DAYS)
_BY_ARGUMENT = '[typeof a === "object" ? 0 : Buffer.from(`${a}.`).reduce((x, y) => x + y) % 3]'
_IN_JSON = {"\\'": "'", '"': '\\"'}
_TYPE_PARAMETER = re.compile("[A-Z]")
_BY_SYNTAX = {"array_type": "Array", "tuple_type": "[,]"}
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


def source(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(source, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)}: {source(each)}' for key, each in value.items())}}}"
    if isinstance(value, Built) and not value.maker:
        return source(value.given)
    if isinstance(value, Built):
        return f"{value.maker}({source(value.given)}){value.after}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**15:
        return str(int(value))
    return value.text if isinstance(value, Source) else json.dumps(value)


def samples(node: Node | None, aliases: Mapping[str, Node], depth: int = 0) -> list[Any]:
    """There are none of a type that is no plain data. `aliases` are the types that the file defines."""
    if node is None or depth > 2 * DEEPEST + 2:
        return []
    inner, name = children(node), text_of(node)
    if node.type in _WRAPPERS or node.type == "union_type":
        while inner and inner[0].type == node.type == "union_type":  # Each member nests those before it.
            inner = [*children(inner[0]), *inner[1:]][:_MOST_MEMBERS]
        return [
            value
            for each in inner
            for value in samples(each, aliases, depth + (node.type != "type_annotation"))
        ]
    if node.type == "literal_type":
        return [value for value in map(literal, inner) if value is not NO_VALUE]
    if node.type == "function_type":
        return _callbacks(node, aliases, depth)
    if (name := field(node, "name") if node.type == "generic_type" else name) in aliases:
        return samples(_alias(node, aliases), aliases, depth + 1)
    if node.type == "enum_declaration":
        return _enumerated(children(node.child_by_field_name("body")))
    if node.type in ("object_type", "interface_declaration", "intersection_type"):
        members = _members(node, aliases, 0)
        return [] if members is None else _records(members, aliases, depth)
    if node.type == "generic_type":
        inner = children(node.child_by_field_name("type_arguments"))
    items = [_held(each, aliases, depth) for each in inner]
    return _holding(_BY_SYNTAX.get(node.type, name), items) if all(items) else []


def _alias(node: Node, aliases: Mapping[str, Node]) -> Node | None:
    """A parameter of a type always gets numbers, so no other argument will do."""
    given = map(text_of, children(node.child_by_field_name("type_arguments")))
    is_known = all(each in ("number", "any", "unknown") or _TYPE_PARAMETER.fullmatch(each) for each in given)
    return aliases.get(field(node, "name") or text_of(node)) if is_known else None


def _members(node: Node, aliases: Mapping[str, Node], depth: int) -> list[Node] | None:
    """With those that it inherits. None if any are unknown."""
    parts = children(node)
    if node.type in ("object_type", "interface_body"):
        return parts
    if node.type == "interface_declaration":
        parts = [each for each in parts if each.type in ("extends_type_clause", "interface_body")]
    elif node.type not in ("intersection_type", "extends_type_clause"):
        alias = _alias(node, aliases)
        parts = [alias] if alias else []
    found = [_members(each, aliases, depth + 1) for each in parts[:_MOST_BASES] if depth < _DEEPEST_BASE]
    is_known = found and len(found) == len(parts) and None not in found
    return [member for each in found for member in each or ()] if is_known else None


def _records(inner: list[Node], aliases: Mapping[str, Node], depth: int) -> list[Any]:
    needed = [each for each in inner if not any(child.type == "?" for child in each.children)]
    held = {field(each, "name"): _held(each.child_by_field_name("type"), aliases, depth) for each in inner}
    is_whole = all(held[field(each, "name")] for each in needed) and all(map(str.isidentifier, held))
    least = variants({field(each, "name"): held[field(each, "name")] for each in needed})
    found = variants(held)
    return unique([*found[:2], least[-1], found[-1]]) if is_whole else []


def _enumerated(members: list[Node]) -> list[Any]:
    values: list[Any] = [-1]
    for each in members:
        given = each.child_by_field_name("value")
        values.append(literal(given) if given or type(values[-1]) is not int else values[-1] + 1)
    return [value for value in values[1:] if value is not NO_VALUE]


def _held(node: Node | None, aliases: Mapping[str, Node], depth: int) -> list[Any]:
    values = samples(node, aliases, depth + 1) or ANYTHING * (
        text_of(node).lstrip(": ") in ("any", "unknown")
    )
    closed = only(values, source)
    return closed if closed != values and is_closed(node, aliases) else values


def _callbacks(node: Node, aliases: Mapping[str, Node], depth: int) -> list[Any]:
    given, result = next(iter(children(node.child_by_field_name("parameters"))), None), children(node)[-1]
    if is_async := field(result, "name") == "Promise":
        result = next(iter(children(result.child_by_field_name("type_arguments"))), result)
    takes = field(given, "type").lstrip(": ") if given else None
    is_free = bool(takes and _TYPE_PARAMETER.fullmatch(takes) and _TYPE_PARAMETER.fullmatch(text_of(result)))
    plain = (json.dumps(each) for each in samples(result, aliases, depth + 1) if type(each) in USUAL)
    results = (
        ["a"] * (is_free or takes == text_of(result)) + ["{}"] * (text_of(result) == "void") + list(plain)
    )
    start, held = f"{'async ' * is_async}(a) => ", _held(result, aliases, depth)
    changing = [Built(start, tuple((held * 3)[:3]), _BY_ARGUMENT)] if held else []
    return [*(Source(start + each) for each in results), *changing]


def _holding(name: str, items: list[list[Any]]) -> list[Any]:
    """Values of the type of that name, given some of each of its type arguments."""
    if items and name in ("Array", "ReadonlyArray", "Iterable"):
        return lists_of(items[0])
    if items and name in ("Set", "ReadonlySet"):
        return [Built("new Set", items[0][2::-1])]
    if name == "[,]":
        return [tuple(each.values()) for each in variants({str(at): own for at, own in enumerate(items)})]
    if name in ("Map", "ReadonlyMap") and len(items) == 2:
        return [Built("new Map", list(zip(*items, strict=False)))]
    if name == "Record" and len(items) == 2:
        return [
            dict(zip((str(key).strip('"') for key in keys), items[1], strict=False))
            for keys in (items[0], items[0][::-1])
        ]
    if name in ("Readonly", "Partial") and len(items) == 1:
        return items[0] + [{}] * (name == "Partial")
    return list(_PRIMITIVES.get("number" if _TYPE_PARAMETER.fullmatch(name) else name, ()))


def is_closed(node: Node | None, aliases: Mapping[str, Node]) -> bool:
    """Whether the type may name its values one by one, so that their neighbours would not be of it."""
    texts, left = [text_of(node)], dict(aliases)
    for text in texts:
        texts += [text_of(left.pop(name)) for name in re.findall(r"\w+", text) if name in left]
    return any(re.search(r"""['"]|\b\d|\benum\s""", text) for text in texts)
