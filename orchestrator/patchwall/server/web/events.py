"""Tells an open page when its batch changes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.responses import Response, StreamingResponse

from patchwall.records.jobs import Change
from patchwall.server.web.visit import Visit

_LIFE_SECONDS = 5
"""The browser then connects again. So a session that has ended hears no more, and a server can stop."""


def batch_events(visit: Visit) -> Response:
    return StreamingResponse(_events(visit, visit.asked("batch")), media_type="text/event-stream")


async def _events(visit: Visit, batch: str) -> AsyncIterator[str]:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def hear(change: Change) -> None:
        if change.batch == batch and visit.caller.sees(change.tenant):
            loop.call_soon_threadsafe(changed.set)

    with visit.service.changes.subscribe(hear), suppress(TimeoutError):
        deadline = loop.time() + _LIFE_SECONDS
        yield "retry: 200\n\n"
        while await asyncio.wait_for(changed.wait(), deadline - loop.time()):
            changed.clear()
            yield "data: change\n\n"
