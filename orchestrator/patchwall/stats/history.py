"""Walks the stored traces."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import func, select

from patchwall.records.jobs import Caller, JobFilter
from patchwall.store import listing
from patchwall.store.database import Database, Transaction
from patchwall.store.documents import unpack
from patchwall.store.tables import calls, jobs, traces
from patchwall_core.trace import Trace

_PAGE = 500


class Past(NamedTuple):
    trace: Trace
    inherited: Mapping[str, int]
    """The tokens that earlier tries had taken from the same budget, by purpose."""


def finished(database: Database, caller: Caller, wanted: JobFilter) -> Iterator[Past]:
    """Newest first, in short transactions so that no writer waits."""
    caller.require("read statistics", "read")
    done = wanted.model_copy(update={"state": "done"})
    conditions = listing.conditions(done, None if caller.trusted else caller.tenant)
    page = (
        select(jobs.c.seq, jobs.c.id, jobs.c.chain, traces.c.document)
        .join(traces, traces.c.job == jobs.c.seq)
        .where(*conditions)
        .order_by(jobs.c.seq.desc())
        .limit(_PAGE)
    )
    following = page
    while True:
        with database.read() as db:
            rows = db.execute(following).all()
            inherited = {
                row.seq: _spent_before(db, row.chain, row.seq) for row in rows if row.chain != row.id
            }
        yield from (Past(unpack(Trace, row.document), inherited.get(row.seq, {})) for row in rows)
        if len(rows) < _PAGE:
            return
        following = page.where(jobs.c.seq < rows[-1].seq)


def _spent_before(db: Transaction, chain: str, seq: int) -> dict[str, int]:
    earlier = select(calls.c.purpose, func.sum(calls.c.charged).label("tokens")).where(
        calls.c.chain == chain, calls.c.job < seq
    )
    return {row.purpose: int(row.tokens) for row in db.execute(earlier.group_by(calls.c.purpose))}
