"""The token wall. A call's worst case is charged before it starts, and corrected when it is settled.

So a crash can only leave too much charged, never too little. Every function here expects the job's lock.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, bindparam, select

from patchwall.store import tenants
from patchwall.store.database import Transaction
from patchwall.store.job_rows import Job
from patchwall.store.tables import attempts, calls, pauses
from patchwall.store.tables import tenants as tenant_rows
from patchwall_core.errors import UsageError
from patchwall_core.shares import sub_budget
from patchwall_core.trace import Trace
from patchwall_core.trace.calls import Denial, ModelCall, Settlement, TokenRequest

_MOST_TOKENS = 10**12  # a server may report any number; the columns hold 63 bits
_OF_CHAIN = (
    select(calls, attempts.c.state)
    .outerjoin(attempts, attempts.c.id == calls.c.attempt)
    .where(calls.c.chain == bindparam("chain"))
    .order_by(calls.c.seq)
)


def reserve(db: Transaction, job: Job, trace: Trace, attempt_id: str, request: TokenRequest) -> Denial | None:
    if request.tokens < 1:
        raise UsageError(f"A call cannot reserve {request.tokens} tokens. Reserve its worst case.")
    # A chain stays within one tenant, so this lock orders all reservations that share a limit.
    tenant = db.execute(select(tenant_rows).where(tenant_rows.c.name == job.tenant).with_for_update()).one()
    chain = db.execute(_OF_CHAIN, {"chain": job.chain}).all()
    if any(call.attempt == attempt_id and call.key == request.key for call in chain):
        return None
    denial = (
        _over_budget(trace, chain, request)
        or _over_allowance(db, tenant, chain, request)
        or _paused(db, request)
    )
    if denial:
        return denial
    place = {"job": job.seq, "chain": job.chain, "tenant": job.tenant, "day": tenants.day_of(db.now)}
    amounts = {"reserved": request.tokens, "charged": request.tokens}
    described = request.model_dump(include={"key", "purpose", "label", "endpoint", "model"})
    db.execute(calls.insert(), {"attempt": attempt_id, **place, **amounts, **described})
    tenants.charge(db, job.tenant, place["day"], request.tokens)
    return None


def settle(db: Transaction, attempt_id: str, key: str, settlement: Settlement) -> bool:
    """Only the first settlement of a call counts."""
    unsettled = (calls.c.attempt == attempt_id) & (calls.c.key == key) & calls.c.settlement.is_(None)
    call = db.execute(select(calls).where(unsettled)).first()
    if call is None:
        return False
    used = settlement.used
    charged = call.reserved if used is None or used < 0 else min(used, _MOST_TOKENS)
    db.execute(
        calls.update().where(unsettled).values(charged=charged, settlement=settlement.model_dump_json())
    )
    tenants.charge(db, call.tenant, call.day, charged - call.reserved)
    return True


def pause(db: Transaction, endpoint: str, seconds: float, quota: bool) -> None:
    """A shorter pause never cuts a longer one short."""
    until = db.now + seconds
    insert = db.upsert(pauses).values(endpoint=endpoint, quota=quota, until=until)
    db.execute(
        insert.on_conflict_do_update(
            index_elements=["endpoint", "quota"], set_={"until": until}, where=pauses.c.until < until
        )
    )


def with_calls(db: Transaction, job: Job, trace: Trace) -> Trace:
    """The trace with what the ledger holds for it, whatever became of the workers."""
    own = [_record(call) for call in db.execute(_OF_CHAIN, {"chain": job.chain}) if call.job == job.seq]
    spent = trace.spent.model_copy(update={"tokens": sum(call.charged for call in own)})
    return trace.model_copy(update={"calls": tuple(own), "spent": spent})


def _record(call: Row[Any]) -> ModelCall:
    settlement = Settlement.model_validate_json(call.settlement) if call.settlement else None
    return ModelCall.model_validate(
        call._asdict() | {"settlement": settlement, "overrun": call.charged > call.reserved}
    )


def _over_budget(trace: Trace, chain: Sequence[Row[Any]], request: TokenRequest) -> Denial | None:
    if request.tokens > trace.budget.tokens_per_call:
        return Denial(limit="tokens_per_call", allowed=trace.budget.tokens_per_call, next_call=request.tokens)
    if overrun := next((call for call in chain if call.charged > call.reserved), None):
        return Denial(
            limit="overrun", allowed=overrun.reserved, used=overrun.charged, next_call=request.tokens
        )
    same_purpose = [call for call in chain if call.purpose == request.purpose]
    share = sub_budget(trace.config, request.purpose)
    for allowed, counted in (share, same_purpose), (trace.budget.tokens, chain):
        used = sum(call.charged for call in counted)
        if used + request.tokens > allowed:
            return Denial(
                limit="tokens",
                allowed=allowed,
                used=used,
                next_call=request.tokens,
                in_flight=_in_flight(counted),
            )
    return None


def _over_allowance(
    db: Transaction, tenant: Row[Any], chain: Sequence[Row[Any]], request: TokenRequest
) -> Denial | None:
    if tenant.allowance is None:
        return None
    used = tenants.used(db, tenant.name, tenant.period)
    if used + request.tokens <= tenant.allowance:
        return None
    return Denial(
        limit="tenant_allowance",
        allowed=tenant.allowance,
        used=used,
        next_call=request.tokens,
        in_flight=_in_flight(chain),
    )


def _in_flight(counted: Sequence[Row[Any]]) -> int:
    return sum(call.reserved for call in counted if call.settlement is None and call.state == "claimed")


def _paused(db: Transaction, request: TokenRequest) -> Denial | None:
    holding = select(pauses).where(pauses.c.endpoint == request.pause_key, pauses.c.until > db.now)
    found = db.execute(holding.order_by(pauses.c.quota.desc())).first()
    if found is None:
        return None
    limit = "quota" if found.quota else "paused"
    return Denial(limit=limit, next_call=request.tokens, wait_seconds=found.until - db.now)
