"""Which JDK a project asks for."""

import re
from collections.abc import Iterable

from patchwall_core.tree import Tree

Range = tuple[int, int]
"""The oldest and the newest major version that will do."""
ANY: Range = (8, 99)
_PINS = {
    ".java-version": r"\A\s*(\S+)",
    ".sdkmanrc": r"(?m)^\s*java\s*=\s*(\S+)",
    ".tool-versions": r"(?m)^java\s+(\S+)",
}
_LAST_TO_COMPILE = {6: 11, 7: 19}


def major(version: str) -> int | None:
    """Of `1.8`, `21.0.2-tem`, `temurin-17.0.9+9` or `openjdk64-11`."""
    found = re.search(r"(?<![a-zA-Z\d])(?:1[._](?=\d))?(\d{1,2})(?!\d)", version)
    return int(found[1]) if found else None


def for_level(level: str) -> Range:
    """The JDKs that compile for this language level."""
    if not (number := major(level)):
        return ANY
    return (number, ANY[1]) if number >= 8 else (8, _LAST_TO_COMPILE.get(number, 8))


def exactly(version: str) -> Range:
    return (max(number, 8),) * 2 if (number := major(version)) else ANY


def choose(tree: Tree, wishes: Iterable[Range]) -> Range:
    """The build's wishes come first, then version managers' files. One against those before it is void."""
    pins = (found[1] for path, pattern in _PINS.items() if (found := re.search(pattern, tree.text(path))))
    oldest, newest = ANY
    for low, high in (*wishes, *map(exactly, pins)):
        if max(oldest, low) <= min(newest, high):
            oldest, newest = max(oldest, low), min(newest, high)
    return oldest, newest
