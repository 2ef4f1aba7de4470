"""Path patterns as .gitignore writes them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def escaped(path: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", path)


def matches(path: str, patterns: Sequence[str]) -> bool:
    return bool(patterns) and _compiled(tuple(patterns)).match_file(path)
