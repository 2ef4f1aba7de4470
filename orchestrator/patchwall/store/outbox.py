"""Webhooks that are still to be sent. One is written in the transaction that ends its job."""

from sqlalchemy import select

from patchwall.records.accounts import Delivery
from patchwall.records.jobs import JobSummary
from patchwall.store.database import Database, Transaction
from patchwall.store.tables import outbox


def post(db: Transaction, url: str, job: JobSummary) -> None:
    body = job.model_dump_json().encode()
    db.execute(outbox.insert().values(url=url, job_id=job.id, tenant=job.tenant, body=body, due_at=db.now))


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, limit: int, lease_seconds: float) -> list[Delivery]:
        """Due deliveries. Each falls due again after the lease, in case its sender dies."""
        with self._database.write() as db:
            due = select(outbox.c.id).where(outbox.c.due_at <= db.now).order_by(outbox.c.due_at).limit(limit)
            ids = db.execute(due.with_for_update(skip_locked=True)).scalars().all()
            take = outbox.update().where(outbox.c.id.in_(ids)).returning(outbox)
            rows = db.execute(take.values(due_at=db.now + lease_seconds, tries=outbox.c.tries + 1))
            return [Delivery.model_validate(row._asdict()) for row in rows]

    def delivered(self, delivery_id: int) -> None:
        with self._database.write() as db:
            db.execute(outbox.delete().where(outbox.c.id == delivery_id))

    def failed(self, delivery_id: int, error: str, retry_in: float | None) -> None:
        """Without `retry_in` it is given up, and kept with its error."""
        with self._database.write() as db:
            due_at = None if retry_in is None else db.now + retry_in
            db.execute(outbox.update().where(outbox.c.id == delivery_id).values(due_at=due_at, error=error))
