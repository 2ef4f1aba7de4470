"""Tables of settings, as TOML has them."""

from collections.abc import Iterator, Mapping
from typing import Any


def merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    both = (key for key in upper if isinstance(upper[key], dict) and isinstance(lower.get(key), dict))
    return {**lower, **upper, **{key: merged(lower[key], upper[key]) for key in both}}


def leaves(table: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is no table, with the keys that lead to it."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value
