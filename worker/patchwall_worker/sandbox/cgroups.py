"""A cgroup for each bubblewrap sandbox, made below the one that the host has delegated to this process."""

import errno
import os
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from patchwall_core.trace.stages import Limit
from patchwall_worker.sandbox import engine

CONTROLLERS: dict[Limit, str] = {"memory": "memory", "cpu": "cpu", "processes": "pids"}
PERIOD_US = 100_000
_OWN_LEAF, _PREFIX = "patchwall", "patchwall-sandbox-"
_SHOWN_AT = "/sys/fs/cgroup"
_EMPTYING_SECONDS = 10
_finding = threading.Lock()


@dataclass(frozen=True)
class Parent:
    """Where one controller's cgroups are made. Version 2 has one folder for all, version 1 has one each."""

    folder: Path
    unified: bool


@dataclass(frozen=True)
class Delegation:
    parents: Mapping[Limit, Parent]
    refusals: Mapping[Limit, str]
    """Why the other limits have none."""


def delegation() -> Delegation:
    with _finding:
        return _delegation()


@cache
def _delegation() -> Delegation:
    parents, refusals = {}, {}
    for limit, controller in CONTROLLERS.items():
        try:
            parents[limit] = _claim(controller)
        except OSError as error:
            refusals[limit] = error.strerror or str(error)
    return Delegation(parents, refusals)


def own_cgroup(controller: str) -> Parent:
    """This process's cgroup for a controller."""
    rows = (row.split(":", 2) for row in Path("/proc/self/cgroup").read_text().splitlines())
    paths = {name: Path(path) for _, names, path in rows for name in names.split(",")}
    unified = controller not in paths
    path = paths.get("" if unified else controller)
    for row in Path("/proc/self/mountinfo").read_text().splitlines():
        (root, place), (kind, *_, options) = row.split()[3:5], row.partition(" - ")[2].split()
        fits = kind == "cgroup2" if unified else kind == "cgroup" and controller in options.split(",")
        if fits and path and path.is_relative_to(root):
            return Parent(place / path.relative_to(root), unified)
    raise OSError("no cgroups are mounted")


def _claim(controller: str) -> Parent:
    own = own_cgroup(controller)
    folder = own.folder.parent if own.folder.name == _OWN_LEAF else own.folder
    # To delegate a cgroup is to hand over its folder. Root owns every one that nobody was given.
    if os.geteuid() == 0 or folder.stat().st_uid != os.geteuid() or not os.access(folder, os.W_OK):
        raise OSError("no cgroup is delegated to this process")
    if own.unified:
        if controller not in (folder / "cgroup.controllers").read_text().split():
            raise OSError(f"the delegated cgroup lacks the {controller} controller")
        _vacate(folder)
        (folder / "cgroup.subtree_control").write_text(f"+{controller}")
    _remove_abandoned(folder)
    return Parent(folder, own.unified)


def _vacate(folder: Path) -> None:
    """In version 2, a cgroup that passes controllers on may hold no process itself."""
    while members := (folder / "cgroup.procs").read_text().split():
        # A desktop's user owns the cgroup of each terminal too, but that one is not ours to rearrange.
        if not all(map(_is_of_our_job, map(int, members))):
            raise OSError("its cgroup is shared with other programs")
        (folder / _OWN_LEAF).mkdir(exist_ok=True)
        for member in members:
            with suppress(ProcessLookupError):
                (folder / _OWN_LEAF / "cgroup.procs").write_text(member)


def _is_of_our_job(pid: int) -> bool:
    """In our process group, or started from it. One that has just ended is in nobody's way."""
    while pid:
        try:
            _, parent, group = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:3]
        except OSError:
            return engine.process_mark(pid) is None
        if int(group) == os.getpgrp():
            return True
        pid = int(parent)
    return False


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, ValueError):
            if engine.process_mark(int(folder.name.removeprefix(_PREFIX).partition("-")[0])) is None:
                folder.rmdir()


def _settings(limit: Limit, amount: int, unified: bool) -> dict[str, object]:
    if limit == "processes":
        return {"pids.max": amount}
    if limit == "cpu" and unified:
        return {"cpu.max": f"{amount} {PERIOD_US}"}
    if limit == "cpu":
        return {"cpu.cfs_period_us": PERIOD_US, "cpu.cfs_quota_us": amount}
    if unified:
        return {"memory.max": amount, "memory.swap.max": 0}
    return {"memory.limit_in_bytes": amount, "memory.memsw.limit_in_bytes": amount}


def _set(file: Path, value: object) -> None:
    if ("swap" in file.name or "memsw" in file.name) and not file.exists():
        return
    try:
        file.write_text(str(value))
    except OSError as error:
        # Version 1 refuses a quota above the parent's, which then is the tighter limit.
        if (file.name, error.errno) != ("cpu.cfs_quota_us", errno.EINVAL):
            raise


class Cgroup:
    def __init__(self, parents: Mapping[Limit, Parent], amounts: Mapping[Limit, int]) -> None:
        """`amounts` are bytes, microseconds of each period, and tasks."""
        name = f"{_PREFIX}{os.getpid()}-{secrets.token_hex(4)}"
        self.folders: dict[str, Path] = {}
        """By the place where a container would show each."""
        try:
            for limit, parent in parents.items():
                (folder := parent.folder / name).mkdir(exist_ok=True)
                self.folders[_SHOWN_AT if parent.unified else f"{_SHOWN_AT}/{CONTROLLERS[limit]}"] = folder
                for file, value in _settings(limit, amounts[limit], parent.unified).items():
                    _set(folder / file, value)
        except OSError:
            self.remove()
            raise

    def entry(self) -> list[str]:
        """Words before a command, so that it is inside before it starts any process."""
        files = [str(folder / "cgroup.procs") for folder in self.folders.values()]
        script = 'while [ "$1" != -- ]; do echo 0 > "$1"; shift; done; shift; exec "$@"'
        return ["/bin/sh", "-ec", script, "cgroup", *files, "--"] if files else []

    def remove(self) -> None:
        """Killed processes take a moment to leave. What stays is removed by a later worker."""
        deadline = time.monotonic() + _EMPTYING_SECONDS
        for folder in self.folders.values():
            while folder.exists() and time.monotonic() < deadline:
                try:
                    folder.rmdir()
                except OSError:
                    time.sleep(0.002)
