"""Which files are opened, by whatever process, as the kernel tells it."""

import os
import struct
from collections.abc import Collection

from patchwall_images.runner.kernel import libc

_IN_CLOSE_WRITE, _IN_OPEN, _IN_OVERFLOW, _IN_ISDIR = 0x8, 0x20, 0x4000, 0x4000_0000
_EVENT = struct.Struct("iIII")
_MOST_PATHS = 200_000


class _Watch:
    def __init__(self, mask: int) -> None:
        self.events: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._mask = mask
        self._folders: dict[int, str] = {}

    def add(self, folder: str) -> int | None:
        """A number that stands for this very folder, or None if the kernel has no watch to spare."""
        number: int = libc.inotify_add_watch(self.events, os.fsencode(folder), self._mask)
        if number < 0:
            return None
        self._folders[number] = folder
        return number

    def _batch(self) -> set[str] | None:
        """None if there were too many to tell. A folder's path ends in a slash."""
        events, at, paths = os.read(self.events, 1 << 16), 0, set()
        while at < len(events):
            number, mask, _, length = _EVENT.unpack_from(events, at)
            at += _EVENT.size + length
            if mask & _IN_OVERFLOW:
                return None
            if number in self._folders:
                name = os.fsdecode(events[at - length : at].rstrip(b"\0"))
                paths.add(f"{self._folders[number]}/{name}{'/' * bool(name and mask & _IN_ISDIR)}")
        return paths

    def _since_last(self) -> set[str] | None:
        paths, overflowed = set[str](), False
        while self.events >= 0:
            try:
                batch = self._batch()
            except BlockingIOError:
                break
            overflowed |= batch is None
            paths.update(batch or ())
        return None if overflowed else paths


class WriteWatch(_Watch):
    """Tells which files were opened for writing. On tmpfs, a write through mmap moves no time stamp."""

    def __init__(self) -> None:
        super().__init__(_IN_CLOSE_WRITE)

    def forget_all_but(self, numbers: Collection[int | None]) -> None:
        self._folders = {number: path for number, path in self._folders.items() if number in numbers}

    def written(self) -> set[str] | None:
        """Paths since the last call; None if there were too many to tell."""
        return self._since_last()


class OpenWatch(_Watch):
    """Tells what one command opens in some folders."""

    def __init__(self, folders: Collection[str]) -> None:
        super().__init__(_IN_OPEN)
        is_whole = all(self.add(folder) is not None for folder in folders)
        self._opened: set[str] | None = set() if is_whole else None

    def take(self) -> None:
        """The kernel's queue is short. It takes one batch, so that no flood can hide a limit."""
        self._keep(self._batch())

    def _keep(self, paths: set[str] | None) -> None:
        if paths is None or self._opened is None or len(self._opened) > _MOST_PATHS:
            self._opened = None
        else:
            self._opened |= paths

    def finish(self) -> list[str] | None:
        """None if some may be missing."""
        self._keep(self._since_last())
        if self.events >= 0:
            os.close(self.events)
        return None if self._opened is None else list(self._opened)
