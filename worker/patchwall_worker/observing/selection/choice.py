"""Which files of tests a change calls for. It runs nothing."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from patchwall_core.results import ANYTHING, LATE, SHARED, TestMap, TestRun, unpacked
from patchwall_core.text import counted, one_line
from patchwall_core.tree import LINK, SUBMODULE, Tree
from patchwall_worker.languages.common.prose import Mentions, is_build_file
from patchwall_worker.project import Project

LEAST_GAIN = 0.5
"""A selected run is recorded, which can double its time. It must leave this share of the time out."""


class WholeSuite(Exception):
    """Its message is the reason, as a clause."""

    @property
    def why(self) -> str:
        return f"The whole suite runs, since {self}."


@dataclass(frozen=True)
class Choice:
    changed: Sequence[str]
    """As the project spells them."""
    affected: int
    """The files of tests that the change reaches directly, as bits of the map."""
    without: tuple[str, ...]
    saved_seconds: float
    least_gain: float

    @property
    def why(self) -> str:
        more = f" and {counted(len(self.changed) - 3, 'other file')}" * (len(self.changed) > 3)
        names = one_line(", ".join(self.changed[:3]), 240)
        return f"On the base, the other tests used nothing that changes in {names}{more}."


def obstacle(project: Project) -> str:
    """Why no map is recorded for this project. Empty if one is."""
    config = project.config
    if not config.test.selection:
        return "selection is turned off"
    if not project.runner.maps_tests():
        return "this test runner does not record what its tests use"
    if config.services:
        return "the tests share a service, whose state cannot be seen"
    if config.build.command or config.test.prepare:
        return "a command of the configuration may read any file before the tests start"
    return ""


def map_of(project: Project, baseline: TestRun) -> TestMap:
    if why := obstacle(project):
        raise WholeSuite(why)
    if baseline.seconds <= project.config.test.long_suite_seconds:
        raise WholeSuite("it is too short to gain from selection")
    if not (seen := baseline.map):
        raise WholeSuite("there is no record of what its tests use on the base")
    if seen.obstacle:
        raise WholeSuite(one_line(seen.obstacle))
    return seen


def choose(
    project: Project, baseline: TestRun, old: Tree, new: Sequence[Tree], least_gain: float = LEAST_GAIN
) -> Choice:
    """For the changes from `old`, where `baseline` ran, to any of the trees `new`."""
    seen, affected, changed = map_of(project, baseline), 0, dict[str, None]()
    for tree in new:
        mentions = Mentions(tree, project.role, project.root)
        for path in old.changed(tree):
            changed[project.from_root(path)] = None
            if (reached := _reached_by(project, seen, path, old, tree, mentions)) & SHARED:
                raise WholeSuite(f"the change to {one_line(path, 120)} may affect any test")
            affected |= reached
    return leaving_out(baseline, seen, list(changed), affected, least_gain)


def _reached_by(project: Project, seen: TestMap, path: str, old: Tree, new: Tree, mentions: Mentions) -> int:
    modes = {tree.entries[path].mode for tree in (old, new) if path in tree}
    if len(modes) > 1 or modes & {LINK, SUBMODULE} or is_build_file(path, new):
        return SHARED
    own, is_in_both = project.from_root(path), path in old and path in new
    readers = seen.users(f"read {own}")
    reached, folder = readers | seen.bits([own]), path
    while folder and not is_in_both:
        folder = posixpath.dirname(folder)
        reached |= seen.users(f"list {project.from_root(folder)}")
    if project.inner_paths([path]):
        by_code = project.runner.affected_tests(own, project.inner(old), project.inner(new), seen)
        if by_code is not None:
            return reached | by_code
    # Native code reads files unseen, and so does a test for whether one exists.
    is_known = (readers and is_in_both) or (project.role(path) == "source" and mentions.inert([path]))
    return reached if is_known else SHARED


def leaving_out(
    baseline: TestRun, seen: TestMap, changed: Collection[str], affected: int, least_gain: float
) -> Choice:
    needed = _with_what_they_share(seen, affected)
    spare = {file: seconds for at, (file, seconds) in enumerate(seen.files.items()) if not needed >> at & 4}
    tests = (i for i, result in baseline.results.items() if not result.part_of)
    # An id without a file stands for a module that skipped itself, which is collected in any case.
    without = tuple(i for i in tests if "::" in i and i.partition("::")[0] in spare)
    saved = sum(spare[file] for file in {i.partition("::")[0] for i in without})
    if not without or saved < least_gain * baseline.seconds:
        cause = "the change may affect" if affected else "processes and shared state tie together"
        raise WholeSuite(f"{cause} the tests that take most of its time")
    return Choice(list(changed), affected, without, saved, least_gain)


def _with_what_they_share(seen: TestMap, affected: int) -> int:
    """Add the files that get state from the affected ones, then those that leave state for any of these."""
    if seen.users(ANYTHING) & SHARED:
        raise WholeSuite("something that all its tests share, such as a process, cannot be watched")
    everyone = ((4 << len(seen.files)) - 1) & ~SHARED
    links = {
        (writers := unpacked(bits), writers | (everyone if key == ANYTHING else seen.users(key)))
        for key, bits in seen.leaves.items()
    }
    affected = _spread(affected | seen.users(ANYTHING), links)
    if affected & LATE:
        raise WholeSuite("the affected tests leave state behind that any other may use")
    return _spread(affected & ~SHARED, {(readers, writers) for writers, readers in links})


def _spread(bits: int, links: set[tuple[int, int]]) -> int:
    while reached := {link for link in links if link[0] & bits}:
        links = links - reached
        for _, target in reached:
            bits |= target
    return bits
