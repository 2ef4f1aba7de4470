"""Hands out sandboxes: warm where one is waiting, and with their environment built."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, cast, get_args

from patchwall_core.config import SandboxConfig
from patchwall_core.errors import EnvironmentFailed, SandboxLost, SandboxUnavailable
from patchwall_core.trace.stages import Limit, SandboxFacts
from patchwall_core.tree import Tree
from patchwall_core.version import code_version
from patchwall_worker.sandbox import bubblewrap, engine, environments, shipment
from patchwall_worker.sandbox.backend import MB, Backend, BackendName, Launch, Progress, Root
from patchwall_worker.sandbox.builds import Builds
from patchwall_worker.sandbox.cache import digest
from patchwall_worker.sandbox.connection import Connection, lost
from patchwall_worker.sandbox.lease import LeasedSandbox
from patchwall_worker.sandbox.protocol import Environment, Sandbox
from patchwall_worker.sandbox.settings import SandboxSettings

if TYPE_CHECKING:
    from patchwall_worker.sandbox.containers import Containers

LOCAL = "local"
WARM_SECONDS = 300
"""An unused sandbox ends by itself after this long."""
FAILURE_SECONDS = WORKER_REMEMBERS_SECONDS = 300
"""A failed set-up is not tried again for this long. Its cause, such as a registry that is down, may pass."""


def choose_backend(wanted: BackendName | None) -> BackendName:
    if wanted == "bubblewrap":
        bubblewrap.abilities()
        return wanted
    try:
        engine.connect().close()
    except SandboxUnavailable as no_engine:
        if wanted:
            raise
        bubblewrap.require_linux()
        try:
            bubblewrap.abilities()
        except SandboxUnavailable as no_bubblewrap:
            raise SandboxUnavailable(
                f"There is no sandbox to run patches in. {no_engine.message} {no_bubblewrap.message}",
                f"{no_bubblewrap.advice} Or start a Docker engine.",
            ) from None
        return "bubblewrap"
    return "docker"


@dataclass(frozen=True)
class _Warm:
    kind: str
    job: str
    connection: Connection


class _Prepared(NamedTuple):
    key: str
    root: Root
    scope: str
    entry: Path | None


class SandboxPool:
    def __init__(self, home: Path, *, owner: str = LOCAL, progress: Progress | None = None) -> None:
        self.settings = SandboxSettings.load()
        self.cache = self.settings.cache_in(home)
        self.builds = Builds(self.cache, self.settings.builds_mb * MB)
        self.environments = environments.Environments(
            self.cache, self.settings.environments_mb * MB, engine.remove_volume_of
        )
        self._owner, self.progress = owner, progress or (lambda _: None)
        switch = self.settings.add_packages
        self.may_add_packages = owner == LOCAL if switch is None else switch
        self._lock, self._choosing = threading.Lock(), threading.Lock()
        self._preparing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._backends: dict[BackendName | None, Backend] = {}
        self._roots: dict[str, Root] = {}
        self._failures: dict[str, tuple[float, EnvironmentFailed]] = {}
        self._warm: list[_Warm] = []
        self._leased: set[LeasedSandbox] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def backend(self, wanted: BackendName | None) -> Backend:
        with self._choosing:
            if wanted not in self._backends:
                name = choose_backend(wanted)
                self._backends[wanted] = self._backends[name] = self._backends.get(name) or self._open(name)
            return self._backends[wanted]

    def containers(self) -> "Containers":
        return cast("Containers", self.backend("docker"))

    def facts(self, environment: Environment, config: SandboxConfig) -> SandboxFacts:
        backend = self.backend(config.backend)
        gaps = backend.gaps()
        return SandboxFacts(
            backend=backend.name,
            environment=digest(_identity(backend, environment), shipment.version()),
            enforced=tuple(limit for limit in get_args(Limit) if limit not in gaps),
            not_enforced=gaps,
            engine=backend.engine,
            isolation=tuple(sorted(backend.isolation())),
        )

    @contextmanager
    def lease(
        self,
        *,
        tenant: str,
        job: str,
        environment: Environment,
        tree: Tree,
        config: SandboxConfig,
        setup_seconds: float,
        stop: threading.Event,
        patched: Tree | None = None,
    ) -> Iterator[Sandbox]:
        """`patched` holds the files of the environment's addition."""
        backend = self.backend(config.backend)

        def prepare(wanted: Environment, source: Tree, seed: Path | None) -> _Prepared:
            identity = digest(tenant, _identity(backend, wanted))
            with self._turn_to_prepare(identity, setup_seconds, stop) as key:
                root = self._roots.get(key) or backend.root(wanted, tree, tenant, setup_seconds, stop)
                self._roots[key] = root
                # A set-up runs a repository's code, so no other tenant may use what it installed.
                tools = code_version(("patchwall_images",))
                scope = digest(tenant, backend.name, root.id, wanted.model_dump(), tools)
                if not (wanted.setup or wanted.addition):
                    return _Prepared(key, root, scope, None)
                held.enter_context(self.environments.hold(scope, stop))
                setup = (wanted, source, config, setup_seconds, stop, self.progress, seed)
                entry = self.environments.ensure(
                    scope, backend, lambda entry: environments.install(backend, root, entry, *setup), stop
                )
                return _Prepared(key, root, scope, entry)

        with ExitStack() as held:
            key, root, scope, entry = prepare(environment.model_copy(update={"addition": None}), tree, None)
            if environment.addition and patched:
                manifests = tree.taking(patched, environment.addition.files)
                key, root, scope, entry = prepare(environment, manifests, entry)
            # An entry that was evicted and built again is another folder than a warm sandbox has mounted.
            built = entry.stat().st_mtime_ns if entry else 0
            kind = digest(scope, built, config.model_dump(), None if config.reuse else job)
            sandbox = LeasedSandbox(
                backend,
                Launch(root, config, entry),
                environment.variables,
                stop,
                self._take_warm(kind, job),
                facts=lambda: self.facts(environment, config),
                builds=self.builds,
                scope=scope,
            )
            with self._lock:
                self._leased.add(sandbox)
            try:
                yield sandbox
            except SandboxLost:
                self._roots.pop(key, None)  # the image may have been removed
                sandbox.kill()
                raise
            finally:
                self._give_back(sandbox, kind, job)

    def forget_failures(self) -> None:
        """Let set-ups that have failed be tried again at once."""
        self._failures.clear()

    def reap(self) -> int:
        """Remove this deployment's containers whose owner is gone. Gives their number."""
        return engine.reap(self.settings.deployment)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            warm, self._warm = self._warm, []
            for sandbox in self._leased:
                sandbox.kill()
        for waiting in warm:
            waiting.connection.close()
        for backend in set(self._backends.values()):
            backend.close()

    def _open(self, name: BackendName) -> Backend:
        network = self.settings.setup_network or ("host" if self._owner == LOCAL else "bridge")
        if name == "bubblewrap":
            return bubblewrap.Bubblewrap(network)
        from patchwall_worker.sandbox.containers import Containers

        return Containers(self.settings, self.cache, self._owner, network, self.progress)

    @contextmanager
    def _turn_to_prepare(self, key: str, seconds: float, stop: threading.Event) -> Iterator[str]:
        """One thread at a time, so that those who waited learn of a failure and do not repeat it."""
        with self._lock:
            turn = self._preparing[key]
        while not turn.acquire(timeout=0.05):
            if stop.is_set():
                raise lost("was stopped")
        attempt = digest(key, seconds)
        try:
            until, known = self._failures.get(attempt, (0, None))
            if known and time.monotonic() < until:
                raise EnvironmentFailed(known.message, known.advice, known.log)
            try:
                yield key
            except EnvironmentFailed as failed:
                self._failures[attempt] = (time.monotonic() + FAILURE_SECONDS, failed)
                raise
            except SandboxLost:
                self._roots.pop(key, None)
                raise
        finally:
            turn.release()

    def _take_warm(self, kind: str, job: str) -> Connection | None:
        """That of the same job holds its tree and build already; else the one used last."""
        with self._lock:
            fitting = [warm for warm in reversed(self._warm) if warm.kind == kind]
            if not fitting:
                return None
            chosen = max(fitting, key=lambda warm: warm.job == job)
            self._warm.remove(chosen)
            return chosen.connection

    def _give_back(self, sandbox: LeasedSandbox, kind: str, job: str) -> None:
        if connection := sandbox.release():
            connection.interrupted = lambda: False
            with suppress(SandboxLost):
                connection.ask("idle", seconds=WARM_SECONDS)
        with self._lock:
            self._leased.discard(sandbox)
            if connection and not connection.closed:
                self._warm.append(_Warm(kind, job, connection))
            extra = max(len(self._warm) - (0 if self._closed else self.settings.warm_sandboxes), 0)
            surplus, self._warm = self._warm[:extra], self._warm[extra:]
        for warm in surplus:
            warm.connection.close()


def _identity(backend: Backend, environment: Environment) -> str:
    return digest(backend.name, backend.describe(environment), environment.model_dump())
