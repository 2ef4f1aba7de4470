"""Which tests run, and in which order."""

from __future__ import annotations

import itertools
from types import CodeType
from typing import Any


def only(items: list[Any], ids: list[str]) -> list[Any]:
    wanted = set(ids)
    return [item for item in items if item.nodeid in wanted or item.nodeid.partition("[")[0] in wanted]


def unmarked(items: list[Any]) -> list[Any]:
    """A test that its own mark, such as `network`, keeps out of a run is kept out on purpose."""
    return [item for item in items if all(mark.name == "parametrize" for mark in item.iter_markers())]


def likely_failures_first(items: list[Any], names: list[str], stop_at: frozenset[str]) -> list[Any]:
    """Tests that mention a changed definition, then files that do. A class's tests stay together."""
    changed = set(names)
    words = [name.strip("_").replace("_", "").lower() for name in names]
    words = [word for word in words if len(word) > 3]

    def mentions(item: Any) -> bool:
        code = getattr(getattr(item, "function", None), "__code__", None)
        if item.nodeid not in stop_at:
            return False
        title = item.nodeid.partition("[")[0].rpartition("/")[2].replace("_", "").lower()
        return any(word in title for word in words) or bool(code and _uses(code, changed))

    def unit(item: Any) -> Any:
        return item.parent if getattr(item, "cls", None) else item

    units = [list(group) for _, group in itertools.groupby(items, unit)]
    likely = [any(map(mentions, group)) for group in units]
    files = {group[0].path for group, is_likely in zip(units, likely) if is_likely}
    order = sorted(range(len(units)), key=lambda at: (not likely[at], units[at][0].path not in files))
    return [item for at in order for item in units[at]]


def _uses(code: CodeType, names: set[str]) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return not names.isdisjoint(code.co_names) or any(_uses(each, names) for each in inner)
