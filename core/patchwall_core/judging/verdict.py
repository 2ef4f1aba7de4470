"""The verdict of a trace, as the judge gives it, with the referee's word on another try."""

from collections.abc import Sequence

from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations
from patchwall_core.judging.reasons import Outcome, Reason
from patchwall_core.referee import judge_retry
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.verdict import Attention, Verdict

_NAMED_TESTS = 5
LESSER_NOTES = ("survivor", "uncovered", "flaky", "red_base", "uncollected", "mended")


def decide(trace: Trace) -> Verdict:
    found, verify = judge(Observations.of(trace)), trace.stage("verify")
    if not (found.stop or found.outcome == "rejected" or (verify and verify.status == "passed")):
        summary = "The loop ended before the tests had run."
        return verdict_of(trace, "error", Reason.internal_error, summary, "Submit the patch again.")
    return verdict_of(trace, found.outcome, found.reason, found.summary, found.advice, found.deciding)


def verdict_of(
    trace: Trace, outcome: Outcome, reason: str, summary: str, advice: str, tests: Sequence[TestRecord] = ()
) -> Verdict:
    failure_class, retry = judge_retry(trace, reason)
    return Verdict(
        outcome=outcome,
        reason=str(reason),
        summary=summary,
        next=advice,
        attention=_attention(trace),
        tests=tuple(test.id for test in tests[:_NAMED_TESTS]),
        failure_class=failure_class,
        retry=retry,
    )


def _attention(trace: Trace) -> tuple[Attention, ...]:
    notes = list(trace.attention)
    if declared := trace.inputs.declared_changes:
        names = one_line(", ".join(declared))
        message = f"The submitter declares changed expectations, which lifts nothing: {names}"
        notes.append(Attention(kind="declared_change", message=message))
    return tuple(
        sorted(notes, key=lambda note: (note.kind != Reason.check_failed, note.kind in LESSER_NOTES))
    )
