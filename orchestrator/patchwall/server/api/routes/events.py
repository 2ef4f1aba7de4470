"""Server-sent events."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Depends, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel

from patchwall.records.jobs import Caller, Change
from patchwall.server.api.access import READERS, CallerDep, authenticate, bearer, guarded_router
from patchwall.server.api.state import Api, ApiDep
from patchwall.server.api.watch import RECHECK_SECONDS
from patchwall_core.errors import PatchwallError
from patchwall_core.records import Text

router = guarded_router(READERS, prefix="/v1", tags=["follow"])
_KEEP_ALIVE = ServerSentEvent(comment="alive")
# FastAPI would describe an event as `itemSchema`, which readers of OpenAPI 3.1 do not know.
_EVENT = {"type": "object", "properties": {"event": {"type": "string"}, "data": {"type": "string"}}}
_STREAM = {"text/event-stream": {"schema": _EVENT, "itemSchema": None}}
_EVENTS: dict[int | str, dict[str, Any]] = {200: {"content": _STREAM}}
Events = AsyncIterator[ServerSentEvent]


def _whole_id(api: ApiDep, caller: CallerDep, patch_id: Text) -> str:
    """As a dependency, it can refuse before the stream's status goes out."""
    return api.service.summary(caller, patch_id).id


@router.get("/patches/{patch_id}/events", response_class=EventSourceResponse, responses=_EVENTS)
async def follow_patch(
    api: ApiDep, caller: CallerDep, request: Request, whole_id: Annotated[str, Depends(_whole_id)]
) -> Events:
    """A `progress` event with the patch's summary at each change, then `done` with its trace."""
    async for event in while_valid(api, bearer(request), _patch_events(api, caller, whole_id)):
        yield event


@router.get("/events", response_class=EventSourceResponse, responses=_EVENTS)
async def follow_all(
    api: ApiDep, caller: CallerDep, request: Request, batch: Text | None = None, piles: bool = False
) -> Events:
    """`ready`, then a `change` event for each change of a patch. Read what came before after `ready`.

    With `piles`, each step of a comparison or a combination is a change too.
    """
    async for event in while_valid(api, bearer(request), change_events(api, caller, batch, piles=piles)):
        yield event


async def change_events(api: Api, caller: Caller, batch: str | None, *, piles: bool = False) -> Events:
    def wanted(change: Change) -> bool:
        return caller.sees(change.tenant) and batch in (None, change.batch) and (piles or not change.pile)

    with api.watchers.watch(None, wanted) as watch:
        yield _event("ready", caller)
        while not watch.ended:
            change = await watch.next()
            yield _event("change", change) if change else _KEEP_ALIVE


async def while_valid(api: Api, key: str, events: Events) -> Events:
    """Ends the stream when its key is revoked. A failure ends it too: the status has already gone out."""
    checked = time.monotonic()
    try:
        async for event in events:
            if time.monotonic() - checked >= RECHECK_SECONDS:
                if await authenticate(api, key) is None:
                    return
                checked = time.monotonic()
            yield event
    except PatchwallError:
        return


async def _patch_events(api: Api, caller: Caller, patch_id: str) -> Events:
    last = None
    with api.watchers.watch(patch_id) as watch:
        while not watch.ended:
            summary = await to_thread.run_sync(api.service.summary, caller, patch_id)
            if summary.state == "done":
                yield _event("done", await to_thread.run_sync(api.service.get, caller, patch_id))
                return
            yield _KEEP_ALIVE if summary == last else _event("progress", summary)
            last = summary
            await watch.next()


def _event(name: str, record: BaseModel) -> ServerSentEvent:
    return ServerSentEvent(event=name, raw_data=record.model_dump_json())
