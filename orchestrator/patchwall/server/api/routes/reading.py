"""Routes that read patches. The service decides what each key may see of them."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Query, Response
from fastapi.responses import PlainTextResponse

from patchwall.records.bodies import DismissRequest
from patchwall.records.jobs import Dismissal, JobFilter, JobSummary, Ordering, Page
from patchwall.records.labels import labels_from
from patchwall.server.api.access import READERS, CallerDep, guarded_router
from patchwall.server.api.state import ApiDep, reply
from patchwall_core.records import Text
from patchwall_core.text import printable
from patchwall_core.trace import State, Trace
from patchwall_core.trace.verdict import Outcome

router = guarded_router(READERS, prefix="/v1/patches", tags=["read"])


class DiffResponse(Response):
    media_type = "text/x-diff"


def _wanted(
    repo: Text | None = None,
    batch: Text | None = None,
    tenant: Text | None = None,
    label: Annotated[list[Text], Query(description="KEY=VALUE", max_length=20)] = [],  # noqa: B006
    since: datetime | None = None,
    until: datetime | None = None,
) -> JobFilter:
    labels = labels_from(label)
    return JobFilter(repo=repo, batch=batch, tenant=tenant, labels=labels, since=since, until=until)


Wanted = Annotated[JobFilter, Depends(_wanted)]


@router.get("", response_model=Page)
def list_patches(
    api: ApiDep,
    caller: CallerDep,
    wanted: Wanted,
    state: State | None = None,
    outcome: Outcome | None = None,
    reason: Text | None = None,
    parent: Text | None = None,
    order: Ordering = "newest",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[Text | None, Query(description="The `next` of the page before.")] = None,
) -> Response:
    """List patches, newest first or in the order for review."""
    wanted = wanted.model_copy(
        update={"state": state, "outcome": outcome, "reason": reason, "parent": parent}
    )
    return reply(api.service.list(caller, wanted, order=order, limit=limit, cursor=cursor))


@router.get("/{patch_id}", response_model=Trace)
async def get_patch(
    api: ApiDep,
    caller: CallerDep,
    patch_id: Text,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the patch to end.")] = 0,
) -> Response:
    """The trace so far. A unique prefix of the id will do."""
    deadline = time.monotonic() + wait
    trace = await to_thread.run_sync(api.service.get, caller, patch_id)
    if trace.state == "done" or not wait:
        return reply(trace)
    with api.watchers.watch(trace.id, lambda change: change.state == "done") as watch:
        return reply(await watch.until_done(lambda: api.service.get(caller, trace.id), deadline))


@router.get("/{patch_id}/summary")
def get_summary(api: ApiDep, caller: CallerDep, patch_id: Text) -> JobSummary:
    """The patch's row of the list, whose `waiting` says why it is not moving."""
    return api.service.summary(caller, patch_id)


@router.get("/{patch_id}/logs", response_class=PlainTextResponse)
def get_logs(api: ApiDep, caller: CallerDep, patch_id: Text) -> str:
    """The logs of the stages and the runs, safe to print on a terminal."""
    return printable("".join(_logs(api.service.get(caller, patch_id))))


@router.get("/{patch_id}/diff", response_class=DiffResponse)
def get_diff(api: ApiDep, caller: CallerDep, patch_id: Text) -> Response:
    """The patch as it was applied."""
    return DiffResponse(api.service.diff(caller, patch_id))


@router.get("/{patch_id}/generated-tests", response_class=DiffResponse)
def get_generated_tests(api: ApiDep, caller: CallerDep, patch_id: Text) -> Response:
    """The generated tests that were kept, as a diff to apply after the patch. Empty if there are none."""
    generation = api.service.get(caller, patch_id).generation
    return DiffResponse(generation.kept_diff if generation else "")


@router.get("/{patch_id}/dismissals")
def list_dismissals(api: ApiDep, caller: CallerDep, patch_id: Text) -> list[Dismissal]:
    return list(api.service.dismissals(caller, patch_id))


@router.post("/{patch_id}/dismissals", status_code=204)
def dismiss(api: ApiDep, caller: CallerDep, patch_id: Text, body: DismissRequest) -> None:
    """Dismiss a finding. Later reviews of the repository are told the reason."""
    api.service.dismiss(caller, patch_id, body.finding, body.reason)


def _logs(trace: Trace) -> Iterator[str]:
    sections = [
        (f"stage {s.name}, attempt {s.attempt}: {s.status}", s.log or s.summary) for s in trace.stages
    ]
    sections += [(f"run {run.name}: {run.status}", run.log) for run in trace.runs]
    for heading, log in sections:
        yield f"== {heading}\n"
        yield from (f"| {line}\n" for line in log.splitlines())  # No line of a log can pass for a heading.
