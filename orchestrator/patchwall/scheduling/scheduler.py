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

from patchwall.scheduling.needs import Needs, isolation_for
from patchwall.store.database import Database, Transaction
from patchwall.store.tables import attempts, tenants
from patchwall.store.workers import Staffing, Workers
from patchwall_core.orders import Queue, Work
from patchwall_core.text import one_line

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
    def publish(self, attempt_id: str, stage: Work, worker: str | None) -> None:
        """Tell one worker, `worker` if given, to claim the attempt. It may be lost, repeated, or raise."""


_OURS = attempts.c.owner == bindparam("ours")
_WAITING = _OURS & (attempts.c.state == "waiting")
_BUSY = select(attempts.c.queue, attempts.c.tenant, attempts.c.worker).where(
    _OURS, attempts.c.state.in_(["published", "claimed"])
)
_WAITING_TENANTS = union_all(
    *(
        select(*tenants.c["name", "weight", "isolation"], bindparam(queue, queue).label("queue")).where(
            exists().where(_WAITING, attempts.c.queue == queue, attempts.c.tenant == tenants.c.name)
        )
        for queue in QUEUES
    )
)
_NEXT = (
    select(*attempts.c["id", "job", "stage", "number", "worker", "queued_at", "protocol"])
    .where(_WAITING, attempts.c.queue == bindparam("queue"), attempts.c.tenant == bindparam("tenant"))
    .where(attempts.c.protocol <= bindparam("protocol"))
    .order_by(attempts.c.turn, attempts.c.job)
    .limit(bindparam("room"))
)
_NEXT_REVIEWS = _NEXT.where(attempts.c.stage == "review")
_BACKLOG = (
    select(attempts.c.protocol, tenants.c.isolation, func.count().label("patches"))
    .join(tenants, tenants.c.name == attempts.c.tenant)  # also lets the index reach `turn`
    .where(_WAITING, attempts.c.queue == "sandbox", attempts.c.turn < _UNSTARTED)
    .group_by(attempts.c.protocol, tenants.c.isolation)
)
_PUBLISH = attempts.update().where(attempts.c.id == bindparam("attempt"), attempts.c.state == "waiting")


class _Message(NamedTuple):
    attempt_id: str
    stage: Work
    worker: str | None


@dataclass
class _Line:
    """One tenant's next attempts."""

    weight: int
    isolation: list[str]
    attempts: list[Row[Any]]


@dataclass
class _Load:
    """The slots of one queue, and who fills them."""

    staff: Staffing
    spare: float
    """The share of the slots for which a message may wait in the broker."""
    by_tenant: Counter[str] = field(default_factory=Counter)
    by_worker: Counter[str | None] = field(default_factory=Counter)

    @property
    def capacity(self) -> int:
        return sum(self.staff.slots.values())

    def room(self) -> int:
        # What a dead or draining worker holds takes no slot from the others.
        taken = sum(n for worker, n in self.by_worker.items() if worker is None or worker in self.staff.slots)
        return int(self.capacity * (1 + self.spare)) - taken

    def add(self, tenant: str, worker: str | None) -> None:
        self.by_tenant[tenant] += 1
        self.by_worker[worker] += 1

    def free(self, worker: str | None) -> bool:
        return worker is not None and self.by_worker[worker] < self.staff.slots.get(worker, 0)

    def candidates(self, needs: Needs) -> set[str]:
        """Empty while it would wait for a full worker in the place of a patch that another could run."""
        able = {worker.name for worker in self.staff.takers if needs.met_by(worker)}
        if len(able) == len(self.staff.slots) or any(map(self.free, able)):
            return able
        # It may be one of the spare messages, or those of the shared queue would always come first.
        ahead = sum(max(0, self.by_worker[worker] - slots) for worker, slots in self.staff.slots.items())
        return able if ahead < int(self.capacity * self.spare) else set()

    def newest_protocol(self, isolation: list[str]) -> int:
        """That an attempt may need and still be placed now, or 0."""
        spoken = {worker.protocol for worker in self.staff.takers}
        return max((each for each in spoken if self.candidates(Needs(each, isolation))), default=0)

    def one_of(self, workers: Iterable[str]) -> str:
        """A free one if there is any. By chance, so that one that never claims holds nothing up for long."""
        return min(workers, key=lambda worker: (not self.free(worker), random.random()))

    def addressee(self, db: Transaction, attempt: Row[Any], candidates: set[str]) -> str | None:
        """None offers the attempt to every worker."""
        if attempt.worker in candidates and self.free(attempt.worker):
            return str(attempt.worker)
        if (losers := losers_of(db, attempt)) and (others := candidates - losers):
            other = self.one_of(others)
            if not self.free(other) or db.now - attempt.queued_at < _AVOIDING_SECONDS:
                return other
        # Any worker but a draining one listens to the shared queue, and delays what it may not claim.
        listeners = {*self.staff.slots, *(w for w, state in self.staff.aside.items() if state != "draining")}
        return None if candidates == listeners else self.one_of(candidates)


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
        with self._database.write(durable=False) as db:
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
            in_line = [tenant for tenant in waiting if tenant.queue == queue]
            if in_line and (room := load.room()) > 0:
                query = _NEXT_REVIEWS if queue == "model" and self._backed_up(db, loads["sandbox"]) else _NEXT
                lines = {}
                for tenant in in_line:
                    # Our own threads have nobody to leave it to, so their stage fails and says why.
                    isolation = [] if self._workers.own else isolation_for(queue, tenant.isolation)
                    if protocol := load.newest_protocol(isolation):
                        wanted = {"queue": queue, "room": room, "tenant": tenant.name, "protocol": protocol}
                        found = list(db.execute(query, self._ours | wanted))
                        lines[tenant.name] = _Line(tenant.weight, isolation, found)
                chosen += self._share(db, queue, load, room, lines)
        return chosen

    def _loads(self, db: Transaction) -> dict[Queue, _Load]:
        loads = {queue: _Load(staff, self._spare) for queue, staff in self._workers.staffing(db).items()}
        for busy in db.execute(_BUSY, self._ours):
            loads[busy.queue].add(busy.tenant, busy.worker)
        return loads

    def _backed_up(self, db: Transaction, sandbox: _Load) -> bool:
        """More begun patches wait for a sandbox than there are sandboxes. New tests would only add to it."""
        # Those that only some workers may run say nothing of how busy the others are.
        backlog = sum(
            kind.patches
            for kind in db.execute(_BACKLOG, self._ours)
            if all(map(Needs(kind.protocol, kind.isolation.split()).met_by, sandbox.staff.takers))
        )
        return backlog > sandbox.capacity

    def _share(
        self, db: Transaction, queue: Queue, load: _Load, room: int, lines: dict[str, _Line]
    ) -> list[_Message]:
        """A slot goes to the tenant with the least of its share, then to the one served longest ago."""

        def claim_to_a_slot(tenant: str) -> tuple[float, int]:
            return load.by_tenant[tenant] / lines[tenant].weight, self._served.get((queue, tenant), 0)

        chosen: list[_Message] = []
        while len(chosen) < room and (waiting := [name for name, line in lines.items() if line.attempts]):
            tenant = min(waiting, key=claim_to_a_slot)
            attempt = lines[tenant].attempts.pop(0)
            if candidates := load.candidates(Needs(attempt.protocol, lines[tenant].isolation)):
                worker = load.addressee(db, attempt, candidates)
                load.add(tenant, worker)
                self._served[queue, tenant] = next(self._serial)
                chosen.append(_Message(attempt.id, attempt.stage, worker))
        return chosen
