"""What a parameter without an annotation is likely to hold, by what its function does with it."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from patchwall_worker.languages.samples import Source, guessed_values

_CALLBACKS = (Source("lambda *a: a[0] if a else 1"), Source("lambda *a: sum(map(ord, str(a))) % 2 == 0"))
_OF_TEXT = frozenset(dir(str)) - frozenset(dir(list)) - {"replace", "split", "join", "format"}
_MOST_FIELDS = 20


class Usage:
    def __init__(self, function: ast.AST) -> None:
        self._called: set[str] = set()
        self._items: dict[str, str] = {}
        """The name that each collection's items get in a loop."""
        self._kinds = defaultdict[str, defaultdict[str, set[type | None]]](lambda: defaultdict(set))
        """By name and field, what each use shows. The name's own uses are under no field."""
        for parent in ast.walk(function):
            if isinstance(parent, ast.For | ast.comprehension):
                self._items[_name(parent.iter)] = _name(parent.target)
            self._called |= _called_by(parent) if isinstance(parent, ast.Call) else set()
            for node in ast.iter_child_nodes(parent):
                if read := _read(node):
                    self._kinds[read[0]][read[1]].add(_kind(node, parent))

    def likely(self, name: str) -> Sequence[Any]:
        if name in self._called:
            return _CALLBACKS
        fields, items = (self._fields(each) for each in (name, self._items.get(name, "")))
        return guessed_values(_settled(self._kinds[name][""]), fields, items)

    def _fields(self, name: str) -> dict[str, type | None]:
        return {key: _settled(own) for key, own in list(self._kinds[name].items())[:_MOST_FIELDS] if key}


def _settled(kinds: set[type | None]) -> type | None:
    """Anything can be tested for truth, so that shows a type only if nothing else is done with it."""
    shown = kinds if len(kinds) == 1 else kinds - {None, bool}
    return next(iter(shown)) if len(shown) == 1 else None


def _read(node: ast.AST) -> tuple[str, str] | None:
    """A name, and the field that is read of it, if any."""
    if isinstance(node, ast.Name):
        return node.id, ""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        holder, key = node.value, node.slice
    elif (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and node.func.attr == "get"
        and node.args
    ):
        holder, key = node.func.value, node.args[0]
    else:
        return None
    is_field = isinstance(holder, ast.Name) and isinstance(key, ast.Constant) and isinstance(key.value, str)
    return (_name(holder), ast.literal_eval(key)) if is_field else None


def _kind(node: ast.AST, parent: ast.AST) -> type | None:
    if isinstance(parent, ast.Attribute):
        return str if parent.attr in _OF_TEXT else None
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        others = (getattr(each, "value", None) for each in (parent.left, *parent.comparators))
        return int if any(type(each) in (int, float) for each in others) else None
    if isinstance(parent, ast.If | ast.IfExp | ast.While):
        return bool if node is parent.test else None
    return bool if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not) else None


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _called_by(call: ast.Call) -> set[str]:
    """One with two arguments may be a comparison, whose rules a guess would break."""
    found = [call.func] * (len(call.args) < 2) + [each.value for each in call.keywords if each.arg == "key"]
    return set(map(_name, found + call.args[:1] * (_name(call.func) in ("map", "filter"))))
