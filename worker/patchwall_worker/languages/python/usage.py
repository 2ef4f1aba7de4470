"""Follows the arguments of a Python function through its code, and notes what is done with them."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress

from patchwall_worker.languages.python.values import name_of
from patchwall_worker.languages.samples import Source
from patchwall_worker.languages.uses import Scope, Sign, Uses, together

CALLBACKS = (Source("lambda *a: a[0] if a else 1"), Source("lambda *a: sum(map(ord, str(a))) % 2 == 0"))
Definition = ast.FunctionDef | ast.AsyncFunctionDef
_OF_TEXT = frozenset(dir(str)) - frozenset(dir(list)) - {"replace", "join", "format"}
_BY_METHOD: dict[str, Sign] = dict.fromkeys(_OF_TEXT, "text")
_BY_METHOD |= dict.fromkeys(("append", "extend", "sort", "insert", "reverse"), "list")
_BY_METHOD |= dict.fromkeys(("get", "items", "keys", "values", "setdefault"), "map")
_BY_FUNCTION: dict[str, Sign] = {"len": "sized"}
_BY_FUNCTION |= dict.fromkeys(("range", "abs", "round", "divmod", "sqrt", "floor", "ceil"), "number")
_HAND_ON = ("sorted", "list", "reversed", "set", "tuple", "iter", "deque", "Counter")
_OF_NUMBERS = ast.Div | ast.FloorDiv | ast.Pow


def read_uses(function: Definition, beside: Mapping[str, Definition], uses: dict[str, Uses]) -> None:
    """`uses` has those of each parameter, and `beside` the file's other functions."""
    reader, names = _Reader(beside), dict(uses)
    if function.args.vararg and "*0" in uses:
        names[function.args.vararg.arg] = Uses(items=uses["*0"])
        uses |= dict.fromkeys((name for name in uses if name[1:].isdigit() and name[0] == "*"), uses["*0"])
    with suppress(RecursionError):
        reader.enter(function, names)


class _Reader(Scope):
    def __init__(self, functions: Mapping[str, Definition]) -> None:
        super().__init__()
        self._functions = functions

    def enter(self, function: Definition, names: Mapping[str, Uses]) -> None:
        with self.inside(function.name, list(names.values()), names):
            for statement in function.body:
                self._value(statement)

    def _value(self, node: ast.AST) -> Uses:
        found = self._followed(node)
        found.reads += 1
        return found

    def _followed(self, node: ast.AST) -> Uses:
        match node:
            case ast.Name(name):
                return self.read(name)
            case ast.Subscript(holder, key):
                return self._part(self._value(holder), key)
            case ast.Call():
                return self._call(node)
            case ast.Assign([target], value):
                self._bind(target, self._value(value))
            case ast.For(target, values, body) | ast.comprehension(target, values, body):
                self._bind(target, self._keys(self._value(values)))
                self._all(body)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._all(node.generators)
                return Uses(items=self._all(list(ast.iter_child_nodes(node))[: -len(node.generators)])[0])
            case _:
                parts = list(ast.iter_child_nodes(node))
                self._operation(node, dict(zip(parts, self._all(parts), strict=True)))
        return Uses()

    def _all(self, nodes: Sequence[ast.AST]) -> list[Uses]:
        return list(map(self._value, nodes))

    def _keys(self, holder: Uses) -> Uses:
        return Uses() if "map" in holder.signs else holder.each()

    def _bind(self, target: ast.expr, value: Uses) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple) and any(isinstance(each, ast.Starred) for each in target.elts):
            for each in target.elts:
                self._bind(each, value.shows("list").each())
        elif isinstance(target, ast.Tuple):
            for place, each in enumerate(target.elts):
                self._bind(each, value.at(place))
        elif isinstance(target, ast.Subscript):
            self._value(target)
            value.shows("kept")

    def _part(self, holder: Uses, key: ast.expr) -> Uses:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            return holder.at(key.value)
        self._value(key).shows("kept")
        if isinstance(key, ast.Slice):
            return holder.shows("sized")
        return holder.shows("sized" if isinstance(key, ast.Constant | ast.UnaryOp) else "keyed").each()

    def _operation(self, node: ast.AST, parts: Mapping[ast.AST, Uses]) -> None:
        kinds = {type(part.value) for part in parts if isinstance(part, ast.Constant)}
        sign: Sign | None = None
        match node:
            case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.UnaryOp(ast.Not(), test):
                parts[test].tests += 1
            case ast.BinOp(_, operator) if isinstance(operator, _OF_NUMBERS) or kinds == {float}:
                sign = "number" if str not in kinds else None
            case ast.BinOp(_, ast.Add() | ast.Sub()) | ast.Compare(
                _, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]
            ):
                sign = "number" if kinds & {int, float} else "text" if str in kinds else None
            case ast.Compare(_, [ast.Eq() | ast.NotEq()]) if kinds == {str}:
                sign = "text"
            case ast.Compare(sought, [ast.In() | ast.NotIn()]):
                parts[sought].shows("kept")
            case ast.Compare(_, [ast.Is() | ast.IsNot()]) if kinds == {type(None)}:
                sign = "absent"
        for each in parts.values():
            each.signs |= {sign} if sign else set()

    def _call(self, call: ast.Call) -> Uses:
        name, given = name_of(call.func), self._all(call.args)
        named = {each.arg: self._value(each.value) for each in call.keywords if each.arg}
        if isinstance(call.func, ast.Attribute) and name not in _BY_FUNCTION:
            return self._method(self._value(call.func.value), name, call.args, given)
        # One with two arguments may be a comparison, whose rules a guess would break.
        callbacks = [self._value(call.func)] * (len(given) < 2) + given[:1] * (name in ("map", "filter"))
        for each in [*callbacks, named.get("key", Uses())]:
            each.shows("called")
        if (function := self._functions.get(name)) and self.may_enter(name):
            order = (each.arg for each in (*function.args.posonlyargs, *function.args.args))
            self.enter(function, dict(zip(order, given, strict=False)) | named)
        return self._built_in(name, call.args, given) if given and not function else Uses()

    def _built_in(self, name: str, nodes: Sequence[ast.expr], given: Sequence[Uses]) -> Uses:
        if name in _BY_FUNCTION:
            for each in given:
                each.shows(_BY_FUNCTION[name])
        elif name == "sum":
            given[0].each().shows("number")
        elif name == "isinstance" and {"dict", "list", "Mapping"} & set(map(name_of, ast.walk(nodes[-1]))):
            given[0].shows("asked")
        elif name in ("zip", "enumerate"):
            return together(*([Uses(), given[0].each()] if name == "enumerate" else map(self._keys, given)))
        return given[0] if name in _HAND_ON else Uses()

    def _method(self, holder: Uses, name: str, nodes: Sequence[ast.expr], given: Sequence[Uses]) -> Uses:
        holder.signs |= {_BY_METHOD[name]} if name in _BY_METHOD else set()
        for each in given if name in ("add", "append", "get", "pop", "discard", "setdefault") else ():
            each.shows("kept")
        if name == "get" and nodes:
            return self._part(holder, nodes[0])
        if name == "join" and given:
            given[0].each().shows("text")
        if name in ("items", "values"):
            return together(Uses(), holder.each()) if name == "items" else Uses(items=holder.each())
        return Uses()
