"""Runs a comparison or a combination, here or on a cluster, with progress."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from patchwall.cli.progress import Progress
from patchwall.records.jobs import LOCAL, JobFilter
from patchwall.records.piles import CombineRequest, PileRequest
from patchwall_core.piles.records import Pile
from patchwall_core.settings import Settings

if TYPE_CHECKING:
    from patchwall.client import Client

_POLL_SECONDS = 1.0


def run_pile(request: PileRequest, jobs: int | None, checkout: str = ".") -> Pile:
    """The ended record. An interrupt cancels the work."""
    settings = Settings.load_and_start_logging()
    with ExitStack() as held:
        progress = held.enter_context(Progress(live=sys.stderr.isatty()))
        if settings.server_url:
            from patchwall.client import Client

            client = held.enter_context(Client.from_settings(settings))
            pile = _send(client, request, checkout)
            progress.note(f"`patchwall pile {pile.id}` shows this from anywhere.")
            try:
                return _followed(pile, progress, lambda: client.wait_for_pile(pile.id, _POLL_SECONDS))
            except KeyboardInterrupt:
                client.cancel_pile(pile.id)
                raise
        from patchwall.service.embedded import Embedded

        slots = jobs or len(os.sched_getaffinity(0))
        embedded = held.enter_context(Embedded(settings, jobs=slots, on_note=progress.note))
        service = embedded.service
        if isinstance(request, CombineRequest):
            pile = service.piles.combine(LOCAL, request)
        else:
            pile = service.piles.compare(LOCAL, request)
        if embedded.interrupted:
            service.cancel_own()
        ended = _followed(pile, progress, lambda: service.wait_for_pile(LOCAL, pile.id, _POLL_SECONDS))
        if embedded.interrupted:
            raise KeyboardInterrupt
        return ended


def _send(client: "Client", request: PileRequest, checkout: str) -> Pile:
    if not isinstance(request, CombineRequest):
        return client.compare(request.ids, batch=request.batch, tenant=request.tenant)
    in_batch = client.patches(JobFilter(batch=request.batch, tenant=request.tenant)) if request.batch else ()
    first = next(iter(in_batch or map(client.summary, request.ids)), None)
    base = client.revision_in(first.repo, checkout, request.base) if first else request.base
    return client.combine(request.ids, batch=request.batch, tenant=request.tenant, base=base)


def _followed(pile: Pile, progress: Progress, wait: Callable[[], Pile]) -> Pile:
    while pile.state != "done":
        progress.update(pile.id, f"{pile.kind} {pile.id}", pile.state, pile.summary)
        pile = wait()
    return pile
