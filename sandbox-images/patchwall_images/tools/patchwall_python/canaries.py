"""Tests that must fail. They take the path of any other test, and are named and placed like one."""

from __future__ import annotations

import linecache
import posixpath
import sys
from types import ModuleType
from typing import Any

import pytest

from .failures import without_traceback

FUNCTION = """
def test_{word}():
    result = sorted("{word}")
    assert result == list("{word}")[1:]
"""
CASE = """
import unittest

class Test{title}(unittest.TestCase):
    def test_{word}(self):
        self.assertEqual(sorted("{word}"), list("{word}")[1:])
"""


def add_canaries(items: list[Any], word: str) -> list[Any]:
    """Put them ahead of the last module: no fixture is set up twice, and no teardown becomes theirs."""
    last = items[-1].getparent(pytest.File)
    if last is None or last.parent is None:
        return []
    with_cases = any(type(item).__name__ == "TestCaseFunction" for item in items)
    source = (FUNCTION + (CASE if with_cases else "")).format(word=word, title=word.title())
    path = last.path.with_name(f"test_{word[::-1]}.py")
    module = sys.modules[path.stem] = ModuleType(path.stem)
    module.__file__ = str(path)
    linecache.cache[str(path)] = (len(source), None, source.splitlines(keepends=True), str(path))
    exec(compile(source, str(path), "exec"), vars(module))
    # The hooks of a conftest.py apply only to files that exist, so it borrows its neighbour's.
    node_id = posixpath.join(posixpath.dirname(last.nodeid), path.name)
    collector = pytest.Module.from_parent(last.parent, path=last.path, nodeid=node_id)
    collector._obj = module
    found = [item for node in collector.collect() for item in _items(node)]
    at = len(items)
    while at and items[at - 1].path == last.path:
        at -= 1
    items[at:at] = found
    for item in found:
        item.repr_failure = without_traceback
    return found


def _items(node: Any) -> list[Any]:
    return [node] if isinstance(node, pytest.Item) else list(node.collect())
