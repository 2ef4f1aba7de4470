"""Runs attempts in this process: the embedded counterpart of Celery workers."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TYPE_CHECKING

import structlog

from patchwall.scheduling.scheduler import QUEUES
from patchwall_core.orders import Attempt, Queue, StageResult, Work, queue_of
from patchwall_core.text import one_line
from patchwall_core.wire import WorkerReport

if TYPE_CHECKING:
    from patchwall.service.service import Service

_DRAIN_SECONDS = 10
_REPORT_TRIES = 30


class ThreadWorker:
    """A `Dispatcher`. Give it and its `report` to `Service.open`, then enter `working(service)`."""

    def __init__(self, report: WorkerReport, execute: Callable[[Attempt], None]) -> None:
        self.report = report
        self._execute = execute
        self._halted = False
        self._messages: dict[Queue, SimpleQueue[str | None]] = {queue: SimpleQueue() for queue in QUEUES}

    def publish(self, attempt_id: str, stage: Work, worker: str | None) -> None:
        self._messages[queue_of(stage)].put(attempt_id)

    def halt(self) -> None:
        """Begin no further attempt."""
        self._halted = True

    @contextmanager
    def working(self, service: Service) -> Iterator[None]:
        slots = [self._messages[queue] for queue, count in self.report.slots.items() for _ in range(count)]
        threads = [threading.Thread(target=self._serve, args=(service, slot), daemon=True) for slot in slots]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            for slot in slots:
                slot.put(None)
            deadline = time.monotonic() + _DRAIN_SECONDS
            for thread in threads:
                thread.join(deadline - time.monotonic())

    def _serve(self, service: Service, messages: SimpleQueue[str | None]) -> None:
        structlog.contextvars.bind_contextvars(worker=self.report.name)
        while (attempt_id := messages.get()) and not self._halted:
            token = secrets.token_hex(8)
            try:
                if order := service.claim(attempt_id, self.report.name, token):
                    self._execute(service.attempt(attempt_id, token, order))
            except Exception as error:
                structlog.get_logger().exception("attempt_failed")
                _report_loss(service.attempt(attempt_id, token), error)


def _report_loss(attempt: Attempt, error: Exception) -> None:
    """No lease runs out on an embedded attempt, so it would wait until its deadline without this."""
    lost = StageResult(
        status="lost",
        reason=getattr(error, "reason", "internal_error"),
        summary=f"Its result could not be recorded ({one_line(repr(error))}).",
        advice="This says nothing of the patch. Run `patchwall doctor`, and try again.",
    )
    for _ in range(_REPORT_TRIES):
        try:
            attempt.finish(lost)
        except Exception:
            time.sleep(1)
        else:
            return
