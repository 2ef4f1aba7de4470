"""Texts that a regular expression of the project's is likely to match."""

import importlib
import random
import re
import string
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

_LONGEST, _MOST_PARTS = 300, 200
_ANY = "aabcB12 -.,"
_CATEGORIES = {"DIGIT": string.digits, "SPACE": "   \t", "WORD": "abcXY01_"}


@dataclass(frozen=True)
class Pattern:
    """The pattern is only parsed, never run. Assertions and references to groups are passed over."""

    text: str

    def match(self, chance: random.Random) -> str:
        return "".join(islice(_parts(_parsed(self.text), chance), _MOST_PARTS))


@lru_cache(maxsize=256)
def _parsed(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            in_python = re.sub(r"\(\?<(?=\w)", "(?P<", text) if len(text) <= _LONGEST else ""
            return importlib.import_module("re._parser").parse(in_python)
    except (re.error, ValueError, OverflowError, RecursionError):
        return ()


def _parts(nodes: Any, chance: random.Random) -> Iterator[str]:
    yield ""  # So that even a repetition of nothing counts towards the limit.
    for code, given in nodes:
        if code.name.endswith("_REPEAT"):
            least, most, inner = given
            for _ in range(min(least + chance.choice((0, 1, 1, 2, 4)), most)):
                yield from _parts(inner, chance)
        elif code.name in ("SUBPATTERN", "BRANCH"):
            yield from _parts(given[-1] if code.name == "SUBPATTERN" else chance.choice(given[1]), chance)
        elif code.name == "IN":
            is_negated = given[0][0].name == "NEGATE"
            kind, member = chance.choice(given)
            yield chance.choice(_ANY) if is_negated else _character(kind, member, chance)
        else:
            yield _character(code, given, chance)


def _character(code: Any, given: Any, chance: random.Random) -> str:
    if code.name in ("LITERAL", "RANGE"):
        found = chr(given if code.name == "LITERAL" else chance.randint(*given))
        return found if found.isprintable() or found.isspace() else ""
    if code.name == "CATEGORY":
        return chance.choice(_CATEGORIES.get(given.name.removeprefix("CATEGORY_"), "ab"))
    return chance.choice(_ANY) if code.name in ("ANY", "NOT_LITERAL") else ""
