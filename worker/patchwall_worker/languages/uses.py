"""What an argument of no declared type is likely to hold, by what the code does with it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from patchwall_worker.languages.samples import USUAL, unique, variants

Sign = Literal[
    "number", "text", "list", "map", "sized", "keyed", "called", "asked", "recurs", "absent", "kept"
]
"""`keyed` may be a list or a map. Of one that is `asked`, the code tests whether it holds others, and of
one that may be `absent`, whether it is there. One that is `kept` is looked up or stored in a collection."""
_DEEPEST, _MOST_FIELDS, _MOST_CALLS, _DEEPEST_CALL = 4, 20, 30, 3
_NESTED_MAPS: list[Any] = [{"a": 1, "b": {"c": [1, each]}} for each in ("x", 2)]
_NESTED_LISTS: list[Any] = [[1, [2, {"a": None}], "x"], [1, [2, [3]]]]


@dataclass(eq=False)
class Uses:
    """Those of one value. It is a field or an item of another at each `depth`."""

    depth: int = 0
    signs: set[Sign] = field(default_factory=set)
    fields: dict[str | int, "Uses"] = field(default_factory=dict)
    """A tuple's go by their places."""
    items: "Uses | None" = None
    reads: int = 0
    tests: int = 0
    """How many of the reads only test its truth."""

    def shows(self, sign: Sign) -> "Uses":
        self.signs.add(sign)
        return self

    def forget(self, sign: Sign) -> None:
        self.signs.discard(sign)
        for each in filter(None, (self.items, *self.fields.values())):
            each.forget(sign)

    def at(self, key: str | int) -> "Uses":
        is_full = self.depth >= _DEEPEST or len(self.fields) >= _MOST_FIELDS
        return self.fields.get(key, Uses()) if is_full else self.fields.setdefault(key, Uses(self.depth + 1))

    def each(self) -> "Uses":
        if self.depth < _DEEPEST:
            self.items = self.items or Uses(self.depth + 1)
        return self.items or Uses()

    @property
    def is_tree(self) -> bool:
        """The code walks through lists and maps at any depth, so it takes all plain data."""
        is_asked = any(each and "asked" in each.signs and not each.fields for each in (self, self.items))
        return "recurs" in self.signs and is_asked

    def likely(self, callbacks: Sequence[Any]) -> list[Any]:
        """One guess for each type that the unknown parts get. None if the uses would fit most types."""
        if "called" in self.signs:
            return list(callbacks)
        if self.is_tree:
            return _NESTED_MAPS if "map" in self.signs else _NESTED_LISTS
        inner = self.items or Uses()
        is_shown = bool(self.fields or self.signs & {"number", "text", "list", "map"}) or self._is_flag
        # Whatever is only gone through may be a text, or the keys of a map.
        is_shown |= bool(inner.fields or inner.items) or bool(inner.signs & {"number", "sized"})
        is_shown |= self.signs == {"kept"} and not self.items
        return (
            unique(self._present(kind, callbacks, is_one_of_many=False)[0] for kind in (int, str))
            if is_shown
            else []
        )

    @property
    def _is_flag(self) -> bool:
        return self.reads == self.tests > 0

    def _values(self, unknown: type, callbacks: Sequence[Any]) -> list[Any]:
        found = self._present(unknown, callbacks, is_one_of_many=True)
        return [*found[:2], None] if "absent" in self.signs else found

    def _present(self, unknown: type, callbacks: Sequence[Any], *, is_one_of_many: bool) -> list[Any]:
        """A record that stands alone has all its fields, since it is the only example of them."""
        signs = self.signs - {"absent", "kept"}
        held = {
            key: each._values(unknown, callbacks)
            if is_one_of_many
            else each._present(unknown, callbacks, is_one_of_many=False)
            for key, each in self.fields.items()
        }
        if "called" in signs:
            return list(callbacks)
        if "text" in signs or (signs == {"sized"} and not self.items and unknown is str):
            return USUAL[str]
        if named := {key: values for key, values in held.items() if isinstance(key, str)}:
            return variants(named)
        if held:
            places = {str(at): held.get(at, USUAL[unknown]) for at in range(int(max(held)) + 1)}
            return [tuple(each.values()) for each in variants(places)]
        if self.items or signs & {"list", "map", "sized"}:
            items = (self.items or Uses())._values(unknown, callbacks)
            if "map" in signs or (signs == {"keyed"} and unknown is str):
                return [dict(zip(keys, items, strict=False)) for keys in (("a b", "c d"), USUAL[str])]
            return [items[2::-1], items[:1], items[1:4] or items]
        return USUAL[int if "number" in signs else bool if self._is_flag else unknown]


def together(*parts: Uses) -> Uses:
    """A list of tuples with these parts, such as `zip` makes."""
    return Uses(items=Uses(fields=dict(enumerate(parts))))


class Scope:
    """The names in reach, as a reader follows values into other functions of their file."""

    def __init__(self) -> None:
        self.names: dict[str, Uses] = {}
        self._entered: dict[str, Sequence[Uses]] = {}
        self._calls = 0

    def read(self, name: str) -> Uses:
        return self.names.get(name) or Uses()

    def may_enter(self, function: str) -> bool:
        for each in self._entered.get(function, ()):
            each.shows("recurs")
        self._calls += 1
        is_near = len(self._entered) < _DEEPEST_CALL and self._calls < _MOST_CALLS
        return is_near and function not in self._entered

    @contextmanager
    def inside(self, function: str, given: Sequence[Uses], names: Mapping[str, Uses]) -> Iterator[None]:
        outer = self.names, self._entered
        self.names, self._entered = dict(names), self._entered | ({function: given} if function else {})
        yield
        self.names, self._entered = outer
