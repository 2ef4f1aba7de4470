"""Notices that a command has exceeded a limit. Where it can, the kernel stands behind with a hard one."""

import os
import resource
from collections.abc import Collection

from patchwall_images.runner.files import WRITABLE
from patchwall_images.runner.kernel import on_gvisor, other_processes, read_text
from patchwall_images.runner.wire import Header

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_INODE_BYTES = 1024
_COUNTERS = {
    "memory": ("oom_kill", ("memory.events", "memory/memory.oom_control")),
    "processes": ("max", ("pids.events", "pids/pids.events")),
}


def _field(path: str, name: str) -> int | None:
    rows = (row.split() for row in read_text(path).splitlines())
    return next((int(row[1]) for row in rows if row and row[0] == name), None)


class Limits:
    def __init__(self, settings: Header) -> None:
        self.memory_bytes: int = settings["memory_bytes"]
        self.processes: int = settings["processes"]
        self.disk_bytes: int = settings["disk_bytes"]
        self.output_bytes: int = settings["output_bytes"]
        self._counters = [
            (limit, path, name, count)
            for limit, (name, files) in _COUNTERS.items()
            for path in (f"/sys/fs/cgroup/{file}" for file in files)
            if settings["own_cgroup"] and (count := _field(path, name)) is not None
        ]

    def passed(self, spare: Collection[int]) -> str | None:
        for limit, path, name, count in self._counters:
            if _field(path, name) != count:
                return limit
        if self.disk_is_full():
            return "disk"
        tasks, resident = 0, {}
        for pid in other_processes(spare):
            if fields := read_text(f"/proc/{pid}/stat").rpartition(")")[2].split():
                tasks += int(fields[17])
                resident[pid] = int(fields[21]) * _PAGE_BYTES
        if tasks > self.processes:
            return "processes"
        if sum(resident.values()) > self.memory_bytes and _proportional(resident) > self.memory_bytes:
            return "memory"
        return None

    def peak_passed(self, usage: resource.struct_rusage) -> bool:
        """Catches a peak between two samples. A child starts with its parent's figure."""
        inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return usage.ru_maxrss > inherited and usage.ru_maxrss * 1024 > self.memory_bytes

    def disk_is_full(self) -> bool:
        return self.disk_bytes < sum(
            (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * _INODE_BYTES
            for disk in map(os.statvfs, WRITABLE)
        )


def _proportional(resident: dict[int, int]) -> int:
    """Pages that forked processes share count once. Slower to read than the resident size."""
    if on_gvisor():  # it knows no shares, but its totals are the sandbox's alone
        return (_field("/proc/meminfo", "AnonPages:") or 0) * 1024
    shares = {pid: _field(f"/proc/{pid}/smaps_rollup", "Pss:") for pid in resident}
    return sum(
        share * 1024 if share is not None else resident[pid] if os.path.exists(f"/proc/{pid}") else 0
        for pid, share in shares.items()
    )
