"""Folders on the worker's disk that threads and processes share, and that are evicted by age."""

import fcntl
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from patchwall_core.errors import SandboxLost

_RECORD = "entry.json"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Entry:
    path: Path
    bytes: int
    used_at: float


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def complete(entry: Path, size: int) -> None:
    (entry / _RECORD).write_text(json.dumps({"bytes": size}))


def use(entry: Path) -> bool:
    """Whether the entry is complete. If so, it becomes the last to be evicted."""
    try:
        os.utime(entry / _RECORD)
    except FileNotFoundError:
        return False
    return True


def entries(folder: Path) -> list[Entry]:
    """The oldest first. An incomplete one, of a process that is at work or has died, has no size."""
    found = []
    for path in folder.glob("*/"):
        with suppress(FileNotFoundError):
            try:
                record = path / _RECORD
                found.append(Entry(path, json.loads(record.read_bytes())["bytes"], record.stat().st_mtime))
            except (FileNotFoundError, ValueError):
                found.append(Entry(path, 0, path.stat().st_mtime))
    return sorted(found, key=lambda entry: entry.used_at)


def evict(folder: Path, most_bytes: int, before: float, remove: Callable[[Path], bool]) -> list[Entry]:
    """Remove entries that were last used before a time, and more until the rest fit."""
    found, removed = entries(folder), []
    total = sum(entry.bytes for entry in found)
    for entry in found:
        if (entry.used_at < before or (total > most_bytes and entry.bytes)) and remove(entry.path):
            total -= entry.bytes
            removed.append(entry)
    return removed


def discard(path: Path) -> bool:
    """Readers see all of the folder or nothing."""
    doomed = path.with_name(f"old-{secrets.token_hex(8)}")
    try:
        path.rename(doomed)
    except FileNotFoundError:
        return False
    (doomed / _RECORD).unlink(missing_ok=True)
    for folder, inner, _ in os.walk(doomed):
        for name in inner:
            if not os.path.islink(child := os.path.join(folder, name)):
                with suppress(OSError):
                    os.chmod(child, 0o700)  # Go's module cache, for one, is read-only
    shutil.rmtree(doomed, ignore_errors=True)
    return True


class FileLock:
    """Held against other threads and processes alike, until closed or until its process dies."""

    def __init__(self, path: Path) -> None:
        private_folder(path.parent)
        self._file = path.open("ab")

    def try_to_take(self, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(self._file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        self._file.close()


@contextmanager
def locked(path: Path, stop: Event, *, shared: bool = False) -> Iterator[None]:
    with closing(FileLock(path)) as lock:
        while not lock.try_to_take(shared=shared):
            if stop.wait(0.05):
                raise SandboxLost("The wait for an environment was stopped.", "Submit again.")
        yield
