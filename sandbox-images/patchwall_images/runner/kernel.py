"""What the runner asks of Linux."""

import ctypes
import os
import resource
import signal
import socket
import struct
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_DUMPABLE, _MFD_CLOEXEC = 4, 1
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_FILTER, _STEP_BYTES = 22, 38, 2, 8
# The arguments that ask for a kind's totals, and which of them is the number of objects.
_SYSTEM_V = {"shm": ((0, 14), 0), "msg": ((0, 12), 0), "sem": ((0, 0, 19), 7)}
_MOST_GUESSES = 20_000


def shield_self() -> None:
    """Keep processes of the same user out of our memory and files. As PID 1 we get no unhandled signal."""
    libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def volunteer_for_oom() -> None:
    """When memory runs out, the kernel should pick a command and leave the runner to tell."""
    libc.prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)  # the files in /proc of a shielded process are root's
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")


@contextmanager
def acting_as(uid: int) -> Iterator[None]:
    own_uid = os.geteuid()
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(own_uid)
        shield_self()


def on_gvisor() -> bool:
    """Its kernel has a name of its own in later versions, and one made-up build date in all."""
    kernel = os.uname()
    return "gvisor" in kernel.release or kernel.version == "#1 SMP Sun Jan 10 15:06:54 PST 2016"


def has_loopback() -> bool:
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("127.0.0.1", 9))  # it looks up the route, and sends nothing
        return True
    return False


def filter_calls(rules: bytes) -> None:
    """For this process and all that it starts."""
    steps = ctypes.create_string_buffer(rules)
    program = struct.pack("HP", len(rules) // _STEP_BYTES, ctypes.addressof(steps))
    if libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.prctl(_PR_SET_SECCOMP, _SECCOMP_FILTER, program):
        raise OSError(ctypes.get_errno(), "cannot filter system calls")


def read_text(path: str) -> str:
    """Empty for a file that is absent or closed to us, as those of a process that has just ended are."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode("latin-1")
    except OSError:
        return ""


def other_processes(spare: Collection[int]) -> list[int]:
    return [
        pid for name in os.listdir("/proc") if name.isdigit() and (pid := int(name)) > 1 and pid not in spare
    ]


def vitals(pid: int) -> object:
    """What another process of the same user could alter, and children would inherit."""
    return (
        read_text(f"/proc/{pid}/limits"),
        os.getpriority(os.PRIO_PROCESS, pid),
        os.sched_getaffinity(pid),
        os.sched_getscheduler(pid),
    )


def reap() -> dict[int, tuple[int, resource.struct_rusage]]:
    """The exit code and usage of each child that has ended."""
    ended = {}
    with suppress(ChildProcessError):
        while (child := os.wait4(-1, os.WNOHANG))[0]:
            ended[child[0]] = (os.waitstatus_to_exitcode(child[1]), child[2])
    return ended


def kill_all(spare: Collection[int]) -> None:
    # Stopping everything at once comes first: a process that keeps forking outruns any list.
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGSTOP)
    while doomed := other_processes(spare):
        for pid in doomed:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        # A spared parent has to run, to collect its dead.
        _resume(spare)
        time.sleep(0.0005)
        reap()
    _resume(spare)


def _resume(pids: Collection[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def remove_system_v_objects(uid: int) -> None:
    for kind in filter(_count_system_v, _SYSTEM_V):
        rows = read_text(f"/proc/sysvipc/{kind}").splitlines()[1:]
        with acting_as(uid):  # only their maker may remove them
            # gVisor lists none, but numbers them from 1.
            for number in [int(row.split()[1]) for row in rows] or range(_MOST_GUESSES):
                if getattr(libc, f"{kind}ctl")(number, 0, 0, 0) == 0 and not _count_system_v(kind):
                    break
        if _count_system_v(kind):
            raise OSError(f"cannot remove a System V {kind} object")


def _count_system_v(kind: str) -> int:
    totals, (arguments, at) = (ctypes.c_int * 32)(), _SYSTEM_V[kind]
    getattr(libc, f"{kind}ctl")(*arguments, totals)
    return int(totals[at])


def memory_file() -> int:
    """Conda's Pythons, and older ones of uv, were built without `os.memfd_create`."""
    descriptor: int = libc.memfd_create(b"patchwall", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "cannot make a file in memory")
    return descriptor


def let_file_clock_pass() -> None:
    """Wait until a change gets a later ctime than all before it. Older kernels stamp files by the tick."""
    probe = memory_file()
    try:
        before = os.fstat(probe).st_ctime_ns
        os.utime(probe)
        while os.fstat(probe).st_ctime_ns == before:
            time.sleep(0.0003)
            os.utime(probe)
    finally:
        os.close(probe)
