"""Tenants, their token allowances, and what they have used."""

from sqlalchemy import bindparam, func, select

from patchwall.records.accounts import Period, Tenant, TenantUsage
from patchwall.store.database import Database, Transaction
from patchwall.store.tables import daily_tokens, tenants

_ISOLATION = select(tenants.c.isolation).where(tenants.c.name == bindparam("tenant"))


class Tenants:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: set[str] = set()

    def set(self, tenant: Tenant) -> None:
        with self._database.write() as db:
            row = tenant.model_dump(include={*Tenant.model_fields})
            db.put(tenants, **row | {"isolation": " ".join(sorted(set(tenant.isolation)))})

    def ensure(self, name: str) -> None:
        """The scheduler and the ledger find a tenant by its row."""
        if name not in self._known:
            with self._database.write() as db:
                db.add(tenants, {"name": name})
            self._known.add(name)

    def list(self) -> list[TenantUsage]:
        with self._database.read() as db:
            rows = db.execute(select(tenants).order_by(tenants.c.name)).all()
            return [
                TenantUsage(
                    **row._asdict() | {"isolation": row.isolation.split()},
                    used=used(db, row.name, row.period),
                )
                for row in rows
            ]


def isolation_of(db: Transaction, tenant: str) -> str:
    return db.execute(_ISOLATION, {"tenant": tenant}).scalar() or ""


def day_of(moment: float) -> int:
    return int(moment // 86_400)


def used(db: Transaction, tenant: str, period: Period) -> int:
    today = db.moment
    first = day_of(db.now) - {"day": 0, "week": today.weekday(), "month": today.day - 1}[period]
    total = select(func.sum(daily_tokens.c.tokens))
    total = total.where(daily_tokens.c.tenant == tenant, daily_tokens.c.day >= first)
    return int(db.execute(total).scalar() or 0)


def charge(db: Transaction, tenant: str, day: int, tokens: int) -> None:
    """Negative tokens give back part of a reservation."""
    insert = db.upsert(daily_tokens).values(tenant=tenant, day=day, tokens=tokens)
    added = {"tokens": daily_tokens.c.tokens + tokens}
    db.execute(insert.on_conflict_do_update(index_elements=["tenant", "day"], set_=added))
