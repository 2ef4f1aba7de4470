"""The checks behind `patchwall doctor`. Each tries the real thing."""

import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from patchwall_core.config import SandboxConfig
from patchwall_core.errors import Fault, PatchwallError, SandboxUnavailable
from patchwall_core.isolation import MEANINGS, Guarantee, spelled
from patchwall_core.settings import Settings
from patchwall_core.text import one_line
from patchwall_core.trace.stages import Limit
from patchwall_core.tree import Tree
from patchwall_worker.model.endpoints import load_endpoints
from patchwall_worker.model.probe import probe
from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.backend import MB, BackendName
from patchwall_worker.sandbox.host_tools import answer
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.sandbox.protocol import Environment
from patchwall_worker.sandbox.recipes import toolchain_names

OLDEST_GIT = (2, 30)
LOW_DISK_MB = 2048
_SMALL = {"memory_mb": 64, "processes": 16, "disk_mb": 2, "output_mb": 1}
_PAST_THE_LIMIT: dict[Limit, str] = {
    "time": "sleep 5",
    "memory": "python3 -c 'import time; held = b\"x\" * (256 << 20); time.sleep(5)'",
    "processes": "for _ in $(seq 20); do sleep 5 & done; wait",
    "disk": "head -c 4000000 /dev/zero > file",
    "output": "head -c 2000000 /dev/zero",
}
_FOR_LIMITS: dict[BackendName, str] = {
    "docker": "Use an engine that has cgroups. For rootless ones, see docs/rootless.md.",
    "bubblewrap": "As a user other than root, run Patchwall in a unit with `Delegate=yes`, or after "
    "`systemd-run --user --scope -p Delegate=yes`.",
}


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "note", "failed"]
    found: str
    advice: str = ""


def check_all(wanted: BackendName | None) -> Iterator[Check]:
    home = Settings.load().home
    with SandboxPool(home) as pool:
        yield _git()
        yield _disk(home, pool.cache)
        yield from _or_failure("sandbox", _sandbox(pool, wanted))
    yield from _or_failure("model", _models())


def _or_failure(name: str, checks: Iterator[Check]) -> Iterator[Check]:
    try:
        yield from checks
    except Fault as fault:
        yield Check(name, "failed", fault.message, fault.advice)
    except (PatchwallError, OSError) as error:
        yield Check(name, "failed", str(error))


def _git() -> Check:
    found = answer("git", "--version")
    if tuple(map(int, re.findall(r"\d+", found)[:2])) >= OLDEST_GIT:
        return Check("git", "ok", found)
    oldest = ".".join(map(str, OLDEST_GIT))
    return Check("git", "failed", found or "git is not on PATH.", f"Install git {oldest} or later.")


def _disk(home: Path, cache: Path) -> Check:
    for folder, variable in ((home, "PATCHWALL_HOME"), (cache, "PATCHWALL_CACHE")):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            return Check(
                "disk", "failed", f"{folder}: {error.strerror}.", f"Set {variable} to a writable folder."
            )
    free_mb = min(shutil.disk_usage(folder).free for folder in (home, cache)) // MB
    found = f"{free_mb:,} MB free for {home}"
    if free_mb < LOW_DISK_MB:
        return Check("disk", "note", found, "Free some with `patchwall prune --all`.")
    return Check("disk", "ok", found)


def _sandbox(pool: SandboxPool, wanted: BackendName | None) -> Iterator[Check]:
    backend = pool.backend(wanted).name
    if backend == "docker":
        containers = pool.containers()
        runtime = pool.settings.container_runtime or containers.info.get("DefaultRuntime")
        version = f"{containers.engine.title()} {containers.info['ServerVersion']}"
        yield Check("engine", "ok", f"{version} ({runtime}) at {engine.endpoint()}")
        yield _isolation(containers.isolation())
        if containers.info.get("Driver") == "vfs":
            advice = 'Set `driver = "overlay"` in Podman\'s storage.conf, or the like for Docker.'
            yield Check("engine", "note", "its vfs storage copies an image for every sandbox", advice)
        built = [name for name in toolchain_names() if containers.images.inspect(containers.images.tag(name))]
        yield _images(built)
        if "base" not in built:
            yield Check(
                "limits", "note", "not tried without the base image", "Run `patchwall images build base`."
            )
            return
    else:
        try:
            if not wanted:
                engine.connect().close()
        except SandboxUnavailable as no_engine:
            yield Check("engine", "note", no_engine.message, no_engine.advice)
        yield Check("sandbox", "ok", f"{answer('bwrap', '--version')}, on this machine's toolchains")
        yield _isolation(pool.backend(backend).isolation())
    yield from _or_failure("limits", _limits(pool, backend))


def _isolation(given: frozenset[Guarantee]) -> Check:
    absent = ", ".join(name for name in MEANINGS if name not in given)
    return Check("sandbox", "ok", f"isolation: {spelled(given)}" + (f"; not {absent}" if absent else ""))


def _images(built: list[str]) -> Check:
    if not (absent := [name for name in toolchain_names() if name not in built]):
        return Check("images", "ok", ", ".join(built))
    found = f"built: {', '.join(built) or 'none'}; not yet: {', '.join(absent)}"
    return Check("images", "note", found, "Each is built on first use, or now by `patchwall images build`.")


def _limits(pool: SandboxPool, backend: BackendName) -> Iterator[Check]:
    no_files, passed_freely = Tree.of({}), []
    with pool.lease(
        tenant="doctor",
        job="doctor",
        environment=Environment(toolchain_image="base", programs=("python3",)),
        tree=no_files,
        config=SandboxConfig(backend=backend).model_copy(update=_SMALL),
        setup_seconds=60,
        stop=threading.Event(),
    ) as sandbox:
        for limit, command in _PAST_THE_LIMIT.items():
            sandbox.reset(no_files)
            if sandbox.run(["sh", "-c", command], seconds=0.1 if limit == "time" else 60).stopped_by != limit:
                passed_freely.append(limit)
        gaps = sandbox.facts.not_enforced
        sandbox.reset(no_files)
        listing = sandbox.run(["ls", "/"], seconds=60)
    if not listing.ok:  # and so would a project's tests, through no fault of a patch
        found = f"`ls` fails in a sandbox: {one_line(listing.output)}"
        yield Check("sandbox", "note", found, "With gVisor, install a `runsc` of 2024 or later.")
    advice = _FOR_LIMITS[backend]
    if passed_freely:
        yield Check("limits", "failed", f"a command was not stopped by: {', '.join(passed_freely)}", advice)
    else:
        yield Check("limits", "ok", f"each stopped a command: {', '.join(_PAST_THE_LIMIT)}")
    if gaps:
        causes = "; ".join(dict.fromkeys(why.partition(";")[0] for why in gaps.values()))
        yield Check("limits", "note", f"the kernel does not enforce: {', '.join(gaps)} ({causes})", advice)


def _models() -> Iterator[Check]:
    if not (endpoints := load_endpoints()):
        advice = "Set PATCHWALL_MODEL_URL and PATCHWALL_MODEL to have tests drafted and patches reviewed."
        yield Check("model", "note", "none is set", advice)
    for endpoint in endpoints.values():
        try:
            yield Check("model", "ok", probe(endpoint))
        except Fault as fault:
            yield Check("model", "failed", fault.message, fault.advice)
