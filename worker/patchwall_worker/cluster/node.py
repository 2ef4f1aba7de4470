"""The life of `patchwall worker`: check in, take work until told to stop, drain, and leave."""

import math
import secrets
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue

import structlog
from pydantic import Field

from patchwall_core.connection import Connection, Unreachable
from patchwall_core.errors import AttemptLost, Fault, UsageError
from patchwall_core.files import write_atomically
from patchwall_core.orders import PROTOCOL, Queue
from patchwall_core.settings import Settings
from patchwall_core.version import VERSION
from patchwall_core.wire import PROTOCOL_HEADER, WORKER_HEADER, WorkerReport
from patchwall_worker.cluster.attempt import HttpAttempt
from patchwall_worker.cluster.broker import check_broker, create_celery
from patchwall_worker.cluster.fitness import Fitness
from patchwall_worker.cluster.housekeeping import Housekeeping
from patchwall_worker.cluster.lanes import Lane
from patchwall_worker.cluster.trees import TreeCache
from patchwall_worker.execute import execute
from patchwall_worker.model.endpoints import model_identity
from patchwall_worker.sandbox.backend import MB
from patchwall_worker.sandbox.cache import FileLock
from patchwall_worker.sandbox.pool import SandboxPool, choose_backend

_CHECK_IN_SECONDS = 3
_TIDY_SECONDS = 30
_PATIENCE_WHILE_DRAINING = 60
log = structlog.get_logger()


class WorkerSettings(Settings):
    tree_cache_mb: int = Field(default=2048, ge=0)
    disk_mb: int = Field(default=40_000, ge=0)
    """For the trees, environments, kept builds and repositories' images together."""

    @property
    def tree_bytes(self) -> int:
        return min(self.tree_cache_mb * MB, self.disk_mb * MB // 10)


def run_worker(settings: WorkerSettings, slots: dict[Queue, int], name: str | None = None) -> None:
    if not (settings.server_url and settings.worker_key and settings.broker_url):
        missing = [n for n in ("server_url", "worker_key", "broker_url") if not getattr(settings, n)]
        names = " and ".join(f"PATCHWALL_{variable.upper()}" for variable in missing)
        raise UsageError(f"A worker needs {names}. docs/cluster.md says how to set a cluster up.")
    broker_url = settings.broker_url.get_secret_value()
    check_broker(create_celery(broker_url, settings.ca_bundle))
    with ExitStack() as held:
        folder, usual_name = held.enter_context(_own_folder(settings.home / "workers"))
        report = WorkerReport(
            name=name or usual_name,
            slots=slots,
            model=model_identity(),
            version=VERSION,
            takes_shards=True,
            backend=choose_backend(None) if slots["sandbox"] else None,
        )
        connection = Connection(
            settings.server_url,
            settings.worker_key.get_secret_value(),
            ca_bundle=settings.ca_bundle,
            patience=math.inf,
            headers={WORKER_HEADER: report.name, PROTOCOL_HEADER: str(PROTOCOL)},
        )
        node = Node(
            report,
            held.enter_context(closing(connection)),
            held.enter_context(closing(TreeCache(folder / "trees", settings.tree_bytes))),
            held.enter_context(SandboxPool(settings.home, owner=report.name, progress=_note)),
            folder,
            settings.disk_mb * MB - settings.tree_bytes,
        )
        node.run(
            [
                Lane(
                    create_celery(broker_url, settings.ca_bundle),
                    queue,
                    size,
                    report.name,
                    partial(node.run_attempt, queue=queue),
                )
                for queue, size in slots.items()
                if size
            ]
        )


class Node:
    def __init__(
        self,
        report: WorkerReport,
        connection: Connection,
        trees: TreeCache,
        sandboxes: SandboxPool,
        folder: Path | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        self._report, self._connection, self._trees, self._sandboxes = report, connection, trees, sandboxes
        self._fitness = Fitness(folder or sandboxes.cache, sandboxes, report.backend, self._tell_fitness)
        self._housekeeping = Housekeeping(sandboxes, cache_bytes)
        self._checking_in = threading.Lock()
        self._signals: SimpleQueue[int] = SimpleQueue()  # The one queue that a signal handler may use.
        self._running: set[threading.Thread] = set()

    def run(self, lanes: list[Lane]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda received, _: self._signals.put(received))
        structlog.contextvars.bind_contextvars(worker=self._report.name)
        self._check_self()
        while not self._check_in():
            if self._signalled(1):
                return
        threading.Thread(target=self._tidy_for_ever, name="tidying", daemon=True).start()
        # A frozen engine holds a check up for longer than a worker may be silent.
        threading.Thread(target=self._check_self_for_ever, name="self-check", daemon=True).start()
        for lane in lanes:
            lane.start()
        log.info("worker_ready", slots=self._report.slots, backend=self._report.backend)
        try:
            while not self._signalled(_CHECK_IN_SECONDS):
                if not all(lane.is_alive() for lane in lanes):
                    raise Fault("A Celery consumer of this worker has died.", "Start the worker again.")
                self._check_in()
        finally:
            self._drain(lanes)

    def run_attempt(self, attempt_id: str, queue: Queue = "sandbox") -> None:
        """What each Celery task does."""
        self._running.add(threading.current_thread())
        with structlog.contextvars.bound_contextvars(worker=self._report.name):
            try:
                # A message that is left alone is offered to another worker.
                if not self._report.draining and self._fitness.allows(queue):
                    attempt = HttpAttempt(self._connection, self._trees, attempt_id, self._fitness.has_room)
                    with self._trees.holding(attempt.order.trace.inputs.base_tree):
                        execute(attempt, self._sandboxes, partial(self._fitness.vet, queue))
            except AttemptLost:
                log.debug("message_ignored", attempt_id=attempt_id)
            except Exception:  # The lease runs out, and the attempt is dispatched again.
                log.exception("attempt_failed", attempt_id=attempt_id)
            finally:
                self._running.discard(threading.current_thread())

    def _drain(self, lanes: list[Lane]) -> None:
        self._report = self._report.model_copy(update={"draining": True})
        self._connection.patience = _PATIENCE_WHILE_DRAINING
        log.info("worker_draining", running=len(self._running))
        for lane in lanes:
            lane.stop_taking()
        for tick in count():
            if not self._running:
                break
            if tick % (_CHECK_IN_SECONDS * 10) == 0:
                with suppress(UsageError):
                    self._check_in()
            if self._signalled(0.1):
                # Dying by the signal reports no result, and the sandboxes end with their worker.
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTERM)
        with suppress(Unreachable, UsageError):
            self._connection.request("POST", "/worker/leave", patience=0, timeout=5)
        log.info("worker_stopped")

    def _check_in(self) -> bool:
        """Raises UsageError if the orchestrator refuses this worker's key or version."""
        try:
            with self._checking_in:  # or an older report could arrive last
                state: dict[str, object] = {"unfit": self._fitness.unfit, "free_mb": self._fitness.free_mb}
                used = self._housekeeping.used_bytes
                state |= {"isolation": self._fitness.isolation, "cache_mb": used and used // MB}
                report = self._report.model_copy(update=state)
                self._connection.request("POST", "/worker/check-in", report, patience=0, timeout=5)
        except Unreachable as away:
            log.warning("orchestrator_away", cause=away.message)
            return False
        return True

    def _tell_fitness(self) -> None:
        if not self._report.draining:  # it may have left already
            with suppress(UsageError):  # the main thread meets it too
                self._check_in()

    def _check_self(self) -> None:
        for queue, slots in self._report.slots.items():
            if slots:
                self._fitness.check(queue)

    def _check_self_for_ever(self) -> None:
        structlog.contextvars.bind_contextvars(worker=self._report.name)
        while not self._report.draining:
            self._check_self()
            time.sleep(_CHECK_IN_SECONDS)

    def _signalled(self, seconds: float) -> bool:
        try:
            return bool(self._signals.get(timeout=seconds))
        except Empty:
            return False

    def _tidy_for_ever(self) -> None:
        structlog.contextvars.bind_contextvars(worker=self._report.name)
        while self._report.backend:
            for chore in (self._housekeeping.trim, self._reap):
                try:
                    chore()
                except Exception as error:
                    log.warning("tidying_failed", cause=repr(error))
            time.sleep(_TIDY_SECONDS)

    def _reap(self) -> None:
        if self._report.backend == "docker" and (removed := self._sandboxes.reap()):
            log.info("containers_reaped", count=removed)


@contextmanager
def _own_folder(parent: Path) -> Iterator[tuple[Path, str]]:
    """The first that no live worker holds. One that starts again so gets its cache and its name back."""
    for number in count(1):
        (folder := parent / str(number)).mkdir(parents=True, exist_ok=True)
        with closing(FileLock(folder / "lock")) as lock:
            if not lock.try_to_take():
                continue
            if not (folder / "id").exists():
                write_atomically(folder / "id", secrets.token_hex(3).encode())
            yield folder, f"{socket.gethostname()[:60]}-{(folder / 'id').read_text()}"
            return


def _note(text: str) -> None:
    log.info("preparing", note=text)
