"""The orchestrator's background thread: it dispatches when woken, and does its chores on time."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import structlog

from patchwall_core.errors import Fault

_LONGEST_REST = 0.05


@dataclass
class Chore:
    run: Callable[[], object]
    every_seconds: float
    due: float = 0
    is_slow: bool = False
    """It gets a thread of its own, so that dispatch goes on."""


class Pacemaker:
    def __init__(self) -> None:
        self._woken = threading.Event()
        self._stopping = False
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        self._woken.set()

    def start(self, dispatch: Callable[[], None], chores: Sequence[Chore]) -> None:
        self._thread = threading.Thread(
            target=self._run, args=(dispatch, chores), name="scheduler", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        if self._thread:
            self._thread.join(timeout=30)

    def _run(self, dispatch: Callable[[], None], chores: Sequence[Chore]) -> None:
        while True:
            # Cleared first, so that a wake-up during this round brings another.
            self._woken.clear()
            if self._stopping:
                return
            for chore in chores:
                if chore.due <= time.monotonic():
                    if chore.is_slow:
                        threading.Thread(target=_survive, args=(chore.run,), daemon=True).start()
                    else:
                        _survive(chore.run)
                    chore.due = time.monotonic() + chore.every_seconds
            started = time.monotonic()
            _survive(dispatch)
            if self._woken.is_set():
                # Under load, a round that places many attempts costs little more than one that places one.
                time.sleep(min(_LONGEST_REST, 4 * (time.monotonic() - started)))
            self._woken.wait(min(chore.due for chore in chores) - time.monotonic())


def _survive(work: Callable[[], object]) -> None:
    try:
        work()
    except Fault as fault:
        structlog.get_logger().warning("scheduler_held_up", error=fault.message)
    except Exception:
        structlog.get_logger().exception("scheduler_failed")
