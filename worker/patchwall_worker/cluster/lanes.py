"""One Celery consumer for each queue, so that sandbox work and model work each have their own slots."""

import threading
from collections.abc import Callable
from typing import get_args

from celery import Celery
from celery.worker import state
from kombu.asynchronous import set_event_loop

from patchwall_core.orders import Queue, Work
from patchwall_worker.cluster.broker import broker_queue, task_name


class Lane:
    def __init__(
        self, app: Celery, queue: Queue, slots: int, worker: str, run: Callable[[str], None]
    ) -> None:
        def run_attempt(attempt_id: str) -> None:
            run(attempt_id)

        for stage in get_args(Work):
            app.task(name=task_name(stage), shared=False)(run_attempt)
        app.conf.task_queues = [broker_queue(queue, worker), broker_queue(queue)]
        # The pool's threads look tasks up in the default app, and every lane has the same tasks.
        app.set_default()
        # Kombu keeps one event loop for the process; forgetting the last lane's gives this one its own.
        set_event_loop(None)
        self.ready = threading.Event()
        self._controller = app.WorkController(
            hostname=f"{queue}@{worker}",
            pool_cls="threads",
            concurrency=slots,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
            ready_callback=lambda _: self.ready.set(),
        )
        self._thread = threading.Thread(target=self._controller.start, name=f"lane-{queue}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop_taking(self) -> None:
        state.should_stop = 0  # type: ignore[assignment]
        # Wakes the loop, which then sees the flag.
        self._controller.hub.call_soon(lambda: None)  # type: ignore[union-attr]
