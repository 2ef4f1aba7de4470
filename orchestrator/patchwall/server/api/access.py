"""The gate before every route: key, role, rate and size, all checked before the body is read."""

import math
import time
from collections.abc import Callable, Collection, Coroutine
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Message

from patchwall.records.jobs import Caller, Forbidden
from patchwall.server.api.in_flight import SMALL_BYTES
from patchwall.server.api.parsing import JsonBody
from patchwall.server.api.state import Api, api_of
from patchwall.server.problems import Refusal

SizeLimit = Literal["max_request_mb", "max_batch_mb", "max_upload_mb"]
ADMINS = ("admin",)
SUBMITTERS = ("submit", "admin")
READERS = ("read", "submit", "admin")
WORKERS = ("worker",)
_WORKER_KEY_SECONDS = 2
_TINY_BYTES = 4096
"""Parsing so little takes less time than handing it to a thread."""


async def authenticate(api: Api, key: str) -> Caller | None:
    caller, until = api.worker_keys.get(key, (None, 0))
    if time.monotonic() < until:
        return caller
    caller = await to_thread.run_sync(api.service.keys.authenticate, key)
    if caller and caller.role == "worker":
        api.worker_keys[key] = (caller, time.monotonic() + _WORKER_KEY_SECONDS)
    return caller


def bearer(request: Request) -> str:
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CallerDep = Annotated[Caller, Depends(_caller)]


def guarded_router(
    roles: Collection[str], size_limit: SizeLimit = "max_request_mb", **options: Any
) -> APIRouter:
    """FastAPI reads a body before it runs dependencies, so the gate wraps the route itself."""

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                api = await api_of(request)
                request.state.caller = caller = await _admit(api, request, roles)
                if self.body_field:
                    _require_json(request)
                if size_limit == "max_upload_mb":  # an upload goes to disk, and a worker is one of ours
                    return await handle(limited(api, request, size_limit))
                with api.in_flight.holding(caller.tenant) as grown_to:
                    request = limited(api, request, size_limit, grown_to)
                    if self.body_field:
                        request = await _parse(api, request, self.body_field.field_info.annotation)
                    return await handle(request)

            return guarded

    return APIRouter(route_class=GuardedRoute, **options)


class _Parsed(Request):
    """FastAPI takes a model that is valid already as it is."""

    record: BaseModel

    async def body(self) -> bytes:
        return b"{}"

    async def json(self) -> BaseModel:
        return self.record


async def _parse(api: Api, request: Request, model: Any) -> Request:
    body, result = JsonBody(model, api.settings.max_batch_patches), _Parsed(request.scope, request.receive)
    async for chunk in request.stream():
        body.feed(chunk)
    body.feed(b"", is_last=True)
    limiter = api.parsing_thread if body.size > SMALL_BYTES else None
    is_tiny = body.size <= _TINY_BYTES
    result.record = body.parsed() if is_tiny else await to_thread.run_sync(body.parsed, limiter=limiter)
    return result


def limited(
    api: Api, request: Request, size_limit: SizeLimit, grown_to: Callable[[int], None] = lambda _: None
) -> Request:
    """The same request with a body that cannot exceed the limit, whether or not it states its length."""
    megabytes: int = getattr(api.settings, size_limit)
    too_large = Refusal(
        413,
        "too_large",
        f"The body is over the limit of {megabytes} MB (PATCHWALL_{size_limit.upper()}). "
        "Send less at once, or ask the operator to raise it.",
    )
    if int(request.headers.get("Content-Length", 0)) > megabytes * 2**20:
        raise too_large
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > megabytes * 2**20:
            raise too_large
        grown_to(size)
        return message

    return Request(request.scope, counted)


async def _admit(api: Api, request: Request, roles: Collection[str]) -> Caller:
    key = bearer(request)
    caller = await authenticate(api, key) if key else None
    if caller is None:
        detail = (
            "The key is unknown or revoked. `patchwall keys create` makes a new one."
            if key
            else "The request has no key. Send one as `Authorization: Bearer KEY`."
        )
        raise Refusal(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
    if caller.role not in roles:
        raise Forbidden(f"This key has the role {caller.role}. Use one with the role {' or '.join(roles)}.")
    if caller.role != "worker" and (early := api.rate.take((caller.tenant, caller.name))):
        detail = (
            f"The key is over the limit of {api.rate.per_second:g} requests a second "
            "(PATCHWALL_REQUESTS_PER_SECOND). Wait, and use batches and events in place of polling."
        )
        raise Refusal(429, "rate_limited", detail, {"Retry-After": str(math.ceil(early))})
    return caller


def _require_json(request: Request) -> None:
    media_type = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        detail = "This route takes `Content-Type: application/json`. Send a bare diff to /v1/diffs."
        raise Refusal(415, "unsupported_media_type", detail)
