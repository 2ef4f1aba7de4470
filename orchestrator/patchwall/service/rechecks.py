"""Selection audits itself: idle workers run the whole suite for a sample of the verified patches."""

import threading
from collections import Counter
from typing import Any

import structlog
from sqlalchemy import Row, select

from patchwall.service.admission import Admission
from patchwall.service.reading import queue_states
from patchwall.store import job_rows
from patchwall.store.database import Transaction
from patchwall.store.tables import attempts, jobs, rechecks
from patchwall_core.judging.objections import objection
from patchwall_core.trace import Trace
from patchwall_core.trace.verdict import Attention

_DUE_FOR_SECONDS = 86_400
"""A cluster that is never idle drops its sample after this long."""
_STARTED = (
    select(rechecks, jobs.c.finished_at)
    .join(jobs, jobs.c.id == rechecks.c.recheck)
    .where(rechecks.c.state == "started")
)
_NEXT = (
    select(jobs).join(rechecks, rechecks.c.patch == jobs.c.id).where(rechecks.c.state == "due")
).order_by(rechecks.c.at.desc())


class Rechecks:
    def __init__(self, admission: Admission) -> None:
        self._admission, self._database = admission, admission.database
        self._tending = threading.Lock()
        self.results = Counter(held=0, missed=0, undecided=0)

    def tend(self) -> None:
        """Take in those that have ended. If none runs and a slot is idle, start one."""
        if not self._tending.acquire(blocking=False):
            return
        try:
            with self._database.read() as db:
                if not db.execute(
                    select(rechecks.c.patch).where(rechecks.c.state != "missed").limit(1)
                ).first():
                    return
                started = db.execute(_STARTED).all()
            for row in started:
                if row.finished_at:
                    self._take_in(row)
            if all(row.finished_at for row in started):
                self._start()
        finally:
            self._tending.release()

    def _start(self) -> None:
        with self._database.write() as db:
            db.execute(
                rechecks.delete().where(
                    rechecks.c.state != "missed", rechecks.c.at < db.now - _DUE_FOR_SECONDS
                )
            )
            queue = queue_states(db, attempts.c.owner == "")["sandbox"]
            slots = sum(self._admission.workers.staffing(db)["sandbox"].slots.values())
            if queue.waiting or queue.running >= slots or not (job := db.execute(_NEXT.limit(1)).first()):
                return
            own = rechecks.update().filter_by(patch=job.id)
            if not db.execute(own.filter_by(state="due").values(state="started")).rowcount:
                return  # another orchestrator was first
        recheck = self._admission.replay(job, whole=True)
        with self._database.write() as db:
            db.execute(own.values(recheck=recheck.id))

    def _take_in(self, row: Row[Any]) -> None:
        own = (rechecks.c.patch == row.patch) & (rechecks.c.state == "started")
        with self._database.write() as db:
            recheck = job_rows.trace_of(db, job_rows.find(db, row.recheck, None))
            result = _result_of(recheck)
            change = rechecks.update().values(state="missed") if result == "missed" else rechecks.delete()
            if not db.execute(change.where(own)).rowcount:
                return
            if result == "missed":
                self._show_on(db, row.patch, recheck)
        self.results[result] += 1
        if result == "missed":
            structlog.get_logger().error(
                "selection_missed", patch=row.patch, recheck=recheck.id, repo=row.repo
            )

    def _show_on(self, db: Transaction, patch_id: str, recheck: Trace) -> None:
        if not (job := db.execute(select(jobs).filter_by(id=patch_id).with_for_update()).first()):
            return  # it has expired
        trace = job_rows.trace_of(db, job)
        assert trace.verdict
        assert recheck.verdict
        message = (
            f"Do not rely on this verdict. Only some tests ran, and with the whole suite the patch is "
            f"{recheck.verdict.outcome}. `patchwall show {recheck.id}` has that run."
        )
        note = Attention(kind="selection_missed", message=message)
        verdict = trace.verdict.model_copy(update={"attention": (note, *trace.verdict.attention)})
        noted = trace.model_copy(update={"attention": (note, *trace.attention), "verdict": verdict})
        self._admission.lifecycle.amend(db, job, noted, answer_key=None)


def _result_of(recheck: Trace) -> str:
    assert recheck.verdict
    if recheck.verdict.outcome in ("error", "cancelled"):
        return "undecided"
    # It is unproven for less than that, since it leaves the mutants and the model out.
    is_worse = recheck.verdict.outcome == "unproven" and any(map(objection, recheck.tests))
    return "missed" if is_worse or recheck.verdict.outcome == "rejected" else "held"
