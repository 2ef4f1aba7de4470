"""What the pages ask of the store beyond the service's lists. Each keeps to the caller's tenant."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, literal_column, select

from patchwall.records.jobs import Caller, JobSummary, QueueState
from patchwall.service.reading import queue_states
from patchwall.store import listing
from patchwall.store.database import Transaction
from patchwall.store.tables import attempts, jobs

_LATEST_JOBS = 200


class Ended(NamedTuple):
    step: int
    outcome: str
    patches: int
    tokens: int
    seconds: float


def _own(caller: Caller) -> listing.Conditions:
    return listing.conditions(None, None if caller.trusted else caller.tenant)


def current_batches(db: Transaction, caller: Caller, limit: int) -> list[str]:
    """Those that run now, then the latest."""
    batches = select(jobs.c.batch).where(*_own(caller))
    running = batches.where(jobs.c.state == "running").group_by(jobs.c.batch).order_by(func.min(jobs.c.seq))
    latest = batches.order_by(jobs.c.seq.desc()).limit(_LATEST_JOBS)
    names = [*db.execute(running).scalars(), *db.execute(latest).scalars()]
    return [name for name in dict.fromkeys(names) if name][:limit]


def tries(db: Transaction, job_id: str, limit: int) -> tuple[list[JobSummary], int]:
    """The latest resubmissions that share the patch's budget, and their tokens. All are of one tenant."""
    same = jobs.c.chain == db.execute(select(jobs.c.chain).where(jobs.c.id == job_id)).scalar()
    rows = db.execute(select(jobs).where(same).order_by(jobs.c.seq.desc()).limit(limit)).all()
    tokens = db.execute(select(func.sum(jobs.c.tokens)).where(same, jobs.c.id != job_id)).scalar()
    return [listing.summary_of(row) for row in reversed(rows)], int(tokens or 0)


def queues(db: Transaction, caller: Caller) -> dict[str, QueueState]:
    """Unlike the service's metrics, these count local runs too."""
    unfinished = select(jobs.c.seq).where(jobs.c.state.in_(["queued", "running"]))
    unfinished = unfinished if caller.trusted else unfinished.where(jobs.c.tenant == caller.tenant)
    return queue_states(db, attempts.c.job.in_(unfinished))


def ended(db: Transaction, caller: Caller, start: float, step_seconds: int) -> Sequence[Ended]:
    step = func.floor((jobs.c.finished_at - start) / step_seconds).label("step")
    query = select(
        step,
        jobs.c.outcome,
        func.count().label("patches"),
        func.sum(jobs.c.tokens).label("tokens"),
        func.sum(jobs.c.seconds).label("seconds"),
    ).where(jobs.c.finished_at >= start, *_own(caller))
    rows = db.execute(query.group_by(literal_column("step"), jobs.c.outcome))
    return [Ended(int(row.step), row.outcome, row.patches, int(row.tokens), row.seconds) for row in rows]
