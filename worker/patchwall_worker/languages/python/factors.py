"""tox's names of environments, and the conditions on their factors."""

import itertools
import re
from collections.abc import Collection

MOST_NAMES = 500
_CONDITIONAL = re.compile(r"([\w!{},. -]+):\s+(.*)")
_BRACES = re.compile(r"\{([^{}]*)\}")


def spelt_out(text: str) -> list[str]:
    """`py{311,312}-a, lint` is three names."""
    found: list[str] = []
    for name in re.findall(r"(?:\{[^{}]*\}|[^\s,{}])+", text)[:MOST_NAMES]:
        parts = (part.replace(" ", "").split(",") for part in _BRACES.split(name))
        found += map("".join, itertools.islice(itertools.product(*parts), MOST_NAMES - len(found)))
    return found


def if_it_applies(line: str, factors: Collection[str]) -> str:
    """The line without its condition, or nothing. `a,b` asks for either, `a-b` for both, `!a` for no `a`."""
    if not (conditional := _CONDITIONAL.fullmatch(line)):
        return line
    either = (name.split("-") for name in spelt_out(conditional[1]))
    applies = any(all((f.lstrip("!") in factors) != f.startswith("!") for f in each) for each in either)
    return conditional[2] if applies else ""
