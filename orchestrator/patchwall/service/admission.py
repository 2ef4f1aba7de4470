"""Turns a submission into a job: who may ask for it, against which base, and whether it must run at all."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import bindparam, func, select
from sqlalchemy.exc import IntegrityError

from patchwall.intake import admit, hidden_sha256, replaying, rounds
from patchwall.intake.configuration import Table
from patchwall.intake.members import shape_of, task_of
from patchwall.records.accounts import Registration
from patchwall.records.jobs import Caller, Conflict, NotFound, QueueFull
from patchwall.records.settings import ServiceSettings
from patchwall.repositories import Base, Repositories
from patchwall.repositories.tree_store import TreeStore
from patchwall.scheduling import answers, twins
from patchwall.scheduling.lifecycle import Lifecycle, new_id
from patchwall.store import job_rows, recheck_rows, tenants
from patchwall.store.database import Database, Transaction
from patchwall.store.documents import digest
from patchwall.store.job_rows import Job
from patchwall.store.registry import Registry
from patchwall.store.tables import jobs
from patchwall.store.workers import Workers
from patchwall_core.errors import UsageError
from patchwall_core.referee import earlier_tries
from patchwall_core.submission import HiddenChecks, Refusal, Submission
from patchwall_core.tables import merged
from patchwall_core.trace import Trace
from patchwall_core.trace.repair import Repair

MAX_LABELS = 50
MAX_LABEL_CHARACTERS = 250

_URL = re.compile(r"(https?|ssh|git)://|[\w.-]+@[\w.-]+:")
_UNFINISHED = select(func.count()).where(
    jobs.c.state.in_(["queued", "running"]), jobs.c.tenant == bindparam("tenant")
)
_BY_IDEMPOTENCY_KEY = select(jobs).where(jobs.c.idempotency_key == bindparam("key"))


@dataclass(frozen=True)
class Admission:
    database: Database
    lifecycle: Lifecycle
    repositories: Repositories
    tree_store: TreeStore
    registry: Registry
    workers: Workers
    limits: ServiceSettings
    owner: str

    def check_room(self, caller: Caller, wanted: int) -> None:
        """An embedded run's queue is its user's own business."""
        if self.owner or not wanted:
            return
        most = self.limits.max_queued
        if wanted > most:
            raise UsageError(f"{wanted:,} patches are more than the queue's {most:,}. Send smaller batches.")
        with self.database.read() as db:
            unfinished = db.execute(_UNFINISHED, {"tenant": caller.tenant}).scalar_one()
            if unfinished + wanted <= most:
                return
            lately = select(func.count()).where(jobs.c.finished_at > db.now - 60)
            per_minute = max(1, db.execute(lately).scalar_one())
        wait = min(60, math.ceil(60 * (unfinished + wanted - most) / per_minute))
        raise QueueFull(
            f"The tenant {caller.tenant} has {unfinished:,} unfinished patches, and PATCHWALL_MAX_QUEUED "
            f"allows {most:,}. Try again in {wait} s.",
            wait,
        )

    def new_among(self, caller: Caller, submissions: Sequence[Submission]) -> int:
        """A batch that is sent again needs no room for what was accepted the first time."""
        keys = [
            digest(caller.tenant, s.idempotency_key) for s in submissions if s.idempotency_key is not None
        ]
        with self.database.read() as db:
            known = sum(db.execute(_BY_IDEMPOTENCY_KEY, {"key": key}).first() is not None for key in keys)
        return len(submissions) - known

    def accepted_before(self, caller: Caller, submission: Submission) -> Trace | None:
        if not (request := _request_columns(caller, submission)):
            return None
        with self.database.read() as db:
            job = db.execute(_BY_IDEMPOTENCY_KEY, {"key": request["idempotency_key"]}).first()
            if job and job.request_sha256 != request["request_sha256"]:
                raise Conflict(
                    f"The idempotency key was used for another submission, {job.id}. Choose a new key."
                )
            return job_rows.trace_of(db, job) if job else None

    def accept(
        self,
        caller: Caller,
        submission: Submission,
        *,
        fresh: bool,
        webhook: str | None,
        repair: Repair | None,
    ) -> Trace:
        _check_labels(submission)
        request = _request_columns(caller, submission)
        if submission.refusal and not caller.trusted:
            submission = _as_reported(submission, submission.refusal)
        registration = self._registration(caller, submission.repo)
        base = self._base(caller, submission, registration)
        trace = self._take_in(caller, submission, registration, base, solving=repair is not None)
        if registration and registration.hidden:
            trace, stored = _with_checks(trace, submission, registration.hidden)
        else:
            stored = submission
        if repair:
            trace = rounds.awaiting_draft(trace, repair)
        self.tree_store.share(trace.inputs)
        shape = "" if fresh or task_of(trace.labels) is None else shape_of(trace, self.tree_store)
        try:
            with self.database.write() as db:
                trace, chain = _joined_to_parent(db, trace)
                alive = self.workers.alive(db)
                backends = {worker.backend or "" for worker in alive}
                isolation = tenants.isolation_of(db, trace.tenant)
                key = answers.key_of(trace, backends, None, isolation)
                twin_key = answers.key_of(trace, backends, shape, isolation) if shape else None
                if key and not fresh:
                    models = {worker.model for worker in alive if worker.slots.get("model")}
                    earlier = answers.answered(db, trace, key, models)
                    trace = earlier or (twin_key and twins.answered(db, trace, twin_key, models)) or trace
                columns = {"owner": self.owner, "chain": chain, "answer_key": key, "webhook": webhook}
                columns["twin_key"] = None if trace.answered_from else twin_key
                return self.lifecycle.start(db, trace, stored, subfolder=base.subfolder, **columns, **request)
        except IntegrityError:
            if twin := self.accepted_before(caller, submission):  # the same request, sent twice at once
                return twin
            raise

    def replay(self, job: Job, accepting: Sequence[str] = (), *, whole: bool = False) -> Trace:
        """With `accepting`, it is a further try in the same batch, in which those tests may change.

        With `whole`, it runs every test and little else.
        """
        with self.database.read() as db:
            old = job_rows.trace_of(db, job)
            submission = replaying.pinned(old, job_rows.submission_of(db, job))
        if accepting:
            submission = replaying.accepting(old, submission, accepting)
        if whole:
            submission = replaying.whole_suite(old, submission)
        with self.tree_store.adding():
            objects = self.tree_store.objects(old.inputs)
            if not objects.has(old.inputs.base_tree):
                raise NotFound(
                    f"The base of {old.id} is no longer in PATCHWALL_HOME. Verify the patch again."
                )
            trace = replaying.taken_in(old, submission, job.subfolder, objects, new_id(), db.moment)
            self.tree_store.share(trace.inputs)
            with self.database.write() as db:
                trace, chain = _joined_to_parent(db, trace)
                columns = {"owner": self.owner, "chain": chain, "subfolder": job.subfolder}
                return self.lifecycle.start(db, trace, submission, **columns)

    def head(self, caller: Caller, repo: str, revision: str) -> tuple[Base, Table, Table]:
        """A base that the caller may use, with the operator's configuration and ceilings for it."""
        registration = self._registration(caller, repo)
        base = self._base(caller, Submission(patch=b"", repo=repo, base=revision), registration)
        return base, (registration and registration.config) or {}, self._ceilings(registration, base)

    def _take_in(
        self,
        caller: Caller,
        submission: Submission,
        registration: Registration | None,
        base: Base,
        *,
        solving: bool,
    ) -> Trace:
        config = (registration and registration.config) or {}
        if solving:
            config = config | {"repair": {"enabled": True} | config.get("repair", {})}
        trace = admit(
            submission,
            base,
            self.repositories.objects(base.repo),
            id=new_id(),
            tenant=caller.tenant,
            trusted=caller.trusted,
            operator_config=config,
            ceilings=self._ceilings(registration, base),
            operator_checks=registration.hidden if registration else None,
            now=datetime.fromtimestamp(self.database.clock(), UTC),
        )
        if solving and not (trace.config.repair.enabled and trace.config.model.enabled):
            raise UsageError(
                f"Solving a task needs `model.enabled` and `repair.enabled`, and one is off for {base.repo}. "
                "Turn it on, or ask the operator."
            )
        return trace

    def _registration(self, caller: Caller, name: str) -> Registration | None:
        if caller.role == "local" and os.path.exists(name):
            return None
        found = self.registry.get(name)
        if caller.trusted or (found and (not found.tenants or caller.tenant in found.tenants)):
            return found
        raise _unregistered(name)

    def _base(self, caller: Caller, submission: Submission, registration: Registration | None) -> Base:
        name, revision = submission.repo, submission.base
        if registration and registration.source:
            if revision != "HEAD" and (uploaded := self.tree_store.uploaded(name, revision)):
                return uploaded
            if not (caller.trusted or registration.trusted_refs):
                raise UsageError(f"{name} has no trusted refs. Ask an admin to register some.")
            refs = () if caller.trusted else registration.trusted_refs
            return self.repositories.resolve(registration.source, revision, refs, name=name)
        if registration is None and (caller.role == "local" or _URL.match(name)):
            return self.repositories.resolve(name, revision)
        if uploaded := self.tree_store.uploaded(name, revision):
            return uploaded
        if registration is None:
            raise _unregistered(name)
        raise NotFound(f"No base {revision[:100]!r} of {name} has been uploaded. Ask an admin to upload it.")

    def _ceilings(self, registration: Registration | None, base: Base) -> dict[str, Any]:
        ceilings = self.limits.ceilings
        if registration and registration.model_forbidden:
            ceilings = merged(ceilings, {"model": {"enabled": False}})
        with self.database.read() as db:
            has_missed = recheck_rows.has_missed(db, base.repo)
        return merged(ceilings, {"test": {"selection": False}}) if has_missed else ceilings


def _with_checks(trace: Trace, submission: Submission, operators: HiddenChecks) -> tuple[Trace, Submission]:
    """Neither side may relax the other: where one names no tests, all must pass."""
    own = submission.hidden
    all_must_pass = any(checks.files and not checks.tests for checks in (own, operators))
    hidden = HiddenChecks(
        files=own.files | operators.files,
        commands=tuple(dict.fromkeys(own.commands + operators.commands)),
        tests=() if all_must_pass else tuple(dict.fromkeys(own.tests + operators.tests)),
    )
    inputs = trace.inputs.model_copy(update={"hidden_sha256": hidden_sha256(hidden)})
    return trace.model_copy(update={"inputs": inputs}), submission.model_copy(update={"hidden": hidden})


def _as_reported(submission: Submission, refusal: Refusal) -> Submission:
    """A verdict is ours to word, and a hash ours to take. Of a submitter's refusal only the reason counts."""
    fact, advice = {
        "unreadable_patch": ("it could not read the patch's file", "Check the path and its permissions."),
        "patch_too_large": ("the patch is too large to send", "Leave generated files out, or split it."),
    }[refusal.reason]
    ours = Refusal(reason=refusal.reason, summary=f"The submitter reports that {fact}.", advice=advice)
    return submission.model_copy(update={"patch": b"", "refusal": ours})


def _unregistered(name: str) -> NotFound:
    return NotFound(f"No repository {name[:100]!r} is registered. An admin can: `patchwall repos add`.")


def _request_columns(caller: Caller, submission: Submission) -> dict[str, str]:
    if submission.idempotency_key is None:
        return {}
    # A batch that is sent again is given another name.
    request = submission.model_dump_json(exclude={"batch"})
    return {
        "idempotency_key": digest(caller.tenant, submission.idempotency_key),
        "request_sha256": digest(request),
    }


def _check_labels(submission: Submission) -> None:
    if len(submission.labels) > MAX_LABELS:
        raise UsageError(
            f"{len(submission.labels):,} labels are more than the {MAX_LABELS} allowed. Drop some."
        )
    for text in (submission.batch or "", *submission.labels, *submission.labels.values()):
        if len(text) > MAX_LABEL_CHARACTERS:
            raise UsageError(
                f"A label or a batch's name may have {MAX_LABEL_CHARACTERS} characters, and "
                f"{text[:30]!r}… has {len(text):,}. Shorten it."
            )


def _joined_to_parent(db: Transaction, trace: Trace) -> tuple[Trace, str]:
    """The trace with its ancestors' tries, and the chain whose budget it draws on."""
    if trace.parent is None:
        return trace, trace.id
    parent = job_rows.find(db, trace.parent, trace.tenant)
    history = {"parent": parent.id, "earlier_tries": earlier_tries(job_rows.trace_of(db, parent))}
    return trace.model_copy(update=history), parent.chain
