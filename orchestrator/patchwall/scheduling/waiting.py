"""Why a patch is not moving. Any tenant may read this, so it names no worker and no other tenant."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Row, select

from patchwall.scheduling.needs import Needs, isolation_for
from patchwall.scheduling.shards import IS_SHARD
from patchwall.store.database import Transaction
from patchwall.store.tables import attempts, jobs, tenants
from patchwall.store.workers import Staffing, Workers
from patchwall_core.text import counted

_UNCLAIMED_SECONDS = 5
_BUSY = select(*attempts.c["queue", "tenant", "state", "worker"]).where(
    attempts.c.owner == "", attempts.c.state.in_(["published", "claimed"])
)


def why_waiting(db: Transaction, workers: Workers, job_ids: Collection[str]) -> dict[str, str]:
    """By the patch's id, for those that wait in the cluster."""
    if not job_ids:
        return {}
    open_attempts = select(jobs.c.id.label("patch"), attempts).join(jobs, jobs.c.seq == attempts.c.job)
    open_attempts = open_attempts.where(
        jobs.c.id.in_(job_ids), attempts.c.state.not_in(["finished", "revoked"]), ~IS_SHARD
    )
    staffing, busy = workers.staffing(db), db.execute(_BUSY).all()
    accounts = {row.name: row for row in db.execute(select(tenants))}
    weights = {name: account.weight for name, account in accounts.items()}
    found = {}
    for attempt in db.execute(open_attempts).all():
        if attempt.state == "claimed":
            if (attempt.paused_until or 0) > db.now:
                found[attempt.patch] = (
                    "Calls to the model are paused, since its server answered with a rate limit."
                )
        elif attempt.state == "held":
            found[attempt.patch] = "It waits for the verdict on a rival with the same syntax tree."
        elif not attempt.owner:
            running = [b for b in busy if b.queue == attempt.queue and b.state == "claimed"]
            held = Counter(b.tenant for b in running)
            staff = staffing[attempt.queue]
            isolation = isolation_for(attempt.queue, accounts[attempt.tenant].isolation)
            found[attempt.patch] = (
                (None if workers.own else _no_able_worker(Needs(attempt.protocol, isolation), staff, running))
                or _no_slot(attempt, staff, held, weights)
                or _not_begun(attempt, db.now)
            )
    return found


def _no_able_worker(needs: Needs, staff: Staffing, running: Sequence[Row[Any]]) -> str | None:
    able = [worker.name for worker in staff.takers if needs.met_by(worker)]
    if len(able) == len(staff.takers):
        return None
    if not able:
        return needs.why_unmet(staff.takers)
    slots = sum(staff.slots[name] for name in able)
    if sum(attempt.worker in able for attempt in running) < slots:
        return None
    return f"No slot is free on a worker that may run it: those have {counted(slots, 'slot')}."


def _no_slot(attempt: Row[Any], staff: Staffing, held: Counter[str], weights: dict[str, int]) -> str | None:
    slots, kind = sum(staff.slots.values()), f"{attempt.queue} slot"
    if not slots:
        states = " or ".join(sorted(set(staff.aside.values())))
        return f"Every worker with a {kind} is {states}." if states else f"No live worker has a {kind}."
    if held.total() < slots:
        return None
    share = slots * weights[attempt.tenant] / sum(weights[tenant] for tenant in {*held, attempt.tenant})
    if len(held) > 1 and held[attempt.tenant] >= share:
        return f"Its tenant has its share: {held[attempt.tenant]:,} of {counted(slots, kind)}."
    return f"No slot is free: the cluster has {counted(slots, kind)}."


def _not_begun(attempt: Row[Any], now: float) -> str:
    if attempt.published_at is None:
        if attempt.queue == "model" and attempt.stage != "review":
            return "It is next in line, unless begun patches still wait for a sandbox."
        return "Other patches are ahead of it."
    if now - attempt.queued_at < _UNCLAIMED_SECONDS:
        return "It is on its way to a worker."
    return "It has been offered to the workers, and none has claimed it. If this lasts, check the broker."
