"""The loop: a pure function from the trace so far to the next stage or the verdict."""

from datetime import datetime

from patchwall_core.fallback import fallen_back, without_fallbacks
from patchwall_core.generation import pending_drafts, round_ruling, wants_round
from patchwall_core.judging.questions import open_questions
from patchwall_core.judging.reasons import REASONS, Reason
from patchwall_core.judging.verdict import decide, verdict_of
from patchwall_core.orders import StageResult
from patchwall_core.piles.views import is_finished
from patchwall_core.referee import retry_ruling
from patchwall_core.trace import Trace
from patchwall_core.trace.piles import PileWork
from patchwall_core.trace.stages import StageName, StageRecord
from patchwall_core.trace.verdict import Verdict

_SECTIONS = (
    "sandbox",
    "mends",
    "projects",
    "evidence",
    "selection",
    "generation",
    "strength",
    "behaviour",
    "review",
    "repair",
    "pile",
)


def advance(trace: Trace, now: datetime) -> tuple[Trace, StageName | None]:
    """The next stage to run, or None with a trace that is done. Skipped stages are recorded on the way."""
    if trace.pile and trace.verdict is None:
        return _advance_pile(trace, trace.pile, now)
    while trace.verdict is None:
        stage = next_stage(trace := fallen_back(trace))
        if stage is None:
            return _conclude(trace, decide(trace), now), None
        if not (why := _why_skipped(trace, stage)):
            return trace, stage
        skipped = StageRecord(name=stage, status="skipped", summary=why)
        trace = trace.model_copy(update={"stages": (*trace.stages, skipped)})
    return trace, None


def _advance_pile(trace: Trace, work: PileWork, now: datetime) -> tuple[Trace, StageName | None]:
    """One stage, step by step. A pile's job gets a verdict only if it fails or is cancelled."""
    if (last := trace.stage(work.kind)) and last.status == "error":
        return fail(trace, last.reason or Reason.internal_error, last.summary, last.advice, now), None
    if is_finished(work):
        return trace.model_copy(update={"state": "done", "finished_at": now}), None
    return trace, work.kind


def next_stage(trace: Trace) -> StageName | None:
    """Cheap before costly: a rejection ends the loop before any token is spent."""
    finished = [stage for stage in trace.stages if stage.status != "lost"]
    if any(stage.status in ("failed", "error", "cancelled") for stage in finished):
        return None
    names = [stage.name for stage in finished]
    if "intake" not in names:
        return None if "draft" in names else "draft"
    for name in ("build", "verify", "generate"):
        if name not in names:
            return name
    if names[-1] == "generate" and pending_drafts(trace):
        return "verify_generated"
    generate = trace.stage("generate")
    may_ask = generate and generate.status == "passed" and names[-1] != "generate"
    if may_ask and (wants_round(trace) or open_questions(trace)):
        return "generate"
    if "strength" not in names or (names.count("strength") == 1 and _kept_a_test_for_strength(trace)):
        return "strength"
    return None if "review" in names else "review"


def _kept_a_test_for_strength(trace: Trace) -> bool:
    if not (trace.strength and trace.generation) or trace.stage("review"):
        return False
    passing = {test.id for test in trace.tests if test.origin == "generated" and test.patched == "passed"}
    return any(draft.target and draft.test_id in passing for draft in trace.generation.drafts)


def _why_skipped(trace: Trace, stage: StageName) -> str | None:
    config = trace.config
    if stage in ("generate", "strength", "review") and not getattr(config, stage).enabled:
        return "Turned off."
    if stage in ("generate", "review") and not config.model.enabled:
        return "The model is turned off."
    return None


def fold(
    trace: Trace,
    stage: StageName,
    result: StageResult,
    *,
    attempt: int = 1,
    worker: str | None = None,
    started_at: datetime | None = None,
) -> Trace:
    record = StageRecord(
        name=stage,
        attempt=attempt,
        worker=worker,
        started_at=started_at,
        **result.model_dump(include={"status", "seconds", "reason", "summary", "advice", "log"}),
    )
    sections = {name: section for name in _SECTIONS if (section := getattr(result, name)) is not None}
    # A stage that runs again speaks afresh of the same things.
    stale = {note.kind for note in result.attention} if trace.stage(stage) else set()
    if result.strength and trace.strength:
        stale |= {"uncovered", "survivor", "behaviour", "untested_change"}
    attention = (*(note for note in trace.attention if note.kind not in stale), *result.attention)
    return trace.model_copy(
        update={
            **sections,
            "stages": (*trace.stages, record),
            "runs": trace.runs + result.runs,
            "tests": trace.tests + result.tests,
            "attention": tuple(dict.fromkeys(attention)),
            "rulings": trace.rulings + result.rulings,
            "spent": trace.spent.model_copy(
                update={"seconds": round(trace.spent.seconds + result.seconds, 3)}
            ),
        }
    )


def fail(trace: Trace, reason: str, summary: str, advice: str, now: datetime) -> Trace:
    """End the loop for a failure of ours."""
    return _conclude(trace, verdict_of(trace, "error", reason, summary, advice), now)


def cancel(trace: Trace, now: datetime) -> Trace:
    rule = REASONS[Reason.cancelled]
    return _conclude(trace, verdict_of(trace, rule.outcome, Reason.cancelled, rule.summary, rule.advice), now)


def _conclude(trace: Trace, verdict: Verdict, now: datetime) -> Trace:
    rulings = list(trace.rulings)
    if (further_round := round_ruling(trace)) and not further_round.allowed:
        rulings.append(further_round)
    if verdict.outcome != "verified" and (retry := retry_ruling(trace, verdict.reason)):
        rulings.append(retry)
    done = {"verdict": verdict, "rulings": tuple(rulings), "state": "done", "finished_at": now}
    return without_fallbacks(trace).model_copy(update=done)
