"""Sandboxes made of namespaces, on the host's own toolchains."""

import glob
import os
import platform
import re
import secrets
import select
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Event

from patchwall_core.errors import EnvironmentFailed, SandboxLost, SandboxUnavailable
from patchwall_core.isolation import Guarantee
from patchwall_core.text import one_line
from patchwall_core.trace.stages import Limit
from patchwall_core.tree import Tree
from patchwall_images.runner.files import HOME, WRITABLE
from patchwall_images.runner.kernel import memory_file
from patchwall_worker.sandbox import cgroups, host_tools, privilege, seccomp, shipment
from patchwall_worker.sandbox.backend import (
    MB,
    RUNNER_CAPABILITIES,
    RUNNER_MB,
    RUNNER_PROCESSES,
    SYSTEM_PATH,
    BackendName,
    Launch,
    Root,
    Started,
)
from patchwall_worker.sandbox.protocol import ENV, REPORT, SEED, Environment

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# The rest of /etc can hold credentials.
_ETC = (
    *("alternatives", "ld.so.*", "ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "fonts"),
    *("java*", "maven/m2.conf", "maven/logging", "python3*", "perl", "crypto-policies", "ca-certificates"),
    *("os-release", "debian_version", "mime.types", "protocols", "services"),
)
_NAMESPACES = ("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
_SPARE_UIDS = range(61184, 65520)
_NAMESPACE_UID = 1000
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


@dataclass(frozen=True)
class Abilities:
    program: str
    changes_user: bool
    """We are root, so commands get a user of their own. Otherwise they are ours, in a user namespace."""
    sizes_tmpfs: bool


def _identity(changes_user: bool) -> list[str]:
    if changes_user:
        return [
            "--cap-drop",
            "ALL",
            *(w for name in RUNNER_CAPABILITIES for w in ("--cap-add", f"CAP_{name}")),
        ]
    return ["--unshare-user", "--uid", str(_NAMESPACE_UID), "--gid", str(_NAMESPACE_UID), "--cap-drop", "ALL"]


def _system_mounts() -> list[str]:
    words = []
    for path in filter(os.path.exists, _SYSTEM):
        words += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind", path, path]
    return words


def require_linux() -> None:
    if (system := platform.system()) != "Linux":
        raise SandboxUnavailable(
            f"Sandboxes need Linux, and this machine runs {system}.",
            "Run Patchwall in a Linux virtual machine, or send patches to a cluster.",
        )


def _remedy(program: str) -> str:
    with suppress(OSError):
        if APPARMOR_SWITCH.read_text().strip() == "1":
            profile = f"profile bwrap {os.path.realpath(program)} flags=(unconfined) {{ userns, }}"
            return (
                f"AppArmor denies it user namespaces. Write `abi <abi/4.0>, {profile}` to "
                "/etc/apparmor.d/bwrap and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`. To allow "
                f"them to every program instead, run `sudo sysctl -w kernel.{APPARMOR_SWITCH.name}=0`."
            )
    return "It needs version 0.5 or later, and user namespaces: see the sysctl user.max_user_namespaces."


@cache
def abilities() -> Abilities:
    """What bubblewrap can do here, found by trying."""
    require_linux()
    program = shutil.which("bwrap")
    if not program:
        raise SandboxUnavailable("bubblewrap is not installed.", "Run `sudo apt-get install bubblewrap`.")
    complaint = ""
    for changes_user in (True, False) if os.geteuid() == 0 else (False,):
        for size in (["--size", str(MB)], []):
            argv = [program, *_NAMESPACES, "--unshare-net", *_identity(changes_user), *_system_mounts()]
            argv += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", *size, "--tmpfs", "/tmp"]
            argv += ["/bin/chown", str(_SPARE_UIDS[-1]), "/tmp"] if changes_user else ["/bin/true"]
            trial = subprocess.run(
                argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False
            )
            if trial.returncode == 0:
                return Abilities(program, changes_user, bool(size))
            complaint = one_line(trial.stderr)
    raise SandboxUnavailable(
        f"bubblewrap cannot make a sandbox here ({complaint}).",
        _remedy(program),
    )


class ProcessLink:
    def __init__(
        self,
        argv: Sequence[str],
        inherited: Sequence[int],
        scratch: str,
        after_end: Callable[[], None] = lambda: None,
    ) -> None:
        self._scratch, self._after_end = scratch, after_end
        pipe = subprocess.PIPE
        # Its own session keeps it from our terminal, and gives us a group to kill.
        self._process = subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, stderr=pipe, env={}, pass_fds=inherited, start_new_session=True
        )
        streams = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._input, self._output, self._errors = (stream.fileno() for stream in streams if stream)
        for stream in (self._input, self._errors):
            os.set_blocking(stream, False)

    def send(self, data: memoryview, seconds: float) -> int:
        return os.write(self._input, data) if _ready(self._input, select.POLLOUT, seconds) else 0

    def receive(self, seconds: float) -> bytes:
        if not _ready(self._output, select.POLLIN, seconds):
            return b""
        self._remove_scratch()  # the runner speaks, so its mounts are made
        if data := os.read(self._output, 1 << 16):
            return data
        last_words = os.read(self._errors, 1 << 16) if _ready(self._errors, select.POLLIN, 1) else b""
        raise EOFError(last_words.decode(errors="replace"))

    def close(self) -> None:
        # The group holds bubblewrap and the runner, and the kernel ends a namespace with its PID 1.
        with suppress(ProcessLookupError), self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._remove_scratch()
        self._after_end()

    def _remove_scratch(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch = ""


def _ready(stream: int, event: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(stream, event)
    return bool(poll.poll(seconds * 1000))


class Bubblewrap:
    name: BackendName = "bubblewrap"
    engine = "bubblewrap"

    def __init__(self, setup_network: str) -> None:
        self._abilities, self._setup_network = abilities(), setup_network
        self._find = cache(host_tools.find)
        # Commands are of the cgroup's owner. Only the filter keeps them from mounting it to lift its limits.
        self._delegation = (
            cgroups.delegation()
            if seccomp.program()
            else cgroups.Delegation({}, dict.fromkeys(cgroups.CONTROLLERS, "system calls are not filtered"))
        )

    def isolation(self) -> frozenset[Guarantee]:
        confirmed: dict[Guarantee, bool] = {
            "limits": self.gaps().keys().isdisjoint(cgroups.CONTROLLERS),
            "rootless": privilege.is_unprivileged(),
        }
        return frozenset(guarantee for guarantee, holds in confirmed.items() if holds)

    def gaps(self) -> dict[Limit, str]:
        sampled = "a command that is seen over the limit is stopped"
        gaps = {
            limit: why if limit == "cpu" else f"{why}; {sampled}"
            for limit, why in self._delegation.refusals.items()
            if limit != "processes" or not self._limits_processes()
        }
        if not self._abilities.sizes_tmpfs:
            gaps["disk"] = f"this bubblewrap is too old to size a tmpfs; {sampled}"
        return gaps

    def describe(self, environment: Environment) -> str:
        tools = filter(None, map(self._find, ("python3", *environment.programs)))
        return str([(str(tool.program), tool.program.stat().st_mtime_ns) for tool in tools])

    def root(self, environment: Environment, tree: Tree, tenant: str, seconds: float, stop: Event) -> Root:
        if environment.image or environment.dockerfile:
            raise EnvironmentFailed(
                "The configuration names an image or a Dockerfile, which bubblewrap cannot run.",
                "Start a Docker engine, or remove `environment.image` and `environment.dockerfile`.",
            )
        if missing := host_tools.missing_packages(environment.packages):
            raise _lacking(missing, f"Run `sudo apt-get install {' '.join(missing)}`")
        if missing := [name for name in environment.programs if not self._find(name)]:
            raise _lacking(missing, "Install what is missing and put it on PATH")
        tools = [tool for name in (*environment.programs, "python3") if (tool := self._find(name))]
        folders = [_inside(tool.program.parent) for tool in tools]
        own_folders = [folder for folder in folders if folder not in SYSTEM_PATH.split(":")]
        shown = {str(tool.shown) for tool in tools if not any(map(tool.shown.is_relative_to, _SYSTEM))}
        return Root(
            id=self.describe(environment),
            variables={"PATH": ":".join([*dict.fromkeys(own_folders), SYSTEM_PATH])},
            python=(_inside(host_tools.own_python().program),),
            paths=tuple(sorted(shown - {"/"})),
            hosts=environment.hosts,
        )

    def start(self, launch: Launch) -> Started:
        if launch.has_network and self._setup_network != "host":
            raise EnvironmentFailed(
                "Set-up needs a network, and bubblewrap has none but the host's.",
                "Allow that with PATCHWALL_SETUP_NETWORK=host, or give this worker a Docker engine.",
            )
        # The kernel counts processes by user, so each sandbox has another.
        uid = secrets.choice(_SPARE_UIDS) if self._abilities.changes_user else _NAMESPACE_UID
        with ExitStack() as opened, ExitStack() as on_failure:
            cgroup, scratch = self._cgroup(launch), tempfile.mkdtemp(prefix="patchwall-")
            on_failure.callback(cgroup.remove)
            on_failure.callback(shutil.rmtree, scratch, ignore_errors=True)
            inherited: list[int] = []

            def hand_over(descriptor: int) -> str:
                opened.callback(os.close, descriptor)
                inherited.append(descriptor)
                return str(descriptor)

            report = hand_over(_write_only_pipe(f"{scratch}/report"))
            argv = [self._abilities.program, *_NAMESPACES, *_identity(self._abilities.changes_user)]
            argv += ["--as-pid-1", "--hostname", "sandbox", "--chdir", "/", *self._mounts(launch)]
            argv += ["--ro-bind", f"{scratch}/report", REPORT]
            for place, folder in sorted(cgroup.folders.items()):
                argv += ["--ro-bind", str(folder), place]
            for path, data in {**_accounts(uid, launch), **shipment.tools()}.items():
                argv += ["--perms", "0755", "--file", hand_over(_in_memory(data)), path]
            if rules := seccomp.program():
                argv += ["--seccomp", hand_over(_in_memory(rules))]
            argv += [] if launch.has_network else ["--unshare-net"]
            argv += ["--remount-ro", "/", *launch.root.python, *shipment.BOOT_ARGUMENTS]
            link = ProcessLink([*cgroup.entry(), *argv], inherited, scratch, cgroup.remove)
            on_failure.pop_all()
        rlimit = launch.process_rlimit if self._limits_processes() else None
        return Started(link, uid, bool(cgroup.folders), process_rlimit=rlimit, report_fd=int(report))

    def has_dependencies(self, entry: Path) -> bool:
        return (entry / "env").is_dir()

    def create_dependencies(self, entry: Path) -> None:
        (entry / "env").mkdir()

    def close(self) -> None:
        """Each sandbox is gone as soon as its link is closed."""

    def _cgroup(self, launch: Launch) -> cgroups.Cgroup:
        amounts: dict[Limit, int] = {
            "memory": (launch.limits.memory_mb + RUNNER_MB) * MB,
            "cpu": round(launch.limits.cpus * cgroups.PERIOD_US),
            "processes": launch.limits.processes + RUNNER_PROCESSES,
        }
        try:
            return cgroups.Cgroup(self._delegation.parents, amounts)
        except OSError as error:
            raise SandboxLost(
                f"The sandbox's cgroup could not be made: {error}.",
                "Check that the cgroup is still delegated to this user, and restart Patchwall.",
            ) from None

    def _mounts(self, launch: Launch) -> list[str]:
        words = [*_system_mounts(), "--proc", "/proc", "--dev", "/dev", "--mqueue", "/dev/mqueue"]
        size = ["--size", str((launch.limits.disk_mb + 1) * MB)] if self._abilities.sizes_tmpfs else []
        for place in WRITABLE:
            words += [*size, "--tmpfs", place]
        settings = [path for pattern in _ETC for path in glob.glob(f"/etc/{pattern}") if os.path.exists(path)]
        for path in (*settings, *launch.root.paths):
            inside = _inside(path)
            words += ["--perms", "0755", "--dir", os.path.dirname(inside), "--ro-bind", path, inside]
        if os.path.isdir("/usr/local/etc"):
            words += ["--tmpfs", "/usr/local/etc", "--remount-ro", "/usr/local/etc"]
        if launch.dependencies:
            words += ["--bind" if launch.for_setup else "--ro-bind", str(launch.dependencies / "env"), ENV]
        else:
            words += ["--dir", ENV]
        if launch.seed:
            words += ["--perms", "0755", "--dir", SEED, "--ro-bind", str(launch.seed / "env"), SEED]
        return [*words, "--dir", os.path.dirname(REPORT), "--remount-ro", "/dev"]

    def _limits_processes(self) -> bool:
        kernel = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
        return self._abilities.changes_user or (os.geteuid() != 0 and kernel >= (5, 14))


def _inside(path: str | Path) -> str:
    """A toolchain keeps its path, unless the sandbox has a folder of its own there."""
    return f"/opt/host{path}" if any(map(Path(path).is_relative_to, (*WRITABLE, ENV))) else str(path)


def _lacking(names: Sequence[str], remedy: str) -> EnvironmentFailed:
    return EnvironmentFailed(
        f"bubblewrap uses this machine's toolchains, and it lacks {', '.join(names)}.",
        f"{remedy}, or start a Docker engine.",
    )


def _accounts(uid: int, launch: Launch) -> dict[str, bytes]:
    named = "" if launch.has_network else "".join(f"{at} {name}\n" for name, at in launch.root.hosts.items())
    files = {
        "/etc/passwd": f"root:x:0:0::/:/bin/false\nsandbox:x:{uid}:{uid}::{HOME}:/bin/sh\n".encode(),
        "/etc/group": f"root:x:0:\nsandbox:x:{uid}:\n".encode(),
        "/etc/hosts": f"127.0.0.1 localhost sandbox\n::1 localhost\n{named}".encode(),
    }
    for path in ("/etc/hosts", "/etc/resolv.conf") if launch.has_network else ():
        with suppress(OSError):
            files[path] = files.get(path, b"") + Path(path).read_bytes()
    return files


def _in_memory(data: bytes) -> int:
    descriptor = memory_file()
    os.pwrite(descriptor, data, 0)
    return descriptor


def _write_only_pipe(path: str) -> int:
    """On a read-only mount not even its owner can change the mode, so the descriptor is the only reader."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    os.chmod(path, 0o222)
    return descriptor
