"""Cuts a long file of tests into parts that can be chosen apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any
from unittest import TestCase

import pytest

from .leftovers import may_change

SEPARATOR = "::"
NEW_TESTS = 0
"""The number of the part for the tests that a file has gained since it was cut."""


def part_name(file: str, number: int) -> str:
    return f"{file}{SEPARATOR}{number}"


def shared_fixtures(item: Any) -> Iterator[str]:
    """The id of the module or class for which each of its fixtures is made, if that outlives the test."""
    declared = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    # While the test runs, these include the ones that it has asked for by `getfixturevalue`.
    active = getattr(getattr(item, "_request", None), "_fixture_defs", {})
    for fixture in chain(*declared.values(), active.values()):
        # pytest gives every TestCase a fixture for setUpClass.
        is_idle = fixture.argname.startswith("_unittest_setUpClass") and all(
            getattr(getattr(item.cls, step), "__func__", None) is getattr(TestCase, step).__func__
            for step in ("setUpClass", "tearDownClass")
        )
        if fixture.scope == "module":
            yield item.getparent(pytest.File).nodeid
        elif fixture.scope == "class" and not is_idle:
            yield (item.getparent(pytest.Class) or item.getparent(pytest.File)).nodeid


def _changeable_parameters(item: Any) -> Iterator[int]:
    values = getattr(getattr(item, "callspec", None), "params", {}).values()
    return (id(value) for value in values if may_change(value))


def first_part(items: list[Any], seconds: Mapping[str, float], least: float) -> list[Any]:
    """It takes at least so long, and shares no fixture or parameter with a later test."""
    ties = [(item.nodeid, *shared_fixtures(item), *_changeable_parameters(item)) for item in items]
    last = {tie: at for at, own in enumerate(ties) for tie in own}
    left = sum(seconds.get(item.nodeid, 0) for item in items)
    taken, end = 0.0, 0
    for at, item in enumerate(items[:-1]):
        taken += seconds.get(item.nodeid, 0)
        end = max(end, *(last[tie] for tie in ties[at]))
        # A slow test gets a part of its own.
        is_full = taken >= least or (taken >= least / 2 and seconds.get(items[at + 1].nodeid, 0) >= least)
        if at == end and is_full and left - taken >= least / 2:
            return items[: at + 1]
    return items
