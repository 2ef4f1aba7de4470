"""The build stage: the patched tree compiles within the build window."""

from patchwall_core.errors import BaseBroken, EnvironmentFailed
from patchwall_core.orders import StageResult
from patchwall_core.trace.evidence import Evidence
from patchwall_core.trace.verdict import Attention
from patchwall_worker.context import StageContext
from patchwall_worker.observing.failures import decisive_line, environment_changed, past_limit
from patchwall_worker.runners.requests import BuildRequest
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.workbench import Workbench


def run(context: StageContext) -> StageResult:
    with Workbench(context) as bench:
        manifests = bench.changed_manifests
        bench.sandbox_for(context.base)
        try:
            result = _build(bench, Evidence(changed_manifests=manifests))
        except EnvironmentFailed as failure:
            if not (manifests and context.trace.config.environment.follow_patch):
                raise
            # The base's environment was built above, so it is the patch's that failed.
            summary = f"The dependencies that the patch asks for cannot be installed. {failure.message}"
            result = StageResult(
                status="failed",
                reason="environment_changed",
                summary=summary,
                advice=failure.advice,
                log=failure.log,
            )
    notes = [
        Attention(kind="dependencies", message="The patch changes dependencies.", path=p) for p in manifests
    ]
    return result.model_copy(update={"attention": tuple(notes)})


def _build(bench: Workbench, evidence: Evidence) -> StageResult:
    outcome = bench.build_patch(BuildRequest())
    if outcome.ok:
        return StageResult(status="passed", evidence=evidence)
    # A base that passed a limit once does not keep it, whatever a second try might show.
    if (first := bench.first_base_build) and first.stopped_by:
        raise _base_broken(first)
    on_base = bench.build(bench.context.base, BuildRequest())
    if on_base.ok:
        return _rejection(bench, outcome).model_copy(update={"evidence": evidence})
    if not bench.build(bench.context.base, BuildRequest(lenient=True)).ok:
        raise _base_broken(on_base)
    # Some tests of the base do not compile, which is not the patch's fault.
    evidence = evidence.model_copy(update={"base_tests_do_not_build": True})
    outcome = bench.build_patch(BuildRequest(lenient=True))
    result = StageResult(status="passed") if outcome.ok else _rejection(bench, outcome)
    return result.model_copy(update={"evidence": evidence})


def _base_broken(on_base: Outcome) -> BaseBroken:
    cause = (
        f"it passed its {on_base.stopped_by} limit." if on_base.stopped_by else decisive_line(on_base.output)
    )
    return BaseBroken(
        f"Neither the base nor the patched tree builds: {cause}",
        "Mend the base, or set [environment], [build] or budget.build_seconds in patchwall.toml.",
        on_base.output,
    )


def _rejection(bench: Workbench, outcome: Outcome) -> StageResult:
    if outcome.stopped_by:
        return past_limit("build", outcome.stopped_by, bench.context.trace.config, outcome.output)
    return environment_changed(bench, [outcome.output]) or StageResult(
        status="failed",
        reason="build_failed",
        summary=f"The patched tree does not build: {decisive_line(outcome.output)}",
        advice="Mend the error in the build log.",
        log=outcome.output,
    )
