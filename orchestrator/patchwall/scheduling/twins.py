"""Of rivals that differ only in layout and comments, one is verified and the others wait for its verdict."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, exists, select

from patchwall.scheduling import answers
from patchwall.store import job_rows
from patchwall.store.database import Transaction
from patchwall.store.job_rows import Job
from patchwall.store.tables import attempts, jobs
from patchwall_core.trace import Trace
from patchwall_core.trace.verdict import Attention


def _in_state(*states: str) -> ColumnElement[bool]:
    return exists().where(attempts.c.job == jobs.c.seq, attempts.c.state.in_(states))


def has_open_twin(db: Transaction, key: str | None, owner: str, *, lock: bool = True) -> bool:
    """Whether one is being verified. With `lock`, it cannot end before this transaction does."""
    if key is None:
        return False
    first = select(jobs.c.seq).filter_by(twin_key=key, owner=owner, finished_at=None)
    first = first.where(_in_state("waiting", "published", "claimed")).limit(1)
    return db.execute(first.with_for_update() if lock else first).first() is not None


def held(db: Transaction, ended: Job) -> Sequence[Job]:
    waiting = select(jobs).filter_by(twin_key=ended.twin_key, owner=ended.owner, finished_at=None)
    return db.execute(waiting.where(_in_state("held")).order_by(jobs.c.seq).with_for_update()).all()


def answered(db: Transaction, trace: Trace, key: str, models: Collection[str]) -> Trace | None:
    ended = select(jobs).filter_by(twin_key=key).where(jobs.c.answer_key.is_not(None), answers.MAY_ANSWER)
    for job in db.execute(ended.order_by(jobs.c.seq.desc()).limit(3)):
        if job.model is None or job.model in models:
            return answered_by(trace, job_rows.trace_of(db, job))
    return None


def answered_by(trace: Trace, twin: Trace) -> Trace | None:
    """Comments and layout may be the very cause of a rejection, and a linter reads them."""
    if not (twin.verdict and answers.reusable(twin)):
        return None
    answer = answers.with_evidence_of(twin, trace)
    if trace.inputs.patched_tree == twin.inputs.patched_tree:
        return answer
    if twin.verdict.outcome == "rejected" or twin.evidence.checks:
        return None
    message = (
        f"It differs from its rival {twin.id} only in layout and comments, so it was not run. "
        "Line numbers are that patch's. `--fresh` runs it."
    )
    return answer.model_copy(
        update={"attention": (*answer.attention, Attention(kind="twin", message=message))}
    )
