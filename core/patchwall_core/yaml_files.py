"""Reads the YAML of an untrusted repository within fixed limits.

Every scalar but null stays text, so that a version such as 3.10, a port pair and the key `on` keep their
spelling. Each knows its file and line.
"""

from collections.abc import Iterator
from typing import Any, Self

import yaml

from patchwall_core.errors import UsageError
from patchwall_core.text import one_line
from patchwall_core.tree import Tree

MOST_BYTES = 512 * 1024
MOST_VALUES = 200_000
"""With every alias written out."""
MOST_DEPTH = 50
_NULLS = ("", "~", "null", "Null", "NULL")
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


class BadYaml(UsageError):
    """The file is not valid YAML, or it is past a limit."""


class Scalar(str):
    """For a block of text, `line` is that of its first line."""

    path: str
    line: int

    def __new__(cls, text: str, path: str = "", line: int = 0) -> Self:
        scalar = super().__new__(cls, text)
        scalar.path, scalar.line = path, line
        return scalar


class Reference(list[Any]):
    """GitLab's `!reference [job, key]`."""


def read_yaml(tree: Tree, path: str) -> dict[str, Any]:
    """The file's last document, or an empty table if that is no table or there is no such file."""
    content = tree.read(path) if path in tree else b""
    try:
        if len(content) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 10} KiB")
        documents = _Builder(path, yaml.parse(content, _LOADER)).documents()
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            cause = f"{error.problem} at line {error.problem_mark.line + 1}"
        raise BadYaml(f"{one_line(path)} cannot be read: {one_line(cause)}.") from None
    return next((each for each in reversed(documents) if isinstance(each, dict)), {})


def mapping(value: object) -> dict[str, Any]:
    """The value if it is a table, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    """A list as it is, nothing as an empty list, and anything else as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


class _Builder:
    """Works from the parser's events, so that it can stop before a limit has cost anything."""

    def __init__(self, path: str, events: Iterator[yaml.Event]) -> None:
        self._path, self._events, self._count, self._deepest = path, events, 0, 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def documents(self) -> list[Any]:
        return [self._value(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]

    def _value(self, event: yaml.NodeEvent, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError(f"the alias *{event.anchor} is recursive or has no anchor")
            value, count, height = self._anchors[event.anchor]
            self._spend(count, depth + height)
            return value
        before, deepest, self._deepest = self._count, self._deepest, 0
        self._spend(1, depth)
        value = self._scalar(event) if isinstance(event, yaml.ScalarEvent) else self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _spend(self, count: int, depth: int) -> None:
        self._count, self._deepest = self._count + count, max(self._deepest, depth)
        if self._count > MOST_VALUES:
            raise ValueError(f"with its aliases written out, it has more than {MOST_VALUES:,} values")
        if depth > MOST_DEPTH:
            raise ValueError(f"it is nested more than {MOST_DEPTH} deep")

    def _scalar(self, event: yaml.ScalarEvent) -> Scalar | None:
        self._spend(len(event.value) // 50, 0)  # or aliases of one long text would be cheap
        if not event.style and event.value in _NULLS:
            return None
        line = event.start_mark.line if event.start_mark else 0
        return Scalar(event.value, self._path, line + 1 + (event.style in ("|", ">")))

    def _collection(self, start: yaml.NodeEvent, depth: int) -> list[Any] | dict[str, Any]:
        items = []
        while isinstance(event := next(self._events), yaml.NodeEvent):
            items.append(self._value(event, depth + 1))
        if isinstance(start, yaml.SequenceStartEvent):
            return Reference(items) if start.tag == "!reference" else items
        pairs = [
            (key, value) for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)
        ]
        merged = [mapping(table) for key, value in pairs if key == "<<" for table in reversed(listed(value))]
        inherited = {key: value for table in merged for key, value in table.items()}
        return inherited | {key: value for key, value in pairs if key != "<<"}
