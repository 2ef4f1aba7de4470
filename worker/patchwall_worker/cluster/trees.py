"""The worker's cache of trees: one object store for each base, the least recently used removed first."""

import shutil
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from patchwall_core.objects import ObjectStore
from patchwall_core.tree import Tree

Fetch = Callable[[str, ObjectStore], None]

_OPEN_STORES = 16
_FETCHES_BETWEEN_MEASUREMENTS = 20
"""A store gains a few small files with each patch, and walking them all each time would add up."""


@dataclass
class _Shelf:
    path: Path
    size: int = 0
    store: ObjectStore | None = None
    fetches: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def close(self) -> None:
        if self.store:
            self.store.close()
            self.store = None


class TreeCache:
    """What running attempts hold stays, even past the limit."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._limit = folder, limit_bytes
        self._lock = threading.Lock()
        self._holders: Counter[str] = Counter()
        _remove_half_written(folder)
        kept = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)
        self._shelves = OrderedDict((path.name, _Shelf(path, _disk_use(path))) for path in kept)

    @contextmanager
    def holding(self, base: str) -> Iterator[None]:
        with self._lock:
            self._holders[base] += 1
            self._shelves.setdefault(base, _Shelf(self._folder / base))
            self._shelves.move_to_end(base)
        try:
            yield
        finally:
            with self._lock:
                self._holders -= Counter([base])
                self._trim()

    def tree(self, base: str, tree_id: str, fetch: Fetch) -> Tree:
        """The base, or a tree that comes as a difference from it. Call it while `holding` the base."""
        shelf = self._shelves[base]
        with shelf.lock:
            store = shelf.store = shelf.store or ObjectStore(shelf.path)
            for wanted in (base, tree_id):
                if not store.has(wanted):
                    try:
                        fetch(wanted, store)
                    except Exception:
                        _remove_half_written(shelf.path)
                        raise
                    if shelf.fetches % _FETCHES_BETWEEN_MEASUREMENTS == 0:
                        shelf.size = _disk_use(shelf.path)
                    shelf.fetches += 1
        return store.tree(tree_id)

    def close(self) -> None:
        with self._lock:
            for shelf in self._shelves.values():
                shelf.close()

    def _trim(self) -> None:
        excess = sum(shelf.size for shelf in self._shelves.values()) - self._limit
        idle = [(base, shelf) for base, shelf in self._shelves.items() if base not in self._holders]
        for _, shelf in idle[:-_OPEN_STORES]:
            shelf.close()
        for base, shelf in idle:
            if excess <= 0:
                break
            shelf.close()
            shutil.rmtree(shelf.path, ignore_errors=True)
            excess -= self._shelves.pop(base).size


def _remove_half_written(folder: Path) -> None:
    """What git leaves when the disk fills up or it is killed."""
    for path in folder.rglob("tmp_*"):
        path.unlink(missing_ok=True)


def _disk_use(folder: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
