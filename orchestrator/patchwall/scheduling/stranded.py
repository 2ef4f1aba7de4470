"""Gives up model stages in a cluster whose workers have no model slot."""

from sqlalchemy import select

from patchwall.scheduling.attempts import locked
from patchwall.scheduling.lifecycle import Lifecycle
from patchwall.store import job_rows
from patchwall.store.database import Database
from patchwall.store.tables import attempts
from patchwall.store.workers import Workers
from patchwall_core.orders import StageResult

_WHY = "No live worker has a model slot."
_SKIPPED = StageResult(status="skipped", summary=f"{_WHY} Start one with --model-concurrency.")
_NO_DRAFT = StageResult(
    status="error",
    reason="model_failed",
    summary=f"A repair needs a model. {_WHY}",
    advice="Start a worker with --model-concurrency, and submit it again.",
)
_WAITING = select(attempts.c.id).filter_by(owner="", state="waiting", queue="model").limit(200)


class Stranded:
    def __init__(self, database: Database, lifecycle: Lifecycle, workers: Workers, seconds: float) -> None:
        self._database, self._lifecycle, self._workers, self._seconds = database, lifecycle, workers, seconds
        self._since: float | None = None

    def release(self) -> None:
        """Stages go on waiting for an unfit or cordoned worker, and while no worker at all is alive."""
        with self._database.read() as db:
            alive = self._workers.alive(db)
            if not alive or any(worker.slots.get("model") for worker in alive):
                self._since = None
                return
            self._since = self._since or db.now
            attempt_ids = (
                db.execute(_WAITING).scalars().all() if db.now - self._since >= self._seconds else ()
            )
        for attempt_id in attempt_ids:
            self._give_up(attempt_id)

    def _give_up(self, attempt_id: str) -> None:
        with self._database.write() as db:
            if (found := locked(db, attempt_id)) and found[1].state == "waiting":
                job, attempt = job_rows.update(db, found[0], answer_key=None), found[1]
                result = _NO_DRAFT if attempt.stage == "draft" else _SKIPPED
                self._lifecycle.proceed(db, job, self._lifecycle.fold(db, job, attempt, result))
