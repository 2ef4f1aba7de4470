"""Whether the folders that a process writes to have room."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from patchwall_core.settings import EnvironmentSettings


class DiskSettings(EnvironmentSettings):
    min_free_mb: int | None = Field(default=None, ge=0)
    """With less, a disk counts as full. By default a twentieth of the disk, and at most 1,024."""


class Disk(NamedTuple):
    free_mb: int
    """Of the fullest."""
    trouble: str | None = None


def check_disk(folders: Iterable[Path], min_free_mb: int | None) -> Disk:
    found = []
    for folder in folders:
        try:
            # Free space does not show a read-only mount, a quota or a lack of inodes.
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(b"\0")
            usage = shutil.disk_usage(folder)
        except OSError as error:
            return Disk(0, f"{folder} cannot be written: {error.strerror}.")
        free = usage.free >> 20
        if free < (least := _least_mb(usage.total, min_free_mb)):
            return Disk(free, f"{folder} has {free:,} MB free, and PATCHWALL_MIN_FREE_MB asks for {least:,}.")
        found.append(free)
    return Disk(min(found))


def lacking_bytes(folder: Path, min_free_mb: int | None) -> int:
    """How much must be freed before the folder's disk passes the check."""
    folder.mkdir(parents=True, exist_ok=True)
    usage = shutil.disk_usage(folder)
    return max(0, (_least_mb(usage.total, min_free_mb) << 20) - usage.free)


def _least_mb(total_bytes: int, min_free_mb: int | None) -> int:
    return min(total_bytes // 20 >> 20, 1024) if min_free_mb is None else min_free_mb
