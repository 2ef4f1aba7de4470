"""Routes that compare rival patches, and combine verified ones."""

import time
from collections.abc import Callable
from typing import Annotated

from anyio import to_thread
from fastapi import Query, Response

from patchwall.records.piles import CombineRequest, PileRequest
from patchwall.server.api.access import READERS, SUBMITTERS, CallerDep, guarded_router
from patchwall.server.api.state import Api, ApiDep, reply
from patchwall_core.piles.records import Pile, Series
from patchwall_core.records import Text

router = guarded_router(SUBMITTERS, prefix="/v1", tags=["piles"])
reader_router = guarded_router(READERS, prefix="/v1/piles", tags=["piles"])


@router.post("/compare", status_code=202, response_model=Pile)
async def compare(api: ApiDep, caller: CallerDep, body: PileRequest) -> Response:
    """Rank the finished rivals of each task. Rivals share the label `task` or `instance_id`."""
    return await _started(api, lambda: api.service.piles.compare(caller, body))


@router.post("/combine", status_code=202, response_model=Pile)
async def combine(api: ApiDep, caller: CallerDep, body: CombineRequest) -> Response:
    """Find the verified patches that pass together on the repository's head."""
    return await _started(api, lambda: api.service.piles.combine(caller, body))


@router.post("/piles/{pile_id}/cancel", response_model=Pile)
def cancel_pile(api: ApiDep, caller: CallerDep, pile_id: Text) -> Response:
    """Stop a comparison or a combination. One that has ended stays as it is."""
    return reply(api.service.piles.cancel(caller, pile_id))


@reader_router.get("/{pile_id}", response_model=Pile)
async def get_pile(
    api: ApiDep,
    caller: CallerDep,
    pile_id: Text,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for it to end.")] = 0,
) -> Response:
    """The record of a comparison or a combination, as far as it has come."""
    deadline = time.monotonic() + wait
    with api.watchers.watch(None, lambda change: bool(change.pile) and change.state == "done") as watch:
        return reply(await watch.until_done(lambda: api.service.piles.get(caller, pile_id), deadline))


@reader_router.get("/{pile_id}/series", response_model=Series)
async def get_series(api: ApiDep, caller: CallerDep, pile_id: Text) -> Response:
    """The patches that a combination accepted, each as a diff in base64 from the one before."""
    return reply(
        await to_thread.run_sync(api.service.piles.series, caller, pile_id, limiter=api.bulk_threads)
    )


async def _started(api: Api, start: Callable[[], Pile]) -> Response:
    pile = await to_thread.run_sync(start, limiter=api.bulk_threads)
    return reply(pile, 202, {"Location": f"/v1/piles/{pile.id}"})
