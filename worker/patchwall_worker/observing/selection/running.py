"""A run of some tests, and the checks that let it stand for a run of all."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from patchwall_core.results import OUTSIDE, TestMap, TestRun, unpacked
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.selection.choice import Choice, WholeSuite, leaving_out, map_of
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

MOST_TRIES = 2


def run_selected(
    bench: Workbench, baseline: TestRun, choice: Choice, trees: Mapping[str, tuple[Tree, TestRequest]]
) -> tuple[Choice, dict[str, TestRun], TestMap]:
    """The choice that held, the run of each tree by its name, and the map with what those runs added.

    What the runs record can only widen the choice, since the code in them may be a patch's.
    """
    project, seen = bench.project, map_of(bench.project, baseline)
    for _ in range(MOST_TRIES):
        runs, spared = {}, set(choice.without)
        for name, (tree, request) in trees.items():
            request = replace(request, without=choice.without, mapped=tuple(seen.files))
            run = runs[name] = bench.test(name, tree, request, lenient=name != "submitted")
            _check(baseline, run, () if name == "guard" else choice.changed)
            seen = _merged(seen, run, choice.changed)
            # A file whose tests have other ids has run after all.
            differing = {project.identify(i).file for i in spared.difference(run.left_out)}
            affected = choice.affected | seen.bits([*choice.changed, *differing, *_new_files(baseline, run)])
            choice = leaving_out(baseline, seen, choice.changed, affected, choice.least_gain)
            if not set(choice.without).issuperset(run.left_out) or _differ(runs.values()):
                break
        else:
            return choice, runs, seen
    raise WholeSuite("the selected tests keep turning out to share state with others")


def _differ(runs: Collection[TestRun]) -> bool:
    return len({frozenset(run.left_out) for run in runs}) > 1


def _new_files(baseline: TestRun, run: TestRun) -> set[str]:
    return set(run.map.files if run.map else ()).difference(baseline.map.files if baseline.map else ())


def _check(baseline: TestRun, run: TestRun, changed: Collection[str]) -> None:
    """A surprise may be due to the absence of other tests, so only the whole suite can explain it."""
    if run.status != "completed" or run.killed or set(run.forgery) - set(baseline.forgery):
        raise WholeSuite("the run of the selected tests did not end as it should")
    if OUTSIDE in run.results or run.unloaded.keys() != baseline.unloaded.keys():
        raise WholeSuite("the run of the selected tests differs from the base's outside its tests")
    left_out, edited = set(run.left_out), set(changed)
    for test_id in {**baseline.results, **run.results}:
        before, after = baseline.result(test_id), run.result(test_id)
        if before.status == after.status or (before.part_of or test_id) in left_out:
            continue
        is_expected = before.status == "missing" or test_id.partition("::")[0] in edited
        if after.status in RED or not is_expected:
            raise WholeSuite(f"{one_line(test_id, 160)} has another result than on the base")


def _is_litter(key: str) -> bool:
    """Tools keep their caches in hidden folders, under names that vary."""
    how, _, folder = key.partition(" ")
    return how == "list" and not re.search(r"(^|/)(\.\w|__pycache__)", folder)


def _merged(old: TestMap, run: TestRun, changed: Collection[str]) -> TestMap:
    new = run.map
    if not new or new.obstacle or list(new.files)[: len(old.files)] != list(old.files):
        raise WholeSuite(
            one_line(new.obstacle) if new and new.obstacle else "the selected run left no record"
        )
    if others := sorted(set(old.loaded).symmetric_difference(new.loaded).difference(changed)):
        raise WholeSuite(f"the change decides whether {one_line(others[0], 120)} is imported")
    if any(
        _is_litter(key) and unpacked(b) & ~unpacked(old.leaves.get(key, "0")) for key, b in new.leaves.items()
    ):
        raise WholeSuite("a test now leaves a file in the tree, and any other may ask whether it exists")

    def union(ours: dict[str, str], theirs: dict[str, str]) -> dict[str, str]:
        differing = (key for key, bits in theirs.items() if ours.get(key, bits) != bits)
        return ours | theirs | {key: f"{unpacked(ours[key]) | unpacked(theirs[key]):x}" for key in differing}

    spared = {test_id.partition("::")[0] for test_id in run.left_out}
    files = new.files | {file: seconds for file, seconds in old.files.items() if file in spared}
    return new.model_copy(
        update={"files": files, "uses": union(old.uses, new.uses), "leaves": union(old.leaves, new.leaves)}
    )
