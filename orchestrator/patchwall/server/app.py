"""The FastAPI app, with the dashboard beside the API."""

import asyncio
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from patchwall.records.jobs import Change
from patchwall.server.api.metrics import Meters
from patchwall.server.api.rate import RateLimit
from patchwall.server.api.routes import (
    attempts,
    events,
    flakes,
    operating,
    piles,
    reading,
    repositories,
    stats,
    submitting,
)
from patchwall.server.api.settings import ApiSettings
from patchwall.server.api.state import Api
from patchwall.server.api.watch import Watchers
from patchwall.server.api.webhooks import deliver_webhooks
from patchwall.server.problems import MEDIA_TYPE, handle_problems
from patchwall.server.stalling import BodyDeadline
from patchwall.server.web.app import mount_dashboard
from patchwall.server.web.sessions import KeySessions
from patchwall.service import Service
from patchwall_core.connection import Problem
from patchwall_core.trace import piles as pile_state
from patchwall_core.version import VERSION

_ROUTERS = (
    attempts.router,
    submitting.router,
    submitting.batch_router,
    reading.router,
    piles.router,
    piles.reader_router,
    stats.router,
    events.router,
    flakes.reader_router,
    flakes.admin_router,
    repositories.reader_router,
    repositories.admin_router,
    repositories.upload_router,
    operating.open_router,
    operating.reader_router,
    operating.admin_router,
)


def create_app(service: Service, settings: ApiSettings | None = None) -> FastAPI:
    # FastAPI silences this itself, but our records are built at first use, after it has stopped doing so.
    warnings.filterwarnings("ignore", "The 'alias' attribute with value")
    settings = settings or ApiSettings.load()
    service.home.mkdir(parents=True, exist_ok=True)  # with the database elsewhere, nothing has made it yet
    api = Api(service, settings, Watchers(), Meters(service), RateLimit(settings.requests_per_second))
    service.observers.append(api.meters.observe)
    app = _App(
        title="Patchwall",
        version=VERSION,
        summary="Submit agents' patches, and get verdicts with evidence.",
        lifespan=_lifespan,
        docs_url=None,  # FastAPI's pages load scripts from outside.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.api = api
    handle_problems(app)
    app.add_middleware(_NoSniffing)
    app.add_middleware(BodyDeadline, seconds=settings.body_seconds)
    for router in _ROUTERS:
        app.include_router(router)
    mount_dashboard(app, service, KeySessions(service.database))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    api: Api = app.state.api
    loop = asyncio.get_running_loop()

    def hear(change: Change) -> None:
        loop.call_soon_threadsafe(api.watchers.deliver, change)

    with api.service.changes.subscribe(hear):
        sender = asyncio.create_task(deliver_webhooks(api)) if api.settings.webhook_hosts else None
        yield
        if sender:
            sender.cancel()
            await asyncio.wait([sender])


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self.openapi_schema or _with_keys_and_problems(super().openapi())


def _with_keys_and_problems(document: dict[str, Any]) -> dict[str, Any]:
    """The gate and the error boundary lie outside what FastAPI can describe."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    for name in vars(pile_state):  # FastAPI lists the models of a field that the schema skips.
        components["schemas"].pop(name, None)
    problem = {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    open_paths = {getattr(route, "path", None) for route in operating.open_router.routes}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"].update({"4XX": problem, "5XX": problem})
            operation["security"] = [] if path in open_paths else [{"key": []}]
    return document


class _NoSniffing:
    """Logs and diffs are a stranger's text: no browser may take them for a page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
            await send(message)

        await self._app(scope, receive, marking)
