"""The workers that have checked in, and the slots that they offer."""

import json
from collections import Counter

from sqlalchemy import bindparam, select

from patchwall.records.accounts import WorkerStatus
from patchwall.store.database import Database, Transaction
from patchwall.store.tables import attempts, workers
from patchwall_core.wire import WorkerReport

_FORGOTTEN_AFTER_SECONDS = 86_400
_SEEN = select(workers.c.report).where(workers.c.seen_at >= bindparam("since"))


class Workers:
    def __init__(self, database: Database, alive_seconds: float, own: WorkerReport | None) -> None:
        """A process that runs stages in its `own` threads can reach no other worker."""
        self._database = database
        self._alive_seconds = alive_seconds
        self.own = own

    def check_in(self, report: WorkerReport) -> None:
        with self._database.write() as db:
            db.put(workers, name=report.name, report=report.model_dump_json(), seen_at=db.now)

    def leave(self, name: str) -> None:
        with self._database.write() as db:
            db.execute(workers.delete().where(workers.c.name == name))

    def alive(self, db: Transaction) -> list[WorkerReport]:
        if self.own:
            return [self.own]
        reports = db.execute(_SEEN, {"since": db.now - self._alive_seconds}).scalars()
        return [WorkerReport.model_validate_json(report) for report in reports]

    def forget_the_long_gone(self) -> None:
        with self._database.write() as db:
            db.execute(workers.delete().where(workers.c.seen_at < db.now - _FORGOTTEN_AFTER_SECONDS))

    def list(self) -> list[WorkerStatus]:
        with self._database.read() as db:
            claimed = select(attempts.c.worker).where(attempts.c.owner == "", attempts.c.state == "claimed")
            running = Counter(db.execute(claimed).scalars())
            return [
                WorkerStatus(
                    **json.loads(row.report),
                    seen_at=row.seen_at,
                    alive=row.seen_at >= db.now - self._alive_seconds,
                    running=running[row.name],
                )
                for row in db.execute(select(workers).order_by(workers.c.name))
            ]
