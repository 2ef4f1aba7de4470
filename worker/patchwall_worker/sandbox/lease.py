"""The Sandbox protocol, on top of a runner that is replaced whenever it cannot be trusted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from threading import Event

from patchwall_core.checkout import Checkout
from patchwall_core.errors import EnvironmentFailed, SandboxLost
from patchwall_core.trace.stages import SandboxFacts
from patchwall_core.tree import Tree
from patchwall_images.runner.files import HOME
from patchwall_images.runner.wire import CHUNK_BYTES
from patchwall_worker.sandbox.backend import MB, SYSTEM_PATH, Backend, Launch
from patchwall_worker.sandbox.builds import Build, Builds
from patchwall_worker.sandbox.cache import digest
from patchwall_worker.sandbox.connection import Connection, Refused, lost
from patchwall_worker.sandbox.layout import changes, over_build, tree_layout
from patchwall_worker.sandbox.protocol import ENV, WORK, Outcome

READ_MB = 256
"""The most that one `read` returns. Files that do not fit are left out."""
_CHANGES_PER_MESSAGE = 5000


class Session:
    """Runs commands on trees. It is the part of a sandbox that set-up needs too."""

    def __init__(
        self,
        backend: Backend,
        launch: Launch,
        variables: Mapping[str, str],
        stop: Event,
        warm: Connection | None = None,
    ) -> None:
        self._backend, self._launch, self._stop = backend, launch, stop
        self._killed = False
        self._is_reset = False
        self._checkout, self._tree = Checkout(), Tree.of({})
        self._connection = warm
        if warm:
            warm.interrupted = self._interrupted
        path = f"{ENV}/bin:{launch.root.variables.get('PATH', SYSTEM_PATH)}"
        fixed = {"PATH": path, "HOME": HOME, "TMPDIR": "/tmp", "USER": "sandbox"}
        self._variables = {"LANG": "C.UTF-8", **launch.root.variables, **fixed, **variables}

    @property
    def connection(self) -> Connection:
        if self._interrupted():
            raise lost("was stopped")
        if not self._is_reset or not self._connection or self._connection.closed:
            raise lost("was used without a reset, at its start or after a limit")
        return self._connection

    def restore(self, tree: Tree, build: Build | None) -> None:
        self._is_reset = False
        if self._interrupted():
            raise lost("was stopped")
        if self._connection and not self._connection.closed:
            try:
                return self._lay_out(self._connection, tree, build)
            except SandboxLost:
                # It expired, or its last command left something that cannot be undone.
                if self._interrupted():
                    raise
        self._connection = Connection(self._backend, self._launch, self._interrupted)
        try:
            return self._lay_out(self._connection, tree, build)
        except Refused as refusal:
            if not refusal.disk_is_full:
                raise
            if build:
                return self.restore(tree, None)
            raise EnvironmentFailed(
                f"The repository's files exceed the disk limit of {self._launch.limits.disk_mb:,} MB.",
                "Raise `sandbox.disk_mb` in patchwall.toml.",
            ) from None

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
        connection, merged = self.connection, {**self._variables, "PWD": cwd, **(variables or {})}
        (header, body), _ = connection.converse(
            "run",
            stdin,
            argv=list(argv),
            seconds=seconds,
            cwd=cwd,
            variables=merged,
            preload=preload,
            watch=watch,
        )
        if header["stopped_by"]:
            connection.close()
        return Outcome(
            exit_code=header["exit_code"],
            output=body[: header["output"]].decode("utf-8", "replace"),
            report=body[header["output"] :],
            stopped_by=header["stopped_by"],
            seconds=header["seconds"],
            opened=None if header["opened"] is None else frozenset(header["opened"]),
        )

    def read(self, pattern: str) -> dict[str, bytes]:
        room, parts = READ_MB * MB, dict[str, list[bytes]]()
        for path, size in sorted(self.connection.ask("match", pattern=pattern)["sizes"].items()):
            if size <= room:
                room -= size
                parts[path] = []
        for path, chunk in self._fetch(list(parts)) if parts else ():
            parts[path].append(chunk)
        return {path: b"".join(chunks) for path, chunks in parts.items()}

    def kill(self) -> None:
        # The thread that waits for the runner sees this within a glance, and ends the sandbox.
        self._killed = True

    def release(self) -> Connection | None:
        """End the session. Gives its runner, if that may serve again."""
        connection, self._connection = self._connection, None
        if connection and self._interrupted():
            connection.close()
        self._killed = True
        return connection if connection and not connection.closed else None

    def _interrupted(self) -> bool:
        return self._killed or self._stop.is_set()

    def _fetch(self, paths: list[str]) -> Iterator[tuple[str, bytes]]:
        path = ""
        for header, chunk in self.connection.converse("fetch", paths=paths):
            if "done" not in header:
                path = header.get("path", path)
                yield path, chunk

    def _lay_out(self, connection: Connection, tree: Tree, build: Build | None) -> None:
        self._tree = tree = self._checkout.of(tree)
        layout, floor_ns = (
            over_build(tree, build.sources, build.products) if build else (tree_layout(tree), 0)
        )
        unsent = changes(connection.layout, layout)
        while len(unsent) > _CHANGES_PER_MESSAGE:
            connection.ask("want", changes=dict(unsent[-_CHANGES_PER_MESSAGE:]))
            del unsent[-_CHANGES_PER_MESSAGE:]
        connection.layout = layout
        try:
            for header, _ in connection.converse("reset", changes=dict(unsent), floor_ns=floor_ns):
                for path in header.get("missing", ()):
                    for chunk in _chunks(path, layout[path][1], tree, build):
                        connection.send({}, chunk)
        except BaseException:
            connection.close()
            raise
        self._is_reset = True


def _chunks(path: str, blob: str, tree: Tree, build: Build | None) -> Iterator[bytes]:
    """The last chunk is short, and no other."""
    if build and path in build.products and build.products[path][1] == blob:
        yield from build.chunks(path, CHUNK_BYTES)
    else:
        data = tree.read_blob(blob)
        yield from (data[at : at + CHUNK_BYTES] for at in range(0, len(data) + 1, CHUNK_BYTES))


class LeasedSandbox(Session):
    def __init__(
        self,
        backend: Backend,
        launch: Launch,
        variables: Mapping[str, str],
        stop: Event,
        warm: Connection | None,
        *,
        facts: Callable[[], SandboxFacts],
        builds: Builds,
        scope: str,
    ) -> None:
        super().__init__(backend, launch, variables, stop, warm)
        self._facts, self._builds, self._scope = facts, builds, scope
        self._last_build: Build | None = None

    @cached_property
    def facts(self) -> SandboxFacts:
        return self._facts()

    def reset(self, tree: Tree, *, start_from: str | None = None, only: Sequence[str] = ()) -> bool:
        self._last_build = self._builds.get(self._key(start_from)) if start_from else None
        if only and (whole := self._last_build):
            starts = tuple(f"{each}/" for each in only)
            products = {path: each for path, each in whole.products.items() if f"{path}/".startswith(starts)}
            self._last_build = Build(whole.folder, {}, products)
        try:
            self.restore(tree, self._last_build)
        except FileNotFoundError:
            if not self._last_build:
                raise
            # Damaged, or evicted while it was being read.
            self._builds.forget(self._last_build.folder.name)
            self._last_build = None
            self.restore(tree, None)
        return self._last_build is not None

    def keep(self, name: str) -> None:
        key = self._key(name)
        try:
            if (survey := self.connection.ask("survey")["files"]) is None:
                self._builds.forget(key)
            else:
                self._builds.put(key, survey, tree_layout(self._tree), self._fetch, self._last_build)
        except OSError as error:
            raise lost(f"could not keep a build: {error}") from None

    def has_kept(self, name: str) -> bool:
        return self._builds.has(self._key(name))

    def _key(self, name: str) -> str:
        return digest(self._scope, name)
