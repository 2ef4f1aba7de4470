"""Which files of tests a change calls for. It runs nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from patchwall_core.maps import ANYTHING, EARLY, NEW_TESTS, SHARED, TestMap, unpacked
from patchwall_core.results import TestResult, TestRun
from patchwall_core.text import counted, one_line
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import Mentions, is_build_file
from patchwall_worker.observing.selection.unopened import (
    changes_mode,
    only_for_the_build,
    relisted_folders,
    unopened,
)
from patchwall_worker.project import Project

LEAST_GAIN = 0.1
"""Unless this share of the time is saved, the whole suite runs, which leaves no doubt."""
TURNED_OFF = "selection is turned off"
_OF_A_MEMBER = re.compile(r"^(name \w+) (\w+)$")
"""A module or a class has gained a member. It can be reached through either name."""


class WholeSuite(Exception):
    """Its message is the reason, as a clause."""

    @property
    def why(self) -> str:
        return f"The whole suite runs, since {self}."


@dataclass(frozen=True)
class Impact:
    changed: Sequence[str]
    """As the project spells them."""
    affected: int
    """The files of tests that the change reaches directly, as bits of the map."""
    cause: str = ""
    """With SHARED among the bits, why, as a clause."""
    acts_on_import: bool = True
    """False if every file leaves the same state as before while it is collected."""
    is_tentative: bool = False
    """The change runs on import, and only a run can show what it leaves for the tests to find."""

    def widened(self, bits: int, cause: str = "") -> "Impact":
        return replace(self, affected=self.affected | bits, cause=self.cause or cause)


def unused(changed: Sequence[str], others: str = "the other tests") -> str:
    more = f" and {counted(len(changed) - 3, 'other file')}" * (len(changed) > 3)
    return (
        f"On the base, {others} used nothing that changes in {one_line(', '.join(changed[:3]), 240)}{more}."
    )


def impact_of(
    project: Project,
    seen: TestMap,
    old: Tree,
    new: Tree,
    touched: Collection[str] | None = None,
    *,
    may_guess: bool = False,
) -> Impact:
    """`seen` is the map of `old`, and `touched` what any process of its run opened.

    With `may_guess`, the caller checks a tentative answer against a run.
    """
    paths, mentions = old.changed(new), Mentions(new, project.role, project.root)
    impact = Impact([project.from_root(path) for path in paths], 0)
    if not project.config.test.selection:
        impact = impact.widened(SHARED, TURNED_OFF)
    harmless = unopened(project, touched, old, new) | only_for_the_build(project, touched, old, new)
    for path in (p for p in paths if p not in harmless or f"read {project.from_root(p)}" in seen.uses):
        reached = (
            _reached_by_build_file(project, seen, path, old, new, touched)
            if is_build_file(path, new)
            else _reached_by(project, seen, path, old, new, mentions)
        )
        if (
            may_guess
            and (guess := _guess(project, seen, path, old, new, touched)) is not None
            and _is_less(seen, guess, reached)
        ):
            reached, impact = guess, replace(impact, is_tentative=True)
        # What such a file leaves in place of a library's function is the tests' own code.
        is_setter = project.role(path) == "test" and seen.with_parts(reached) & unpacked(seen.setters)
        reached |= SHARED if is_setter else 0
        cause = f"the change to {one_line(path, 120)} may affect any test"
        impact = impact.widened(reached, cause if reached & SHARED else "")
    impact = impact.widened(_importers(seen, seen.bits(impact.changed)))
    inside, trees = project.inner_paths(paths), (project.inner(old), project.inner(new))
    is_alike = len(inside) == len(paths) and all(project.runner.loads_alike(path, *trees) for path in inside)
    # A run shows exactly what the collection leaves, and then no file is chosen for what it might.
    if may_guess and seen.imported and not (is_alike or impact.is_tentative):
        least, most = (needed(seen, impact.affected, on_import=each) for each in (False, True))
        impact = replace(impact, is_tentative=_is_less(seen, least, most))
    return replace(impact, acts_on_import=not (is_alike or impact.is_tentative))


def _importers(seen: TestMap, files: int) -> int:
    """The other files of tests that import any of these."""
    links = _links(seen, f"{EARLY}import ") if files else set()
    return _spread(files, {(file, others & ~file) for file, others in links}) & ~files


def _is_less(seen: TestMap, one: int, other: int) -> bool:
    saved = seen.seconds(seen.with_parts(other)) - seen.seconds(seen.with_parts(one))
    return not one & SHARED and (bool(other & SHARED) or saved > LEAST_GAIN * seen.seconds(seen.everyone))


def _guess(
    project: Project, seen: TestMap, path: str, old: Tree, new: Tree, touched: Collection[str] | None
) -> int | None:
    if not (seen.imported and project.inner_paths([path])) or changes_mode(path, old, new):
        return None
    own = project.from_root(path)
    is_opened = touched is None or path in touched or seen.users(f"read {own}", f"code {own} <module>")
    if path in old and path in new and not is_opened:
        return project.runner.likely_affected_unopened(seen)
    if is_build_file(path, new):
        return None
    guess = project.runner.likely_affected(own, project.inner(old), project.inner(new), seen)
    if guess is None:
        return None
    return guess | seen.bits([own]) | _readers(project, seen, path, old, new) & ~SHARED


def _readers(project: Project, seen: TestMap, path: str, old: Tree, new: Tree) -> int:
    """Those that read the file, and those that list its folder if it comes or goes."""
    relisted = () if path in old and path in new else relisted_folders(path, old, new)
    return seen.users(f"read {project.from_root(path)}", *(f"list {project.from_root(f)}" for f in relisted))


def _reached_by_build_file(
    project: Project, seen: TestMap, path: str, old: Tree, new: Tree, touched: Collection[str] | None
) -> int:
    if touched is None or path not in old or path not in new or changes_mode(path, old, new):
        return SHARED
    files = [path, *(each for each in touched if each in old)]
    if len(opened := project.inner_paths(files)) < len(files):
        return SHARED
    trees = project.inner(old), project.inner(new)
    return project.runner.affected_by_build_file(project.from_root(path), *trees, seen, opened)


def _reached_by(project: Project, seen: TestMap, path: str, old: Tree, new: Tree, mentions: Mentions) -> int:
    if changes_mode(path, old, new):
        return SHARED
    own, is_in_both = project.from_root(path), path in old and path in new
    readers = _readers(project, seen, path, old, new)
    reached = readers | seen.bits([own])
    if project.inner_paths([path]):
        trees = project.inner(old), project.inner(new)
        if own in seen.cut_files and (parts := project.runner.affected_parts(own, *trees, seen)) is not None:
            return readers | parts
        if (by_code := project.runner.affected_tests(own, *trees, seen)) is not None:
            return reached | by_code
    # Native code and compilers read files unseen, and so does a test for whether one exists.
    is_known = (is_in_both and seen.readers(own)) or (
        project.role(path) == "source" and mentions.inert([path])
    )
    return reached | seen.users(f"load {own}") if is_known and not project.runner.embeds_files else SHARED


def needed(seen: TestMap, affected: int, *, on_import: bool = True) -> int:
    """Add the files that get state from the affected ones, then those that leave state for any of these."""
    always = seen.users(ANYTHING) | unpacked(seen.setters)
    if (affected | always) & SHARED:
        return seen.everyone
    links = _links(seen)
    affected = _spread(affected, links | _cuts(seen) | (_links(seen, EARLY) if on_import else set()))
    return _spread(seen.with_parts(affected | always), {(readers, writers) for writers, readers in links})


def independent_sets(seen: TestMap, files: int) -> list[int]:
    """These files, in sets between which no state passes. The parts of a file stay together."""
    whole = {(parts, parts) for _, parts in _cuts(seen)}
    pairs = (pair for link in _links(seen) | whole for pair in (link, link[::-1]))
    links, sets = {(one & files, other & files) for one, other in pairs}, []
    while files:
        sets.append(_spread(files & -files, links))
        files &= ~sets[-1]
    return sets


def _cuts(seen: TestMap) -> set[tuple[int, int]]:
    """Pairs of a file that is cut, and of that file with its parts."""
    return {(bit := seen.bits([file]), seen.with_parts(bit)) for file in seen.cut_files}


def ties(seen: TestMap) -> set[str]:
    """The keys of the state that is no cache."""
    caches = set(seen.caches)
    return {key for key in seen.leaves.keys() - caches if _OF_A_MEMBER.sub(r"name \2", key) not in caches}


def _links(seen: TestMap, early: str = "") -> set[tuple[int, int]]:
    """Pairs of the files that leave some state, and of those that can meet it. `early` starts its key."""
    links = {(unpacked(group), unpacked(group)) for group in seen.groups}
    keys = ties(seen)
    for key in (key for key in keys if (key.startswith(early) if early else not key.startswith(EARLY))):
        writers, name = unpacked(seen.leaves[key]) & ~SHARED, key.removeprefix(EARLY)
        readers = (
            seen.everyone
            if name.startswith(ANYTHING)
            else seen.seen_users(_OF_A_MEMBER.sub(r"\1", name)) & ~SHARED
        )
        links.add((writers, writers | readers))
    return {(writers, readers) for writers, readers in links if readers & (readers - 1)}


def _spread(bits: int, links: set[tuple[int, int]]) -> int:
    while reached := {link for link in links if link[0] & bits}:
        links = links - reached
        for _, target in reached:
            bits |= target
    return bits


def saves_enough(seen: TestMap, files: int) -> bool:
    return files != seen.everyone and seen.seconds(~files) >= LEAST_GAIN * seen.seconds(seen.everyone)


def chosen(seen: TestMap, impact: Impact) -> tuple[int, str]:
    """The files to run, and why, as a sentence."""
    files = needed(seen, impact.affected, on_import=impact.acts_on_import)
    if saves_enough(seen, files):
        return files, unused(impact.changed)
    cause = impact.cause or "the change may affect the tests that take most of its time"
    return seen.everyone, WholeSuite(cause).why


def fares_alike(before: TestResult, after: TestResult) -> bool:
    """Subtests are often named after random inputs, so one that passes may come or go."""
    statuses = {before.status, after.status}
    return len(statuses) == 1 or (statuses == {"passed", "missing"} and bool(before.part_of or after.part_of))


def ids_by_file(project: Project, run: TestRun, files: Collection[str] = ()) -> dict[str, list[str]]:
    """Without subtests. The `files` are known ones, which spares most ids a closer look."""
    found = defaultdict[str, list[str]](list)
    for test_id in (i for i, result in run.results.items() if not result.part_of):
        file = start if (start := test_id.partition("::")[0]) in files else project.identify(test_id).file
        # An id that is a file stands for a module that skipped itself, which is collected in any case.
        if file and file != test_id:
            found[file].append(test_id)
    return found


def ids_by_unit(project: Project, run: TestRun, seen: TestMap) -> dict[str, list[str]]:
    """By file, or by part where a file is cut."""
    found = ids_by_file(project, run, seen.files)
    parts = {test_id: name for name, ids in seen.parts.items() for test_id in ids}
    for file in seen.cut_files:
        for test_id in found.pop(file, ()):
            found.setdefault(parts.get(test_id, file + NEW_TESTS), []).append(test_id)
    return found


def spared(project: Project, known: TestRun, seen: TestMap, files: int) -> tuple[str, ...]:
    """The tests outside these files."""
    tests = ids_by_unit(project, known, seen)
    return tuple(test_id for file in seen.named(~files) for test_id in tests.get(file, ()))
