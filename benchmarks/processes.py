"""What a running process has used, read from /proc."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path


def _own_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid: int) -> float:
    """In user and kernel mode, with its children, whether they run or have ended."""
    total = _own_seconds(pid)
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    for child in children:
        with suppress(FileNotFoundError, ProcessLookupError):
            total += _own_seconds(int(child))
    return total


def megabytes(pid: int, *, peak: bool = False) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status)[1]) // 1024
