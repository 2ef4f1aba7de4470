"""Adds to a map what a later run has recorded. That only ever widens a choice."""

import re
from functools import cache

from patchwall_core.maps import SHARED, TestMap, packed, unpacked
from patchwall_core.text import one_line
from patchwall_worker.observing.selection.choice import Impact, WholeSuite

MANY_FILES = 30
"""Up to this many, Python's recorder looks at the state after each one."""


def merged(old: TestMap, new: TestMap | None, impact: Impact, ran: set[str], *, shared: bool) -> TestMap:
    """`ran` are the files that had a turn. With `shared`, they had it in one process."""
    if not new or new.obstacle:
        raise WholeSuite(one_line(new.obstacle) if new else "the selected run left no record")
    files = old.files | {file: seconds for file, seconds in new.files.items() if file in ran}
    uses, leaves, groups = _renumbered(new, list(files))
    both = TestMap(files=files)
    edited = both.bits(ran.intersection(impact.changed)) | both.everyone & ~old.everyone
    present = both.bits(ran)
    affected = present if impact.affected & SHARED else present & (impact.affected | edited)
    for key, bits in uses.items():
        known = old.users(key)
        if shared and bits & ~SHARED:
            # One file may have filled a cache for another, which then shows none of the code behind it.
            bits |= affected if bits & ~(known | edited | SHARED) else 0
            bits |= edited if bits & present else 0
        uses[key] = bits | known
    for key, bits in leaves.items():
        known = unpacked(old.leaves.get(key, "0"))
        # Several bits are files that were looked at together, and a known one explains what was found.
        leaves[key] = (
            known if bits & known and bits & (bits - 1) and len(files) > MANY_FILES else bits | known
        )
    return old.model_copy(
        update={
            "files": files,
            "uses": old.uses | {key: packed(bits) for key, bits in uses.items()},
            "leaves": old.leaves | {key: packed(bits) for key, bits in leaves.items()},
            "groups": tuple(dict.fromkeys([*old.groups, *map(packed, groups)])),
            "loaded": new.loaded,
        }
    )


def _renumbered(seen: TestMap, files: list[str]) -> tuple[dict[str, int], dict[str, int], list[int]]:
    places = {file: 2 << at for at, file in enumerate(files)}
    is_alike = all(one == other for one, other in zip(seen.files, files, strict=False))

    @cache
    def moved(text: str) -> int:
        bits = unpacked(text)
        if is_alike:
            return bits & ((2 << len(files)) - 1)
        return bits & SHARED | sum(places.get(file, 0) for file in seen.named(bits))

    uses, leaves = ({key: moved(bits) for key, bits in each.items()} for each in (seen.uses, seen.leaves))
    return uses, leaves, list(map(moved, seen.groups))


def general_effect(old: TestMap, new: TestMap, impact: Impact) -> str:
    """What the change has turned out to do to every test, as a clause. Empty for nothing."""
    if others := sorted(set(old.loaded).symmetric_difference(new.loaded).difference(impact.changed)):
        return f"the change decides whether {one_line(others[0], 120)} is imported"
    for key in filter(_is_litter, new.leaves):
        if unpacked(new.leaves[key]) & ~unpacked(old.leaves.get(key, "0")):
            return "a test now leaves a file in the tree, and any other may ask whether it exists"
    return ""


def _is_litter(key: str) -> bool:
    """Tools keep their caches in hidden folders, under names that vary."""
    how, _, folder = key.partition(" ")
    return how == "list" and not re.search(r"(^|/)(\.\w|__pycache__)", folder)
