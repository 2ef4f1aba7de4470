"""What differs between Docker and bubblewrap: how a runner is started, and where /env is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Literal, Protocol

from patchwall_core.config import SandboxConfig
from patchwall_core.isolation import Guarantee
from patchwall_core.trace.stages import Limit
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.protocol import Environment

BackendName = Literal["docker", "bubblewrap"]
Progress = Callable[[str], None]
MB = 1 << 20
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
RUNNER_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID")
"""To become the sandbox user, and to clear up after it."""
RUNNER_MB, RUNNER_PROCESSES = 128, 8
"""On top of a command's limits, for the runner and its preloaded interpreters."""


class Link(Protocol):
    """The standard streams of a runner."""

    def send(self, data: memoryview, seconds: float) -> int:
        """How many bytes went out in that time."""

    def receive(self, seconds: float) -> bytes:
        """Empty if nothing came in that time; EOFError, with its last words, if the runner is gone."""

    def close(self) -> None:
        """End the sandbox and everything in it."""


@dataclass(frozen=True)
class Root:
    """An image, or a view of the host."""

    id: str
    variables: Mapping[str, str]
    python: tuple[str, ...]
    """The command that starts the runner's interpreter."""
    paths: tuple[str, ...] = ()
    """The host's toolchain folders, or the image's folders to hide."""
    hosts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Launch:
    root: Root
    limits: SandboxConfig
    dependencies: Path | None
    """The cache entry that holds /env."""
    for_setup: bool = False
    """With /env writable, and a network unless it is `offline`."""
    offline: bool = False
    seed: Path | None = None
    """The cache entry that is shown at SEED."""

    @property
    def has_network(self) -> bool:
        return self.for_setup and not self.offline

    @property
    def process_rlimit(self) -> int:
        """Far enough above the limit that the runner's samples see it passed, and can name it."""
        return 2 * self.limits.processes + RUNNER_PROCESSES


@dataclass(frozen=True)
class Started:
    link: Link
    uid: int
    own_cgroup: bool = False
    process_rlimit: int | None = None
    report_fd: int | None = None
    """The runner's end of REPORT, if it cannot make the pipe itself."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """For the runner to write before anything runs."""
    filters: Mapping[str, str] = field(default_factory=dict)
    """System call filters, by machine, for the runner to install."""
    gvisor: bool = False
    """The runner must find itself on gVisor."""


class Backend(Protocol):
    name: BackendName
    engine: str
    """The program behind it, since Podman answers for Docker too."""

    def isolation(self) -> frozenset[Guarantee]:
        """What the engine or the host confirms. Cheap after the first call."""

    def gaps(self) -> dict[Limit, str]:
        """The limits that this host cannot enforce, and why."""

    def describe(self, environment: Environment) -> str:
        """A text that changes when the root would. It builds nothing."""

    def root(self, environment: Environment, tree: Tree, tenant: str, seconds: float, stop: Event) -> Root:
        """Build or find the root. Raises EnvironmentFailed."""

    def start(self, launch: Launch) -> Started: ...

    def has_dependencies(self, entry: Path) -> bool: ...

    def create_dependencies(self, entry: Path) -> None:
        """Make an empty /env for a cache entry."""

    def close(self) -> None: ...
