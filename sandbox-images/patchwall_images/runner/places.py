"""Brings the writable places to a wanted state, touching only what differs from it."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from patchwall_images.runner.files import BUILD, HOME, TMP, WORK, content, empty, entries, remove, renew, walk
from patchwall_images.runner.kernel import let_file_clock_pass
from patchwall_images.runner.watches import OpenWatch, WriteWatch
from patchwall_images.runner.wire import CHUNK_BYTES

Spec = tuple[int, str, int]
"""A mode, a blob id, and an mtime in nanoseconds: 0 for "newer than every product"."""
Stamp = tuple[int, int]

CACHE_BYTES = 16 << 20
_BACKDATE_NS = 2 * 10**9


def _stamp(status: os.stat_result) -> Stamp:
    """Unlike size and mtime, no process can choose these."""
    return status.st_ino, status.st_ctime_ns


class Places:
    def __init__(self, uid: int) -> None:
        self._owner = uid if uid != os.geteuid() else None
        self._wanted: dict[str, Spec] = {}
        self._placed: dict[str, tuple[int, str, Stamp]] = {}
        self._folders: dict[str, tuple[int | None, Stamp]] = {}
        self._watch = WriteWatch()
        self._cache: dict[str, bytes] = {}
        self._cached_bytes = 0
        self._floor_ns = self._fresh_ns = 0
        for place in (WORK, BUILD):
            self._own(place)

    def want(self, changes: dict[str, Spec | None]) -> None:
        for path, spec in changes.items():
            if spec:
                self._wanted[path] = (spec[0], spec[1], spec[2])
            else:
                self._wanted.pop(path, None)

    def sweep(self, floor_ns: int) -> list[str]:
        """Remove whatever is unwanted or altered. The paths returned need their content from the worker."""
        self._choose_fresh_time(floor_ns)
        self._empty_scratch()
        self._distrust_written()
        folders = self._wanted_folders()
        placed, self._placed = self._placed, {}
        known, self._folders = self._folders, {}
        for place in (WORK, BUILD):
            if not self._sweep(place, os.lstat(place), folders, placed, known):
                empty(place)
                renew(place, 0o755)
        for folder in sorted(folders - self._folders.keys()):
            if folder not in (WORK, BUILD):
                os.mkdir(folder)
                self._own(folder)
            self._folders[folder] = (self._watch.add(folder), (0, 0))
        missing = []
        for path, (mode, blob, _) in self._wanted.items():
            if path in self._placed or stat.S_ISDIR(mode):
                continue
            if blob in self._cache:
                self.place(path, [self._cache[blob]])
            else:
                missing.append(path)
        return missing

    def place(self, path: str, chunks: Iterable[bytes]) -> None:
        mode, blob, mtime_ns = self._wanted[path]
        if stat.S_ISLNK(mode):
            os.symlink(b"".join(chunks), os.fsencode(path))
        else:
            with open(path, "xb") as file:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
                for index, chunk in enumerate(chunks):
                    file.write(chunk)
                    if index == 0 and len(chunk) < CHUNK_BYTES:
                        self._remember(blob, chunk)
        self._own(path)
        self._placed[path] = (mode, blob, self._date(path, mtime_ns or self._fresh_ns))

    def seal(self) -> None:
        """From here on, any change is the sandboxed code's."""
        self._folders = {path: (watch, _stamp(os.lstat(path))) for path, (watch, _) in self._folders.items()}
        self._watch.written()
        self._watch.forget_all_but({watch for watch, _ in self._folders.values()})
        let_file_clock_pass()

    def watch_opens(self) -> OpenWatch:
        return OpenWatch([folder for folder in self._folders if f"{folder}/".startswith(f"{WORK}/")])

    def survey(self, most_bytes: int) -> dict[str, tuple[int, str, int, int]] | None:
        """Mode, blob, mtime and size of all that is in WORK and BUILD; None if that is too much to keep."""
        self._distrust_written()
        found = [item for place in (WORK, BUILD) for item in walk(place)]
        # Sparse files take no room here, but would in a copy.
        if sum(status.st_size for _, status in found if stat.S_ISREG(status.st_mode)) > most_bytes:
            return None
        now_ns, survey = time.time_ns(), {}
        placed, self._placed = self._placed, {}
        self._folders = {place: self._adopt_folder(place) for place in (WORK, BUILD)}
        for path, status in found:
            if stat.S_ISDIR(status.st_mode):
                self._folders[path] = self._adopt_folder(path)
                survey[path] = (stat.S_IFDIR, "", 0, 0)
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                record = placed.get(path)
                if not record or record[2] != _stamp(status):
                    record = (_product_mode(status), _digest(content(path, CHUNK_BYTES)), _stamp(status))
                if record[0] == status.st_mode or stat.S_ISLNK(status.st_mode):
                    self._placed[path] = record
                survey[path] = (record[0], record[1], max(1, min(status.st_mtime_ns, now_ns)), status.st_size)
        let_file_clock_pass()
        return survey

    def _adopt_folder(self, folder: str) -> tuple[int | None, Stamp]:
        return self._watch.add(folder), (0, 0)

    def _sweep(
        self,
        folder: str,
        status: os.stat_result,
        wanted: set[str],
        placed: dict[str, tuple[int, str, Stamp]],
        known: dict[str, tuple[int | None, Stamp]],
    ) -> bool:
        """False if nothing in the folder can be trusted."""
        watch, stamp = known.get(folder, (None, None))
        if watch is None or folder not in wanted:
            return False
        if stamp != _stamp(status):
            renew(folder, 0o755)
            if self._watch.add(folder) != watch:
                return False
        self._folders[folder] = known[folder]
        for path, inner in entries(folder):
            if stat.S_ISDIR(inner.st_mode):
                stays = self._sweep(path, inner, wanted, placed, known)
            else:
                stays = self._stays(path, inner, placed.pop(path, None))
            if not stays:
                remove(path, inner)
        return True

    def _stays(self, path: str, status: os.stat_result, record: tuple[int, str, Stamp] | None) -> bool:
        spec = self._wanted.get(path)
        if not spec or record != (spec[0], spec[1], _stamp(status)):
            return False
        dated_right = status.st_mtime_ns == spec[2] if spec[2] else status.st_mtime_ns > self._floor_ns
        self._placed[path] = (
            record if dated_right else (*spec[:2], self._date(path, spec[2] or self._fresh_ns))
        )
        return True

    def _choose_fresh_time(self, floor_ns: int) -> None:
        time.sleep(min(max(floor_ns - time.time_ns(), 0) / 1e9, 1))
        # With no products, a date in the past spares a later edit the wait for the next second.
        self._fresh_ns = max(time.time_ns(), floor_ns + 1) if floor_ns else time.time_ns() - _BACKDATE_NS
        self._floor_ns = floor_ns

    def _empty_scratch(self) -> None:
        for folder in (TMP, "/dev/shm"):
            empty(folder)
            renew(folder, 0o1777)
        with suppress(FileNotFoundError):
            empty("/dev/mqueue")
        os.mkdir(HOME)
        self._own(HOME)

    def _distrust_written(self) -> None:
        written = self._watch.written()
        if written is None:
            self._placed.clear()
        for path in written or ():
            self._placed.pop(path, None)
        if unwatched := {path for path, (watch, _) in self._folders.items() if watch is None}:
            self._placed = {p: r for p, r in self._placed.items() if p.rpartition("/")[0] not in unwatched}

    def _wanted_folders(self) -> set[str]:
        folders = {WORK, BUILD}
        for path, spec in self._wanted.items():
            folder = path if spec[0] == stat.S_IFDIR else path.rpartition("/")[0]
            while folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return folders

    def _remember(self, blob: str, data: bytes) -> None:
        if blob not in self._cache and self._cached_bytes < CACHE_BYTES:
            self._cache[blob] = data
            self._cached_bytes += len(data) + 200

    def _own(self, path: str) -> None:
        if self._owner is not None:
            os.lchown(path, self._owner, self._owner)

    @staticmethod
    def _date(path: str, mtime_ns: int) -> Stamp:
        os.utime(path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)
        return _stamp(os.lstat(path))


def _product_mode(status: os.stat_result) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else stat.S_IFREG | status.st_mode & 0o777 | 0o600


def _digest(chunks: Iterator[bytes]) -> str:
    import hashlib  # slow to load, and most sandboxes never keep a build

    digest = hashlib.blake2b(digest_size=24)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
