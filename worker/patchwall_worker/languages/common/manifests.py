"""Mixes manifests that have been read into tables."""

import tomllib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from patchwall_core.tree import Tree
from patchwall_worker.runners.tally import table

Table = dict[str, Any]
FollowsTests = Callable[[tuple[str, ...]], bool]


@lru_cache(maxsize=64)
def parse_toml(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def mix_manifest(
    path: str,
    source: Tree,
    tests: Tree,
    read: Callable[[str], Table],
    write: Callable[[Table], str],
    follows_tests: FollowsTests,
) -> bytes | None:
    """`follows_tests` is asked about each key, with the keys above it."""
    if path not in source:
        return None
    ours, theirs = read(source.text(path)), read(tests.text(path))
    mixed = _mixed(ours, theirs, follows_tests, ())
    if not (ours and theirs) or mixed == ours:
        return source.read(path)
    return tests.read(path) if mixed == theirs else write(mixed).encode()


def _mixed(source: Table, tests: Table, follows_tests: FollowsTests, above: tuple[str, ...]) -> Table:
    mixed: Table = {}
    for key in source | tests:
        ours, theirs = source.get(key), tests.get(key)
        if follows_tests((*above, key)):
            mixed |= {key: theirs} if key in tests else {}
        elif len(above) < 3 and isinstance(source.get(key, theirs), dict):
            inner = _mixed(table(ours), table(theirs), follows_tests, (*above, key))
            mixed |= {key: inner} if inner or ours == {} else {}
        elif key in source:
            mixed[key] = ours
    return mixed
