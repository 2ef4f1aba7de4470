"""Deletes finished patches past the retention period. Tenants' token totals and dismissals stay."""

from sqlalchemy import exists, func, select

from patchwall.store.database import Database
from patchwall.store.tables import attempts, calls, jobs, labels, outbox, packs, submissions, traces, uploads
from patchwall.store.trace_files import TraceFiles

_AT_A_TIME = 500
_PACK_MARGIN_SECONDS = 86_400  # a pack's time of use is not updated at every use


def expire(database: Database, files: TraceFiles, days: float) -> None:
    """One short transaction's worth, so that nothing else waits long."""
    with database.write() as db:
        db.exclude("tidy")
        old = select(jobs.c.seq, jobs.c.id, jobs.c.chain).where(jobs.c.finished_at < db.now - days * 86_400)
        rows = db.execute(old.limit(_AT_A_TIME)).all()
        if not rows:
            return
        seqs, ids, chains = zip(*rows, strict=True)
        db.execute(jobs.delete().where(jobs.c.seq.in_(seqs)))
        for table in (traces, submissions, labels, attempts):
            db.execute(table.delete().where(table.c.job.in_(seqs)))
        # A chain's calls count against its budget for as long as one of its patches can be a parent.
        db.execute(
            calls.delete().where(calls.c.chain.in_(chains), ~exists().where(jobs.c.chain == calls.c.chain))
        )
        db.execute(outbox.delete().where(outbox.c.job_id.in_(ids), outbox.c.due_at.is_(None)))
        oldest = db.execute(select(func.min(jobs.c.submitted_at))).scalar() or db.now
        uploaded = exists().where(uploads.c.repo == packs.c.repo, uploads.c.tree == packs.c.tree)
        db.execute(packs.delete().where(packs.c.used_at < oldest - _PACK_MARGIN_SECONDS, ~uploaded))
        for job_id in ids:
            files.path(job_id).unlink(missing_ok=True)
