"""Stands in for the orchestrator when a review runs by itself: one process, one budget, no job."""

import threading
import time
from collections.abc import Mapping

from patchwall_core.orders import Order, StageResult
from patchwall_core.trace.calls import Denial, Settlement, TokenRequest
from patchwall_core.tree import Tree


class LoneAttempt:
    def __init__(self, order: Order, trees: Mapping[str, Tree]) -> None:
        self.order, self._trees = order, trees
        self._lock = threading.Lock()
        self._charged: dict[str, int] = {}
        self._in_flight: set[str] = set()
        self._overrun = False
        self._paused: dict[str, tuple[float, bool]] = {}

    @property
    def tokens(self) -> int:
        return sum(self._charged.values())

    def reserve(self, request: TokenRequest) -> Denial | None:
        budget, asked = self.order.trace.budget, request.tokens
        with self._lock:
            until, quota = self._paused.get(request.pause_key, (0, False))
            if self._overrun:
                return Denial(limit="overrun")
            if asked > budget.tokens_per_call:
                return Denial(limit="tokens_per_call", allowed=budget.tokens_per_call, next_call=asked)
            if (used := self.tokens) + asked > budget.tokens:
                held = sum(self._charged[key] for key in self._in_flight)
                return Denial(
                    limit="tokens", allowed=budget.tokens, used=used, next_call=asked, in_flight=held
                )
            if (wait := until - time.monotonic()) > 0:
                return Denial(limit="quota" if quota else "paused", wait_seconds=wait)
            self._charged[request.key] = asked
            self._in_flight.add(request.key)
            return None

    def settle(self, key: str, settlement: Settlement) -> None:
        with self._lock:
            self._in_flight.discard(key)
            if settlement.used is not None:
                self._overrun |= settlement.used > self._charged[key]
                self._charged[key] = settlement.used

    def pause(self, endpoint: str, seconds: float, *, quota: bool = False) -> None:
        with self._lock:
            pause = time.monotonic() + seconds, quota
            self._paused[endpoint] = max(pause, self._paused.get(endpoint, pause))

    def tree(self, tree_id: str) -> Tree:
        return self._trees[tree_id]

    def renew(self) -> bool:
        return True

    def recall(self, key: str) -> bytes | None:
        return None

    def remember(self, key: str, value: bytes) -> None:
        """There is no run cache."""

    def finish(self, result: StageResult) -> bool:
        return True
