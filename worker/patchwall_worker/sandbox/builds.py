"""Kept builds. Their files are stored by hash, so no path or link from a sandbox is ever made on the host."""

import json
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from patchwall_worker.sandbox import cache
from patchwall_worker.sandbox.layout import FOLDER, Layout, Survey, folders_of

Fetch = Callable[[list[str]], Iterable[tuple[str, bytes]]]
"""From paths to their chunks, in order. Each file has at least one."""

_MANIFEST = "files.json"
_UNUSED_SECONDS = 14 * 24 * 3600
_EVICT_EVERY_SECONDS = 30


@dataclass(frozen=True)
class Build:
    folder: Path
    sources: Survey
    products: Survey

    def chunks(self, path: str, size: int) -> Iterator[bytes]:
        _, blob, _, whole_size = self.products[path]
        with (self.folder / blob).open("rb") as file:
            if os.fstat(file.fileno()).st_size != whole_size:
                raise FileNotFoundError(f"{file.name} was cut short, as by a power failure")
            while len(chunk := file.read(size)) == size:
                yield chunk
            yield chunk


@lru_cache(maxsize=4)
def _load(folder: Path, version: tuple[int, int]) -> Build:
    return Build(folder, *json.loads((folder / _MANIFEST).read_bytes()))


class Builds:
    def __init__(self, cache_folder: Path, most_bytes: int) -> None:
        self.folder, self._most_bytes = cache_folder / "builds", most_bytes
        self._added_bytes, self._evicted_at = 0, float("-inf")

    def has(self, key: str) -> bool:
        return cache.use(self.folder / key)

    def get(self, key: str) -> Build | None:
        try:
            status = (self.folder / key / _MANIFEST).stat()
            return _load(self.folder / key, (status.st_ino, status.st_mtime_ns)) if self.has(key) else None
        except (FileNotFoundError, ValueError):
            return None

    def forget(self, key: str) -> None:
        cache.discard(self.folder / key)

    def put(self, key: str, survey: Survey, tree: Layout, fetch: Fetch, earlier: Build | None) -> None:
        sources = {p: found for p, found in survey.items() if p in tree and tree[p][:2] == tuple(found[:2])}
        folders = folders_of(tree)
        products = {p: found for p, found in survey.items() if p not in tree and p not in folders}
        manifest = json.dumps([sources, products]).encode()
        size = len(manifest) + sum(found[3] for found in products.values())
        if size > self._most_bytes:
            self.forget(key)
            return
        draft = cache.private_folder(cache.private_folder(self.folder) / f"new-{secrets.token_hex(8)}")
        try:
            _store_products(draft, products, fetch, earlier)
            (draft / _MANIFEST).write_bytes(manifest)
            cache.complete(draft, size)
            self.forget(key)
            with suppress(OSError):  # another worker has just kept the same
                draft.rename(self.folder / key)
        finally:
            cache.discard(draft)
        self._evict_if_due(size)

    def evict(self, before: float) -> list[cache.Entry]:
        return cache.evict(self.folder, self._most_bytes, before, cache.discard)

    def _evict_if_due(self, added_bytes: int) -> None:
        """Listing every build costs more than keeping a small one."""
        self._added_bytes += added_bytes
        overdue = time.monotonic() > self._evicted_at + _EVICT_EVERY_SECONDS
        if overdue or self._added_bytes > self._most_bytes / 20:
            self._added_bytes, self._evicted_at = 0, time.monotonic()
            self.evict(time.time() - _UNUSED_SECONDS)


def _store_products(draft: Path, products: Survey, fetch: Fetch, earlier: Build | None) -> None:
    paths = {found[1]: path for path, found in products.items() if found[0] != FOLDER[0]}
    if not all(blob.isalnum() for blob in paths):
        raise ValueError("a runner gave a blob id that is no hash")
    for blob in list(paths):
        if earlier:
            with suppress(OSError):
                os.link(earlier.folder / blob, draft / blob)
                del paths[blob]
    for path, chunk in fetch(list(paths.values())) if paths else ():
        with (draft / products[path][1]).open("ab") as file:
            file.write(chunk)
