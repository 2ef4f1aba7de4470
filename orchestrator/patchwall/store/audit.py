"""The audit log: who changed what, and when. Nothing deletes from it."""

import getpass
import os

from sqlalchemy import select

from patchwall.records.accounts import AuditEntry
from patchwall.records.jobs import Caller
from patchwall.store.database import Transaction
from patchwall.store.tables import audit
from patchwall_core.text import one_line


def record(db: Transaction, caller: Caller, action: str, subject: str) -> None:
    by = _local_user() if caller.role == "local" else caller.name
    db.execute(audit.insert().values(at=db.now, by=by, action=action, subject=one_line(subject, 1000)))


def entries(db: Transaction, limit: int, before: int | None) -> list[AuditEntry]:
    newest = select(audit).order_by(audit.c.seq.desc()).limit(limit)
    rows = db.execute(newest if before is None else newest.where(audit.c.seq < before))
    return [AuditEntry.model_validate(row._asdict()) for row in rows]


def _local_user() -> str:
    try:
        return f"local:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"local:{os.getuid()}"
