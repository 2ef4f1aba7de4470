"""Installs an environment's dependencies once, however many threads and processes ask for it."""

import posixpath
import re
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path
from threading import Event

from patchwall_core.config import SandboxConfig
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.sandbox import cache, host_settings
from patchwall_worker.sandbox.backend import Backend, Launch, Progress, Root
from patchwall_worker.sandbox.failures import failure
from patchwall_worker.sandbox.lease import Session
from patchwall_worker.sandbox.protocol import ENV, SEED, TOOLS, WORK, Environment

# Limits that suit a project's tests can be far too tight for its installer.
_AT_LEAST = {"memory_mb": 4096, "disk_mb": 4096, "processes": 512, "output_mb": 32, "cpus": 2}
_ABANDONED_SECONDS = 90 * 24 * 3600
DOWNLOAD = "The download"
"""Starts the message of a failure in the part of an addition that has a network."""
_OWN_COMMANDS = "Give commands that install the dependencies as `environment.setup` in patchwall.toml."


class Environments:
    def __init__(self, cache_folder: Path, most_bytes: int, remove_volume: Callable[[Path], bool]) -> None:
        self.folder, self._most_bytes = cache_folder / "environments", most_bytes
        self._remove_volume = remove_volume

    def hold(self, key: str, stop: Event) -> AbstractContextManager[None]:
        """Keeps an entry from eviction."""
        return cache.locked(self.folder / f"{key}.use", stop, shared=True)

    def ensure(self, key: str, backend: Backend, install: Callable[[Path], int], stop: Event) -> Path:
        """The caller holds the entry. `install` fills it and gives its size."""
        entry = self.folder / key
        if cache.use(entry) and backend.has_dependencies(entry):
            return entry
        with cache.locked(self.folder / f"{key}.build", stop):
            if cache.use(entry) and backend.has_dependencies(entry):
                return entry
            self._clear(entry)
            entry.mkdir(exist_ok=True)
            try:
                backend.create_dependencies(entry)
                cache.complete(entry, install(entry))
            except BaseException:
                self._clear(entry)
                raise
        self.evict(time.time() - _ABANDONED_SECONDS)
        return entry

    def evict(self, before: float) -> list[cache.Entry]:
        return cache.evict(self.folder, self._most_bytes, before, self._remove_if_unused)

    def _remove_if_unused(self, entry: Path) -> bool:
        with closing(cache.FileLock(self.folder / f"{entry.name}.use")) as lock:
            return lock.try_to_take() and self._clear(entry)

    def _clear(self, entry: Path) -> bool:
        return self._remove_volume(entry) and cache.discard(entry)


def _step(command: str) -> str:
    """Our own programs' command lines would tell the user nothing."""
    if own := re.match(rf"python3 (?:-\w )*{TOOLS}/(\w+)_tool\.py ", command):
        return f"Installing the {'services' if own[1] == 'services' else 'Python packages'}"
    return f"The set-up command `{one_line(command, 80)}`"


def install(
    backend: Backend,
    root: Root,
    entry: Path,
    environment: Environment,
    tree: Tree,
    config: SandboxConfig,
    seconds: float,
    stop: Event,
    progress: Progress,
    seed: Path | None = None,
) -> int:
    """Run the set-up commands, or an addition's on a copy of `seed`, and give the size of /env."""
    limits = config.model_copy(update={k: max(least, getattr(config, k)) for k, least in _AT_LEAST.items()})
    launch, deadline = Launch(root, limits, entry, for_setup=True, seed=seed), time.monotonic() + seconds

    def run(launch: Launch, steps: Iterable[tuple[str, str]]) -> int:
        host = host_settings.for_setup() if launch.has_network else host_settings.HostSettings({}, {})
        session = Session(backend, launch, {**host.variables, **environment.variables}, stop)
        try:
            session.restore(tree, None)
            session.connection.ask("open_folder", path=ENV)
            for path, data in host.files.items():
                session.connection.ask("put", data, path=path, for_user=True)
            for name, command in steps:
                outcome = session.run(
                    ["sh", "-ec", command],
                    seconds=max(deadline - time.monotonic(), 0.001),
                    cwd=posixpath.join(WORK, environment.root),
                )
                if not outcome.ok:
                    raise failure(name, host.scrub(outcome.output), _OWN_COMMANDS, outcome.stopped_by)
            return int(session.connection.ask("publish_folder", path=ENV)["bytes"])
        finally:
            if connection := session.release():
                connection.close()

    if not (addition := environment.addition):
        return run(launch, _announced(environment.setup, progress))
    progress("Installing the packages that the patch asks for")
    left_out = "".join(f" ! -name {shlex.quote(name)}" for name in addition.afresh)
    copy = [f"find {SEED} -mindepth 1 -maxdepth 1{left_out} -exec cp -dRp -t {ENV} {{}} +"] if seed else []
    size = run(launch, ((DOWNLOAD, command) for command in (*copy, *addition.download)))
    steps = [("The installation, which has no network,", command) for command in addition.install]
    return run(replace(launch, offline=True), steps) if steps else size


def _announced(commands: Sequence[str], progress: Progress) -> Iterator[tuple[str, str]]:
    for step, command in enumerate(commands, 1):
        progress(f"Installing dependencies, once for this base (step {step} of {len(commands)})")
        yield _step(command), command
