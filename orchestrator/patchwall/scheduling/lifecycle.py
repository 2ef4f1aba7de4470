"""Moves a job on inside a transaction: asks the loop, then queues the next stage or ends the job."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, NamedTuple

import structlog
from sqlalchemy import Row, bindparam, select

from patchwall import loop
from patchwall.intake import rounds
from patchwall.records.jobs import Change
from patchwall.scheduling import answers, ledger, shards, twins
from patchwall.scheduling.changes import Changes
from patchwall.scheduling.needs import noting_an_older_worker, protocol_for
from patchwall.scheduling.scheduler import turn_of
from patchwall.store import job_rows, lessons, outbox, recheck_rows
from patchwall.store.database import Transaction
from patchwall.store.job_rows import Job
from patchwall.store.listing import summary_of
from patchwall.store.tables import attempts
from patchwall.store.trace_files import TraceFiles
from patchwall_core.config import Config
from patchwall_core.orders import PROTOCOL, StageResult, queue_of
from patchwall_core.referee import rule
from patchwall_core.repair import next_round
from patchwall_core.submission import Submission
from patchwall_core.text import counted
from patchwall_core.trace import Trace
from patchwall_core.trace.stages import StageName, StageRecord

AttemptRow = Row[Any]
Observer = Callable[[Trace, StageRecord | None], None]
WhyNoModel = Callable[[Config], str | None]

_OPEN = select(attempts).where(
    attempts.c.job == bindparam("seq"), attempts.c.state.not_in(["finished", "revoked"]), ~shards.IS_SHARD
)
_INSERT_ATTEMPT = attempts.insert()
UPDATE_ATTEMPT = attempts.update().where(attempts.c.id == bindparam("attempt"))
log = structlog.get_logger()


def new_id() -> str:
    return secrets.token_hex(8)


class _Step(NamedTuple):
    trace: Trace
    stage: StageName | None
    columns: dict[str, Any]


@dataclass(frozen=True)
class Lifecycle:
    """Every method but `start` expects the job's lock."""

    changes: Changes
    files: TraceFiles
    wake: Callable[[], None]
    max_attempts: int
    why_no_model: WhyNoModel | None
    observers: list[Observer] = field(default_factory=list)
    recheck_share: float = 0

    def start(self, db: Transaction, trace: Trace, submission: Submission, **columns: Any) -> Trace:
        step = self._step(db, trace)
        is_held = bool(step.stage) and twins.has_open_twin(db, columns.get("twin_key"), columns["owner"])
        job = job_rows.insert(
            db, step.trace, submission, protocol=protocol_for(trace), **(columns | step.columns)
        )
        self._follow(db, job, step, is_held=is_held)
        return step.trace

    def fold(self, db: Transaction, job: Job, attempt: AttemptRow, result: StageResult) -> Trace:
        """Close an attempt, and return the trace with its result. `proceed` must follow."""
        started = attempt.claimed_at and datetime.fromtimestamp(attempt.claimed_at, UTC)
        trace = loop.fold(
            job_rows.trace_of(db, job),
            attempt.stage,
            result,
            attempt=attempt.number,
            worker=attempt.worker,
            started_at=started,
        )
        if attempt.protocol < PROTOCOL and attempt.claimed_at and result.status in ("passed", "failed"):
            trace = noting_an_older_worker(trace)
        closed = {"state": "finished", "status": result.status, "seconds": result.seconds}
        db.execute(UPDATE_ATTEMPT, {"attempt": attempt.id, **closed})
        if attempt.queue == "sandbox":
            shards.revoke_all(db, job.seq)
        lessons.remember_flaky(db, trace, result.tests)
        self._observe(db, trace, trace.stages[-1])
        if queue_of(attempt.stage) == "model":
            trace = ledger.with_calls(db, job, trace)
        return self._rule_on_loss(db, trace) if result.status == "lost" else trace

    def proceed(self, db: Transaction, job: Job, trace: Trace) -> Trace:
        step = self._step(db, trace)
        if trace.repair:  # its projects are known only once it has been drafted
            step.columns["protocol"] = max(job.protocol, protocol_for(trace))
        self._follow(db, job_rows.save(db, job, step.trace, **step.columns), step)
        return step.trace

    def revoke(self, db: Transaction, job: Job, result: StageResult) -> Trace:
        """Take the open attempt away. If it had begun, `result` stands for what its worker would report."""
        attempt = db.execute(_OPEN, {"seq": job.seq}).one()
        began = attempt.state == "claimed"
        trace = self.fold(db, job, attempt, result) if began else job_rows.trace_of(db, job)
        db.execute(UPDATE_ATTEMPT, {"attempt": attempt.id, "state": "revoked"})
        return trace

    def cancel(self, db: Transaction, job: Job) -> Trace:
        if job.state == "done":
            return job_rows.trace_of(db, job)
        trace = self.revoke(db, job, StageResult(status="cancelled"))
        return self.proceed(db, job, loop.cancel(trace, db.moment))

    def amend_calls(self, db: Transaction, job: Job) -> None:
        """Bring in a call that was settled after its attempt had ended."""
        self.amend(db, job, ledger.with_calls(db, job, job_rows.trace_of(db, job)))

    def amend(self, db: Transaction, job: Job, trace: Trace, **columns: Any) -> None:
        self.announce(db, job_rows.save(db, job, trace, **columns))
        if trace.state == "done":
            db.afterwards(lambda: self.files.write(trace))

    def announce(self, db: Transaction, job: Job, *, running: bool = False) -> None:
        of_a_pile = {"pile": job.chain, "stage": None} if job.pile else {}
        self.changes.announce(db, Change.model_validate({**job._mapping, "running": running, **of_a_pile}))

    def _rule_on_loss(self, db: Transaction, trace: Trace) -> Trace:
        lost = trace.stages[-1]
        ruling = rule(
            "lost_worker",
            attempts=lost.attempt - 1,
            subject=f"the {lost.name} stage",
            limit=self.max_attempts - 1,
        )
        trace = trace.model_copy(update={"rulings": (*trace.rulings, ruling)})
        if ruling.allowed:
            return trace
        summary = f"The {lost.name} stage was lost {counted(lost.attempt, 'time')}. {lost.summary}"
        return loop.fail(trace, lost.reason or "worker_lost", summary.strip(), lost.advice, db.moment)

    def _step(self, db: Transaction, trace: Trace) -> _Step:
        columns: dict[str, Any] = {}
        trace, stage = loop.advance(trace, db.moment)
        while stage in ("generate", "review") and self.why_no_model:
            if not (why := self.why_no_model(trace.config)):
                break
            columns["model"] = ""
            skipped = loop.fold(trace, stage, StageResult(status="skipped", summary=why))
            trace, stage = loop.advance(skipped, db.moment)
        if stage and trace.spent.seconds >= trace.budget.job_seconds:
            trace, stage = past_deadline(trace, db.moment), None
        if stage is None and not trace.pile:
            columns["unfiled"] = True
            if not answers.reusable(trace):
                columns["answer_key"] = None
            if next_round(trace):
                trace = trace.model_copy(update={"next_try": new_id()})
        return _Step(trace, stage, columns | {"stage": stage})

    def _follow(self, db: Transaction, job: Job, step: _Step, *, is_held: bool = False) -> None:
        trace = step.trace
        db.afterwards(self.wake)
        if step.stage:
            _queue(db, job, trace, step.stage, "held" if is_held else "waiting")
        if step.stage or trace.pile:
            self.announce(db, job)
            return
        # Whoever hears that the job is done must find its file.
        db.afterwards(lambda: self.files.write(trace))
        db.afterwards(lambda: log.info("patch_done", patch=job.id, outcome=job.outcome, reason=job.reason))
        self._observe(db, trace, None)
        self.announce(db, job)
        recheck_rows.sample(db, trace, self.recheck_share)
        if job.webhook:
            outbox.post(db, job.webhook, summary_of(job))
        if trace.next_try and (repair := next_round(trace)):
            following = rounds.following(trace, repair, trace.next_try, db.moment)
            submission = job_rows.submission_of(db, job).model_copy(update={"patch": b""})
            self.start(db, following, submission, owner=job.owner, chain=job.chain, webhook=job.webhook)
        if job.twin_key:
            self._release_twins(db, job, trace)

    def _release_twins(self, db: Transaction, ended: Job, trace: Trace) -> None:
        """Each takes the verdict that it waited for if it may, and else runs."""
        if ended.outcome == "cancelled" and twins.has_open_twin(db, ended.twin_key, ended.owner, lock=False):
            return
        held = twins.held(db, ended)
        for job in held:  # All at once, so that those which end here find nobody left to release.
            db.execute(attempts.update().filter_by(job=job.seq, state="held").values(state="revoked"))
        for job in held:
            own = job_rows.trace_of(db, job)
            self.proceed(db, job, twins.answered_by(own, trace) or own)

    def _observe(self, db: Transaction, trace: Trace, stage: StageRecord | None) -> None:
        def tell() -> None:
            for observer in self.observers:
                observer(trace, stage)

        db.afterwards(tell)


def past_deadline(trace: Trace, now: datetime) -> Trace:
    summary = f"The stages took more than the job's {trace.budget.job_seconds:,} s."
    advice = "Raise budget.job_seconds, or lower the limits of the stages."
    return loop.fail(trace, "deadline_exceeded", summary, advice, now)


def _queue(db: Transaction, job: Job, trace: Trace, stage: StageName, state: str) -> None:
    losses = len(list(takewhile(lambda record: record.status == "lost", reversed(trace.stages))))
    builders = [s.worker for s in trace.stages if s.worker and queue_of(s.name) == "sandbox"]
    prefers_builder = builders and not losses and queue_of(stage) == "sandbox"
    row = {
        "id": secrets.token_hex(16),
        "job": job.seq,
        "owner": job.owner,
        "tenant": job.tenant,
        "stage": stage,
        "queue": queue_of(stage),
        "number": losses + 1,
        "state": state,
        "turn": turn_of(job.priority, started=job.state == "running" or bool(trace.repair and trace.parent)),
        "worker": builders[-1] if prefers_builder else None,
        "queued_at": db.now,
        "protocol": job.protocol,
    }
    db.execute(_INSERT_ATTEMPT, row)
