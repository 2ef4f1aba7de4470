"""Follows many patches over one stream of events, and catches up after each break in it."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from patchwall.records.jobs import Change
from patchwall_core.connection import Connection
from patchwall_core.trace import Trace

_RECHECK_SECONDS = 5


def follow(connection: Connection, get: Callable[[str], Trace], patch_ids: Iterable[str]) -> Iterator[Trace]:
    pending = dict.fromkeys(patch_ids)
    if not pending:
        return

    def read(patch_id: str) -> Trace:
        trace = get(patch_id)
        if trace.state == "done":
            del pending[patch_id]
        return trace

    event, checked = "", time.monotonic()
    with closing(connection.lines("/v1/events")) as lines:
        for line in lines:
            field, _, value = line.partition(": ")
            if field == "event":
                event = value
            elif field == "data" and event == "ready":
                yield from map(read, list(pending))
            elif field == "data" and (patch_id := Change.model_validate_json(value).id) in pending:
                yield read(patch_id)
            elif time.monotonic() - checked > _RECHECK_SECONDS:
                # An orchestrator misses the events of another while their database is away.
                while pending and (oldest := read(next(iter(pending)))).state == "done":
                    yield oldest
                checked = time.monotonic()
            if not pending:
                return
