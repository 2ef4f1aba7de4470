"""Follows the arguments of a JavaScript function through its code, and notes what is done with them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from tree_sitter import Node

from patchwall_worker.languages.common.cases import field
from patchwall_worker.languages.node.definitions import parameters_of, pattern_of
from patchwall_worker.languages.node.values import children, literal
from patchwall_worker.languages.samples import Source
from patchwall_worker.languages.uses import Scope, Sign, Uses, together
from patchwall_worker.syntax import text_of

CALLBACKS = (Source("(a) => a"), Source("(a) => String(a).charCodeAt(0) % 2 === 0"))
_EACH = ("map", "flatMap", "filter", "find", "findIndex", "findLast", "some", "every", "forEach")
_HAND_ON = ("filter", "slice", "sort", "toSorted", "reverse", "concat")
_OF_TEXT = "toLowerCase toUpperCase trim trimStart trimEnd split startsWith endsWith replace replaceAll match"
_OF_TEXT += " localeCompare padStart padEnd charAt charCodeAt substring normalize"
_BY_METHOD: dict[str, Sign] = dict.fromkeys(_OF_TEXT.split(), "text")
_BY_METHOD |= dict.fromkeys((*_EACH, "reduce", "sort", "toSorted", "join", "push", "reverse"), "list")
_BY_METHOD |= {"toFixed": "number", "slice": "sized", "includes": "sized", "indexOf": "sized"}
_BY_TYPE: dict[str, Sign] = {"object": "asked", "number": "absent", "string": "absent"}
_FUNCTIONS = ("arrow_function", "function_expression")


def read_uses(
    function: Node, beside: Mapping[str, Node], names: Sequence[str], uses: dict[str, Uses]
) -> None:
    """`uses` has those of the parameters, which have these `names`. `beside` are the file's functions."""
    listed = parameters_of(function)
    if listed and text_of(listed[-1]).startswith("..."):
        rest = names[len(listed) - 1 :]
        uses |= dict.fromkeys(rest, uses.get(rest[0], Uses()))
    own = next((name for name, node in beside.items() if node == function), "")
    with suppress(RecursionError):
        _Reader(beside).enter(function, own, [uses.get(name, Uses()) for name in names])


class _Reader(Scope):
    def __init__(self, functions: Mapping[str, Node]) -> None:
        super().__init__()
        self._functions = functions

    def enter(self, function: Node, name: str, given: Sequence[Uses]) -> Uses:
        """One without a name sees the names around it. Gives its result, if its body is an expression."""
        with self.inside(name, given, {} if name else self.names):
            for place, parameter in enumerate(parameters_of(function)):
                self._bind(pattern_of(parameter), given[place] if place < len(given) else Uses())
            return self._value(function.child_by_field_name("body"))

    def _value(self, node: Node | None) -> Uses:
        if node is not None and node.type == "parenthesized_expression":
            return self._value(next(iter(children(node)), None))
        found = Uses() if node is None else self._followed(node)
        found.reads += 1
        return found

    def _followed(self, node: Node) -> Uses:
        part = node.child_by_field_name
        match node.type:
            case "identifier" | "shorthand_property_identifier":
                return self.read(text_of(node))
            case "member_expression" | "subscript_expression":
                return self._part(self._value(part("object")), node)
            case "call_expression":
                return self._call(part("function") or node, children(part("arguments")))
            case "unary_expression" if field(node, "operator") == "typeof":
                return self._value(part("argument"))
            case "variable_declarator":
                self._bind(part("name"), self._value(part("value")))
            case "for_in_statement":
                values, takes_items = self._value(part("right")), field(node, "operator") == "of"
                values.signs |= set() if takes_items else {"map"}
                self._bind(part("left"), values.each() if takes_items else Uses())
                self._value(part("body"))
            case "array" if [each.type for each in children(node)] == ["spread_element"]:
                return self._value(children(children(node)[0])[0])
            case "arrow_function" | "function_expression":
                self.enter(node, "", ())
            case _:
                self._operation(node, {each: self._value(each) for each in children(node)})
        return Uses()

    def _bind(self, pattern: Node | None, value: Uses) -> None:
        kind, parts = pattern.type if pattern else "", children(pattern)
        if kind in ("identifier", "shorthand_property_identifier_pattern"):
            self.names[text_of(pattern)] = value
        elif kind in ("rest_pattern", "assignment_pattern") and parts:
            self._bind(parts[0], Uses(items=value) if kind == "rest_pattern" else value)
        elif kind == "array_pattern":
            for place, each in enumerate(parts):
                self._bind(each, value.at(place))
        for each in parts if kind == "object_pattern" else ():
            key = each.child_by_field_name("key") or each.child_by_field_name("left") or each
            if text_of(key).isidentifier():
                own = value.at(text_of(key))
                _as_literal(own, each.child_by_field_name("right"))
                self._bind(each.child_by_field_name("value") or key, own)

    def _part(self, holder: Uses, node: Node) -> Uses:
        index = node.child_by_field_name("index")
        key = literal(index) if index else field(node, "property")
        if key in ("length", "size"):
            holder.signs |= {"sized"} if key == "length" else set()
            return Uses()
        self._value(index).shows("kept")
        if isinstance(key, str):
            return holder.at(key)
        return holder.shows("sized" if isinstance(key, int) else "keyed").each()

    def _operation(self, node: Node, parts: Mapping[Node, Uses]) -> None:
        operator = field(node, "operator")
        tested = node.child_by_field_name("argument" if operator == "!" else "condition")
        if tested in parts and tested:
            parts[tested].tests += 1
        if node.type == "assignment_expression" and children(node)[0].type == "subscript_expression":
            parts[children(node)[-1]].shows("kept")
        if node.type != "binary_expression":
            return
        for (each, uses), other in zip(parts.items(), reversed(list(parts)), strict=True):
            if operator in ("*", "/", "%", "-", "**"):
                uses.shows("number")
            elif field(each, "operator") == "typeof" and (sign := _BY_TYPE.get(text_of(other)[1:-1])):
                uses.shows(sign).shows("absent")
            elif operator in ("<", "<=", ">", ">=", "===", "!==", "==", "!=", "??"):
                _as_literal(uses, other)
                uses.signs |= {"absent"} if operator == "??" or text_of(other) == "null" else set()

    def _call(self, called: Node, nodes: Sequence[Node]) -> Uses:
        name = text_of(called)
        if called.type == "member_expression" and field(called, "object") not in ("Object", "Math", "Array"):
            return self._method(
                self._value(called.child_by_field_name("object")), field(called, "property"), nodes
            )
        given = list(map(self._value, nodes))
        if len(given) < 2:  # One with two arguments may be a comparison, whose rules a guess would break.
            self.read(name).shows("called")
        if name in self._functions and self.may_enter(name):
            self.enter(self._functions[name], name, given)
        for each in given if name.startswith("Math.") else ():
            each.shows("number")
        first = given[0] if given else Uses()
        if name in ("Object.keys", "Object.values", "Object.entries"):
            values = first.shows("map").each()
            return {"Object.values": Uses(items=values), "Object.entries": together(Uses(), values)}.get(
                name, Uses()
            )
        first.signs |= {"asked"} if name == "Array.isArray" else set()
        return first if name == "Array.from" else Uses()

    def _method(self, holder: Uses, name: str, nodes: Sequence[Node]) -> Uses:
        holder.signs |= {_BY_METHOD[name]} if name in _BY_METHOD else set()
        if _BY_METHOD.get(name) == "list" and nodes and name not in ("join", "push"):
            item, callback, nodes = holder.each(), nodes[0], nodes[1:]
            given = [Uses(), item] if name == "reduce" else [item] * (1 + (name not in _EACH))
            if callback.type in _FUNCTIONS:
                result = self.enter(callback, "", given)
                holder = Uses(items=result) if name == "map" else holder
            elif (own := text_of(callback)) in self._functions and self.may_enter(own):
                self.enter(self._functions[own], own, given)
            elif name in _EACH:
                self._value(callback).shows("called")
        for each in map(self._value, nodes):
            each.signs |= {"kept"} if name in ("add", "push", "get", "set", "has", "delete") else set()
            each.signs |= {"text"} if name in ("startsWith", "endsWith", "localeCompare") else set()
        if name in ("find", "findLast", "entries"):
            return together(Uses(), holder.each()) if name == "entries" else holder.each()
        return holder if name in _HAND_ON or (name == "map" and not holder.signs) else Uses()


def _as_literal(uses: Uses, node: Node | None) -> None:
    """It is compared with that, or has it as a default."""
    if type(value := literal(node)) in (int, float, str):
        uses.shows("text" if isinstance(value, str) else "number")
