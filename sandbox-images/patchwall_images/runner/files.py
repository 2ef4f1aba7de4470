"""Looking at and removing files that sandboxed code made, whatever their modes. No link is followed."""

import fnmatch
import os
import stat
from collections.abc import Iterator, Sequence

WORK, BUILD, TMP, HOME = "/work", "/build", "/tmp", "/tmp/home"
WRITABLE = (WORK, BUILD, TMP, "/dev/shm")


def entries(folder: str) -> list[tuple[str, os.stat_result]]:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, 0o755)
    with os.scandir(folder) as listing:
        return [(entry.path, entry.stat(follow_symlinks=False)) for entry in listing]


def walk(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    for path, status in entries(folder):
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            yield from walk(path)


def remove(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        empty(path)
        os.rmdir(path)
    else:
        os.unlink(path)


def empty(folder: str) -> None:
    for path, status in entries(folder):
        remove(path, status)


def renew(folder: str, mode: int) -> None:
    """Undo what can be stored on a folder itself."""
    os.chmod(folder, mode)
    for name in os.listxattr(folder):
        if not name.startswith("security."):
            os.removexattr(folder, name)
    os.utime(folder)


def matching(pattern: str) -> Iterator[tuple[str, os.stat_result]]:
    """Regular files in the writable places."""
    parts = pattern.strip("/").split("/")
    for place in WRITABLE:
        for rest in _after(parts, place.strip("/").split("/")):
            yield from _matching_in(place, rest)


def _after(parts: Sequence[str], names: Sequence[str]) -> list[Sequence[str]]:
    """What may remain of a pattern once it has matched `names`."""
    if not names or not parts:
        return [parts] if parts else []
    if parts[0] == "**":
        return _after(parts, names[1:]) + _after(parts[1:], names)
    if parts[0] == ".":
        return _after(parts[1:], names)
    return _after(parts[1:], names[1:]) if fnmatch.fnmatchcase(names[0], parts[0]) else []


def _matching_in(folder: str, parts: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    last = [part for part in parts if part not in ("**", ".")] or ["*"]
    for path, status in entries(folder):
        name = os.path.basename(path)
        if stat.S_ISDIR(status.st_mode):
            for rest in _after(parts, [name]):
                yield from _matching_in(path, rest)
        elif stat.S_ISREG(status.st_mode) and len(last) == 1 and fnmatch.fnmatchcase(name, last[0]):
            yield path, status


def content(path: str, chunk_bytes: int) -> Iterator[bytes]:
    """A file's bytes, or a link's target."""
    if os.path.islink(path):
        yield os.fsencode(os.readlink(path))
        return
    if not os.access(path, os.R_OK):
        os.chmod(path, 0o644)
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(chunk_bytes):
            yield chunk
