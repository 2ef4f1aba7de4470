"""Tells waiting callers that a job has changed, so that nobody polls."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from patchwall.records.jobs import Change
from patchwall.store.database import Database, Transaction

Subscriber = Callable[[Change], None]


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._origin = secrets.token_hex(4)
        self._lock = threading.Lock()
        self._subscribers: dict[object, Subscriber] = {}

    @contextmanager
    def subscribe(self, subscriber: Subscriber) -> Iterator[None]:
        """The subscriber is called in the thread that made the change, so it must be quick."""
        self._database.listen(self._hear)
        with self._lock:
            self._subscribers[ticket := object()] = subscriber
        try:
            yield
        finally:
            with self._lock:
                del self._subscribers[ticket]

    def announce(self, db: Transaction, change: Change) -> None:
        """Takes effect when the transaction commits."""
        db.notify(f"{self._origin} {change.model_dump_json()}")
        db.afterwards(lambda: self._deliver(change))

    def _hear(self, message: str) -> None:
        origin, _, change = message.partition(" ")
        if origin != self._origin:
            self._deliver(Change.model_validate_json(change))

    def _deliver(self, change: Change) -> None:
        with self._lock:
            subscribers = list(self._subscribers.values())
        for subscriber in subscribers:
            try:
                subscriber(change)
            except Exception:
                structlog.get_logger().exception("subscriber_failed", patch=change.id)
