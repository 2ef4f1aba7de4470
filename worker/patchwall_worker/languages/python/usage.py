"""What a parameter without an annotation is likely to hold, by what its function does with it."""

import ast
from collections.abc import Sequence
from typing import Any

from patchwall_worker.languages.samples import Source, guessed_records

_CALLBACKS = (Source("lambda *a: a[0] if a else 1"), Source("lambda *a: sum(map(ord, str(a))) % 2 == 0"))
_OF_TEXT = frozenset(dir(str)) - frozenset(dir(list))
_MOST_FIELDS = 20


class Usage:
    def __init__(self, function: ast.AST) -> None:
        self._called: set[str] = set()
        self._fields: dict[str, dict[str, bool]] = {}
        self._items: dict[str, str] = {}
        """The name that each collection's items get in a loop."""
        as_text = {
            id(n.value) for n in ast.walk(function) if isinstance(n, ast.Attribute) and n.attr in _OF_TEXT
        }
        for node in ast.walk(function):
            if isinstance(node, ast.For | ast.comprehension):
                self._items[_name(node.iter)] = _name(node.target)
            elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
                self._note(node.value, node.slice, id(node) in as_text)
            elif isinstance(node, ast.Call):
                self._called |= _called_by(node)
                if isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args:
                    self._note(node.func.value, node.args[0], id(node) in as_text)

    def _note(self, holder: ast.expr, key: ast.expr, is_text: bool) -> None:
        if isinstance(holder, ast.Name) and isinstance(key, ast.Constant) and isinstance(key.value, str):
            own = self._fields.setdefault(holder.id, {})
            if len(own) < _MOST_FIELDS:
                own[key.value] = own.get(key.value, False) or is_text

    def likely(self, name: str) -> Sequence[Any]:
        if name in self._called:
            return _CALLBACKS
        own = [records[0] for records in guessed_records(self._fields.get(name, {}))]
        return own or guessed_records(self._fields.get(self._items.get(name, ""), {}))


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _called_by(call: ast.Call) -> set[str]:
    """One with two arguments may be a comparison, whose rules a guess would break."""
    found = [call.func] * (len(call.args) < 2) + [each.value for each in call.keywords if each.arg == "key"]
    return set(map(_name, found + call.args[:1] * (_name(call.func) in ("map", "filter"))))
