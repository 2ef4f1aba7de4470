"""The rows of a pile's jobs, and of the patches that a request names."""

import json
from collections.abc import Sequence

from sqlalchemy import select

from patchwall.records.jobs import JobFilter, NotFound
from patchwall.records.piles import MAX_PATCHES, PileRequest
from patchwall.store import job_rows, listing
from patchwall.store.database import Transaction
from patchwall.store.job_rows import Job
from patchwall.store.tables import jobs
from patchwall_core.errors import UsageError
from patchwall_core.text import one_line


def patches_of(db: Transaction, request: PileRequest, tenant: str | None) -> Sequence[Job]:
    """In the order of the ids, or of submission. `tenant` is the only one that the caller may see."""
    if bool(request.ids) == bool(request.batch):
        raise UsageError("Name the patches in one way: by their ids, or by their batch.")
    found: Sequence[Job] = ()
    if request.batch:
        wanted = listing.conditions(JobFilter(batch=request.batch, tenant=request.tenant), tenant)
        found = db.execute(select(jobs).where(*wanted).order_by(jobs.c.seq).limit(MAX_PATCHES + 1)).all()
    if max(len(request.ids), len(found)) > MAX_PATCHES:
        raise UsageError(f"A pile may hold {MAX_PATCHES:,} patches, and this has more. Split it by task.")
    found = found or list(
        {job.id: job for job in (job_rows.find(db, i, tenant) for i in request.ids)}.values()
    )
    if not found:
        name = one_line(request.batch or "", 80)
        raise NotFound(f"No patch is in a batch named {name!r}. `patchwall list --json` shows batches.")
    if len(tenants := sorted({job.tenant for job in found})) > 1:
        raise UsageError(
            f"The patches belong to the tenants {tenants[0]} and {tenants[1]}, who may not run each other's "
            "tests. Name one tenant's patches, or give `tenant`."
        )
    return found


def labels_of(job: Job) -> dict[str, str]:
    return dict(json.loads(job.labels))


def jobs_of(db: Transaction, pile_id: str, tenant: str | None) -> Sequence[Job]:
    chain = job_rows.find(db, pile_id, tenant, pile=True).chain
    return db.execute(select(jobs).filter_by(chain=chain).order_by(jobs.c.seq)).all()


def comparisons(db: Transaction, patch: Job, task: str) -> list[Job]:
    """The last few of that task in the patch's batch, the latest first."""
    own = select(jobs).filter_by(batch=patch.batch, name=one_line(task, 500), pile="compare")
    return [
        job for job in db.execute(own.order_by(jobs.c.seq.desc()).limit(20)) if job.tenant == patch.tenant
    ]
