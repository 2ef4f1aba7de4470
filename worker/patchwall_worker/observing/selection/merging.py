"""Adds to a map what a later run has recorded."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from patchwall_core.diff import compare
from patchwall_core.maps import ANYTHING, EARLY, SHARED, TestMap, file_of, packed, unpacked
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.observing.edits import WORD
from patchwall_worker.observing.selection.choice import Impact, WholeSuite, impact_of, ties
from patchwall_worker.project import Project
from patchwall_worker.syntax import without_prose

MANY_FILES = 30
"""Up to this many, Python's recorder looks at the state after each one."""


class _Turns(NamedTuple):
    """The files of one run, as bits."""

    present: int
    edited: int
    affected: int
    is_general: bool
    """The change may also reach any other."""


class Edits(NamedTuple):
    words: set[str]
    """Those that are new in the source."""
    code: dict[str, set[str]]
    """For each cut file in which only functions change, their keys."""


def edits_of(project: Project, seen: TestMap, old: Tree, new: Tree) -> Edits:
    paths, trees = old.changed(new), (project.inner(old), project.inner(new))
    source = [path for path in paths if CODE.fullmatch(path) and project.role(path) != "test"]
    cut = seen.cut_files.intersection(map(project.from_root, paths))
    code = {file: keys for file in cut if (keys := project.runner.edited_code(file, *trees)) is not None}
    return Edits(_new_words(old, new, source), code)


def merged(old: TestMap, new: TestMap | None, impact: Impact, ran: set[str], edits: Edits | None) -> TestMap:
    """`ran` are the files that had a turn. There are `edits` where that was in one process."""
    if not new or new.obstacle:
        raise WholeSuite(one_line(new.obstacle) if new else "the selected run left no record")
    changed, cut = set(impact.changed), old.cut_files
    ran = ran | changed.intersection(new.files) - cut  # One with no test to run is still collected.
    both = TestMap(files=old.files | {file: seconds for file, seconds in new.files.items() if file in ran})
    uses, leaves, groups = _renumbered(new, list(both.files))
    present, touched = both.bits(ran), old.with_parts(impact.affected) | both.bits(changed - cut)
    edited = (
        both.bits(unit for unit in ran if file_of(unit) in changed) & touched | both.everyone & ~old.everyone
    )
    affected, is_general = present & (touched | edited), bool(impact.affected & SHARED)
    collected = both.bits(cut) & (-1 if is_general else impact.affected | both.bits(changed))
    are_many = len(set(map(file_of, both.files))) > MANY_FILES
    hidden = {}
    if edits:
        turns = _Turns(present, edited & ~_unedited_parts(old, uses, edits), affected, is_general)
        hidden = _behind_caches(old, uses, turns, edits.words)
    for key, bits in leaves.items():
        # Where files are many, several are looked at together. Those out of the change's reach act as before,
        # and one that is known to leave this state explains it.
        known = unpacked(old.leaves.get(key, "0"))
        reached = present if is_general and not known else affected | old.users(ANYTHING)
        leaves[key] = known | bits & (collected | (edited if bits & known and are_many else reached))
    # A function's name may have been lost in compiling since, which only the want of callers can show.
    earlier = old.uses | {
        key: packed(old.users(key) & ~present) for key in old.uses if key.startswith("calls ")
    }
    uses = {key: bits | unpacked(earlier.get(key, "0")) for key, bits in uses.items()}
    return old.model_copy(
        update={
            "files": both.files,
            "uses": earlier | {key: packed(bits) for key, bits in uses.items()},
            "hidden": {key: packed(bits) for key, bits in hidden.items() if bits},
            "leaves": old.leaves | {key: packed(bits) for key, bits in leaves.items() if bits},
            "groups": tuple(dict.fromkeys([*old.groups, *map(packed, groups)])),
            "loaded": new.loaded,
            "imported": new.imported,
        }
    )


def _unedited_parts(old: TestMap, uses: dict[str, int], edits: Edits) -> int:
    """Those of edited files that run none of the edited functions."""
    found = 0
    for file, keys in edits.code.items():
        users = reduce(or_, (uses.get(key, 0) for key in keys), old.users(*keys))
        found |= old.with_parts(old.bits([file])) & ~users
    return found


def _behind_caches(old: TestMap, uses: dict[str, int], turns: _Turns, written: set[str]) -> dict[str, int]:
    """One file may have filled a cache for another, which then shows none of the code behind it.

    So an edited file gets every key of the run, and an affected one those that the change may have led to.
    Such a guess lasts until the file takes part in a run in which nobody uses the key.
    """
    present, edited, affected, is_general = turns
    # Whoever called a newly named function on the base also has the keys of what that function calls.
    called = (key for key, bits in uses.items() if bits & present and key.startswith("code "))
    named = (key for key in called if re.split(r"[ .]", key)[-1] in written)
    callers = {bits for bits in map(old.seen_users, named) if bits and affected & ~edited & ~bits}
    hidden = {key: unpacked(bits) & (-1 if uses.get(key) else ~present) for key, bits in old.hidden.items()}
    for key, bits in uses.items():
        known = old.seen_users(key)
        if not bits & present or (key == ANYTHING and not bits & ~known & ~edited):
            continue
        guess = hidden.get(key, 0) | edited
        if bits & ~(known | edited | SHARED) or any(not each & ~known for each in callers):
            guess |= present if is_general and not known else affected
        hidden[key] = guess & ~(known | bits)
    return hidden


def _new_words(old: Tree, new: Tree, paths: Sequence[str]) -> set[str]:
    """Those of the added code that are in none of the removed."""
    words = set[str]()
    was, now = (
        Tree.of({p: without_prose(p, tree.read(p)) for p in paths if p in tree}) for tree in (old, new)
    )
    for file in compare(was, now, context=0):
        before, after = (set(WORD.findall(" ".join(lines.values()))) for lines in (file.removed, file.added))
        words |= after - before
    return words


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


def side_effects(project: Project, old: TestMap, new: TestMap, tree: Tree, impact: Impact) -> Impact:
    """With what the run has shown the change to do beyond the files that it was known to reach."""
    for name in sorted(set(old.loaded).symmetric_difference(new.loaded)):
        path = project.outer_path(name)
        cause = f"the change decides whether {one_line(name, 120)} is imported"
        if name in new.loaded and path in tree:  # That is the same as if the module were new.
            own = impact_of(project, old, tree.with_files({path: None}), tree, may_guess=True)
            reached, impact = (
                own.affected,
                replace(impact, is_tentative=impact.is_tentative or own.is_tentative),
            )
        else:
            reached = 0 if name in impact.changed and path not in tree else SHARED
        impact = impact.widened(reached, cause * (reached & SHARED))
    for key in ties(new):
        impact = impact.widened(writers := unpacked(new.leaves[key]) & ~unpacked(old.leaves.get(key, "0")))
        if writers and key.startswith(EARLY):
            impact = replace(impact, acts_on_import=True)
    # A file that looks like the samples beside it, and is no test itself, may be one that they look for.
    kinds = {_kind_of(path) for path in impact.changed if path not in new.files and not CODE.fullmatch(path)}
    impact = impact.widened(new.bits(file for file in new.files if _kind_of(file) in kinds))
    littering = "a test now leaves a file in the tree, and any other may look for it"
    return impact.widened(SHARED, littering) if has_new_litter(old, new) else impact


def _kind_of(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), posixpath.splitext(path)[1] or path


def has_new_litter(old: TestMap, new: TestMap) -> bool:
    keys = filter(_is_litter, new.leaves)
    return any(unpacked(new.leaves[key]) & ~unpacked(old.leaves.get(key, "0")) for key in keys)


def _is_litter(key: str) -> bool:
    """Tools keep their caches in hidden folders, under names that vary."""
    how, _, folder = key.partition(" ")
    return how == "list" and not re.search(r"(^|/)(\.\w|__pycache__)", folder)
