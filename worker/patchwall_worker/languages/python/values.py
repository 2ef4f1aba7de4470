"""Plain data in Python's syntax: the value of a literal, and a few values of an annotation."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from patchwall_worker.languages.inputs import DEEPEST, KEYWORDS, NO_VALUE, Parameter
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

UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)
_MOST_FIELDS, _MOST_SAMPLES = 20, 100
_SEQUENCES = re.compile(r"(?i)(mutable)?(list|sequence|iterable|collection)")
_MAKERS = {"set": "set", "abstractset": "set", "frozenset": "frozenset", "iterator": "iter"}
_BY_ARGUMENTS = "[sum(len(x) if type(x) is str else hash(x) for x in a if type(x) in (int, float, str)) % 3]"
_HOURS = [f"2024, 3, {hour // 3 + 1}, {hour}, {hour % 2 * 30}" for hour in range(24)]
_OF_THE_LIBRARY = {
    "date": [f"datetime.date{day}" for day in DAYS],
    "datetime": [
        f"datetime.datetime({at})"
        for at in ("2024, 1, 6, 0, 0", "2024, 2, 29, 12, 30", "2023, 12, 31, 23, 59", *_HOURS)
    ],
    "time": [f"datetime.time({hour}, {hour % 2 * 30})" for hour in range(24)],
    "timedelta": [
        f"datetime.timedelta({span})" for span in ("seconds=90", "0", "days=2, hours=3", "seconds=-1")
    ],
    "Decimal": [f"decimal.Decimal('{number}')" for number in ("2.5", "0", "1.005", "-3", "100")],
}


def literal(written: ast.expr | str) -> Any:
    try:
        value = ast.literal_eval(written)
        repr(value)  # A number may be too long to write.
    except UNREADABLE:
        return NO_VALUE
    return NO_VALUE if value is Ellipsis else value


def source(value: Any) -> str:
    """A set's own order changes from process to process."""
    return f"{{{', '.join(sorted(map(repr, value)))}}}" if isinstance(value, set) and value else repr(value)


def is_record(owner: ast.ClassDef) -> bool:
    """Its fields make its constructor."""
    is_dataclass = any("dataclass" in ast.dump(mark) for mark in owner.decorator_list)
    return is_dataclass or bool({"NamedTuple", "TypedDict"} & set(map(name_of, owner.bases)))


class Types:
    """Annotations, with the classes and the aliases that some statements define."""

    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self._classes = {node.name: node for node in body if isinstance(node, ast.ClassDef)}
        self._known: dict[tuple[ast.expr | None, int], list[Any]] = {}
        self._aliases = {
            name_of(node.targets[0] if isinstance(node, ast.Assign) else node.target): node.value
            for node in body
            if isinstance(node, ast.Assign | ast.AnnAssign)
            and isinstance(node.value, ast.Subscript | ast.BinOp)
        }

    def parameter(
        self, name: str, annotation: ast.expr | None, default: ast.expr | None, passed: str
    ) -> Parameter:
        is_declared = annotation is not None and name_of(annotation) not in ("Any", "object")
        known = self._samples(annotation)
        return Parameter(
            name,
            samples=known if is_declared else None,
            is_optional=default is not None,
            default=literal(default) if default else NO_VALUE,
            is_closed=is_declared and (not known or self._names_its_values(annotation)),
            passed=passed,
            declared=getattr(annotation, "id", ""),
        )

    def fields(self, owner: ast.ClassDef) -> list[Parameter]:
        return [self.parameter(name, node.annotation, node.value, "name") for name, node in _fields(owner)]

    def keywords(self, rest: ast.arg, function: ast.AST) -> Parameter:
        """Those that the function reads with a default, or else any."""
        reads = (
            list(map(literal, call.args))
            for call in ast.walk(function)
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
            if name_of(call.func.value) == rest.arg and len(call.args) == 2
        )
        read = {key: default for key, default in reads if type(key) is str and type(default) in USUAL}
        values = (self._held(rest.annotation, 0) if rest.annotation else []) or ANYTHING
        is_closed = self._names_its_values(rest.annotation)
        known = [read] if read and not is_closed else [dict(zip("bac", values, strict=False))]
        return Parameter(KEYWORDS, known, is_optional=True, default={}, is_closed=is_closed, passed="name")

    def _names_its_values(self, annotation: ast.AST | None) -> bool:
        pending, seen = [annotation] if annotation else [], set[str]()
        for each in pending:
            names = set(map(name_of, ast.walk(each))) - seen
            seen |= names
            classes = (self._classes[name] for name in names & self._classes.keys())
            pending += (node.annotation for owner in classes for _, node in _fields(owner))
            pending += filter(None, map(self._aliases.get, names))
        return "Literal" in seen

    def _samples(self, annotation: ast.expr | None, depth: int = 0) -> list[Any]:
        """Types that name each other many times over must not take long."""
        if (annotation, depth) not in self._known:
            self._known[annotation, depth] = self._made(annotation, depth)[:_MOST_SAMPLES]
        return list(self._known[annotation, depth])

    def _made(self, annotation: ast.expr | None, depth: int) -> list[Any]:
        """There are none of a type that plain data cannot make."""
        if annotation is None or depth > DEEPEST + 2:
            return []
        if isinstance(annotation, ast.Constant):
            return [None] * (annotation.value is None)
        if isinstance(annotation, ast.BinOp):
            members: list[ast.expr] = [annotation]
            while isinstance(first := members[0], ast.BinOp):  # Each member nests those before it.
                members = [first.left, first.right, *members[1:]][:_MOST_FIELDS]
            return self._generic("Union", members, depth)
        if isinstance(annotation, ast.Subscript):
            inner = annotation.slice
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return self._generic(name_of(annotation.value), parts, depth)
        if (name := name_of(annotation)) in self._classes and isinstance(annotation, ast.Name):
            return self._instances(self._classes[name], depth)
        if name in self._aliases:
            return self._samples(self._aliases[name], depth + 1)
        if name in _OF_THE_LIBRARY:
            return one_of(_OF_THE_LIBRARY[name])
        return next((values[:3] for kind, values in USUAL.items() if kind.__name__ == name), [])

    def _held(self, annotation: ast.expr, depth: int) -> list[Any]:
        values = self._samples(annotation, depth + 1) or ANYTHING * (name_of(annotation) in ("Any", "object"))
        return only(values, source) if self._names_its_values(annotation) else values

    def _generic(self, name: str, parts: Sequence[ast.expr], depth: int) -> list[Any]:
        if name == "Literal":
            return [value for value in map(literal, parts) if value is not NO_VALUE]
        if name in ("Optional", "Union"):
            return [each for part in parts for each in self._samples(part, depth + 1)] + [None] * (
                name == "Optional"
            )
        held, word = [self._held(part, depth) for part in parts], name.lower()
        if word in ("dict", "mapping", "set", "frozenset") and held[:1] == [ANYTHING]:
            held[0] = [each.given for each in ANYTHING[:2]]  # A key must stay hashable.
        items = held[0][2::-1] if held else []
        if name == "Callable" and len(parts) == 2:
            takes_its_result = ast.dump(parts[1]) in map(ast.dump, getattr(parts[0], "elts", [])[:1])
            results = ["a[0]"] * takes_its_result + list(map(source, held[1]))
            changing = [Built("lambda *a: ", tuple((held[1] * 3)[:3]), _BY_ARGUMENTS)] if held[1] else []
            return [*(Source(f"lambda *a: {result}") for result in results), *changing]
        if not items:
            return []
        if _SEQUENCES.fullmatch(name):
            return lists_of(held[0])
        if word in _MAKERS or (word == "tuple" and getattr(parts[-1], "value", None) is Ellipsis):
            return [Built(_MAKERS.get(word, word), items)]
        if word == "tuple" and all(held):
            return [
                tuple(each.values()) for each in variants(dict(zip(map(str, count()), held, strict=False)))
            ]
        if (
            word in ("dict", "mapping")
            and len(held) == 2
            and all(type(key) in (*USUAL, Source) for key in items)
        ):
            return [dict(zip(keys, held[1], strict=False)) for keys in (held[0][:2], items)]
        return []

    def _instances(self, owner: ast.ClassDef, depth: int) -> list[Any]:
        """A parameter of any other class gets its objects from the inputs of its constructor."""
        if any(name_of(base).endswith("Enum") for base in owner.bases):
            names = (name_of(node.targets[0]) for node in owner.body if isinstance(node, ast.Assign))
            return one_of(f"{owner.name}.{name}" for name in names if name[:1].isalpha())
        if not (depth <= DEEPEST and is_record(owner) and len(list(_fields(owner))) <= _MOST_FIELDS):
            return []
        if not depth and set(map(name_of, owner.bases)) - {"NamedTuple", "TypedDict"}:
            return []  # It may inherit fields.
        held = {name: self._held(node.annotation, depth) for name, node in _fields(owner)}
        is_whole = all(held[name] or node.value for name, node in _fields(owner))
        needed = {name: held[name] for name, node in _fields(owner) if not node.value}
        found = unique([*variants(held), variants(needed)[0]]) if is_whole else []
        return [Built(owner.name, each) for each in found]


def name_of(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _fields(owner: ast.ClassDef) -> Iterator[tuple[str, ast.AnnAssign]]:
    for node in owner.body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id, node
