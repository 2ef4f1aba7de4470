"""Which tests run, and in which order."""

from __future__ import annotations

import itertools
import os
from collections.abc import Container
from pathlib import Path
from types import CodeType
from typing import Any

import pytest


class Narrowing:
    """A plugin that keeps collection to some files. Unless they are forced, it only takes files away."""

    def __init__(self, files: list[str], *, forced: bool) -> None:
        self._files, self._forced = files, forced
        self._on_the_way = {place for file in files for place in (Path(file), *Path(file).parents)}

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        if self._forced:
            # pytest takes a bracket in an argument for the start of a test's parameters.
            config.args = [os.path.dirname(p.partition("[")[0]) if "[" in p else p for p in self._files]
        else:
            given = {each: Path(os.path.abspath(each.partition("::")[0])) for each in config.args}
            config.args = [
                each for each, path in given.items() if path in self._on_the_way or not path.exists()
            ]

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if collection_path in self._on_the_way or collection_path.name == "__init__.py" else True


def only(items: list[Any], ids: list[str]) -> list[Any]:
    """An id may lack its case, or go on with the label of a subtest."""
    wanted = set(ids)
    parents = {test_id[:at] for test_id in ids for at, char in enumerate(test_id) if char == "["}

    def is_wanted(test_id: str) -> bool:
        file, separator, name = test_id.partition("::")
        return test_id in wanted or test_id in parents or file + separator + name.partition("[")[0] in wanted

    return [item for item in items if is_wanted(item.nodeid)]


def without(items: list[Any], ids: list[str], cut: Container[str] | None) -> tuple[list[Any], list[str]]:
    """The tests that stay, and the files whose named tests go.

    They go only if the file holds them all, and no others unless it is `cut` into parts. None stands for all.
    """
    named, held = _by_file(ids), _by_file([item.nodeid for item in items])
    files = [
        file
        for file, own in named.items()
        if own == held.get(file) or ((cut is None or file in cut) and own <= held.get(file, set()))
    ]
    gone = {test_id for file in files for test_id in named[file]}
    return [item for item in items if item.nodeid not in gone], sorted(files)


def _by_file(ids: list[str]) -> dict[str, set[str]]:
    files: dict[str, set[str]] = {}
    for test_id in ids:
        files.setdefault(test_id.partition("::")[0], set()).add(test_id)
    return files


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
