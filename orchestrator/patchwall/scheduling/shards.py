"""Attempts that run a part of a suite for a patch's own attempt. They only take slots that nobody wants."""

from collections import Counter
from typing import Any

from sqlalchemy import Row, exists, select

from patchwall.scheduling.needs import Needs
from patchwall.store.database import Transaction
from patchwall.store.tables import attempts, jobs, rechecks
from patchwall.store.workers import Workers
from patchwall_core.orders import PROTOCOL

SHARD = "shard"
IS_SHARD = attempts.c.stage == SHARD
_IS_OPEN = attempts.c.state.in_(["waiting", "published", "claimed"])


def idle(db: Transaction, workers: Workers, parent: Row[Any], isolation: list[str]) -> list[str]:
    """A worker's name for each such slot. Those of the parent's worker, which has its build, come first."""
    ours = (attempts.c.owner == parent.owner) & (attempts.c.queue == "sandbox")
    # A recheck looks for what a map can miss, and after a miss the repository's maps are not trusted.
    has_missed = (rechecks.c.state == "missed") & (rechecks.c.repo == jobs.c.repo)
    must_be_whole = exists().where((rechecks.c.recheck == jobs.c.id) | has_missed, jobs.c.seq == parent.job)
    is_wanted = exists().where(ours, attempts.c.state == "waiting")
    if (
        parent.stage == SHARD
        or parent.queue != "sandbox"
        or db.execute(select(must_be_whole | is_wanted)).scalar()
    ):
        return []
    busy = Counter(db.execute(select(attempts.c.worker).where(ours, _IS_OPEN)).scalars())
    needs = Needs(PROTOCOL, () if workers.own else isolation)
    able = [w for w in workers.staffing(db)["sandbox"].takers if w.takes_shards and needs.met_by(w)]
    able.sort(key=lambda worker: worker.name != parent.worker)
    slots = [worker.name for worker in able for _ in range(worker.slots["sandbox"] - busy[worker.name])]
    return slots[: max(len(slots) - busy[None], 0)]


def start(db: Transaction, parent: Row[Any], shard_id: str, worker: str) -> None:
    inherited = {name: parent._mapping[name] for name in ("job", "owner", "tenant", "queue", "turn")}
    own = {"id": shard_id, "stage": SHARD, "number": 1, "state": "published", "protocol": PROTOCOL}
    db.execute(
        attempts.insert(), {**inherited, **own, "worker": worker, "queued_at": db.now, "published_at": db.now}
    )


def state_of(db: Transaction, shard_id: str) -> str | None:
    return db.execute(select(attempts.c.state).filter_by(id=shard_id)).scalar()


def revoke_all(db: Transaction, job: int) -> None:
    db.execute(attempts.update().where(attempts.c.job == job, IS_SHARD, _IS_OPEN).values(state="revoked"))
