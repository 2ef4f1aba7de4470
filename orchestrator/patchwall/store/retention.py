"""Deletes finished patches past the retention period. Tenants' token totals and dismissals stay."""

from sqlalchemy import exists, select

from patchwall.store.database import Database
from patchwall.store.tables import attempts, calls, jobs, labels, outbox, submissions, traces
from patchwall.store.trace_files import TraceFiles

_AT_A_TIME = 500


def expire(database: Database, files: TraceFiles, days: float) -> int:
    """One short transaction's worth, so that nothing else waits long. Returns how many went."""
    with database.write() as db:
        db.exclude("tidy")
        old = select(jobs.c.seq, jobs.c.id, jobs.c.chain).where(jobs.c.finished_at < db.now - days * 86_400)
        rows = db.execute(old.limit(_AT_A_TIME)).all()
        if not rows:
            return 0
        seqs, ids, chains = zip(*rows, strict=True)
        db.execute(jobs.delete().where(jobs.c.seq.in_(seqs)))
        for table in (traces, submissions, labels, attempts):
            db.execute(table.delete().where(table.c.job.in_(seqs)))
        # A chain's calls count against its budget for as long as one of its patches can be a parent.
        db.execute(
            calls.delete().where(calls.c.chain.in_(chains), ~exists().where(jobs.c.chain == calls.c.chain))
        )
        db.execute(outbox.delete().where(outbox.c.job_id.in_(ids), outbox.c.due_at.is_(None)))
        for job_id in ids:
            files.path(job_id).unlink(missing_ok=True)
    return len(rows)
