"""Sandboxes that are Docker containers. Nothing of the host is mounted, so the engine may be anywhere."""

import secrets
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import NotFound
from docker.types import LogConfig, Mount

from patchwall_core.isolation import Guarantee
from patchwall_core.trace.stages import Limit
from patchwall_core.tree import Tree
from patchwall_images.runner.files import WRITABLE
from patchwall_worker.sandbox import engine, privilege, recipes, seccomp, shipment
from patchwall_worker.sandbox.backend import (
    MB,
    RUNNER_CAPABILITIES,
    RUNNER_MB,
    RUNNER_PROCESSES,
    SYSTEM_PATH,
    BackendName,
    Launch,
    Progress,
    Root,
    Started,
)
from patchwall_worker.sandbox.cgroups import CONTROLLERS
from patchwall_worker.sandbox.engine_traits import EngineTraits
from patchwall_worker.sandbox.images import Images, Wait
from patchwall_worker.sandbox.protocol import ENV, REPORT, SEED, TOOLS, Environment
from patchwall_worker.sandbox.settings import SandboxSettings

NOBODY = 65534
GVISOR_MB = 256
"""For its kernel. Running out of memory ends the whole of it, so the runner must see the limit first."""
_FRAME = struct.Struct(">BxxxI")
_STDOUT = 1
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "no_proxy")
_GVISOR_NETWORKS = (
    "Unless it is registered with --network=host, gVisor refuses the host's network and finds no DNS server "
    "on a named one. If set-up fails, unset PATCHWALL_SETUP_NETWORK"
)


class AttachedLink:
    """A container's streams, which the engine sends in frames over one socket."""

    def __init__(self, attached: Any, remove: Callable[[], None]) -> None:
        self._attached, self._remove = attached, remove
        self._socket: socket.socket = getattr(attached, "_sock", attached)
        self._frames, self._errors = bytearray(), b""

    def send(self, data: memoryview, seconds: float) -> int:
        self._socket.settimeout(seconds)
        try:
            return self._socket.send(data[: 1 << 16])
        except TimeoutError:
            return 0

    def receive(self, seconds: float) -> bytes:
        self._socket.settimeout(seconds)
        try:
            data = self._socket.recv(1 << 18)
        except TimeoutError:
            return b""
        if not data:
            raise EOFError(self._errors.decode(errors="replace"))
        self._frames += data
        output = b""
        while len(self._frames) >= _FRAME.size:
            stream, length = _FRAME.unpack_from(self._frames)
            if len(self._frames) < (end := _FRAME.size + length):
                break
            if stream == _STDOUT:
                output += self._frames[_FRAME.size : end]
            else:
                self._errors = (self._errors + self._frames[_FRAME.size : end])[-4000:]
            del self._frames[:end]
        return output

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(OSError, ValueError, AttributeError):
            self._attached._response.close()
        self._socket.close()
        self._remove()


class Containers:
    name: BackendName = "docker"

    def __init__(
        self, settings: SandboxSettings, cache: Path, owner: str, setup_network: str, progress: Progress
    ) -> None:
        self._client = engine.connect()
        self._settings, self._progress = settings, progress
        self._labels = engine.container_labels(settings.deployment, owner)
        self._removals: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._image_ids: dict[str, str] = {}
        with engine.failures_as_lost("describe itself"):
            self._traits = traits = EngineTraits(self._client)
        traits.require(settings.container_runtime)
        self.info, self.engine = traits.info, "podman" if traits.is_podman else "docker"
        self._gvisor = traits.is_gvisor(settings.container_runtime)
        self._without_cgroup = traits.without_cgroup(settings.container_runtime)

        def network_for(runtime: str | None) -> str:
            # Without root, gVisor works only with its --network=host, and then any network suits it.
            own_stack = traits.is_gvisor(runtime) and not traits.is_rootless
            return settings.setup_network or ("bridge" if own_stack else setup_network)

        # The engine builds images with its default runtime.
        self.images = Images(self._client, settings, cache, network_for(None), progress)
        self._setup_network = network_for(settings.container_runtime)

    def isolation(self) -> frozenset[Guarantee]:
        confirmed: dict[Guarantee, bool] = {
            "limits": not self.gaps(),
            "rootless": self._traits.is_rootless and privilege.is_unprivileged(),
            "gvisor": self._gvisor,
        }
        return frozenset(guarantee for guarantee, holds in confirmed.items() if holds)

    def gaps(self) -> dict[Limit, str]:
        # gVisor's kernel serves one sandbox, so its rlimit on processes is exact.
        covered = ("processes",) if self._gvisor else ()
        return {limit: why for limit, why in self._without_cgroup.items() if limit not in covered}

    def describe(self, environment: Environment) -> str:
        if (image := environment.image) and image not in self._image_ids:
            if not (found := self.images.inspect(image)):
                return image
            self._image_ids[image] = found["Id"]
        root = self._image_ids[image] if image else self.images.tag(environment.toolchain_image)
        root = " ".join([root, *filter(None, map(self.images.id_of, environment.server_images.values()))])
        return f"{root} {self._settings.container_runtime or ('runsc' if self._gvisor else None)}"

    def root(
        self, environment: Environment, tree: Tree, tenant: str, seconds: float, stop: threading.Event
    ) -> Root:
        tag = self.images.for_environment(environment, tree, tenant, Wait.of(seconds, stop))
        with engine.failures_as_lost("inspect an image"):
            image = self._client.inspect_image(tag)  # type: ignore[no-untyped-call]
        config = image["Config"]
        variables = {
            name: value for name, _, value in (row.partition("=") for row in config.get("Env") or ())
        }
        if not (environment.image or environment.dockerfile):
            return Root(image["Id"], variables, ("/usr/bin/python3",), ("/etc/apt",), environment.hosts)
        variables["PATH"] = f"{variables.get('PATH', SYSTEM_PATH)}:{recipes.RUNTIME}/path"
        volumes = tuple(config.get("Volumes") or ())
        return Root(image["Id"], variables, recipes.RUNTIME_PYTHON, volumes, environment.hosts)

    def start(self, launch: Launch) -> Started:
        # Named by us, so that one whose creation timed out can still be removed.
        name = f"patchwall-{secrets.token_hex(8)}"
        link = None
        unusual = launch.has_network and self._setup_network != "bridge"
        if unusual and self._gvisor and not self._traits.is_rootless:
            self._progress(_GVISOR_NETWORKS)
        try:
            with engine.failures_as_lost("start a container"):
                self._create(name, launch)
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                attached = self._client.attach_socket(name, streams)
                link = AttachedLink(attached, lambda: self._remove(name, wait=launch.for_setup))
                self._client.start(name)
        except BaseException:
            link.close() if link else self._remove(name, wait=True)
            raise
        return Started(
            link,
            NOBODY,
            # Without one of its own, a container is shown the counters of others.
            own_cgroup=self._without_cgroup.keys() < CONTROLLERS.keys(),
            process_rlimit=launch.process_rlimit if self._gvisor else None,
            files=shipment.tools(),
            filters=seccomp.programs() if self._gvisor or self._traits.is_podman else {},
            gvisor=self._gvisor,
        )

    def has_dependencies(self, entry: Path) -> bool:
        with engine.failures_as_lost("inspect a volume"), suppress(NotFound, FileNotFoundError):
            # For one that was removed, the engine makes an empty volume without labels.
            return bool(self._client.inspect_volume((entry / engine.VOLUME_FILE).read_text())["Labels"])
        return False

    def create_dependencies(self, entry: Path) -> None:
        name = f"patchwall-env-{secrets.token_hex(8)}"
        (entry / engine.VOLUME_FILE).write_text(name)
        with engine.failures_as_lost("create a volume"):
            self._client.create_volume(name, labels={**self._labels, engine.ENTRY: str(entry)})

    def close(self) -> None:
        for removal in list(self._removals):
            removal.join()
        self._client.close()

    def _create(self, name: str, launch: Launch) -> None:
        self._client.create_container(
            launch.root.id,
            name=name,
            entrypoint=list(launch.root.python),
            command=list(shipment.BOOT_ARGUMENTS),
            user="0:0",
            working_dir="/",
            # Attached like this, the input ends when our connection does, and the runner with it.
            stdin_open=True,
            detach=False,
            hostname=None if launch.has_network else "sandbox",
            # Podman would add its own proxies, and gVisor shows the runner's variables to commands.
            environment={form: "" for name in _PROXIES for form in (name, name.upper())},
            labels=self._labels,
            healthcheck={"Test": ["NONE"]},
            use_config_proxy=False,
            host_config=self._host_config(launch),
        )

    def _host_config(self, launch: Launch) -> Any:
        limits, gaps = launch.limits, self._without_cgroup
        spare_mb = RUNNER_MB + (GVISOR_MB + limits.disk_mb if self._gvisor else 0)
        memory = None if "memory" in gaps else (limits.memory_mb + spare_mb) * MB
        # A cgroup would count the threads of gVisor itself.
        tasks = None if "processes" in gaps or self._gvisor else limits.processes + RUNNER_PROCESSES
        # An image's VOLUME would be a writable place that no reset reaches.
        tmpfs = {path: "ro,size=4k" for path in launch.root.paths if path.rstrip("/") != ENV}
        tmpfs |= dict.fromkeys(WRITABLE, f"exec,nosuid,nodev,size={limits.disk_mb + 1}m")
        tmpfs |= dict.fromkeys((TOOLS, REPORT.rpartition("/")[0]), "exec,mode=755,size=64m")
        mounts = []
        if launch.dependencies:
            volume = (launch.dependencies / engine.VOLUME_FILE).read_text()
            mounts.append(Mount(ENV, volume, read_only=not launch.for_setup))
        elif any(path.rstrip("/") == ENV for path in launch.root.paths):
            tmpfs[ENV] = "ro,size=4k"
        if launch.seed:
            mounts.append(Mount(SEED, (launch.seed / engine.VOLUME_FILE).read_text(), read_only=True))
        if self._traits.is_podman:
            # It would fill each with the image's files, and add writable ones to a read-only container.
            tmpfs = {"/run": "mode=755,size=1m", "/var/tmp": "ro,size=4k", **tmpfs}
            tmpfs = {path: f"{options},notmpcopyup" for path, options in tmpfs.items()}
        return self._client.create_host_config(
            auto_remove=True,
            read_only=True,
            init=False,
            network_mode=self._setup_network if launch.has_network else "none",
            extra_hosts=None if launch.has_network else dict(launch.root.hosts),
            ipc_mode="private",
            cap_drop=["ALL"],
            cap_add=list(RUNNER_CAPABILITIES),
            security_opt=["no-new-privileges"],
            runtime=self._settings.container_runtime,
            log_config=LogConfig(type="none"),
            tmpfs=tmpfs,
            mounts=mounts,
            mem_limit=memory,
            memswap_limit=memory if self.info.get("SwapLimit") else None,
            nano_cpus=None if "cpu" in gaps else int(min(limits.cpus, self.info["NCPU"]) * 1e9),
            pids_limit=tasks,
        )

    def _remove(self, name: str, *, wait: bool) -> None:
        """It takes the engine a while, and only a set-up's volume has anyone waiting for it."""
        removal = threading.Thread(target=engine.remove_container, args=[self._client, name], daemon=True)
        removal.start()
        with self._lock:
            self._removals = [*(other for other in self._removals if other.is_alive()), removal]
        if wait:
            removal.join()
