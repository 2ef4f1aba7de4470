"""One step of a combination: the next set of patches is tested together."""

from functools import partial

from patchwall_core.orders import StageResult
from patchwall_core.piles.combining import Ids, Search, Untried
from patchwall_core.piles.merging import Union
from patchwall_core.piles.views import work_of
from patchwall_core.text import counted
from patchwall_core.trace.piles import PileWork, Trial
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.mending import Mender
from patchwall_worker.observing.together import failures_of
from patchwall_worker.stages import parts

_MOST_FAILURES = 50


def run(context: StageContext) -> StageResult:
    work = work_of(context.trace)
    union = Union(context.base, ((m.id, context.attempt.tree(m.tree)) for m in work.members if m.tree))

    def advanced(work: PileWork) -> PileWork | Untried:
        try:
            return Search(work, union.applies).settled()
        except Untried as untried:
            return untried

    if isinstance(found := advanced(work), Untried):
        failures = _tested(context, work, found.members, union.tree(found.members))
        work = work.model_copy(
            update={"trials": (*work.trials, Trial(members=found.members, failures=failures))}
        )
        found = advanced(work)
    summary = f"{counted(len(work.trials), 'set')} tested."
    return StageResult(status="passed", summary=summary, pile=work if isinstance(found, Untried) else found)


def _tested(context: StageContext, work: PileWork, ids: Ids, tree: Tree | None) -> tuple[str, ...]:
    if tree is None:
        return ("The patches do not merge.",)
    failures: list[str] = []
    parts.in_each(partial(_test_project, work, ids, tree, failures), context)
    return tuple(failures[:_MOST_FAILURES])


def _test_project(
    work: PileWork, ids: Ids, tree: Tree, failures: list[str], context: StageContext
) -> StageResult:
    members, name = (
        [member for member in work.members if member.id in ids],
        context.part and context.part.name,
    )
    context.patched = tree
    mender = Mender(context)
    mender.recall()
    # A set is accepted or not, so a part of the suite may decide only where the team has allowed that.
    with mender.bench(may_narrow=not context.trace.config.test.min_ran) as (bench, baseline):
        bench.has_own_packages = any(member.has_own_packages for member in members)
        own = [test.id for member in members for test in member.tests if test.project == name]
        failures += failures_of(
            bench, baseline, own, [line for trial in work.trials for line in trial.failures]
        )
    return StageResult(status="passed")
