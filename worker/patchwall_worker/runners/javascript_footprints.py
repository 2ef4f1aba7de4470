"""Reads what footprints.cjs has written down, turn by turn, as the keys of a map."""

import re
from collections import defaultdict
from collections.abc import Callable

from pydantic import TypeAdapter, ValidationError

from patchwall_core.maps import ANYTHING

LOG = "/tmp/patchwall-node/footprints"
_LINE = TypeAdapter(tuple[str, str])
_ONLY_HINTS = ("tests ", "text ", "finds ")
_MODULE = re.compile(r"\.[cm]?[jt]sx?$")


def function_key(path: str, name: str) -> str:
    """The same for the names that compilers make of one, such as `_name` and `name2`."""
    bare = re.sub(r"(?<![\d$_])[\d$_]+$", "", name).lstrip("_#")
    return f"calls {path} {'default' if re.search('(^|_)default$', bare) else bare}"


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
        found = (key.partition(" ")[2] for key in keys if key.startswith(("uses ", "finds ")))
        is_built = any(map(is_product, found))
        used = {_key_of(key, keys) for key in keys if key != "traced" and not key.startswith(_ONLY_HINTS)}
        for file in files or [""]:
            uses[file] |= used | ({ANYTHING} if is_built else set())
    return uses


def _key_of(key: str, turn: set[str]) -> str:
    """`load` is for a module of whose functions the turn depends only on those that it was seen to call."""
    how, _, rest = key.partition(" ")
    if how == "calls":
        path, _, name = rest.rpartition(" ")
        return function_key(path, name)
    is_traced = "traced" in turn and f"text {rest}" not in turn and _MODULE.search(rest)
    return key if how != "uses" else f"{'load' if is_traced else 'read'} {rest}"
