"""A judgement as the result of the stage that asked for it."""

from patchwall_core.judging.judge import Judgement
from patchwall_core.judging.reasons import Reason
from patchwall_core.orders import StageResult
from patchwall_core.trace.stages import StageStatus


def goes_on(found: Judgement) -> bool:
    return not found.stop and found.outcome != "rejected"


def result_of(found: Judgement) -> StageResult:
    """Without a stop, the loop's own call of the judge finds the reason in the tests' records."""
    if not (stop := found.stop):
        return StageResult(status="passed" if goes_on(found) else "failed")
    status: StageStatus = "error" if found.outcome == "error" else "failed"
    if stop.reason == Reason.overloaded:
        status = "lost"  # Another attempt, on any worker, may well fare better.
    return StageResult(
        status=status, reason=found.reason, summary=stop.summary, advice=stop.advice, log=stop.log
    )
