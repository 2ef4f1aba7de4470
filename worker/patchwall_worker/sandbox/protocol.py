"""What every sandbox backend promises."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from patchwall_core.records import Record
from patchwall_core.trace.stages import Limit, SandboxFacts
from patchwall_core.tree import Tree

WORK = "/work"
"""The tree. Writable."""
BUILD = "/build"
"""Build products. Writable, as is /tmp, which holds HOME."""
ENV = "/env"
"""Dependencies. Writable during set-up only; /env/bin leads PATH."""
SEED = "/opt/patchwall/seed"
"""While an Addition is set up, the base's ENV. Read-only."""
SERVERS = "/opt/patchwall/servers"
"""A folder for each service whose image could be had, with that image's files. Read-only."""
TOOLS = "/opt/patchwall/tools"
"""The files of patchwall_images/tools. Read-only."""
REPORT = "/run/patchwall/report"
"""A pipe to the runner: what was written there cannot be read back or changed."""


class Addition(Record):
    """What makes a copy of the base's ENV hold a patch's packages."""

    download: tuple[str, ...]
    """Shell commands that have a network, and so run no code of the patch or of its packages."""
    install: tuple[str, ...] = ()
    """Shell commands that follow, with no network and none of the host's credentials."""
    files: tuple[str, ...] = ()
    """The commands see the base, with only these files as the patch has them."""
    files_sha256: str = ""
    afresh: tuple[str, ...] = ()
    """Folders of ENV that are not copied."""


class Environment(Record):
    """An image plus dependencies. Equal environments are built once."""

    toolchain_image: str
    """The name of a Dockerfile in patchwall_images/dockerfiles."""
    image: str | None = None
    """The user's image, in place of the toolchain's."""
    dockerfile: str | None = None
    """The path in the tree of the user's Dockerfile, in place of the toolchain's."""
    packages: tuple[str, ...] = ()
    """Debian packages added to the image."""
    programs: tuple[str, ...] = ()
    """What bubblewrap needs of the host, such as python3 or cmake."""
    setup: tuple[str, ...] = ()
    """Shell commands, run once with a network, in `root` of the tree. Only /env outlasts them."""
    root: str = ""
    manifests_sha256: str = ""
    """Stands for everything that the set-up reads from the tree."""
    variables: dict[str, str] = {}
    """For the set-up and for every command."""
    hosts: dict[str, str] = Field(default={}, exclude_if=lambda hosts: not hosts)
    """Host names with the loopback address of each, for every command but the set-up's."""
    server_images: dict[str, str] = Field(default={}, exclude_if=lambda images: not images)
    """By the name of a service. Those that the backend can get are shown in SERVERS."""
    addition: Addition | None = Field(default=None, exclude_if=lambda addition: addition is None)


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    """Negative for a signal."""
    output: str = ""
    """Standard output and error together, the middle cut if long. Kept when a limit ends the command."""
    report: bytes = b""
    """What was written to REPORT."""
    stopped_by: Limit | None = None
    seconds: float = 0
    opened: frozenset[str] | None = None
    """With `watch`, what any process opened in WORK, by absolute path. A folder's ends in a slash.
    None if that is not known."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.stopped_by is None


class Sandbox(Protocol):
    """Any method may raise SandboxLost. After a limit, only `reset` may follow; it starts afresh."""

    @property
    def facts(self) -> SandboxFacts: ...

    def reset(self, tree: Tree, *, start_from: str | None = None, only: Sequence[str] = ()) -> bool:
        """Leave nothing of earlier runs, and put `tree` in WORK.

        With `start_from`, the build products kept under that name are restored too, if they still exist.
        Files that equal those of the kept tree get their old times back, and every other file is newer
        than any product, so that an incremental build is right whatever the files' sizes.
        With `only`, the products are just those files. Returns whether they were restored.
        """

    def keep(self, name: str) -> None:
        """Keep BUILD and what is new in WORK, out of reach of sandboxed code, for later resets."""

    def has_kept(self, name: str) -> bool: ...

    def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        cwd: str = WORK,
        variables: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        preload: str | None = None,
        watch: bool = False,
    ) -> Outcome:
        """Run a command as the sandbox user. No process outlives it; its files stay until `reset`.

        `preload` is for speed alone. With it, argv is `[python, *flags, script, *arguments]`, and the
        command may be forked from an interpreter that has run the script at `preload` and has never seen
        the tree.
        """

    def read(self, pattern: str) -> dict[str, bytes]:
        """Regular files in the writable places that match an absolute glob. Links are never followed."""

    def kill(self) -> None:
        """End whatever runs, from any thread. That call and all later ones raise SandboxLost."""
