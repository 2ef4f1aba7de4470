"""The build stage: the patched tree compiles within the build window."""

from dataclasses import replace

from patchwall_core.errors import UNREACHABLE, EnvironmentFailed
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations, RunName, Stop
from patchwall_core.judging.reasons import Reason
from patchwall_core.orders import StageResult
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import Evidence, Packages
from patchwall_core.trace.verdict import Attention
from patchwall_worker.context import StageContext
from patchwall_worker.mending import Mender
from patchwall_worker.runners.requests import BuildRequest
from patchwall_worker.sandbox.environments import DOWNLOAD
from patchwall_worker.sandbox.failures import may_pass
from patchwall_worker.stages.results import result_of
from patchwall_worker.workbench import Workbench, as_run

_MOST_LISTED, _MOST_NAMED = 100, 10


def run(context: StageContext) -> StageResult:
    mender = Mender(context)
    mender.recall()
    try:
        result = _run(context)
    except EnvironmentFailed as failure:
        mender.mend(failure)
        return mender.added_to(_run(context))
    if result.reason == Reason.base_broken:
        before = context.mends
        mender.mend(TestRun(status="build_failed", log=result.log))
        result = result if context.mends == before else _run(context)
    return mender.added_to(result)


def _run(context: StageContext) -> StageResult:
    with Workbench(context) as bench:
        manifests = bench.changed_manifests
        seen = replace(Observations.of(context.trace), evidence=Evidence(changed_manifests=manifests))
        bench.sandbox_for(context.base)
        try:
            seen = _build(bench, seen)
        except EnvironmentFailed as failure:
            if not (manifests and context.trace.config.environment.follow_patch):
                raise
            # The base's environment was built above, so it is the patch's that failed.
            summary = f"The dependencies that the patch asks for cannot be installed. {failure.message}"
            seen = replace(seen, stop=Stop(Reason.environment_changed, summary, failure.advice, failure.log))
    notes = [
        Attention(kind="dependencies", message="The patch changes dependencies.", path=p) for p in manifests
    ]
    if seen.evidence.has_own_packages and (added := bench.additions and bench.additions.packages):
        more = f" and {len(added) - _MOST_NAMED:,} more" * (len(added) > _MOST_NAMED)
        message = (
            f"The patch ran with its own packages. It adds {one_line(', '.join(added[:_MOST_NAMED]), 600)}"
        )
        notes.insert(0, Attention(kind="packages_added", message=f"{message}{more}."))
    return result_of(judge(seen)).model_copy(update={"attention": tuple(notes), "evidence": seen.evidence})


def _install(bench: Workbench) -> EnvironmentFailed | None:
    """The failure is not raised, since that would have the base's set-up mended or its CI dropped."""
    bench.has_own_packages = True
    try:
        bench.sandbox_for(bench.context.patched)
    except EnvironmentFailed as failure:
        bench.has_own_packages = False
        return failure
    return None


def _build(bench: Workbench, seen: Observations) -> Observations:
    if lock := bench.project.toolchain.outdated_lock(bench.project.inner(bench.context.patched)):
        summary = f"The patch changes dependencies and not {lock}, which a frozen install refuses."
        return replace(seen, stop=Stop(Reason.environment_changed, summary, f"Update {lock} in the patch."))
    if (additions := bench.additions) and bench.context.sandboxes.may_add_packages:
        failure = _install(bench) if additions.steps else None
        if failure and failure.message.startswith(DOWNLOAD) and may_pass(failure):
            advice = f"{UNREACHABLE} the registry for the patch's packages, or not in time. Submit it again."
            return replace(seen, stop=Stop(failure.reason, failure.message, advice, failure.log))
        obstacle = failure.message if failure else additions.obstacle
        packages = Packages(added=tuple(map(one_line, additions.packages[:_MOST_LISTED])), obstacle=obstacle)
        seen = replace(seen, evidence=seen.evidence.model_copy(update={"packages": packages}))
    base, outcome = bench.context.base, bench.build_patch(BuildRequest())
    if outcome.ok:
        return seen
    # A base that exceeded a limit once does not keep it, whatever a second try might show.
    first = bench.first_base_build
    on_base = first if first and first.stopped_by else bench.build(base, BuildRequest())
    if (
        not (on_base.ok or on_base.stopped_by)
        and (lenient := bench.build(base, BuildRequest(lenient=True))).ok
    ):
        # Some tests of the base do not compile, which is not the patch's fault.
        seen = replace(seen, evidence=seen.evidence.model_copy(update={"base_tests_do_not_build": True}))
        on_base, outcome = lenient, bench.build_patch(BuildRequest(lenient=True))
        if outcome.ok:
            return seen
    runs: dict[RunName, TestRun] = {"baseline": as_run(on_base), "submitted": as_run(outcome)}
    if outcome.stopped_by == "time" and on_base.ok and not first:
        runs["baseline again"] = as_run(bench.build_base_afresh())
    return replace(seen, runs=runs, missing_dependency=bench.missing_dependency([outcome.output]))
