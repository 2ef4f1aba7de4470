"""One job's rows: its summary, its trace and its submission."""

import json
import re
from typing import Any

from sqlalchemy import Row, bindparam, select

from patchwall.records.jobs import NotFound
from patchwall.store.database import Transaction
from patchwall.store.documents import pack, unpack
from patchwall.store.tables import jobs, labels, submissions, traces
from patchwall_core.redaction import for_submitter
from patchwall_core.submission import Submission
from patchwall_core.summary import headline
from patchwall_core.text import one_line
from patchwall_core.trace import Trace

Job = Row[Any]
"""A row of `jobs`."""

_OUTCOME_RANK = {"cancelled": 1, "rejected": 2, "error": 3, "unproven": 4, "verified": 5}
_FINDING_WEIGHT = {"reproduced": 20, "escalated": 5}

_BY_ID = select(jobs).where(jobs.c.id == bindparam("job_id"))
_LOCK = select(jobs).where(jobs.c.seq == bindparam("job")).with_for_update()
_INSERT = jobs.insert().returning(jobs)
_INSERT_TRACE, _INSERT_SUBMISSION = traces.insert(), submissions.insert()
_UPDATE = jobs.update().where(jobs.c.seq == bindparam("job")).returning(jobs)
_TRACE = select(traces.c.document).where(traces.c.job == bindparam("seq"))
_REWRITE_TRACE = traces.update().where(traces.c.job == bindparam("seq"))
_SUBMISSION = select(submissions.c.document).where(submissions.c.job == bindparam("seq"))


def columns_of(trace: Trace) -> dict[str, Any]:
    """The summary columns that never change."""
    return {
        "id": trace.id,
        "tenant": trace.tenant,
        "name": one_line(trace.name, 500),
        "repo": trace.inputs.repo,
        "batch": trace.batch,
        "labels": json.dumps(trace.labels),
        "parent": trace.parent,
        "pile": trace.pile and trace.pile.kind,
        "submitted_at": trace.submitted_at.timestamp(),
    }


def progress_of(trace: Trace) -> dict[str, Any]:
    """The summary columns that follow the trace. Submitters read them too."""
    columns: dict[str, Any] = {"seconds": trace.spent.seconds, "tokens": trace.spent.tokens}
    if trace.finished_at and trace.pile:
        return columns | {"state": "done", "finished_at": trace.finished_at.timestamp()}
    if trace.finished_at and (verdict := for_submitter(trace).verdict):
        findings = trace.review.findings if trace.review else ()
        need = len(verdict.attention) + sum(_FINDING_WEIGHT.get(finding.status, 0) for finding in findings)
        columns |= {
            "state": "done",
            "outcome": verdict.outcome,
            "reason": verdict.reason,
            "summary": headline(trace),
            "finished_at": trace.finished_at.timestamp(),
            "attention": len(verdict.attention),
            "review_rank": _OUTCOME_RANK[verdict.outcome] * 1000 + min(need, 999),
        }
    return columns


def insert(db: Transaction, trace: Trace, submission: Submission, **columns: Any) -> Job:
    row = {"state": "queued", "priority": submission.priority, **columns_of(trace), **columns}
    job = db.execute(_INSERT, row | progress_of(trace)).one()
    db.execute(_INSERT_TRACE, {"job": job.seq, "document": pack(trace)})
    db.execute(_INSERT_SUBMISSION, {"job": job.seq, "document": pack(submission)})
    if trace.labels:
        db.execute(labels.insert(), [{"job": job.seq, "key": k, "value": v} for k, v in trace.labels.items()])
    return job


def find(db: Transaction, job_id: str, tenant: str | None, *, pile: bool = False) -> Job:
    """By its id or the start of it. Another tenant's job is no more found than one that does not exist."""
    job = db.execute(_BY_ID, {"job_id": job_id}).first()
    if job and tenant in (None, job.tenant) and bool(job.pile) == pile:
        return job
    if re.fullmatch("[0-9a-f]{4,15}", job_id):
        similar = select(jobs).where(jobs.c.id.between(job_id.ljust(16, "0"), job_id.ljust(16, "f")))
        similar = similar.where(jobs.c.pile.is_not(None) if pile else jobs.c.pile.is_(None))
        found = db.execute((similar.where(jobs.c.tenant == tenant) if tenant else similar).limit(2)).all()
        if len(found) == 1:
            return found[0]
        if found:
            raise NotFound(f"The ids of several patches begin with {job_id}. Give more of it.")
    if pile:
        raise NotFound(f"There is no comparison or combination {job_id[:40]!r}. Give the id that it printed.")
    raise NotFound(f"There is no patch {job_id[:40]!r}. `patchwall list` shows their ids.")


def lock(db: Transaction, seq: int) -> Job:
    """Every change to a job, its attempts' outcome or its ledger takes this lock first."""
    return db.execute(_LOCK, {"job": seq}).one()


def update(db: Transaction, job: Job, **columns: Any) -> Job:
    return db.execute(_UPDATE, {"job": job.seq, **columns}).one()


def save(db: Transaction, job: Job, trace: Trace, **columns: Any) -> Job:
    db.execute(_REWRITE_TRACE, {"seq": job.seq, "document": pack(trace)})
    return update(db, job, **(progress_of(trace) | columns))


def trace_of(db: Transaction, job: Job) -> Trace:
    trace = unpack(Trace, db.execute(_TRACE, {"seq": job.seq}).scalar_one())
    # Starting a stage changes the row alone. The trace may also have ended since the row was read.
    return trace.model_copy(update={"state": job.state}) if trace.state != "done" else trace


def submission_of(db: Transaction, job: Job) -> Submission:
    return unpack(Submission, db.execute(_SUBMISSION, {"seq": job.seq}).scalar_one())
