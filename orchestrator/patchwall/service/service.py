"""The orchestrator behind every transport: the command line, the HTTP API and the dashboard."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from typing import Self

import structlog
from sqlalchemy import select

from patchwall import loop
from patchwall.records.jobs import Caller, Change
from patchwall.records.settings import ServiceSettings
from patchwall.repositories import Repositories
from patchwall.repositories.pruning import prune_in_use
from patchwall.scheduling.attempts import Attempts, HeldAttempt
from patchwall.scheduling.changes import Changes
from patchwall.scheduling.lifecycle import Lifecycle, WhyNoModel, new_id
from patchwall.scheduling.pacemaker import Chore, Pacemaker
from patchwall.scheduling.recovery import Recovery
from patchwall.scheduling.scheduler import Dispatcher, Scheduler
from patchwall.scheduling.stranded import Stranded
from patchwall.service import owners
from patchwall.service.admission import Admission
from patchwall.service.operating import Operating
from patchwall.service.piles import Piles
from patchwall.service.reading import Reading, shown_to
from patchwall.service.rechecks import Rechecks
from patchwall.service.tasks import Tasks
from patchwall.store import audit, job_rows, retention
from patchwall.store.database import Clock, Database, StoreUnavailable, Transaction
from patchwall.store.keys import Keys
from patchwall.store.outbox import Outbox
from patchwall.store.registry import Registry
from patchwall.store.run_cache import RunCache
from patchwall.store.tables import jobs
from patchwall.store.tenants import Tenants
from patchwall.store.trace_files import TraceFiles
from patchwall.store.workers import Workers
from patchwall_core.errors import PatchwallError, UsageError
from patchwall_core.orders import PROTOCOL, Order, StageResult
from patchwall_core.piles.records import Pile
from patchwall_core.repair import first_round
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.trace.repair import Repair
from patchwall_core.wire import WorkerReport

RECHECK_SECONDS = 1.0
"""SQLite cannot tell one process of another's change, so whoever waits also looks this often."""


class Service(Reading):
    """Synchronous and thread safe."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        limits: ServiceSettings,
        dispatcher: Dispatcher | None,
        worker: WorkerReport | None,
        owner: str,
        why_no_model: WhyNoModel | None,
    ) -> None:
        super().__init__(
            database, Repositories(settings.home), Workers(database, limits.worker_seconds, worker)
        )
        self.home = settings.home
        self.limits = limits
        self.changes = Changes(database)
        self.keys = Keys(database)
        self.tenants = Tenants(database)
        self.registry = Registry(database)
        self.outbox = Outbox(database)
        self.files = TraceFiles(database, settings.home / "traces")
        self._owner = owner
        self._pacemaker = Pacemaker()
        self._lifecycle = lifecycle = Lifecycle(
            self.changes,
            self.files,
            wake=self._pacemaker.wake,
            max_attempts=limits.max_attempts,
            why_no_model=why_no_model,
            recheck_share=0 if owner else limits.recheck_share,
        )
        self.observers = lifecycle.observers
        self.scheduler = Scheduler(database, self.workers, dispatcher, owner) if dispatcher else None
        self.recovery = Recovery(database, lifecycle, limits, owner)
        self.stranded = Stranded(database, lifecycle, self.workers, limits.model_wait_seconds)
        self.operating = Operating(database, self.workers, self._pacemaker.wake)
        self._admission = Admission(
            database,
            lifecycle,
            self.repositories,
            self.tree_store,
            self.registry,
            self.workers,
            limits,
            owner,
        )
        self.piles = Piles(self._admission, Tasks(database, self.tree_store))
        self.rechecks = Rechecks(self._admission)
        cache = RunCache(database, limits.run_cache_mb * 2**20)
        self._attempts = Attempts(
            database, lifecycle, self.workers, cache, self.tree_store, limits.lease_seconds, owner, dispatcher
        )

    @classmethod
    def open(
        cls,
        settings: Settings,
        *,
        dispatcher: Dispatcher | None = None,
        limits: ServiceSettings | None = None,
        worker: WorkerReport | None = None,
        owner: str = "",
        why_no_model: WhyNoModel | None = None,
        clock: Clock = time.time,
    ) -> Self:
        """`worker` describes this process's own threads, if they do the work in place of a cluster.

        Jobs submitted under an `owner` are run by that process alone; all others, by any orchestrator.
        """
        limits = limits or ServiceSettings.load()
        database = Database.open(settings, clock=clock, flush=not owner)
        service = cls(database, settings, limits, dispatcher, worker, owner, why_no_model)
        for dead in owners.dead_owners(settings.home):
            service._end_all(dead, killed=True)
        return service

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Begin to dispatch, and to sweep."""
        assert self.scheduler, "a service that runs jobs is opened with a dispatcher"
        sweep_seconds = min(1, self.limits.lease_seconds / 4, self.limits.republish_seconds)
        chores = [
            Chore(self.recovery.sweep, sweep_seconds),
            Chore(lambda: self.files.write_missing(self._owner), 2),
            Chore(self.tidy, 5),
        ]
        if not self._owner:
            chores += [Chore(self.stranded.release, 1), Chore(self.rechecks.tend, 5, is_slow=True)]
            self.database.outrank_first_release()
            if days := self.limits.retention_days:
                period = min(days, 1) * 86_400
                chores.append(Chore(self.prune, period, due=time.monotonic() + period / 24, is_slow=True))
        self._pacemaker.start(self.scheduler.dispatch, chores)

    def tidy(self) -> None:
        if self.limits.retention_days:
            retention.expire(self.database, self.files, self.limits.retention_days)
            self.files.remove_orphans(self.limits.retention_days * 86_400)
        if not self._owner:
            self.workers.forget_the_long_gone()
            if self.workers.own:
                self.workers.check_in(self.workers.own)

    def prune(self) -> None:
        """Remove the files of expired patches from the copies of repositories."""
        if not prune_in_use(self.database, self.repositories, self.home):
            structlog.get_logger().warning("not_pruned", cause="Another process uses PATCHWALL_HOME.")

    def close(self) -> None:
        self._pacemaker.stop()
        self.repositories.close()
        self.database.close()

    def ready(self) -> bool:
        try:
            with self.database.read() as db:
                db.execute(select(jobs.c.seq).limit(1)).all()
        except StoreUnavailable:
            return False
        return True

    def submit(
        self,
        caller: Caller,
        submission: Submission,
        *,
        fresh: bool = False,
        webhook: str | None = None,
        repair: Repair | None = None,
    ) -> Trace:
        """`fresh` runs the patch even if an earlier trace could answer for it."""
        caller.require("submit patches", "submit")
        trace = self._admission.accepted_before(caller, submission)
        if trace is None:
            self._admission.check_room(caller, 1)
            self.tenants.ensure(caller.tenant)
            with self.tree_store.adding():
                trace = self._admission.accept(
                    caller, submission, fresh=fresh, webhook=webhook, repair=repair
                )
        return shown_to(caller, trace)

    def submit_batch(
        self,
        caller: Caller,
        submissions: Sequence[Submission],
        *,
        fresh: bool = False,
        webhook: str | None = None,
    ) -> list[Trace | PatchwallError]:
        """One refusal does not stop the rest, but the queue must have room for all."""
        caller.require("submit patches", "submit")
        self._admission.check_room(caller, self._admission.new_among(caller, submissions))
        batch = new_id()
        results: list[Trace | PatchwallError] = []
        for submission in submissions:
            named = submission.model_copy(update={"batch": submission.batch or batch})
            try:
                results.append(self.submit(caller, named, fresh=fresh, webhook=webhook))
            except StoreUnavailable:
                raise
            except PatchwallError as refusal:
                results.append(refusal)
        return results

    def solve(self, caller: Caller, submission: Submission, task: str, paths: Sequence[str] = ()) -> Trace:
        """Start a repair round from the base, with no patch. Further rounds follow by `next_try`."""
        if not task.strip():
            raise UsageError("The task is empty. Say in a sentence what the patch should do.")
        asked = submission.model_copy(update={"patch": b"", "claim": task})
        return self.submit(caller, asked, repair=first_round(task, paths))

    def replay(self, caller: Caller, job_id: str) -> Trace:
        """Run a patch's recorded inputs again, as a new job and without a model."""
        caller.require("replay patches")
        return self._again(caller, job_id, "patch.replay")

    def accept(self, caller: Caller, job_id: str, tests: Sequence[str]) -> Trace:
        """Judge a patch again, as a further try in which these tests' expectations may change."""
        caller.require("accept changed expectations")
        if not tests:
            raise UsageError("No test is named. Give the ids of those whose change is meant.")
        return self._again(caller, job_id, "patch.accept", tests)

    def _again(self, caller: Caller, job_id: str, action: str, accepting: Sequence[str] = ()) -> Trace:
        self._admission.check_room(caller, 1)
        with self.database.read() as db:
            job = self._find(db, caller, job_id)
        trace = self._admission.replay(job, accepting)
        self.operating.record(caller, action, " ".join((job.id, *accepting)))
        return trace

    def wait_for_pile(self, caller: Caller, pile_id: str, seconds: float) -> Pile:
        """The record once one of its jobs has moved on, or as it stands after `seconds`."""
        moved = threading.Event()
        with self.changes.subscribe(lambda change: moved.set() if change.pile else None):
            if (pile := self.piles.get(caller, pile_id)).state == "done":
                return pile
            moved.wait(seconds)
        return self.piles.get(caller, pile_id)

    def wait(self, caller: Caller, job_id: str, seconds: float) -> Trace:
        """The trace once it is done, or as it stands after `seconds`."""
        deadline, ended = time.monotonic() + seconds, threading.Event()

        def hear(change: Change) -> None:
            if change.state == "done" and change.id.startswith(job_id):
                ended.set()

        with self.changes.subscribe(hear):
            while (trace := self.get(caller, job_id)).state != "done" and time.monotonic() < deadline:
                ended.wait(min(RECHECK_SECONDS, deadline - time.monotonic()))
                ended.clear()
        return trace

    def cancel(self, caller: Caller, job_id: str) -> Trace:
        """A patch that has ended keeps its verdict, but the repair that follows it stops."""
        caller.require("cancel patches", "submit")
        with self.database.write() as db:
            asked = last = self._cancel(db, caller, job_id)
            while last.next_try:
                last = self._cancel(db, caller, last.next_try)
            if caller.role == "admin":
                audit.record(db, caller, "patch.cancel", asked.id)
        return shown_to(caller, asked)

    def _cancel(self, db: Transaction, caller: Caller, job_id: str) -> Trace:
        return self._lifecycle.cancel(db, job_rows.lock(db, self._find(db, caller, job_id).seq))

    def cancel_own(self) -> None:
        """Cancel whatever this embedded run has open."""
        assert self._owner, "the cluster's jobs are cancelled one by one"
        self._end_all(self._owner, killed=False)

    def _end_all(self, owner: str, *, killed: bool) -> None:
        unfinished = select(jobs).where(jobs.c.state.in_(["queued", "running"]), jobs.c.owner == owner)
        # Those that are running go first, since they cost the most.
        unfinished = unfinished.order_by(jobs.c.state.desc()).limit(50).with_for_update()
        summary = "The process that was verifying this patch was killed."
        more = True
        while more:
            with self.database.write() as db:
                more = bool(rows := db.execute(unfinished).all())
                for job in rows:
                    trace = self._lifecycle.revoke(db, job, StageResult(status="cancelled"))
                    if killed:
                        trace = loop.fail(trace, "interrupted", summary, "Submit it again.", db.moment)
                    self._lifecycle.proceed(db, job, trace if killed else loop.cancel(trace, db.moment))
        self.files.write_missing(owner)

    def check_in(self, report: WorkerReport) -> None:
        self.workers.check_in(report)
        self._pacemaker.wake()

    def claim(self, attempt_id: str, worker: str, token: str, protocol: int = PROTOCOL) -> Order | None:
        """The first token to ask gets the order, as often as it asks. Any other gets None."""
        return self._attempts.claim(attempt_id, worker, token, protocol)

    def attempt(self, attempt_id: str, token: str, order: Order | None = None) -> HeldAttempt:
        return HeldAttempt(self._attempts, attempt_id, token, order)
