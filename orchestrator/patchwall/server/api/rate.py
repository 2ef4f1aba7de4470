"""A token bucket for each caller. Used from the event loop only."""

import time
from collections.abc import Callable, Hashable

_BURST_SECONDS = 10


class RateLimit:
    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_second = per_second
        self._clock = clock
        self._size = max(1.0, per_second * _BURST_SECONDS)
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def take(self, caller: Hashable) -> float:
        """Count a request and answer 0, or say how many seconds it is too early."""
        now = self._clock()
        tokens, then = self._buckets.get(caller, (self._size, now))
        tokens = min(self._size, tokens + (now - then) * self.per_second)
        self._buckets[caller] = (tokens - 1 if tokens >= 1 else tokens, now)
        return 0 if tokens >= 1 else (1 - tokens) / self.per_second
