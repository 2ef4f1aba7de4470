"""From a path, a URL or an upload to a base whose files we own."""

import fcntl
import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from patchwall.repositories import snapshots, swapping
from patchwall.repositories.base import Base
from patchwall.repositories.importing import import_commit
from patchwall.repositories.sources import FULL_ID, Source, open_source, public_name
from patchwall_core.git import create_bare
from patchwall_core.objects import ObjectStore

__all__ = ["Base", "Repositories", "public_name"]

_OPEN_STORES = 16
_CACHED_BASES = 1024
_REMOTE_SECONDS = 5.0
_ADDING = "adding.lock"


def store_name(repo: str) -> str:
    return hashlib.sha256(repo.encode("utf-8", "surrogateescape")).hexdigest()[:24]


def open_use_lock(folder: Path) -> IO[bytes]:
    """Whoever uses the folder shares this lock. Pruning needs it alone."""
    folder.mkdir(parents=True, exist_ok=True)
    return (folder / "use.lock").open("ab")


def try_alone(use_lock: IO[bytes]) -> bool:
    try:
        fcntl.flock(use_lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Repositories:
    """Thread safe. Nothing is ever written to a repository of the user's."""

    def __init__(self, home: Path) -> None:
        self._home = home.absolute() / "repositories"
        self._lock = threading.Lock()
        self._use_lock: IO[bytes] | None = None
        self._source_locks: dict[str, threading.Lock] = {}
        self._stores: dict[str, ObjectStore] = {}
        self._open: OrderedDict[str, ObjectStore] = OrderedDict()
        self._sources: dict[str, Source] = {}
        self._commits: dict[tuple[str, ...], tuple[str, float]] = {}
        self._bases: dict[tuple[str, str, str], Base] = {}

    def resolve(
        self, source: str, revision: str = "HEAD", trusted_refs: Sequence[str] = (), name: str | None = None
    ) -> Base:
        """With `trusted_refs`, the commit must be reachable from a ref that matches one of them."""
        with self._lock:
            lock = self._source_locks.setdefault(source, threading.Lock())
        with lock:
            opened = self.source(source)
            commit = self._commit(opened, revision, trusted_refs)
            key = (repo := name or opened.name, commit, opened.subfolder)
            if base := self._bases.get(key):
                return base
            imported = import_commit(opened, commit, self.objects(repo))
            version, day = opened.describe(commit), opened.day_of(commit)
            base = Base(repo, commit, imported.tree, version, opened.subfolder, day)
            if imported.complete:  # else the user may yet fetch what it lacks
                self._keep(key, base)
            return base

    def source(self, source: str) -> Source:
        self._hold()
        key = f"{Path.cwd()}\0{source}"
        if key not in self._sources:
            self._sources[key] = open_source(source, self._home / "mirrors")
        return self._sources[key]

    def objects(self, repo: str) -> ObjectStore:
        self._hold()
        with self._lock:
            if repo not in self._stores:
                swapping.complete_swap(folder := self._home / "objects" / store_name(repo))
                self._stores[repo] = ObjectStore(folder)
            store = self._open[repo] = self._stores[repo]
            self._open.move_to_end(repo)
            idle = self._open.popitem(last=False)[1] if len(self._open) > _OPEN_STORES else None
        if idle:
            idle.close()
        return store

    def export_base(self, base: Base) -> Iterator[bytes]:
        """A snapshot: the base's files without history, and without the name of its repository."""
        return snapshots.export(base, self.objects(base.repo))

    def import_base(self, name: str, chunks: Iterable[bytes]) -> Base:
        """Store a snapshot, or the HEAD of a git bundle, as a base of the repository `name`."""
        return snapshots.receive(name, iter(chunks), self.objects(name))

    def imported(self, name: str, revision: str = "HEAD") -> Base | None:
        """An uploaded base by its commit, or the latest for HEAD."""
        return snapshots.find(name, revision, self.objects(name))

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Hold this from the first look at a base until the job that names its trees is committed."""
        self._hold()
        with (self._home / _ADDING).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Keeps out all who add, so that files can be removed. False if another process uses the folder."""
        self._hold()
        use_lock = self._use_lock
        assert use_lock
        with (self._home / _ADDING).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield try_alone(use_lock)
            finally:
                self._bases.clear()
                fcntl.flock(use_lock, fcntl.LOCK_SH)

    def swap(self, folder: Path) -> Path:
        """Replace a store by its successor, and give the old folder."""
        with self._lock:
            doomed = swapping.swap(folder)
            for store in (store for store in self._stores.values() if store.path == folder):
                create_bare(folder)
                store.close()
        return doomed

    def close(self) -> None:
        with self._lock:
            stores = list(self._stores.values())
            use_lock, self._use_lock = self._use_lock, None
        for store in stores:
            store.close()
        if use_lock:
            use_lock.close()

    def _hold(self) -> None:
        with self._lock:
            if self._use_lock is None:
                self._use_lock = open_use_lock(self._home)
                fcntl.flock(self._use_lock, fcntl.LOCK_SH)

    def _commit(self, source: Source, revision: str, trusted_refs: Sequence[str]) -> str:
        """A local name is looked up each time, since it may have moved. A batch fetches a remote once."""
        key = (str(source.folder), revision, *trusted_refs)
        commit, expiry = self._commits.get(key, ("", 0.0))
        if time.monotonic() >= expiry:
            commit = source.commit(revision, trusted_refs)
            fixed = FULL_ID.fullmatch(revision) and not trusted_refs
            lifetime = float("inf") if fixed else _REMOTE_SECONDS if source.url else 0
            if len(self._commits) >= _CACHED_BASES:
                self._commits.clear()
            self._commits[key] = commit, time.monotonic() + lifetime
        return commit

    def _keep(self, key: tuple[str, str, str], base: Base) -> None:
        if len(self._bases) >= _CACHED_BASES:
            self._bases.clear()
        self._bases[key] = base
