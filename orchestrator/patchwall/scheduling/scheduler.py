"""Decides which waiting attempts go to the workers, and when.

A broker cannot reorder what it holds, so attempts wait in the database, and only about as many are
published as there are free slots.
"""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol, get_args

import structlog
from sqlalchemy import Row, bindparam, exists, func, select, union_all

from patchwall.store.database import Database, Transaction
from patchwall.store.tables import attempts, tenants
from patchwall.store.workers import Workers
from patchwall_core.orders import Queue
from patchwall_core.text import one_line
from patchwall_core.trace.stages import StageName

QUEUES: tuple[Queue, ...] = get_args(Queue)
_UNSTARTED = 1000
_AVOIDING_SECONDS = 60
"""After this long, a free worker that has not claimed a repeated stage no longer keeps it from the others."""


def turn_of(priority: int, *, started: bool) -> int:
    """Within a tenant, patches that have begun go before new ones, and then the higher priority."""
    return (0 if started else _UNSTARTED) + 100 - priority


def losers_of(db: Transaction, attempt: Row[Any]) -> set[str]:
    """The workers that have lost this attempt's stage."""
    if attempt.number == 1:
        return set()
    lost = select(attempts.c.worker).filter_by(job=attempt.job, stage=attempt.stage, status="lost")
    return set(db.execute(lost).scalars())


class Dispatcher(Protocol):
    def publish(self, attempt_id: str, stage: StageName, worker: str | None) -> None:
        """Tell one worker, `worker` if given, to claim the attempt. It may be lost, repeated, or raise."""


_OURS = attempts.c.owner == bindparam("ours")
_WAITING = _OURS & (attempts.c.state == "waiting")
_BUSY = select(attempts.c.queue, attempts.c.tenant, attempts.c.worker).where(
    _OURS, attempts.c.state.in_(["published", "claimed"])
)
_WAITING_TENANTS = union_all(
    *(
        select(tenants.c.name, tenants.c.weight, bindparam(queue, queue).label("queue")).where(
            exists().where(_WAITING, attempts.c.queue == queue, attempts.c.tenant == tenants.c.name)
        )
        for queue in QUEUES
    )
)
_NEXT = (
    select(*attempts.c["id", "job", "stage", "number", "worker", "queued_at"])
    .where(_WAITING, attempts.c.queue == bindparam("queue"), attempts.c.tenant == bindparam("tenant"))
    .order_by(attempts.c.turn, attempts.c.job)
    .limit(bindparam("room"))
)
_NEXT_REVIEWS = _NEXT.where(attempts.c.stage == "review")
_BACKLOG = select(func.count()).where(
    _WAITING,
    attempts.c.queue == "sandbox",
    attempts.c.tenant.in_(select(tenants.c.name)),  # lets the index reach `turn`
    attempts.c.turn < _UNSTARTED,
)
_PUBLISH = attempts.update().where(attempts.c.id == bindparam("attempt"), attempts.c.state == "waiting")


class _Message(NamedTuple):
    attempt_id: str
    stage: StageName
    worker: str | None


@dataclass
class _Load:
    """The slots of one queue, and who fills them."""

    slots: dict[str, int]
    has_idlers: bool
    """A worker listens to the shared queue, and would drop what it took from there."""
    by_tenant: Counter[str] = field(default_factory=Counter)
    by_worker: Counter[str | None] = field(default_factory=Counter)

    @property
    def capacity(self) -> int:
        return sum(self.slots.values())

    def room(self, spare: float) -> int:
        # What a dead or draining worker holds takes no slot from the others.
        taken = sum(n for worker, n in self.by_worker.items() if worker is None or worker in self.slots)
        return int(self.capacity * (1 + spare)) - taken

    def add(self, tenant: str, worker: str | None) -> None:
        self.by_tenant[tenant] += 1
        self.by_worker[worker] += 1

    def free(self, worker: str | None) -> bool:
        return worker is not None and self.by_worker[worker] < self.slots.get(worker, 0)

    def one_of(self, workers: Iterable[str]) -> str:
        """A free one if there is any. By chance, so that one that never claims holds nothing up for long."""
        return min(workers, key=lambda worker: (not self.free(worker), random.random()))

    def addressee(self, db: Transaction, attempt: Row[Any]) -> str | None:
        """None offers the attempt to every worker."""
        if self.free(attempt.worker):
            return str(attempt.worker)
        if (losers := losers_of(db, attempt)) and (others := self.slots.keys() - losers):
            other = self.one_of(others)
            if not self.free(other) or db.now - attempt.queued_at < _AVOIDING_SECONDS:
                return other
        return self.one_of(self.slots) if self.has_idlers else None


class Scheduler:
    def __init__(self, database: Database, workers: Workers, dispatcher: Dispatcher, owner: str) -> None:
        self._database = database
        self._workers = workers
        self._dispatcher = dispatcher
        self._ours = {"ours": owner}
        # A few messages ahead hide the way to the broker and back. Threads have no such delay.
        self._spare = 0 if owner else 1 / 8
        self._served: dict[tuple[Queue, str], int] = {}
        self._serial = count(1)

    def dispatch(self) -> None:
        """Commit first, publish second: a message that is lost between the two is sent again by the sweep."""
        with self._database.write() as db:
            db.exclude("dispatch")
            chosen = self._choose(db)
            if chosen:
                mark = {"state": "published", "published_at": db.now}
                db.execute(_PUBLISH, [{"attempt": m.attempt_id, "worker": m.worker, **mark} for m in chosen])
        try:
            for message in chosen:
                self._dispatcher.publish(*message)
        except Exception as error:
            structlog.get_logger().warning("publish_failed", error=one_line(repr(error)))

    def _choose(self, db: Transaction) -> list[_Message]:
        loads = self._loads(db)
        waiting = db.execute(_WAITING_TENANTS, self._ours).all()
        chosen: list[_Message] = []
        for queue, load in loads.items():
            weights = {tenant.name: tenant.weight for tenant in waiting if tenant.queue == queue}
            if weights and (room := load.room(self._spare)) > 0:
                query = _NEXT_REVIEWS if queue == "model" and self._backed_up(db, loads["sandbox"]) else _NEXT
                wanted = {**self._ours, "queue": queue, "room": room}
                lines = {name: list(db.execute(query, {**wanted, "tenant": name})) for name in weights}
                chosen += self._share(db, queue, load, room, lines, weights)
        return chosen

    def _loads(self, db: Transaction) -> dict[Queue, _Load]:
        loads = {
            queue: _Load(staff.slots, has_idlers=bool({*staff.aside.values()} - {"draining"}))
            for queue, staff in self._workers.staffing(db).items()
        }
        for busy in db.execute(_BUSY, self._ours):
            loads[busy.queue].add(busy.tenant, busy.worker)
        return loads

    def _backed_up(self, db: Transaction, sandbox: _Load) -> bool:
        """More begun patches wait for a sandbox than there are sandboxes. New tests would only add to it."""
        return int(db.execute(_BACKLOG, self._ours).scalar_one()) > sandbox.capacity

    def _share(
        self,
        db: Transaction,
        queue: Queue,
        load: _Load,
        room: int,
        lines: dict[str, list[Row[Any]]],
        weights: dict[str, int],
    ) -> list[_Message]:
        """A slot goes to the tenant with the least of its share, then to the one served longest ago."""

        def claim_to_a_slot(tenant: str) -> tuple[float, int]:
            return load.by_tenant[tenant] / weights[tenant], self._served.get((queue, tenant), 0)

        chosen: list[_Message] = []
        while len(chosen) < room and any(lines.values()):
            tenant = min((name for name, line in lines.items() if line), key=claim_to_a_slot)
            attempt = lines[tenant].pop(0)
            worker = load.addressee(db, attempt)
            load.add(tenant, worker)
            self._served[queue, tenant] = next(self._serial)
            chosen.append(_Message(attempt.id, attempt.stage, worker))
        return chosen
