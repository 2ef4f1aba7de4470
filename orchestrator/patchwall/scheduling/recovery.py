"""The sweep, which mends whatever a lost message, a dead worker or an outage left behind."""

import structlog
from sqlalchemy import ColumnElement, case, select

from patchwall.records.settings import ServiceSettings
from patchwall.scheduling.attempts import locked
from patchwall.scheduling.lifecycle import UPDATE_ATTEMPT, Lifecycle, past_deadline
from patchwall.scheduling.shards import IS_SHARD, SHARD
from patchwall.store.database import Database
from patchwall.store.tables import attempts
from patchwall_core.orders import StageResult

PREFERENCE_SECONDS = 2
"""How long a message waits for the worker that holds the build, before any other may have it."""


class Recovery:
    def __init__(self, database: Database, lifecycle: Lifecycle, limits: ServiceSettings, owner: str) -> None:
        self._database = database
        self._lifecycle = lifecycle
        self._limits = limits
        self._ours = attempts.c.owner == owner
        self._claimed = self._ours & (attempts.c.state == "claimed")
        # An embedded run's threads cannot die without it.
        self._leases_expire = not owner
        self._swept_at: float | None = None

    def sweep(self) -> None:
        now = self._database.clock()
        if self._swept_at is None or now - self._swept_at > self._limits.lease_seconds / 2:
            self._forgive_outage(now - (self._swept_at or now))
        self._swept_at = now
        self._take_back_unclaimed()
        overdue: ColumnElement[bool] = attempts.c.deadline < now
        if self._leases_expire:
            overdue |= attempts.c.lease_until < now
        with self._database.read() as db:
            attempt_ids = db.execute(select(attempts.c.id).where(self._claimed, overdue)).scalars().all()
        for attempt_id in attempt_ids:
            self._revoke_if_overdue(attempt_id)

    def _forgive_outage(self, seconds: float) -> None:
        """While we or the database were away nobody could renew or report, so each gets one more period."""
        with self._database.write() as db:
            db.exclude("dispatch")
            until, later = db.now + self._limits.lease_seconds, attempts.c.deadline + seconds
            deadline = case((later < until, until), else_=later)
            db.execute(attempts.update().where(self._claimed).values(lease_until=until, deadline=deadline))

    def _take_back_unclaimed(self) -> None:
        """The scheduler then publishes them again, to any worker. That counts as no attempt."""
        with self._database.write() as db:
            db.exclude("dispatch")
            stale = (attempts.c.published_at < db.now - self._limits.republish_seconds) | (
                attempts.c.worker.is_not(None) & (attempts.c.published_at < db.now - PREFERENCE_SECONDS)
            )
            unclaimed = attempts.update().where(self._ours, attempts.c.state == "published", stale)
            db.execute(unclaimed.where(IS_SHARD).values(state="revoked"))  # Its patch's attempt runs it.
            db.execute(unclaimed.values(state="waiting", worker=None))

    def _revoke_if_overdue(self, attempt_id: str) -> None:
        with self._database.write() as db:
            if not (found := locked(db, attempt_id)) or found[1].state != "claimed":
                return
            job, attempt = found
            is_lost = self._leases_expire and attempt.lease_until < db.now
            if attempt.stage == SHARD:
                if is_lost or attempt.deadline < db.now:
                    db.execute(UPDATE_ATTEMPT, {"attempt": attempt_id, "state": "revoked"})
                return
            if is_lost:
                lost = StageResult(
                    status="lost",
                    reason="worker_lost",
                    summary=f"The worker {attempt.worker} stopped answering.",
                    advice="Read that worker's log, and submit the patch again.",
                )
                trace = self._lifecycle.revoke(db, job, lost)
            elif attempt.deadline < db.now:
                seconds = round(db.now - attempt.claimed_at, 3)
                late = StageResult(status="error", reason="deadline_exceeded", seconds=seconds)
                trace = past_deadline(self._lifecycle.revoke(db, job, late), db.moment)
            else:
                return
            self._lifecycle.proceed(db, job, trace)
        names = {"patch": job.id, "stage": attempt.stage, "attempt": attempt.number, "worker": attempt.worker}
        structlog.get_logger().warning("attempt_revoked", **names)
