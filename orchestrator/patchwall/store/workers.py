"""The workers that have checked in, and the slots that they offer."""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import bindparam, select

from patchwall.records.accounts import WorkerStatus
from patchwall.records.jobs import NotFound
from patchwall.store.database import Database, Transaction
from patchwall.store.tables import attempts, cordons, workers
from patchwall_core.orders import FIRST_PROTOCOL, Queue
from patchwall_core.wire import WorkerReport

_FORGOTTEN_AFTER_SECONDS = 86_400
_ALL = select(workers, cordons.c.reason).outerjoin(cordons, cordons.c.worker == workers.c.name)
_SEEN = _ALL.where(workers.c.seen_at >= bindparam("since"))
_CORDONS = select(cordons)


@dataclass(frozen=True)
class Staffing:
    """The live workers of one queue."""

    slots: dict[str, int]
    """Of those that take work."""
    aside: dict[str, str]
    """The state of each of the others."""
    takers: list[WorkerReport] = field(default_factory=list)
    """The reports of those in `slots`."""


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
        return [self.own] if self.own else [worker for worker, _ in self._with_cordons(db)]

    def _with_cordons(self, db: Transaction) -> list[tuple[WorkerReport, bool]]:
        if self.own:
            return [(self.own, self.own.name in self.cordoned(db))]
        rows = db.execute(_SEEN, {"since": db.now - self._alive_seconds})
        return [(_report(row.report), row.reason is not None) for row in rows]

    def staffing(self, db: Transaction) -> dict[Queue, Staffing]:
        found: dict[Queue, Staffing] = {"sandbox": Staffing({}, {}), "model": Staffing({}, {})}
        for worker, is_cordoned in self._with_cordons(db):
            for queue in (queue for queue, slots in worker.slots.items() if slots):
                states = {
                    "unfit": queue in worker.unfit,
                    "cordoned": is_cordoned,
                    "draining": worker.draining,
                }
                if state := next(filter(states.get, states), None):
                    found[queue].aside[worker.name] = state
                else:
                    found[queue].slots[worker.name] = worker.slots[queue]
                    found[queue].takers.append(worker)
        return found

    def cordoned(self, db: Transaction) -> dict[str, str]:
        return {row.worker: row.reason for row in db.execute(_CORDONS)}

    def cordon(self, db: Transaction, name: str, reason: str | None) -> bool:
        """None lifts the cordon, also of a worker that has left. Gives whether anything changed."""
        before = self.cordoned(db).get(name)
        if before is None and not db.execute(select(workers.c.name).filter_by(name=name)).first():
            raise NotFound(f"No worker is named {name[:100]!r}. `patchwall workers` lists them.")
        if reason is None:
            db.execute(cordons.delete().filter_by(worker=name))
        else:
            db.put(cordons, worker=name, reason=reason)
        return reason != before

    def forget_the_long_gone(self) -> None:
        with self._database.write() as db:
            db.execute(workers.delete().where(workers.c.seen_at < db.now - _FORGOTTEN_AFTER_SECONDS))

    def list(self) -> list[WorkerStatus]:
        with self._database.read() as db:
            claimed = select(attempts.c.worker).where(attempts.c.owner == "", attempts.c.state == "claimed")
            running = Counter(db.execute(claimed).scalars())
            return [
                WorkerStatus(
                    **dict(_report(row.report)),
                    seen_at=row.seen_at,
                    alive=row.seen_at >= db.now - self._alive_seconds,
                    running=running[row.name],
                    cordoned=row.reason,
                )
                for row in db.execute(_ALL.order_by(workers.c.name))
            ]


def _report(stored: str) -> WorkerReport:
    """One that an orchestrator of the first release stored names no protocol."""
    report = WorkerReport.model_validate_json(stored)
    is_named = "protocol" in report.model_fields_set
    return report if is_named else report.model_copy(update={"protocol": FIRST_PROTOCOL})
