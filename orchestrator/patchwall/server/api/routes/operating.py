"""Routes that tell how the cluster is, and that an operator steers it with."""

import asyncio
import time
from functools import cache
from typing import Annotated, Any

import structlog
from anyio import to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from patchwall.records.accounts import AuditEntry, CacheFilter, Cleared, Name, WorkerStatus
from patchwall.records.bodies import Drained, Health, Identity, Limits
from patchwall.server.api.access import ADMINS, READERS, CallerDep, guarded_router
from patchwall.server.api.state import ApiDep
from patchwall.server.api.webhooks import signing_secret
from patchwall.server.problems import Refusal
from patchwall_core.records import Text
from patchwall_core.trace import Trace
from patchwall_core.version import VERSION

open_router = APIRouter(tags=["operate"])
reader_router = guarded_router(READERS, tags=["operate"])
admin_router = guarded_router(ADMINS, tags=["operate"])
Reason = Annotated[Text, Query(max_length=500, description="Shown with the worker.")]


@open_router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@open_router.get("/readyz")
def readiness(api: ApiDep) -> Health:
    """The database answers and the disk has room. Patches are accepted while Redis is away."""
    if not api.service.ready():
        raise Refusal(503, "unavailable", "The database or the scheduler is not ready. The log says why.")
    if (disk := api.disk()).trouble:
        structlog.get_logger().error("disk_full", cause=disk.trouble)
        raise Refusal(
            503, "unavailable", f"The disk is full, with {disk.free_mb:,} MB free. The log says more."
        )
    return Health(free_mb=disk.free_mb)


@open_router.get("/v1/trace.schema.json")
def trace_schema() -> dict[str, Any]:
    """The JSON Schema of a trace."""
    return _trace_schema()


@reader_router.get("/v1/me")
def identity(api: ApiDep, caller: CallerDep) -> Identity:
    """Whose key this is, and the limits that apply to it."""
    return Identity(
        **dict(caller),
        version=VERSION,
        limits=Limits.model_validate(api.settings, from_attributes=True),
        webhook_secret=None if caller.role == "read" else signing_secret(api.settings, caller.tenant),
    )


@admin_router.get("/v1/workers")
def list_workers(api: ApiDep) -> list[WorkerStatus]:
    return api.service.workers.list()


@admin_router.post("/v1/workers/{name}/cordon", status_code=204)
def cordon(api: ApiDep, caller: CallerDep, name: Name, reason: Reason = "") -> None:
    """Give a worker no more stages. Those that it runs go on, and the cordon outlasts a restart."""
    api.service.operating.cordon(caller, name, reason)


@admin_router.post("/v1/workers/{name}/uncordon", status_code=204)
def uncordon(api: ApiDep, caller: CallerDep, name: Name) -> None:
    api.service.operating.cordon(caller, name, None)


@admin_router.post("/v1/workers/{name}/drain")
async def drain(
    api: ApiDep,
    caller: CallerDep,
    name: Name,
    reason: Reason = "",
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for its stages to end.")] = 0,
) -> Drained:
    """Cordon a worker and wait for its stages. Once `running` is 0, it can be stopped at no cost."""
    deadline = time.monotonic() + wait
    await to_thread.run_sync(cordon, api, caller, name, reason)
    while True:
        workers = await to_thread.run_sync(api.service.workers.list)
        running = sum(worker.running for worker in workers if worker.name == name)
        if not running or time.monotonic() >= deadline:
            return Drained(running=running)
        await asyncio.sleep(0.25)


@admin_router.delete("/v1/caches")
def clear_caches(api: ApiDep, caller: CallerDep, wanted: Annotated[CacheFilter, Query()]) -> Cleared:
    """Forget cached runs of bases, flaky tests, and which verdicts may be reused. Traces stay."""
    return api.service.operating.clear(caller, wanted)


@admin_router.get("/v1/audit")
def read_audit_log(
    api: ApiDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[
        int | None, Query(ge=0, le=2**53, description="The last `seq` of the page before.")
    ] = None,
) -> list[AuditEntry]:
    """Admins' changes, newest first."""
    return list(api.service.operating.audit(caller, limit, before))


@admin_router.get("/metrics", response_class=PlainTextResponse)
def metrics(api: ApiDep) -> Response:
    """For Prometheus. They cover every tenant."""
    return Response(api.meters.exposition(), media_type=CONTENT_TYPE_LATEST)


@cache
def _trace_schema() -> dict[str, Any]:
    return Trace.model_json_schema(mode="serialization")
