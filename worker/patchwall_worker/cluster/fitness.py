"""A worker's check of itself. One that fails it takes no work, and keeps checking until it passes."""

import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import structlog

from patchwall_core.config import SandboxConfig
from patchwall_core.disk import DiskSettings, check_disk
from patchwall_core.errors import EnvironmentFailed, Fault
from patchwall_core.isolation import Guarantee
from patchwall_core.orders import Queue, StageResult
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.sandbox.protocol import Environment

if TYPE_CHECKING:
    from docker import APIClient

_PING_SECONDS, _TRIAL_SECONDS = 10, 60
_NO_ROOM_MB = 16
log = structlog.get_logger()


class Fitness:
    """Thread safe. `changed` is called when the worker steps aside or comes back."""

    def __init__(
        self, folder: Path, sandboxes: SandboxPool, backend: str | None, changed: Callable[[], object]
    ) -> None:
        self._sandboxes, self._backend, self._changed = sandboxes, backend, changed
        self._folders = [folder, Path(tempfile.gettempdir()), *([sandboxes.cache] if backend else [])]
        self._min_free_mb = DiskSettings.load().min_free_mb
        self._locks = {queue: threading.Lock() for queue in get_args(Queue)}
        self._reasons: dict[Queue, str | None] = dict.fromkeys(get_args(Queue))
        self._engine: APIClient | None = None
        self.free_mb: int | None = None
        self.isolation: tuple[Guarantee, ...] = ()

    @property
    def unfit(self) -> dict[Queue, str]:
        return {queue: reason for queue, reason in self._reasons.items() if reason}

    def allows(self, queue: Queue) -> bool:
        """Asked before each claim. Only the periodic check brings a worker back."""
        return not (self._reasons[queue] or self.check(queue))

    def check(self, queue: Queue, *, thorough: bool = False) -> str | None:
        """Why this worker cannot serve the queue. A thorough check starts a sandbox, as does coming back."""
        with self._locks[queue]:
            before = self._reasons[queue]
            self.free_mb, reason = check_disk(self._folders, self._min_free_mb)
            if not reason and queue == "sandbox" and self._backend:
                reason = self._sandbox_trouble(thorough or bool(before))
            if before and not reason:
                self._sandboxes.forget_failures()  # they may have been this worker's own
            self._reasons[queue] = reason
        if bool(reason) != bool(before):
            if reason:
                log.warning("worker_unfit", queue=queue, reason=reason)
            else:
                log.info("worker_fit", queue=queue)
            self._changed()
        return reason

    def has_room(self) -> bool:
        """False if the disk is so full that tests may have failed for it. One that is only low is not."""
        disk = check_disk(self._folders, self._min_free_mb)
        return not disk.trouble or disk.free_mb >= _NO_ROOM_MB

    def vet(self, queue: Queue, result: StageResult) -> StageResult:
        """What an unfit worker saw go wrong says nothing of the patch, so the attempt counts as lost."""
        # A sandbox stage also passes when tests fail on the base, and those count as evidence.
        if result.status == "skipped" or (
            result.status == "passed" and (queue == "model" or self.has_room())
        ):
            return result
        if not (reason := self.check(queue, thorough=result.status not in ("passed", "failed"))):
            return result
        return StageResult(
            status="lost",
            reason="worker_lost",
            summary=f"The worker became unfit. {reason}",
            advice="`patchwall workers` shows whether it has come back. Then submit the patch again.",
        )

    def _sandbox_trouble(self, thorough: bool) -> str | None:
        try:
            if self._backend == "docker":
                self._ping()
            self.isolation = tuple(sorted(self._sandboxes.backend(None).isolation()))
            if thorough:
                self._try_a_sandbox()
        except EnvironmentFailed:
            pass  # Projects that bring their own image do not need the one that is tried here.
        except Fault as fault:
            return one_line(fault.message, 500)
        except Exception as error:
            return one_line(f"No sandbox can be started: {error!r}.", 500)
        return None

    def _ping(self) -> None:
        """The client is kept, since making one costs the engine far more than a ping."""
        client, self._engine = self._engine or engine.connect(), None
        client.timeout = _PING_SECONDS
        with engine.failures_as_lost("answer"):
            client.ping()
        self._engine = client

    def _try_a_sandbox(self) -> None:
        if self._sandboxes.backend(None).name == "docker":
            images = self._sandboxes.containers().images
            if not images.inspect(images.tag("base")):
                return  # building it would take minutes
        nothing = Tree.of({})
        with self._sandboxes.lease(
            tenant="self-check",
            job="self-check",
            environment=Environment(toolchain_image="base"),
            tree=nothing,
            config=SandboxConfig(),
            setup_seconds=_TRIAL_SECONDS,
            stop=threading.Event(),
        ) as sandbox:
            sandbox.reset(nothing)
            sandbox.run(["true"], seconds=_TRIAL_SECONDS)
            sandbox.kill()  # one that is kept warm would let the next check pass without a start
