"""What an admin does to a running cluster. Each change is audited."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from patchwall.records.accounts import AuditEntry, CacheFilter, CacheKind, Cleared
from patchwall.records.jobs import Caller, FlakeFilter
from patchwall.store import audit, lessons, recheck_rows
from patchwall.store.database import Database
from patchwall.store.tables import jobs, run_cache
from patchwall.store.workers import Workers


@dataclass(frozen=True)
class Operating:
    database: Database
    workers: Workers
    wake: Callable[[], None]

    def cordon(self, caller: Caller, worker: str, reason: str | None) -> None:
        """A reason of None lifts the cordon, and an empty one keeps the reason that it has."""
        caller.require("cordon workers")
        with self.database.write() as db:
            if reason == "":
                reason = self.workers.cordoned(db).get(worker) or f"by {caller.name}"
            if not self.workers.cordon(db, worker, reason):
                return
            if reason is None:
                audit.record(db, caller, "worker.uncordon", worker)
            else:
                audit.record(db, caller, "worker.cordon", f"{worker}: {reason}")
            db.afterwards(self.wake)

    def clear(self, caller: Caller, wanted: CacheFilter) -> Cleared:
        """Answers always go, since they rest on the baselines and the flakes."""
        caller.require("clear caches")
        kinds, counts = wanted.only or get_args(CacheKind), {}
        whose = wanted.model_dump(include={"tenant", "repo"}, exclude_none=True)
        with self.database.write() as db:
            answering = jobs.update().filter_by(**whose).where(jobs.c.answer_key.is_not(None))
            counts["answers"] = db.execute(answering.values(answer_key=None)).rowcount
            if "baselines" in kinds:
                # Rows from before owners were recorded could be anyone's.
                theirs = [(run_cache.c[k] == v) | run_cache.c[k].is_(None) for k, v in whose.items()]
                counts["baselines"] = db.execute(run_cache.delete().where(*theirs)).rowcount
                counts["misses"] = recheck_rows.forget_misses(db, whose)
            if "flakes" in kinds:
                counts["flakes"] = len(lessons.forget_flakes(db, FlakeFilter(**whose)))
            audit.record(db, caller, "caches.clear", wanted.model_dump_json(exclude_defaults=True))
        return Cleared(**counts)

    def record(self, caller: Caller, action: str, subject: str) -> None:
        """For a change that has been committed."""
        with self.database.write() as db:
            audit.record(db, caller, action, subject)

    def audit(self, caller: Caller, limit: int = 100, before: int | None = None) -> Sequence[AuditEntry]:
        """Newest first."""
        caller.require("read the audit log")
        with self.database.read() as db:
            return audit.entries(db, limit, before)
