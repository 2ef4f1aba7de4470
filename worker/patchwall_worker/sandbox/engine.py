"""Reaching the Docker engine, and the labels by which we know our own containers and volumes there."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patchwall_core.errors import SandboxLost, SandboxUnavailable
from patchwall_core.text import one_line

if TYPE_CHECKING:
    from docker import APIClient

DEPLOYMENT, OWNER, MACHINE = "patchwall.deployment", "patchwall.owner", "patchwall.machine"
PROCESS, ENTRY = "patchwall.process", "patchwall.entry"
VOLUME_FILE = "volume"
"""In a cache entry, the name of the volume that holds its /env."""
_ANSWER_SECONDS, _CALL_SECONDS = 10, 120
_START_SECONDS = 600


def endpoint() -> str:
    return os.environ.get("DOCKER_HOST") or "the default socket"


def connect() -> APIClient:
    """A client that has had an answer. docker-py is slow to import, so only this module's calls load it."""
    host = os.environ.get("DOCKER_HOST", "")
    cause = "no such socket"
    if not host.startswith("unix://") or os.path.exists(host.removeprefix("unix://")):
        import docker

        try:
            client = docker.from_env(timeout=_ANSWER_SECONDS).api
        except (docker.errors.DockerException, OSError, ValueError) as error:
            denied = "Permission denied" in str(error)
            cause = "permission denied" if denied else one_line(str(error).rpartition(", ")[2].strip("()'"))
        else:
            client.timeout = _CALL_SECONDS
            return client
    raise SandboxUnavailable(
        f"No Docker engine answers at {endpoint()} ({cause}).",
        "Start one, join the `docker` group or correct DOCKER_HOST; or use `--sandbox bubblewrap`.",
    )


@contextmanager
def failures_as_lost(doing: str) -> Iterator[None]:
    from docker.errors import DockerException

    try:
        yield
    except (DockerException, OSError) as error:  # the errors of `requests` are OSErrors
        cause = one_line(str(getattr(error, "explanation", None) or error), 300)
        raise SandboxLost(f"Docker could not {doing}: {cause}.", "Run `patchwall doctor`.") from None


@cache
def machine() -> str:
    """Equal for two processes only if each can see whether the other lives."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    if not boot.exists():
        return socket.gethostname()
    return f"{socket.gethostname()} {boot.read_text().strip()} {os.readlink('/proc/self/ns/pid')}"


def process_mark(pid: int) -> str | None:
    """With its start time, since ids are used again. None if the process has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] == "Z" else f"{pid} {fields[19]}"
    except OSError:
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return None
        except PermissionError:
            pass
        return str(pid)


def container_labels(deployment: str, owner: str) -> dict[str, str]:
    return {
        DEPLOYMENT: deployment,
        OWNER: owner,
        MACHINE: machine(),
        PROCESS: process_mark(os.getpid()) or "",
    }


def _is_abandoned(container: dict[str, Any]) -> bool:
    labels = container["Labels"]
    pid = labels.get(PROCESS, "").partition(" ")[0]
    if labels.get(MACHINE) == machine() and pid.isdigit():
        return process_mark(int(pid)) not in (labels[PROCESS], pid)
    # We cannot see its owner. But a runner ends when its owner does, so one that runs is still wanted.
    return container["State"] in ("created", "exited", "dead") and time.time() > (
        container["Created"] + _START_SECONDS
    )


def reap(deployment: str) -> int:
    try:
        client = connect()
    except SandboxUnavailable:
        return 0
    with closing(client), failures_as_lost("list containers"):
        found = client.containers(all=True, filters={"label": f"{DEPLOYMENT}={deployment}"})
        abandoned = [container["Id"] for container in found if _is_abandoned(container)]
        for container in abandoned:
            remove_container(client, container)
    return len(abandoned)


def remove_container(client: APIClient, container: str) -> None:
    """Returns once it is gone, even if the engine had begun to remove it."""
    with suppress(OSError):
        try:
            client.remove_container(container, force=True, v=True)
        except OSError as error:
            if getattr(error, "status_code", None) == 409:
                client.wait(container, timeout=_CALL_SECONDS, condition="removed")


def remove_orphaned_volumes(deployment: str) -> int:
    """Those made on this host for a cache that someone has since deleted."""
    try:
        client = connect()
    except SandboxUnavailable:
        return 0
    removed = 0
    with closing(client), failures_as_lost("list volumes"):
        for volume in client.volumes(filters={"label": f"{DEPLOYMENT}={deployment}"})["Volumes"] or ():
            labels = volume["Labels"]
            if labels.get(MACHINE, "").partition(" ")[0] == socket.gethostname():
                with suppress(OSError):  # in use, or another user's
                    if not Path(labels[ENTRY]).exists():
                        client.remove_volume(volume["Name"])
                        removed += 1
    return removed


def remove_volume_of(entry: Path) -> bool:
    """False if the entry has a volume that cannot go yet."""
    try:
        name = (entry / VOLUME_FILE).read_text()
    except FileNotFoundError:
        return True
    return removes(lambda client: client.remove_volume(name))


def removes(remove: Callable[[APIClient], object]) -> bool:
    """Whether the image or volume is gone. The engine refuses while a container has it."""
    try:
        with closing(connect()) as client:
            remove(client)
    except (SandboxUnavailable, OSError) as error:
        return getattr(error, "status_code", None) == 404
    return True
