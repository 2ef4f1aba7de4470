"""The orchestrator's side of an attempt: claimed once, held by a lease, and finished once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import structlog
from sqlalchemy import bindparam, exists, select

from patchwall.intake import rounds
from patchwall.records.jobs import Conflict, Forbidden
from patchwall.repositories.tree_store import TreeStore, trees_of
from patchwall.scheduling import ledger, shards
from patchwall.scheduling.lifecycle import UPDATE_ATTEMPT, AttemptRow, Lifecycle
from patchwall.scheduling.needs import Needs, isolation_for
from patchwall.scheduling.scheduler import Dispatcher, losers_of
from patchwall.store import job_rows, lessons
from patchwall.store.database import Database, Transaction
from patchwall.store.job_rows import Job
from patchwall.store.run_cache import RunCache
from patchwall.store.tables import attempts, calls, cordons, jobs, tenants
from patchwall.store.workers import Workers
from patchwall_core.errors import AttemptLost
from patchwall_core.hidden_scripts import scripts_of
from patchwall_core.orders import PROTOCOL, Order, StageResult
from patchwall_core.redaction import for_submitter
from patchwall_core.submission import HiddenChecks
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.calls import SET_UP, Denial, Settlement, TokenRequest
from patchwall_core.tree import Tree

if TYPE_CHECKING:
    from patchwall_core.objects import ObjectStore

DEADLINE_GRACE_SECONDS = 60
"""A worker ends its own stage at the deadline. We step in only if it has not, this much later."""

_MAY_BE_THE_WORKERS = ("internal_error", "sandbox_unavailable", "environment_failed", "model_failed")
"""Errors that another worker, with its own engine, disk, network and key, need not meet."""

_ATTEMPT = select(attempts).where(attempts.c.id == bindparam("attempt"))
_JOB = select(jobs).where(
    jobs.c.seq == select(attempts.c.job).where(attempts.c.id == bindparam("attempt")).scalar_subquery()
)
_LOCK_JOB = _JOB.with_for_update()
_TERMS = select(
    exists().where(cordons.c.worker == bindparam("worker")).label("is_cordoned"),
    select(tenants.c.isolation).where(tenants.c.name == bindparam("tenant")).label("isolation"),
)
_RENEW = UPDATE_ATTEMPT.where(attempts.c.state == "claimed")


def locked(db: Transaction, attempt_id: str) -> tuple[Job, AttemptRow] | None:
    """The attempt is read after its job is locked, so its outcome cannot change meanwhile."""
    job = db.execute(_LOCK_JOB, {"attempt": attempt_id}).first()
    return (job, db.execute(_ATTEMPT, {"attempt": attempt_id}).one()) if job else None


@dataclass(frozen=True)
class Attempts:
    database: Database
    lifecycle: Lifecycle
    workers: Workers
    cache: RunCache
    tree_store: TreeStore
    lease_seconds: float
    owner: str
    dispatcher: Dispatcher | None = None

    def claim(self, attempt_id: str, worker: str, token: str, protocol: int = PROTOCOL) -> Order | None:
        with self.database.write() as db:
            if not (found := locked(db, attempt_id)):
                return None
            job, attempt = found
            repeated = attempt.state == "claimed" and attempt.token == token
            if job.owner != self.owner or not (repeated or attempt.state in ("waiting", "published")):
                return None
            is_cordoned, isolation = _terms(db, attempt, worker)
            if not repeated and (is_cordoned or self._lacks(db, worker, isolation)):
                return None
            if protocol < job.protocol:
                fact = f"The worker {worker} is too old for the patch {job.id}, and leaves it to another."
                raise Conflict(f"{fact} Upgrade it.")
            # What a worker adds to the trace, an older one may be unable to read.
            columns = {
                "state": "running",
                "protocol": protocol,
                **self._model_columns(db, job, attempt, worker),
            }
            if any(job._mapping[name] != value for name, value in columns.items()):
                job = job_rows.update(db, job, **columns)
            order = order_of(db, job, attempt).model_copy(update={"isolation": tuple(isolation)})
            claimed = {"state": "claimed", "worker": worker, "token": token, "claimed_at": db.now}
            limits = {
                "lease_until": db.now + self.lease_seconds,
                "deadline": db.now + order.seconds_left + DEADLINE_GRACE_SECONDS,
            }
            db.execute(UPDATE_ATTEMPT, {"attempt": attempt_id, "protocol": protocol, **claimed, **limits})
            if attempt.stage != shards.SHARD:
                self.lifecycle.announce(db, job, running=True)
        return order

    def worth_another_worker(self, db: Transaction, attempt: AttemptRow, result: StageResult) -> bool:
        if result.status != "error" or result.reason not in _MAY_BE_THE_WORKERS:
            return False
        seconds_left = attempt.deadline - DEADLINE_GRACE_SECONDS - db.now
        if attempt.number >= self.lifecycle.max_attempts or seconds_left <= result.seconds:
            return False
        # A repeat that ran short of tokens would end in a weaker verdict, and hide this error.
        if db.execute(select(calls.c.seq).where(calls.c.attempt == attempt.id, calls.c.charged > 0)).first():
            return False
        tried = {attempt.worker, *losers_of(db, attempt)}
        needs = Needs(attempt.protocol, _terms(db, attempt, attempt.worker)[1])
        takers = self.workers.staffing(db)[attempt.queue].takers
        return any(worker.name not in tried and needs.met_by(worker) for worker in takers)

    def _lacks(self, db: Transaction, worker: str, isolation: list[str]) -> bool:
        """The demand may be newer than the message."""
        if not isolation or self.workers.own:
            return False
        return not any(
            w.name == worker and Needs(isolation=isolation).met_by(w) for w in self.workers.alive(db)
        )

    def _model_columns(
        self, db: Transaction, job: Job, attempt: AttemptRow, worker: str
    ) -> dict[str, object]:
        """A trace can answer for another patch only if it met one known model set-up."""
        if attempt.queue != "model":
            return {}
        model = next((report.model for report in self.workers.alive(db) if report.name == worker), None)
        return {"model": model} if model is not None and job.model in (None, model) else {"answer_key": None}


def _terms(db: Transaction, attempt: AttemptRow, worker: str) -> tuple[bool, list[str]]:
    """Whether the worker is cordoned, and the isolation that the attempt needs."""
    found = db.execute(_TERMS, {"worker": worker, "tenant": attempt.tenant}).one()
    return found.is_cordoned, isolation_for(attempt.queue, found.isolation or "")


def order_of(db: Transaction, job: Job, attempt: AttemptRow) -> Order:
    trace, for_a_model = job_rows.trace_of(db, job), attempt.queue == "model"
    needs_hidden = trace.inputs.hidden_sha256 and (attempt.stage == "verify" or for_a_model)
    hidden = job_rows.submission_of(db, job).hidden if needs_hidden else HiddenChecks()
    return Order(
        attempt_id=attempt.id,
        attempt=attempt.number,
        stage=attempt.stage,
        trace=for_submitter(trace) if for_a_model else trace,
        seconds_left=trace.budget.job_seconds - trace.spent.seconds,
        hidden=HiddenChecks() if for_a_model else hidden,
        hidden_scripts=scripts_of(hidden.commands, trace.config) if for_a_model else (),
        known_flaky=() if for_a_model or attempt.stage == "build" else lessons.known_flaky(db, trace),
        dismissals=lessons.dismissal_notes(db, trace) if attempt.stage == "review" else (),
    )


class HeldAttempt:
    """The `Attempt` protocol by direct calls. Each call checks the token against the database."""

    def __init__(self, shared: Attempts, attempt_id: str, token: str, order: Order | None = None) -> None:
        self._shared = shared
        self._database = shared.database
        self._id = attempt_id
        self._token = token
        self._known_order = order

    @cached_property
    def order(self) -> Order:
        if self._known_order:
            return self._known_order
        with self._database.read() as db:
            attempt = self._held(db)
            return order_of(db, db.execute(_JOB, {"attempt": self._id}).one(), attempt)

    def renew(self) -> bool:
        lease = self._shared.lease_seconds
        try:
            with self._database.read() as db:
                attempt = self._held(db)
        except AttemptLost:
            return False
        # Heartbeats are frequent so that a cancellation arrives soon; few of them need a write.
        if attempt.lease_until - db.now > lease * 0.8:
            return True
        with self._database.write() as db:
            return db.execute(_RENEW, {"attempt": self._id, "lease_until": db.now + lease}).rowcount == 1

    def objects_for(self, *tree_ids: str) -> ObjectStore:
        with self._database.read() as db:
            self._held(db)
        trace = self.order.trace
        if foreign := set(tree_ids) - trees_of(trace):
            raise Forbidden(f"The tree {min(foreign)!r} is not this attempt's. Ask for those of its order.")
        return self._shared.tree_store.objects(trace.inputs, *tree_ids)

    def tree(self, tree_id: str) -> Tree:
        return self.objects_for(tree_id).tree(tree_id)

    def reserve(self, request: TokenRequest) -> Denial | None:
        with self._database.write() as db:
            job, attempt = self._claimed(db) or (None, None)
            if not (job and attempt and attempt.state == "claimed"):
                raise AttemptLost
            if attempt.queue != "model" and request.label != SET_UP:
                raise Forbidden(f"The {attempt.stage} stage may not spend tokens. Ask from a model stage.")
            denial = ledger.reserve(db, job, job_rows.trace_of(db, job), self._id, request)
            if denial and denial.limit == "paused":
                db.execute(
                    UPDATE_ATTEMPT, {"attempt": self._id, "paused_until": db.now + denial.wait_seconds}
                )
            return denial

    def settle(self, key: str, settlement: Settlement) -> None:
        with self._database.write() as db:
            if (found := self._claimed(db)) and ledger.settle(db, self._id, key, settlement):
                job, attempt = found
                if attempt.state != "claimed":
                    self._shared.lifecycle.amend_calls(db, job)

    def pause(self, endpoint: str, seconds: float, *, quota: bool = False) -> None:
        with self._database.write() as db:
            if self._claimed(db):
                ledger.pause(db, endpoint, seconds, quota)

    def recall(self, key: str) -> bytes | None:
        return self._shared.cache.recall(self._tenant(), key)

    def remember(self, key: str, value: bytes) -> None:
        self._shared.cache.remember(self._tenant(), key, value, self.order.trace.inputs.repo)

    def idle_slots(self) -> int:
        with self._database.read() as db:
            return len(self._idle(db, self._held(db)))

    def start_shard(self, shard_id: str) -> None:
        with self._database.write() as db:
            db.exclude("dispatch")
            self._claimed(db)  # The job's lock keeps the attempt from ending meanwhile.
            attempt = self._held(db)
            if shards.state_of(db, shard_id) or not (idle := self._idle(db, attempt)):
                return
            shards.start(db, attempt, shard_id, idle[0])
        assert self._shared.dispatcher
        try:
            self._shared.dispatcher.publish(shard_id, "shard", idle[0])
        except Exception as error:  # The sweep withdraws it.
            structlog.get_logger().warning("publish_failed", error=one_line(repr(error)))

    def is_shard_open(self, shard_id: str) -> bool:
        with self._database.read() as db:
            self._held(db)
            return shards.state_of(db, shard_id) in ("published", "claimed")

    def stop_shards(self) -> None:
        with self._database.write() as db:
            self._claimed(db)
            shards.revoke_all(db, self._held(db).job)
            db.afterwards(self._shared.lifecycle.wake)

    def _idle(self, db: Transaction, attempt: AttemptRow) -> list[str]:
        isolation = _terms(db, attempt, attempt.worker)[1]
        return shards.idle(db, self._shared.workers, attempt, isolation) if self._shared.dispatcher else []

    def finish(self, result: StageResult) -> bool:
        if result.repair is None:
            return self._record(result, None)
        with self._shared.tree_store.adding():
            return self._record(result, self._take_in_draft(result))  # git works before the job is locked

    def _record(self, result: StageResult, drafted: Trace | None) -> bool:
        with self._database.write() as db:
            if not (found := self._claimed(db)):
                return False
            job, attempt = found
            if attempt.state != "claimed":
                return bool(attempt.state == "finished")
            if attempt.stage == shards.SHARD:
                db.execute(
                    UPDATE_ATTEMPT, {"attempt": self._id, "state": "finished", "status": result.status}
                )
                db.afterwards(self._shared.lifecycle.wake)
                return True
            if self._shared.worth_another_worker(db, attempt, result):
                result = result.model_copy(update={"status": "lost"})
            trace = self._shared.lifecycle.fold(db, job, attempt, result)
            self._shared.lifecycle.proceed(db, job, rounds.with_draft(trace, drafted) if drafted else trace)
        return True

    def _take_in_draft(self, result: StageResult) -> Trace | None:
        if result.status != "passed" or result.repair is None:
            return None
        try:
            order = self.order
        except AttemptLost:
            return None
        if order.stage != "draft":
            return None
        tree_store = self._shared.tree_store
        with self._database.read() as db:
            hidden = job_rows.submission_of(db, db.execute(_JOB, {"attempt": self._id}).one()).hidden
        objects = tree_store.objects(order.trace.inputs)
        drafted = rounds.take_in(order.trace, result.repair.patch, objects, hidden)
        tree_store.share(drafted.inputs)
        return drafted

    def _tenant(self) -> str:
        with self._database.read() as db:
            return str(self._held(db).tenant)

    def _held(self, db: Transaction) -> AttemptRow:
        attempt = db.execute(_ATTEMPT, {"attempt": self._id}).first()
        if attempt is None or attempt.token != self._token or attempt.state != "claimed":
            raise AttemptLost
        return attempt

    def _claimed(self, db: Transaction) -> tuple[Job, AttemptRow] | None:
        """The locked job and the attempt, if this token claimed it, whether or not it still holds it."""
        found = locked(db, self._id)
        return found if found and found[1].token == self._token else None
