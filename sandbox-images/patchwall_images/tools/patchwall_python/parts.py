"""Cuts a long file of tests into parts that can be chosen apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any
from unittest import TestCase

import pytest

SEPARATOR = "::"
NEW_TESTS = 0
"""The number of the part for the tests that a file has gained since it was cut."""


def part_name(file: str, number: int) -> str:
    return f"{file}{SEPARATOR}{number}"


def shared_fixtures(item: Any) -> Iterator[object]:
    """The module or class for which each of its fixtures is made, if that outlives the test."""
    fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    for name, definitions in fixtures.items():
        scopes = {each.scope for each in definitions}
        # pytest gives every TestCase a fixture for setUpClass.
        is_idle = name.startswith("_unittest_setUpClass") and all(
            getattr(getattr(item.cls, step), "__func__", None) is getattr(TestCase, step).__func__
            for step in ("setUpClass", "tearDownClass")
        )
        if "module" in scopes:
            yield item.getparent(pytest.File)
        elif "class" in scopes and not is_idle:
            yield item.getparent(pytest.Class) or item.getparent(pytest.File)


def first_part(items: list[Any], seconds: Mapping[str, float], least: float) -> list[Any]:
    """It takes at least so long, and shares no fixture with a later test."""
    ties = [(item.nodeid, *shared_fixtures(item)) for item in items]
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
