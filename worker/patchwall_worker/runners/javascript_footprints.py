"""Reads what footprints.cjs has written down, turn by turn, as the keys of a map."""

import re
from collections import defaultdict
from collections.abc import Callable

from pydantic import TypeAdapter, ValidationError

from patchwall_core.maps import ANYTHING

LOG = "/tmp/patchwall-node/footprints"
_LINE = TypeAdapter(tuple[str, str])


def read_footprints(log: bytes, is_product: Callable[[str], bool]) -> dict[str, set[str]]:
    """By file of tests, and under "" for all."""
    turns, uses = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    try:
        for turn, key in map(_LINE.validate_json, log.splitlines()):
            turns[turn].add(key)
    except ValidationError:
        return {"": {ANYTHING}}
    for keys in turns.values():
        files = {key.removeprefix("tests ") for key in keys if key.startswith("tests ")}
        # A build has made it, from any of the tree's files.
        is_built = any(key.startswith("uses ") and is_product(key.removeprefix("uses ")) for key in keys)
        used = {re.sub("^uses ", "read ", key) for key in keys if not key.startswith("tests ")}
        for file in files or [""]:
            uses[file] |= used | ({ANYTHING} if is_built else set())
    return uses
