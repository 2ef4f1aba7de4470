"""Starts, shows and cancels comparisons and combinations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from patchwall.intake import piles
from patchwall.intake.admit import setting_for
from patchwall.records.jobs import Caller, Conflict
from patchwall.records.piles import MAX_COMBINED, MAX_RIVALS, CombineRequest, PileRequest
from patchwall.scheduling.lifecycle import new_id
from patchwall.service.admission import Admission
from patchwall.service.reading import tenant_of
from patchwall.service.tasks import Tasks
from patchwall.store import audit, job_rows, pile_rows
from patchwall.store.documents import digest
from patchwall.store.job_rows import Job
from patchwall.store.tables import jobs
from patchwall_core.diff import unified
from patchwall_core.errors import UsageError
from patchwall_core.piles.merging import merged
from patchwall_core.piles.records import Commit, Pile, Series
from patchwall_core.piles.views import pile_of, work_of
from patchwall_core.submission import Submission
from patchwall_core.text import one_line
from patchwall_core.trace import Trace


@dataclass(frozen=True)
class Piles:
    admission: Admission
    tasks: Tasks

    def compare(self, caller: Caller, request: PileRequest) -> Pile:
        return self._start(caller, "compare", request, lambda found: self._comparisons(request, found))

    def combine(self, caller: Caller, request: CombineRequest) -> Pile:
        return self._start(
            caller, "combine", request, lambda found: [self._combination(caller, request, found)]
        )

    def get(self, caller: Caller, pile_id: str) -> Pile:
        return pile_of(self._traces(caller, pile_id))

    def cancel(self, caller: Caller, pile_id: str) -> Pile:
        caller.require("cancel piles", "submit")
        with self.admission.database.write() as db:
            for job in pile_rows.jobs_of(db, pile_id, tenant_of(caller)):
                self.admission.lifecycle.cancel(db, job_rows.lock(db, job.seq))
            if caller.role == "admin":
                audit.record(db, caller, "pile.cancel", pile_id)
        return self.get(caller, pile_id)

    def series(self, caller: Caller, pile_id: str) -> Series:
        job = self._traces(caller, pile_id)[0]
        if work_of(job).accepted is None:
            raise Conflict(f"{job.id} is no completed combination. Wait for it, or run `patchwall combine`.")
        return Series(head=job.inputs.base_commit, commits=tuple(self._commits(job)))

    def _commits(self, job: Trace) -> Iterator[Commit]:
        work = work_of(job)
        trees = {
            member.id: member.tree or "" for member in work.members if member.id in (work.accepted or ())
        }
        objects = self.admission.tree_store.objects(job.inputs, *trees.values())
        head = before = objects.tree(job.inputs.base_tree)
        for patch_id, tree in trees.items():
            with self.admission.database.read() as db:
                patch = job_rows.trace_of(db, job_rows.find(db, patch_id, job.tenant))
            after = merged(head, before, objects.tree(tree))
            assert after, "these patches have been merged before"
            subject, _, body = ((patch.inputs.claim or "").strip() or patch.name).partition("\n")
            if diff := unified(before, after):
                yield Commit(id=patch_id, subject=one_line(subject), body=body.strip(), diff=diff)
            before = after

    def _traces(self, caller: Caller, pile_id: str) -> list[Trace]:
        with self.admission.database.read() as db:
            return [job_rows.trace_of(db, job) for job in pile_rows.jobs_of(db, pile_id, tenant_of(caller))]

    def _start(
        self, caller: Caller, kind: str, request: PileRequest, plan: Callable[[Sequence[Job]], list[Trace]]
    ) -> Pile:
        caller.require(f"{kind} patches", "submit")
        admission = self.admission
        key = request.idempotency_key and digest(caller.tenant, request.model_dump_json(), kind)
        with admission.database.read() as db:
            patches = pile_rows.patches_of(db, request, tenant_of(caller))
        if unfinished := [job.id for job in patches if job.state != "done"]:
            raise Conflict(
                f"{len(unfinished):,} of the patches, such as {unfinished[0]}, have no verdict yet. "
                f"Wait for them or cancel them, then {kind} again."
            )
        if earlier := self._started_before(caller, key):
            return earlier
        with admission.tree_store.adding():
            traces = plan(patches)
            admission.check_room(caller, len(traces))
            for trace in traces:
                for tree in {member.tree for member in work_of(trace).members}:
                    admission.tree_store.share(trace.inputs.model_copy(update={"patched_tree": tree}))
            try:
                self._enqueue(traces, key)
            except IntegrityError:
                if earlier := self._started_before(caller, key):  # the same request, sent twice at once
                    return earlier
                raise
        return self.get(caller, traces[0].id)

    def _enqueue(self, traces: Sequence[Trace], key: str | None) -> None:
        """As one chain, whose first job holds the request's key."""
        admission = self.admission
        with admission.database.write() as db:
            for trace in traces:
                own = {"chain": traces[0].id, "idempotency_key": key or None if trace is traces[0] else None}
                admission.lifecycle.start(db, trace, Submission(patch=b""), owner=admission.owner, **own)

    def _started_before(self, caller: Caller, key: str | None) -> Pile | None:
        with self.admission.database.read() as db:
            pile_id = key and db.execute(select(jobs.c.id).filter_by(idempotency_key=key)).scalar()
        return self.get(caller, pile_id) if pile_id else None

    def _comparisons(self, request: PileRequest, patches: Sequence[Job]) -> list[Trace]:
        tasks = self.tasks.grouped(patches, by_claim=not request.ids)
        for task, rivals in tasks.items():
            if len(rivals) > MAX_RIVALS:
                raise UsageError(
                    f"{one_line(task, 80)} has {len(rivals):,} rivals, and the limit is {MAX_RIVALS}. "
                    "Compare some at a time, and then the best of each."
                )
        return [self.tasks.comparison(task, rivals, new_id()) for task, rivals in tasks.items()]

    def _combination(self, caller: Caller, request: CombineRequest, rows: Sequence[Job]) -> Trace:
        admission, trees = self.admission, self.admission.tree_store
        if len(repos := sorted({job.repo for job in rows})) > 1:
            raise UsageError(
                f"The patches are for different repositories, {one_line(repos[0])} and {one_line(repos[1])}. "
                "Combine each repository's patches apart."
            )
        if (count := sum(job.outcome == "verified" for job in rows)) > MAX_COMBINED:
            raise UsageError(
                f"{count:,} verified patches are more than the limit of {MAX_COMBINED}. Name fewer."
            )
        patches = self.tasks.traces(rows) if request.ids else self.tasks.best_first(rows)
        lead = next((patch for patch in patches if patch.passes_gate), patches[0])
        row = next(job for job in rows if job.id == lead.id)
        head, config, ceilings = admission.head(caller, lead.inputs.repo, request.base)
        head = replace(head, subfolder=row.subfolder)
        with admission.database.read() as db:
            submission = job_rows.submission_of(db, row)
        work, inputs = piles.on_the_head(patches, head, trees), piles.inputs_of(head)
        touched = piles.touched(work, head, trees, inputs)
        fields = setting_for(touched, submission, head, trees.objects(inputs), config, ceilings)
        now = datetime.fromtimestamp(admission.database.clock(), UTC)
        return piles.combination(work, patches, lead, fields | {"id": new_id(), "inputs": inputs}, now)
