"""The part of the service that shows jobs to a caller, each tenant its own."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select

from patchwall.records.jobs import (
    Caller,
    Dismissal,
    Flake,
    FlakeFilter,
    JobFilter,
    JobSummary,
    Metrics,
    NotFound,
    Ordering,
    Page,
    QueueState,
)
from patchwall.records.settings import ServiceSettings
from patchwall.repositories import Repositories
from patchwall.repositories.tree_store import TreeStore
from patchwall.scheduling.scheduler import QUEUES
from patchwall.scheduling.shards import IS_SHARD
from patchwall.scheduling.waiting import why_waiting
from patchwall.store import audit, job_rows, lessons, listing
from patchwall.store.database import Database, Transaction
from patchwall.store.job_rows import Job
from patchwall.store.tables import attempts
from patchwall.store.workers import Workers
from patchwall_core.diff import unified
from patchwall_core.errors import UsageError
from patchwall_core.redaction import for_submitter
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.tree import Tree


def shown_to(caller: Caller, trace: Trace) -> Trace:
    return trace if caller.trusted else for_submitter(trace)


class Reading:
    """Wherever a job's id is asked for, a prefix that no other job has will do."""

    def __init__(
        self, database: Database, repositories: Repositories, workers: Workers | None = None
    ) -> None:
        self.database = database
        self.workers = workers or Workers(database, ServiceSettings.load().worker_seconds, None)
        self.repositories = repositories
        self.tree_store = TreeStore(database, repositories)

    def get(self, caller: Caller, job_id: str) -> Trace:
        with self.database.read() as db:
            return shown_to(caller, job_rows.trace_of(db, self._find(db, caller, job_id)))

    def summary(self, caller: Caller, job_id: str) -> JobSummary:
        with self.database.read() as db:
            return self._explained(db, [listing.summary_of(self._find(db, caller, job_id))])[0]

    def list(
        self,
        caller: Caller,
        wanted: JobFilter | None = None,
        *,
        order: Ordering = "newest",
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page:
        """The order `review` puts verified patches first, and among them those that most need attention."""
        with self.database.read() as db:
            page = listing.page(db, listing.conditions(wanted, tenant_of(caller)), order, limit, cursor)
            return page.model_copy(update={"items": self._explained(db, page.items)})

    def counts(self, caller: Caller, wanted: JobFilter | None = None) -> dict[str, int]:
        with self.database.read() as db:
            return listing.counts(db, listing.conditions(wanted, tenant_of(caller), counting=True))

    def whole_repo(self, caller: Caller, name: str) -> str:
        """Traces name a local repository by its whole path, and people by its last part."""
        with self.database.read() as db:
            return listing.whole_repo(db, name, tenant_of(caller))

    def trees(self, caller: Caller, job_id: str) -> tuple[Tree, Tree]:
        """The base and the patched tree."""
        inputs = self.get(caller, job_id).inputs
        if inputs.patched_tree is None:
            raise NotFound(f"The patch {job_id} was never applied, so it has no diff. See its verdict.")
        objects = self.tree_store.objects(inputs, inputs.patched_tree)
        if not objects.has(inputs.patched_tree):
            raise NotFound(f"The files of {job_id} are no longer in PATCHWALL_HOME. Submit it again.")
        return objects.tree(inputs.base_tree), objects.tree(inputs.patched_tree)

    def diff(self, caller: Caller, job_id: str, context: int = 3) -> bytes:
        """The patch as it was applied."""
        return unified(*self.trees(caller, job_id), context)

    def dismiss(self, caller: Caller, job_id: str, finding_id: str, reason: str) -> Dismissal:
        """The reason goes into later prompts, so an agent's key may not write one."""
        caller.require("dismiss findings", "read")
        if not reason.strip():
            raise UsageError("A dismissal needs a reason, which later reviews are told. Give one.")
        trace = self.get(caller, job_id)
        finding = trace.review.finding(finding_id) if trace.review else None
        if finding is None:
            raise NotFound(f"{trace.id} has no finding {finding_id[:40]!r}. See `patchwall show {trace.id}`.")
        with self.database.write() as db:
            dismissal = Dismissal(
                job_id=trace.id,
                finding_id=finding.id,
                finding=one_line(f"{finding.file}: {finding.claim}", 500),
                reason=one_line(reason, 2000),
                by=caller.name,
                at=db.moment,
            )
            lessons.dismiss(db, trace, dismissal)
            audit.record(db, caller, "finding.dismiss", f"{trace.id} {finding.id}")
        return dismissal

    def dismissals(self, caller: Caller, job_id: str) -> Sequence[Dismissal]:
        with self.database.read() as db:
            return lessons.dismissed_in(db, self._find(db, caller, job_id).id)

    def flakes(self, caller: Caller, wanted: FlakeFilter) -> Sequence[Flake]:
        """An agent's key may not learn which tests it could break unnoticed."""
        caller.require("list flaky tests", "read")
        with self.database.read() as db:
            return [flake for flake in lessons.flakes(db, wanted) if caller.sees(flake.tenant)]

    def forget_flakes(self, caller: Caller, wanted: FlakeFilter) -> Sequence[Flake]:
        caller.require("forget flaky tests")
        with self.database.write() as db:
            audit.record(db, caller, "flakes.forget", wanted.model_dump_json(exclude_defaults=True))
            return lessons.forget_flakes(db, wanted)

    def metrics(self) -> Metrics:
        """The cluster's queues."""
        with self.database.read() as db:
            return Metrics(queues=queue_states(db, attempts.c.owner == ""))

    def _explained(self, db: Transaction, patches: Sequence[JobSummary]) -> tuple[JobSummary, ...]:
        why = why_waiting(db, self.workers, [patch.id for patch in patches if patch.state != "done"])
        return tuple(p.model_copy(update={"waiting": why[p.id]}) if p.id in why else p for p in patches)

    def _find(self, db: Transaction, caller: Caller, job_id: str) -> Job:
        return job_rows.find(db, job_id, tenant_of(caller))


def queue_states(db: Transaction, wanted: ColumnElement[bool]) -> dict[str, QueueState]:
    """Each queue, counting the open attempts that are `wanted`."""
    running = attempts.c.state == "claimed"
    query = select(
        attempts.c.queue,
        func.count().filter(~running).label("waiting"),
        func.count().filter(running).label("running"),
        func.min(attempts.c.queued_at).filter(~running).label("since"),
    ).where(wanted, ~IS_SHARD, attempts.c.state.in_(["waiting", "published", "claimed"]))
    found: dict[str, QueueState] = dict.fromkeys(QUEUES, QueueState())
    for row in db.execute(query.group_by(attempts.c.queue)):
        oldest_seconds = 0 if row.since is None else db.now - row.since
        found[row.queue] = QueueState(waiting=row.waiting, running=row.running, oldest_seconds=oldest_seconds)
    return found


def tenant_of(caller: Caller) -> str | None:
    """The tenant whose jobs the caller may see; None for all."""
    caller.require("read patches", "submit", "read")
    return None if caller.trusted else caller.tenant
