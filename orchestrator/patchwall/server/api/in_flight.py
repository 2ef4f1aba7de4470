"""Bounds the bytes of all the bodies that are held in memory. Used from the event loop only."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from patchwall.server.problems import Refusal

SMALL_BYTES = 64 * 1024
"""So much of each body is not counted, and ordinary requests are served whatever large ones hold."""


class InFlight:
    def __init__(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._held: Counter[str] = Counter()

    @contextmanager
    def holding(self, tenant: str) -> Iterator[Callable[[int], None]]:
        """Yields a function to call with the body's size so far. A lone body is never refused."""
        own, limit = 0, self._megabytes * 2**20

        def grown_to(size: int) -> None:
            nonlocal own
            if (more := size - SMALL_BYTES - own) <= 0:
                return
            total, tenants = self._held.total(), self._held[tenant]
            if (total > own and total + more > limit) or (tenants > own and tenants + more > limit // 2):
                raise Refusal(
                    503,
                    "unavailable",
                    f"Other large requests hold this tenant's part of {self._megabytes} MB "
                    "(PATCHWALL_MAX_IN_FLIGHT_MB). Send this one again in a moment.",
                )
            self._held[tenant] += more
            own += more

        try:
            yield grown_to
        finally:
            self._held[tenant] -= own
