"""The submitted and guard runs of a long suite, each as a step from a tree whose results are known."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from patchwall_core.judging.observations import RunName
from patchwall_core.maps import SHARED, file_of
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.observing.baseline import WHOLE, why_unselectable, with_map
from patchwall_worker.observing.selection import choice, shards
from patchwall_worker.observing.selection.choice import TURNED_OFF, WholeSuite
from patchwall_worker.observing.selection.running import Known, follow, unaffected
from patchwall_worker.project import Project
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench


@dataclass(frozen=True)
class Selected:
    runs: dict[RunName, TestRun]
    """Each has a result for every test that ran on either tree, and leaves the others out."""
    why: str
    edited: frozenset[str] | None = None
    """The tests that the patch's edits of tests can reach. None for any."""


def run_selected(
    bench: Workbench, baseline: TestRun, guards: list[Tree], stop_at: frozenset[str]
) -> Selected:
    """Raises WholeSuite where only plain, whole runs will do."""
    project, base, patched = bench.project, bench.context.base, bench.context.patched
    if not (project.config.test.selection or shards.idle_slots(bench)):
        raise WholeSuite(TURNED_OFF)
    if why := why_unselectable(bench, baseline):
        raise WholeSuite(why)
    if bench.changed_manifests:
        raise WholeSuite("the patch changes dependencies")
    if not guards and (same := unaffected(project, Known(base, baseline), patched)):
        return Selected({"submitted": same.without(same.carried)}, same.why)
    if len(guards) > 1:
        raise WholeSuite("the patch changes both tests and data that may be source")
    known, request = Known(base, with_map(bench, baseline)), replace(WHOLE, stop_at=stop_at)
    if not guards:
        submitted = _submitted(bench, known, request)
        return Selected({"submitted": submitted.without(submitted.carried)}, submitted.why)
    guard, submitted, edited = _both(bench, known, guards[0], request)
    left_out = guard.carried & submitted.carried
    is_whole = [each.why for each in (guard, submitted) if not each.carried]
    changed = [project.from_root(path) for path in bench.changed_paths]
    why = next(iter(is_whole), choice.unused(changed))
    return Selected({"submitted": submitted.without(left_out), "guard": guard.without(left_out)}, why, edited)


def _submitted(bench: Workbench, base: Known, request: TestRequest) -> Known:
    submitted = follow(bench, base, "submitted", bench.context.patched, request)
    bench.products = bench.products.as_in(submitted.run.map)
    return submitted


def _both(
    bench: Workbench, base: Known, tree: Tree, request: TestRequest
) -> tuple[Known, Known, frozenset[str]]:
    """The guard, the submitted, and the tests in which they can differ. The second step runs only those."""
    project, patched, seen = bench.project, bench.context.patched, base.map
    # An old test may fail where the patch edits it, and the judge has its own rules for that.
    edits = choice.impact_of(project, seen, tree, patched).affected
    free = () if edits & SHARED else set(map(file_of, seen.named(edits)))
    if project.runner.shares_one_process:
        # The patch's tests could hide a failure from the old ones, which therefore run without them.
        guard = follow(bench, base, "guard", tree, request, free)
        second = submitted = follow(bench, guard, "submitted", patched, request, base=base.run)
    else:
        submitted = _submitted(bench, base, request)
        second = guard = _guard_after(bench, submitted, tree, TestRequest(stop_at=request.stop_at), free)
    ran = {i for i, result in submitted.run.results.items() if (result.part_of or i) not in second.carried}
    edited = set(map(project.from_root, tree.changed(patched)))
    if edits & SHARED or not edited <= submitted.map.files.keys():
        return guard, submitted, frozenset(ran)
    # Where only files of tests change, the others ran as a precaution, and need no turn on the base's source.
    edited.update(free)
    return guard, submitted, frozenset(i for i in ran if project.identify(i).file in edited)


def _guard_after(
    bench: Workbench, submitted: Known, tree: Tree, request: TestRequest, free: Collection[str]
) -> Known:
    """Where files run apart, an edit of tests that no other file imports reaches only its own file."""
    project, run, changed = bench.project, submitted.run, tree.changed(submitted.tree)
    if not _stand_alone(project, submitted, tree):
        return follow(bench, submitted, "guard", tree, request, free)
    if not any(path in tree for path in changed):
        new = set(map(project.from_root, changed))
        old = {i: result for i, result in run.results.items() if project.identify(i).file not in new}
        unloaded = {i: error for i, error in run.unloaded.items() if project.identify(i).file not in new}
        return Known(tree, run.model_copy(update={"results": old, "unloaded": unloaded}), frozenset(old))
    seen = submitted.map.without_unseen()
    return follow(
        bench, replace(submitted, run=run.model_copy(update={"map": seen})), "guard", tree, request, free
    )


def _stand_alone(project: Project, submitted: Known, tree: Tree) -> bool:
    """Each file that differs holds tests, has a process to itself, and is loaded by no other."""
    changed, seen = tree.changed(submitted.tree), submitted.map
    with_results = {project.identify(test_id).file for test_id in submitted.run.results}
    for own in (tree, submitted.tree):
        paths = [path for path in changed if path in own]
        mates = project.runner.process_mates(inside := project.inner_paths(paths), project.inner(own))
        if project.affected_files(paths, own) is None or mates is None or not set(mates) <= set(inside):
            return False
    present = [project.from_root(path) for path in changed if path in submitted.tree]
    loaders = {file: seen.readers(file) for file in present}
    return all(file in with_results and not bits & ~seen.bits([file]) for file, bits in loaders.items())
