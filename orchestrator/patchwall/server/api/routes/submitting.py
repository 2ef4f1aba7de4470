"""Routes that start and stop work."""

from collections.abc import Callable
from typing import Annotated

from anyio import to_thread
from fastapi import Header, Query, Request, Response

from patchwall.records.bodies import BatchReply, BatchRequest, Options, SubmitRequest, TaskRequest
from patchwall.records.jobs import Caller
from patchwall.records.labels import labels_from
from patchwall.records.piles import AcceptRequest
from patchwall.server.api.access import SUBMITTERS, CallerDep, guarded_router
from patchwall.server.api.state import Api, ApiDep, reply
from patchwall.server.api.webhooks import check_webhook
from patchwall.server.problems import problem_of
from patchwall_core.records import Text
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace

router = guarded_router(SUBMITTERS, prefix="/v1", tags=["submit"])
batch_router = guarded_router(SUBMITTERS, "max_batch_mb", prefix="/v1", tags=["submit"])

IdempotencyKey = Annotated[
    Text | None, Header(max_length=200, description="The same key and request give the same patch again.")
]
_DIFF_BODY = {"requestBody": {"content": {"text/x-diff": {"schema": {"type": "string"}}}, "required": True}}


@router.post("/patches", status_code=202, response_model=Trace)
async def submit(
    api: ApiDep, caller: CallerDep, body: SubmitRequest, idempotency_key: IdempotencyKey = None
) -> Response:
    """Submit a patch. Set `overrides` to `{"repair": {"enabled": true}}` to have a rejected one mended."""
    return await _submit(api, caller, lambda: _keyed(body.submission(), idempotency_key), body)


@router.post("/diffs", status_code=202, response_model=Trace, openapi_extra=_DIFF_BODY)
async def submit_diff(
    api: ApiDep,
    caller: CallerDep,
    request: Request,
    repo: Text,
    base: Text = "HEAD",
    name: Text = "patch",
    claim: Text | None = None,
    refactoring: bool = False,
    label: Annotated[list[Text], Query(description="KEY=VALUE")] = [],  # noqa: B006
    priority: Annotated[int, Query(ge=-100, le=100)] = 0,
    batch: Text | None = None,
    parent: Text | None = None,
    webhook: Annotated[Text | None, Query(max_length=2000)] = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Submit the body as a patch, byte for byte: `curl --data-binary @fix.diff`."""
    submission = Submission(
        patch=await request.body(),
        repo=repo,
        base=base,
        name=name,
        claim=claim,
        refactoring=refactoring,
        labels=labels_from(label),
        priority=priority,
        batch=batch,
        parent=parent,
        idempotency_key=idempotency_key,
    )
    return await _submit(api, caller, lambda: submission, Options(webhook=webhook))


@batch_router.post("/batches", status_code=202, response_model=BatchReply)
async def submit_batch(
    api: ApiDep, caller: CallerDep, body: BatchRequest, idempotency_key: IdempotencyKey = None
) -> Response:
    """Submit many patches. One that is refused does not stop the others."""
    _check(api, body)

    def admit() -> Response:
        submissions = [
            _keyed(patch.submission(), idempotency_key and f"{idempotency_key}/{place}")
            for place, patch in enumerate(body.patches)
        ]
        results = api.service.submit_batch(caller, submissions, fresh=body.fresh, webhook=body.webhook)
        items = (result if isinstance(result, Trace) else problem_of(result) for result in results)
        return reply(BatchReply(items=tuple(items)), 202)

    return await to_thread.run_sync(admit, limiter=api.bulk_threads)


@router.post("/tasks", status_code=202, response_model=Trace)
async def solve(
    api: ApiDep, caller: CallerDep, body: TaskRequest, idempotency_key: IdempotencyKey = None
) -> Response:
    """Have a model write a patch, in rounds. Each round's trace names the next in `next_try`."""
    return await _accepted(
        api,
        lambda: api.service.solve(caller, _keyed(body.submission(), idempotency_key), body.task, body.paths),
    )


@router.post("/patches/{patch_id}/replay", status_code=202, response_model=Trace)
async def replay(api: ApiDep, caller: CallerDep, patch_id: Text) -> Response:
    """Run a patch's recorded inputs again as a new patch, without a model. Needs an admin key."""
    return await _accepted(api, lambda: api.service.replay(caller, patch_id))


@router.post("/patches/{patch_id}/accept", status_code=202, response_model=Trace)
async def accept(api: ApiDep, caller: CallerDep, patch_id: Text, body: AcceptRequest) -> Response:
    """Accept changed expectations, and judge the patch again as a further try. Needs an admin key."""
    return await _accepted(api, lambda: api.service.accept(caller, patch_id, body.tests))


@router.post("/patches/{patch_id}/cancel", response_model=Trace)
def cancel(api: ApiDep, caller: CallerDep, patch_id: Text) -> Response:
    """Withdraw a patch and kill its sandbox. One that has ended stays as it is."""
    return reply(api.service.cancel(caller, patch_id))


async def _submit(
    api: Api, caller: Caller, submission: Callable[[], Submission], options: Options
) -> Response:
    _check(api, options)
    return await _accepted(
        api, lambda: api.service.submit(caller, submission(), fresh=options.fresh, webhook=options.webhook)
    )


def _check(api: Api, options: Options) -> None:
    if options.webhook is not None:
        check_webhook(api.settings, options.webhook)


def _keyed(submission: Submission, key: str | None) -> Submission:
    return submission.model_copy(update={"idempotency_key": submission.idempotency_key or key or None})


async def _accepted(api: Api, admit: Callable[[], Trace]) -> Response:
    trace = await to_thread.run_sync(admit, limiter=api.git_threads)
    return reply(trace, 202, {"Location": f"/v1/patches/{trace.id}"})
