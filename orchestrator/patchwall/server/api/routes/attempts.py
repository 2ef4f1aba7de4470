"""The workers' routes. They belong to the protocol between our own parts, not to the public API."""

from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Header, Path, Request, Response
from fastapi.responses import StreamingResponse

from patchwall.scheduling.attempts import HeldAttempt
from patchwall.server.api.access import WORKERS, guarded_router
from patchwall.server.api.state import ApiDep, reply
from patchwall.server.problems import Refusal
from patchwall_core.errors import AttemptLost
from patchwall_core.orders import FIRST_PROTOCOL, PROTOCOL, StageResult
from patchwall_core.records import Text
from patchwall_core.text import one_line
from patchwall_core.trace.calls import TokenRequest
from patchwall_core.wire import (
    CLAIM_HEADER,
    PROTOCOL_HEADER,
    WORKER_HEADER,
    Pause,
    Reservation,
    Settling,
    WorkerReport,
)

_SPOKEN = {str(protocol) for protocol in range(FIRST_PROTOCOL, PROTOCOL + 1)}
Protocol = Annotated[int, Header(alias=PROTOCOL_HEADER)]
ShardId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]
Claim = Annotated[str, Header(alias=CLAIM_HEADER, min_length=16, max_length=64)]


async def _compatible_worker(request: Request) -> str:
    name, protocol = (one_line(request.headers.get(h, "?"), 100) for h in (WORKER_HEADER, PROTOCOL_HEADER))
    if protocol not in _SPOKEN:
        detail = (
            f"Worker {name} speaks protocol {protocol}, and this orchestrator speaks {PROTOCOL}. "
            "Upgrade the orchestrators first, and then the workers."
        )
        raise Refusal(409, "incompatible_worker", detail)
    return name


async def _held(api: ApiDep, attempt_id: Text, token: Claim) -> HeldAttempt:
    return api.service.attempt(attempt_id, token)


Worker = Annotated[str, Depends(_compatible_worker)]
Held = Annotated[HeldAttempt, Depends(_held)]
router = guarded_router(
    WORKERS,
    "max_upload_mb",
    prefix="/worker",
    include_in_schema=False,
    dependencies=[Depends(_compatible_worker)],
)


@router.post("/check-in", status_code=204)
def check_in(api: ApiDep, report: WorkerReport, protocol: Protocol = PROTOCOL) -> None:
    api.service.check_in(report.model_copy(update={"protocol": protocol}))


@router.post("/leave", status_code=204)
def leave(api: ApiDep, worker: Worker) -> None:
    api.service.workers.leave(worker)


@router.post("/attempts/{attempt_id}/claim")
def claim(
    api: ApiDep, attempt_id: Text, worker: Worker, token: Claim, protocol: Protocol = PROTOCOL
) -> Response:
    order = api.service.claim(attempt_id, worker, token, protocol)
    if order is None:
        raise AttemptLost("The attempt is taken or over.")
    return reply(order)


@router.post("/attempts/{attempt_id}/renew", status_code=204)
def renew(attempt: Held) -> None:
    if not attempt.renew():
        raise AttemptLost("The attempt was cancelled or given to another worker.")


@router.post("/attempts/{attempt_id}/finish", status_code=204)
def finish(attempt: Held, result: StageResult) -> None:
    if not attempt.finish(result):
        raise AttemptLost("The result came too late.")


@router.get("/attempts/{attempt_id}/trees/{tree_id}")
def fetch_tree(attempt: Held, tree_id: Text) -> Response:
    """The base whole, and any other tree as its difference from the base."""
    objects, base = attempt.objects_for(tree_id), attempt.order.trace.inputs.base_tree
    if tree_id == base:
        return StreamingResponse(objects.pack(base), media_type="application/octet-stream")
    return Response(b"".join(objects.pack(tree_id, without=base)), media_type="application/octet-stream")


@router.post("/attempts/{attempt_id}/reserve")
def reserve(attempt: Held, request: TokenRequest) -> Response:
    return reply(Reservation(denial=attempt.reserve(request)))


@router.post("/attempts/{attempt_id}/settle", status_code=204)
def settle(attempt: Held, body: Settling) -> None:
    attempt.settle(body.key, body.settlement)


@router.post("/attempts/{attempt_id}/pause", status_code=204)
def pause(attempt: Held, body: Pause) -> None:
    attempt.pause(body.endpoint, body.seconds, quota=body.quota)


@router.get("/attempts/{attempt_id}/cache")
def recall(attempt: Held, key: Text) -> Response:
    value = attempt.recall(key)
    return (
        Response(status_code=204) if value is None else Response(value, media_type="application/octet-stream")
    )


@router.put("/attempts/{attempt_id}/cache", status_code=204)
async def remember(attempt: Held, key: Text, request: Request) -> None:
    await to_thread.run_sync(attempt.remember, key, await request.body())


@router.get("/attempts/{attempt_id}/shards")
def idle_slots(attempt: Held) -> int:
    return attempt.idle_slots()


@router.put("/attempts/{attempt_id}/shards/{shard_id}", status_code=204)
def start_shard(attempt: Held, shard_id: ShardId) -> None:
    attempt.start_shard(shard_id)


@router.get("/attempts/{attempt_id}/shards/{shard_id}")
def is_shard_open(attempt: Held, shard_id: ShardId) -> bool:
    return attempt.is_shard_open(shard_id)


@router.delete("/attempts/{attempt_id}/shards", status_code=204)
def stop_shards(attempt: Held) -> None:
    attempt.stop_shards()
