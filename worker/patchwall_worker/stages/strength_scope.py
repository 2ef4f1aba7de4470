"""What the map of a long suite spares the strength stage."""

from collections.abc import Sequence

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.results import TestRun
from patchwall_worker.observing.baseline import known_baseline, run_of_the_patch
from patchwall_worker.observing.selection import choice
from patchwall_worker.observing.selection.running import Known, first_choice
from patchwall_worker.strength.changes import ChangedFile
from patchwall_worker.strength.coverage import Tests
from patchwall_worker.strength.mutants import Candidate
from patchwall_worker.strength.scope import Scope
from patchwall_worker.workbench import Workbench

_SHARE_FOR_PRECAUTIONS = 0.25


def scope_of(workbench: Workbench, files: Sequence[ChangedFile]) -> Scope:
    context, project = workbench.context, workbench.project
    is_selected = (
        context.trace.selection and project.config.test.selection and not workbench.changed_manifests
    )
    baseline = known_baseline(workbench) if is_selected else None
    if not (baseline and (seen := baseline.map)) or seen.obstacle:
        return Scope()
    affected = choice.impact_of(project, seen, context.base, context.patched, baseline.touched).affected
    unaffected = choice.spared(project, baseline, seen, choice.needed(seen, affected))
    slow = _too_slow(workbench, baseline, seen, affected)
    # The patch may lead tests into code that they never ran on the base.
    has_use = project.runner.shares_one_process or project.runner.sees_products
    patched = run_of_the_patch(workbench) if has_use else None
    workbench.products = workbench.products.as_in(patched.map if patched else None)
    if not (patched and (now := patched.map) and project.runner.shares_one_process):
        return Scope(unaffected, slow, baseline)
    near = choice.needed(now, _near(workbench, files, seen, now), on_import=False)
    far = choice.spared(project, patched, now, near)
    return Scope(unaffected, tuple(dict.fromkeys([*far, *slow])), patched, has_patched_map=True)


def _near(workbench: Workbench, files: Sequence[ChangedFile], base: TestMap, patched: TestMap) -> int:
    """The tests that were seen to use the edited source, and would so be affected if it were put back."""
    context, project = workbench.context, workbench.project
    paths, seen = [file.new.path for file in files], patched.model_copy(update={"hidden": {}})
    undone = context.patched.taking(context.base, paths)
    impact = choice.impact_of(project, seen, context.patched, undone, may_guess=True)
    near = impact.affected
    if impact.is_tentative:
        # A long file differs as a whole once its own tests do, which says nothing of the source.
        edited = seen.bits(seen.cut_files.intersection(map(project.from_root, workbench.changed_paths)))
        near |= project.runner.affected_by_imports(base, seen) & ~edited
    if near & SHARED:
        own = tuple(f"code {project.from_root(path)} " for path in paths)
        near |= seen.users(*(key for key in seen.uses if key.startswith(own)))
        near |= seen.everyone & ~seen.bits(base.files)
    return near & ~SHARED


def _too_slow(workbench: Workbench, baseline: TestRun, seen: TestMap, affected: int) -> Tests:
    """The tests that run only as a precaution, if they would leave mutants no time."""
    trace = workbench.context.trace
    is_gated = (
        trace.config.strength.min_coverage or trace.config.strength.min_killed or trace.inputs.refactoring
    )
    spare = choice.needed(seen, affected) & ~choice.needed(seen.without_unseen(), affected)
    if (
        is_gated
        or not affected
        or seen.seconds(spare) < _SHARE_FOR_PRECAUTIONS * trace.budget.strength_seconds
    ):
        return ()
    return choice.spared(workbench.project, baseline, seen, ~spare)


def reached_by(workbench: Workbench, scope: Scope, candidate: Candidate, seconds: float) -> Tests | None:
    """The tests that selection would choose if the mutant were a patch. None for all."""
    if not scope.has_patched_map or seconds <= 0:
        return None
    patched = Known(workbench.context.patched, scope.baseline)
    mutated = patched.tree.with_files({candidate.source.path: candidate.content})
    files = first_choice(workbench, patched, mutated, seconds)
    if files == patched.map.everyone:
        return None
    return choice.spared(workbench.project, patched.run, patched.map, ~files)
