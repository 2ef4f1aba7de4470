"""An attempt over HTTP. Every call is safe to repeat, and is repeated until the orchestrator answers."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from patchwall_core.connection import Connection, Refused, Unreachable
from patchwall_core.errors import AttemptLost
from patchwall_core.objects import ObjectStore
from patchwall_core.orders import Order, StageResult
from patchwall_core.trace.calls import Denial, Settlement, TokenRequest
from patchwall_core.tree import Tree
from patchwall_core.wire import CLAIM_HEADER, Pause, Reservation, Settling
from patchwall_worker.cluster.trees import TreeCache


class HttpAttempt:
    """Raises AttemptLost if another worker has claimed the attempt, or it is over."""

    def __init__(
        self,
        connection: Connection,
        trees: TreeCache,
        attempt_id: str,
        may_cache: Callable[[], bool] = lambda: True,
    ) -> None:
        self._connection, self._trees, self._may_cache = connection, trees, may_cache
        self._path = f"/worker/attempts/{quote(attempt_id, safe='')}"
        self._headers = {CLAIM_HEADER: secrets.token_hex(16)}
        self.order = Order.model_validate_json(self._call("POST", "claim").content)

    def renew(self) -> bool:
        try:
            self._call("POST", "renew", patience=0, timeout=5)
        except AttemptLost:
            return False
        except Unreachable:
            pass  # The work goes on: an orchestrator that returns gives every lease one more period.
        return True

    def tree(self, tree_id: str) -> Tree:
        return self._trees.tree(self.order.trace.inputs.base_tree, tree_id, self._fetch)

    def reserve(self, request: TokenRequest) -> Denial | None:
        return Reservation.model_validate_json(self._call("POST", "reserve", request).content).denial

    def settle(self, key: str, settlement: Settlement) -> None:
        with suppress(AttemptLost):
            self._call("POST", "settle", Settling(key=key, settlement=settlement))

    def pause(self, endpoint: str, seconds: float, *, quota: bool = False) -> None:
        with suppress(AttemptLost):
            self._call("POST", "pause", Pause(endpoint=endpoint, seconds=seconds, quota=quota))

    def recall(self, key: str) -> bytes | None:
        response = self._call("GET", "cache", params={"key": key})
        return None if response.status_code == httpx.codes.NO_CONTENT else response.content

    def remember(self, key: str, value: bytes) -> None:
        if self._may_cache():
            self._call("PUT", "cache", params={"key": key}, content=value)

    def idle_slots(self) -> int:
        with suppress(Refused):  # An older orchestrator knows no shards.
            return int(self._call("GET", "shards").json())
        return 0

    def start_shard(self, shard_id: str) -> None:
        self._call("PUT", f"shards/{shard_id}")

    def is_shard_open(self, shard_id: str) -> bool:
        return bool(self._call("GET", f"shards/{shard_id}").json())

    def stop_shards(self) -> None:
        self._call("DELETE", "shards")

    def finish(self, result: StageResult) -> bool:
        try:
            self._call("POST", "finish", result)
        except AttemptLost:
            return False
        return True

    def _fetch(self, tree_id: str, store: ObjectStore) -> None:
        def once() -> None:
            with self._connection.stream(
                "GET", f"{self._path}/trees/{tree_id}", headers=self._headers
            ) as pack:
                store.unpack(pack.iter_bytes())

        with _noticing_loss():
            self._connection.retrying(once)

    def _call(
        self, method: str, action: str, body: BaseModel | None = None, **options: Any
    ) -> httpx.Response:
        with _noticing_loss():
            path = f"{self._path}/{action}"
            return self._connection.request(method, path, body, headers=self._headers, **options)


@contextmanager
def _noticing_loss() -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        if refused.problem.code == "attempt_lost":
            raise AttemptLost(refused.problem.detail) from None
        raise
