"""Routes that sum up many traces."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Query, Response

from patchwall.records.stats import Period, Plan, Stats
from patchwall.server.api.access import CallerDep, guarded_router
from patchwall.server.api.routes.reading import Wanted
from patchwall.server.api.state import ApiDep, reply
from patchwall.server.problems import Refusal
from patchwall.stats.history import finished
from patchwall.stats.planning import plan_of
from patchwall.stats.summing import stats_of
from patchwall_core.records import Text

router = guarded_router(("read", "admin"), prefix="/v1", tags=["read"])
_scanning = threading.Lock()


@router.get("/stats", response_model=Stats)
def get_stats(
    api: ApiDep, caller: CallerDep, wanted: Wanted, by: Text = "agent", period: Period = "week"
) -> Response:
    """Outcomes, costs and the models' record. `by` is the key of the label to group by."""
    with _alone():
        return reply(stats_of(finished(api.service.database, caller, wanted), by, period))


@router.get("/plan", response_model=Plan)
def get_plan(
    api: ApiDep, caller: CallerDep, wanted: Wanted, allowance: Annotated[int, Query(ge=0, le=10**15)]
) -> Response:
    """What an allowance of tokens buys, and the budgets that the traces support."""
    with _alone():
        return reply(plan_of(finished(api.service.database, caller, wanted), allowance))


@contextmanager
def _alone() -> Iterator[None]:
    """A pass over every trace takes a core, which the workers' heartbeats need too."""
    if not _scanning.acquire(blocking=False):
        raise Refusal(429, "rate_limited", "Other figures are being drawn. Try again.", {"Retry-After": "2"})
    try:
        yield
    finally:
        _scanning.release()
