"""Answers a patch from the trace of an earlier one with the same inputs, at no cost."""

from collections.abc import Collection

from sqlalchemy import bindparam, exists, select

from patchwall.scheduling.needs import OLDER_WORKER
from patchwall.store import job_rows
from patchwall.store.database import Transaction
from patchwall.store.documents import digest
from patchwall.store.tables import attempts, jobs
from patchwall_core import fallback
from patchwall_core.generation import round_ruling
from patchwall_core.judging.observations import Observations
from patchwall_core.judging.reasons import rule_of
from patchwall_core.orders import PROTOCOL
from patchwall_core.referee import retry_ruling
from patchwall_core.trace import Spent, Trace
from patchwall_core.version import code_version

_EVIDENCE = (
    *("sandbox", "mends", "stages", "runs", "tests", "evidence", "attention"),
    *("generation", "strength", "behaviour", "review", "projects", "selection"),
)
MAY_ANSWER = jobs.c.finished_at.is_not(None) & ~exists().where(
    attempts.c.job == jobs.c.seq, attempts.c.claimed_at.is_not(None), attempts.c.protocol < PROTOCOL
)
"""A trace that an older orchestrator concluded has no note of its older worker."""
_EARLIER = (
    select(jobs)
    .where(jobs.c.answer_key == bindparam("key"), MAY_ANSWER)
    .order_by(jobs.c.seq.desc())
    .limit(10)
)


def key_of(
    trace: Trace, backends: Collection[str], shape: str | None = None, isolation: str = ""
) -> str | None:
    """The same for patches that would get the same verdict, however their diffs are spelt.

    A `shape` takes the place of the patched tree.
    """
    if not trace.inputs.patched_tree or trace.repair:
        return None
    given = trace.inputs.model_copy(update={"patched_tree": shape} if shape else None)
    inputs = given.model_dump_json(exclude={"patch_sha256", "patch_bytes", "base_commit", "base_date"})
    sandbox = [] if trace.config.sandbox.backend else sorted(backends)
    config = trace.config.model_dump_json()
    return digest(
        code_version(), trace.tenant, inputs, config, repr(sandbox), isolation, *trace.change.subjects
    )


def reusable(trace: Trace) -> bool:
    """False if anything but the inputs had a say: a fault, the clock, or tokens that others spent."""
    verdict = trace.verdict
    if verdict is None or not rule_of(verdict.reason).reusable or trace.answered_from:
        return False
    denial = trace.generation and trace.generation.stopped_by
    return not (
        any(stage.status == "error" for stage in trace.stages)
        or any(part.obstacle for part in trace.projects)
        or any(note.kind in (fallback.NOTE, OLDER_WORKER) for note in trace.attention)
        or any(run.stopped_by == "time" or run.killed for run in trace.runs)
        or trace.evidence.nearest_tests
        or any(call.settlement is None or call.settlement.used is None for call in trace.calls)
        or Observations.of(trace).model_failure
        or (trace.strength and not trace.strength.completed)
        or (trace.behaviour and not trace.behaviour.completed)
        or (trace.review and any(lens.status in ("failed", "not_asked") for lens in trace.review.lenses))
        or (denial and (trace.parent or denial.limit not in ("tokens", "tokens_per_call")))
    )


def answered(db: Transaction, trace: Trace, key: str, models: Collection[str]) -> Trace | None:
    """The trace with an earlier one's evidence. `models` matter only if that one met a model."""
    candidates = db.execute(_EARLIER, {"key": key}).all()
    source = next((job for job in candidates if job.model is None or job.model in models), None)
    return with_evidence_of(job_rows.trace_of(db, source), trace) if source else None


def with_evidence_of(earlier: Trace, trace: Trace) -> Trace:
    evidence = {name: getattr(earlier, name) for name in _EVIDENCE}
    # The loop draws the verdict and its rulings afresh: this patch may have other ancestors.
    concluding = (round_ruling(earlier), earlier.verdict and retry_ruling(earlier, earlier.verdict.reason))
    rulings = tuple(ruling for ruling in earlier.rulings if ruling not in concluding)
    return trace.model_copy(
        update={**evidence, "rulings": rulings, "answered_from": earlier.id, "spent": Spent()}
    )
