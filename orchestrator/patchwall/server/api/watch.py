"""Brings the service's changes to waiting requests, none of which holds a thread."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from anyio import to_thread

from patchwall.records.jobs import Change
from patchwall_core.piles.records import Pile
from patchwall_core.trace import Trace

RECHECK_SECONDS = 5
"""A change can be missed while the database is away, so a waiting request also looks for itself."""
_BACKLOG = 10_000
Ending = TypeVar("Ending", Trace, Pile)


class Watch:
    def __init__(self, wants: Callable[[Change], bool]) -> None:
        self.wants = wants
        self.ended = False
        """The server is stopping, or the reader fell too far behind."""
        self._changes: asyncio.Queue[Change | None] = asyncio.Queue()

    async def next(self, seconds: float = RECHECK_SECONDS) -> Change | None:
        try:
            async with asyncio.timeout(min(seconds, RECHECK_SECONDS)):
                return await self._changes.get()
        except TimeoutError:
            return None

    async def until_done(self, read: Callable[[], Ending], deadline: float) -> Ending:
        """What `read` gives once that is done, or as it stands at the deadline."""
        while True:
            record = await to_thread.run_sync(read)
            if record.state == "done" or self.ended or time.monotonic() >= deadline:
                return record
            await self.next(deadline - time.monotonic())

    def offer(self, change: Change) -> None:
        if self._changes.qsize() >= _BACKLOG:
            self.ended = True
        elif self.wants(change):
            self._changes.put_nowait(change)

    def end(self) -> None:
        self.ended = True
        self._changes.put_nowait(None)


class Watchers:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self._by_patch: defaultdict[str | None, set[Watch]] = defaultdict(set)

    @contextmanager
    def watch(
        self, patch_id: str | None, wants: Callable[[Change], bool] = lambda _: True
    ) -> Iterator[Watch]:
        """Changes of one patch or, with None, of all. Watch first and read second, or a change is missed."""
        watch = Watch(wants)
        self._by_patch[patch_id].add(watch)
        try:
            yield watch
        finally:
            self._by_patch[patch_id].discard(watch)
            if not self._by_patch[patch_id]:
                del self._by_patch[patch_id]

    def deliver(self, change: Change) -> None:
        for patch_id in (change.id, None):
            for watch in self._by_patch.get(patch_id, ()):
                watch.offer(change)

    def end_all(self) -> None:
        for watches in self._by_patch.values():
            for watch in watches:
                watch.end()
