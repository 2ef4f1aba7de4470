"""Results of test runs, kept apart by tenant. The least recently used go first."""

import zlib

from sqlalchemy import bindparam, func, select

from patchwall.store.database import Database, Transaction
from patchwall.store.documents import digest
from patchwall.store.tables import run_cache

_FRESH_SECONDS = 600  # a hit costs a write only this often
_BY_KEY = select(run_cache.c.value, run_cache.c.used_at).where(run_cache.c.key == bindparam("wanted"))


class RunCache:
    def __init__(self, database: Database, limit_bytes: int) -> None:
        self._database = database
        self._limit_bytes = limit_bytes
        self._unmeasured_bytes = limit_bytes  # so that each process measures at its first write

    def recall(self, tenant: str, key: str) -> bytes | None:
        wanted = digest(tenant, key)
        with self._database.read() as db:
            row = db.execute(_BY_KEY, {"wanted": wanted}).first()
        if row and row.used_at < db.now - _FRESH_SECONDS:
            with self._database.write() as db:
                db.execute(run_cache.update().where(run_cache.c.key == wanted).values(used_at=db.now))
        return zlib.decompress(row.value) if row else None

    def remember(self, tenant: str, key: str, value: bytes, repo: str | None = None) -> None:
        packed = zlib.compress(value, 1)
        if len(packed) > self._limit_bytes // 4:
            return
        with self._database.write() as db:
            whose = {"tenant": tenant, "repo": repo}
            db.put(
                run_cache, key=digest(tenant, key), **whose, used_at=db.now, size=len(packed), value=packed
            )
            self._unmeasured_bytes += len(packed)
            if self._unmeasured_bytes > self._limit_bytes // 16:
                self._unmeasured_bytes = 0
                self._trim(db)

    def _trim(self, db: Transaction) -> None:
        """Leaves room for what is written before the next measurement."""
        newer = func.sum(run_cache.c.size).over(order_by=run_cache.c.used_at.desc())
        totals = select(run_cache.c.used_at, newer.label("total")).subquery()
        cut = select(func.max(totals.c.used_at)).where(totals.c.total > self._limit_bytes * 15 // 16)
        if (too_old := db.execute(cut).scalar()) is not None:
            db.execute(run_cache.delete().where(run_cache.c.used_at <= too_old))
