"""The whole loop in one process, for the command line."""

from __future__ import annotations

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

from patchwall.records.jobs import LOCAL, Change
from patchwall.service import owners
from patchwall.service.service import RECHECK_SECONDS, Service
from patchwall.service.threads import ThreadWorker
from patchwall_core.errors import PatchwallError
from patchwall_core.orders import Attempt
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.version import VERSION
from patchwall_core.wire import WorkerReport
from patchwall_worker.model.endpoints import model_identity, why_no_model

if TYPE_CHECKING:
    from patchwall_worker.sandbox.pool import SandboxPool

OnNote = Callable[[str], None]


@contextmanager
def local_worker(
    settings: Settings, jobs: int, on_note: OnNote | None = None, *, name: str = "local"
) -> Iterator[ThreadWorker]:
    """Threads that run the real stages. Docker's client is not even imported until a stage needs it."""
    pools: list[SandboxPool] = []
    lock = threading.Lock()

    def run(attempt: Attempt) -> None:
        with lock:
            from patchwall_worker.execute import execute
            from patchwall_worker.sandbox.pool import SandboxPool

            if not pools:
                pools.append(SandboxPool(settings.home, owner=name, progress=on_note))
        execute(attempt, pools[0])

    report = WorkerReport(
        name=name,
        slots={"sandbox": jobs, "model": jobs},
        model=model_identity(),
        version=VERSION,
        takes_shards=True,
        backend=os.environ.get("DOCKER_HOST"),  # it decides the default backend
    )
    try:
        yield ThreadWorker(report, run)
    finally:
        for pool in pools:
            pool.close()


@dataclass(eq=False)
class Embedded:
    """Runs patches in threads. Whatever is still open when the `with` ends is cancelled."""

    settings: Settings
    jobs: int = 1
    on_change: Callable[[Change], None] | None = None
    on_note: OnNote | None = None
    worker: ThreadWorker | None = None
    interrupted: int | None = field(default=None, init=False)
    """The signal that asked us to stop."""
    _one_ended: threading.Event = field(default_factory=threading.Event, init=False)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            settings = self.settings
            worker = self.worker or stack.enter_context(local_worker(settings, self.jobs, self.on_note))
            owner = stack.enter_context(owners.owning(settings.home))
            self.service = service = stack.enter_context(
                Service.open(
                    settings, dispatcher=worker, worker=worker.report, owner=owner, why_no_model=why_no_model
                )
            )
            stack.enter_context(service.changes.subscribe(self._hear))
            stack.enter_context(worker.working(service))
            stack.enter_context(self._catching_signals(worker))
            stack.callback(service.cancel_own)
            stack.callback(worker.halt)
            service.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def verify(
        self,
        submissions: Iterable[Submission],
        *,
        fresh: bool = False,
        on_refused: Callable[[Submission, PatchwallError], None] | None = None,
    ) -> Iterator[Trace]:
        """Finished traces in the order given, each followed by its repair rounds. Only ids wait in memory."""
        pending: deque[str] = deque()
        for submission in submissions:
            try:
                pending.append(self._accepted(self.service.submit(LOCAL, submission, fresh=fresh)))
            except PatchwallError as refusal:
                if on_refused is None:
                    raise
                on_refused(submission, refusal)
            if self._one_ended.is_set():
                yield from self._finished(pending)
        yield from self._all_finished(pending)

    def solve(self, submission: Submission, task: str, paths: Sequence[str] = ()) -> Iterator[Trace]:
        """The finished trace of each round."""
        return self._all_finished(deque([self._accepted(self.service.solve(LOCAL, submission, task, paths))]))

    def replay(self, job_id: str) -> Trace:
        return next(self._all_finished(deque([self._accepted(self.service.replay(LOCAL, job_id))])))

    def _accepted(self, trace: Trace) -> str:
        if self.interrupted:
            self.service.cancel_own()
        return trace.id

    def _all_finished(self, pending: deque[str]) -> Iterator[Trace]:
        yield from self._finished(pending)
        while pending:
            self._one_ended.wait(RECHECK_SECONDS)
            yield from self._finished(pending)

    def _finished(self, pending: deque[str]) -> Iterator[Trace]:
        self._one_ended.clear()
        while pending and (trace := self.service.get(LOCAL, pending[0])).state == "done":
            pending.popleft()
            if trace.next_try:
                pending.appendleft(trace.next_try)
            yield trace

    def _hear(self, change: Change) -> None:
        try:
            if self.on_change:
                self.on_change(change)
        finally:
            if change.state == "done":
                self._one_ended.set()

    @contextmanager
    def _catching_signals(self, worker: ThreadWorker) -> Iterator[None]:
        # A handler may interrupt a transaction, so it leaves the cancelling to a thread.
        asked: SimpleQueue[bool] = SimpleQueue()

        def handle(number: int, _: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = number
            worker.halt()
            asked.put(True)

        def cancel_when_asked() -> None:
            if asked.get():
                self.service.cancel_own()

        canceller = threading.Thread(target=cancel_when_asked, name="canceller", daemon=True)
        canceller.start()
        with ExitStack() as stack:
            stack.callback(canceller.join)
            stack.callback(asked.put, False)
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                        stack.callback(signal.signal, number, signal.signal(number, handle))
            yield
