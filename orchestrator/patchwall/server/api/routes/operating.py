"""Routes that tell how the orchestrator is."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from patchwall.records.accounts import WorkerStatus
from patchwall.records.bodies import Health, Identity, Limits
from patchwall.server.api.access import ADMINS, READERS, CallerDep, guarded_router
from patchwall.server.api.state import ApiDep
from patchwall.server.api.webhooks import signing_secret
from patchwall.server.problems import Refusal
from patchwall_core.trace import Trace
from patchwall_core.version import VERSION

open_router = APIRouter(tags=["operate"])
reader_router = guarded_router(READERS, tags=["operate"])
admin_router = guarded_router(ADMINS, tags=["operate"])


@open_router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@open_router.get("/readyz")
def readiness(api: ApiDep) -> Health:
    """The database answers and the scheduler runs. Patches are accepted while Redis is away."""
    if not api.service.ready():
        raise Refusal(503, "unavailable", "The database or the scheduler is not ready. The log says why.")
    return Health()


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


@admin_router.get("/metrics", response_class=PlainTextResponse)
def metrics(api: ApiDep) -> Response:
    """For Prometheus. They cover every tenant."""
    return Response(api.meters.exposition(), media_type=CONTENT_TYPE_LATEST)


@cache
def _trace_schema() -> dict[str, Any]:
    return Trace.model_json_schema(mode="serialization")
