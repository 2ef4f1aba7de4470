"""Comments that a patch adds to silence a type checker or a linter."""

import re
from collections import Counter

from patchwall_core.diff import compare
from patchwall_core.text import one_line
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree

MOST_NOTES = 10
_SUFFIXES = re.compile(r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|astro)$")
_OF_TYPES = r"[/*]\s*@ts-(ignore|nocheck|expect-error)|#\s*((type|pyright|ty):\s*ignore|mypy:\s*\w)"
_OF_LINTERS = (
    r"[/*]\s*((es|ox)lint-disable|biome-ignore)|#\s*((ruff: *|flake8: *)?(?i:noqa)|pylint:\s*disable)"
)


def find_suppressions(base: Tree, patched: Tree, *, of_linters: bool) -> list[Attention]:
    pattern = re.compile(f"{_OF_TYPES}|{_OF_LINTERS}" if of_linters else _OF_TYPES)
    paths = [
        path
        for path in base.changed(patched)
        if _SUFFIXES.search(path) and (path not in patched or pattern.search(patched.text(path)))
    ]
    notes = []
    for file in compare(base, base.taking(patched, paths), context=0):
        # One that stays on an edited line, or moves within its file, is not new.
        old = Counter(found[0] for text in file.removed.values() if (found := pattern.search(text)))
        was_there = set(map(str.strip, file.removed.values()))
        for line, text in sorted(file.added.items(), key=lambda each: each[1].strip() not in was_there):
            if not (found := pattern.search(text)):
                continue
            old[found[0]] -= 1
            if old[found[0]] < 0:
                message = (
                    f"A new comment silences a check: {one_line(text[found.start() :].lstrip('/*# '), 120)}"
                )
                notes.append(Attention(kind="check_silenced", message=message, path=file.path, line=line))
    return notes[:MOST_NOTES]
