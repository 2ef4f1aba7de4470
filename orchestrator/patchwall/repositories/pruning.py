"""Gives back the disk that mirrors and copied files take, less what stored traces need."""

import fcntl
import json
import shutil
import zlib
from collections.abc import Iterator, Set
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import select

from patchwall.repositories import open_use_lock, snapshots, store_name
from patchwall.store.database import Database
from patchwall.store.tables import traces
from patchwall_core.git import create_bare, git
from patchwall_core.objects import ObjectStore
from patchwall_core.settings import Settings

_REBUILT, _DOOMED = ".new", ".old"


def prune_repositories(settings: Settings, before: float) -> int | None:
    """The bytes freed. None while another process uses the folder, since it remembers what is there."""
    folder = settings.home.absolute() / "repositories"
    if not folder.is_dir():
        return 0
    with open_use_lock(folder) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        size, needed = _size(folder), _needed_trees(settings)
        for leftover in [*folder.glob(f"*/*{_REBUILT}"), *folder.glob(f"*/*{_DOOMED}")]:
            shutil.rmtree(leftover)
        for mirror in list(folder.glob("mirrors/*/")):
            if mirror.stat().st_mtime < before:
                _replace(mirror, None)
        for store in list(folder.glob("objects/*/")):
            _replace(store, _copy_with_only(store, needed.get(store.name, set())))
        return max(size - _size(folder), 0)


def _needed_trees(settings: Settings) -> dict[str, set[str]]:
    needed: dict[str, set[str]] = {}
    for inputs in _stored_inputs(settings):
        trees = filter(None, (inputs["base_tree"], inputs.get("patched_tree")))
        needed.setdefault(store_name(inputs["repo"]), set()).update(trees)
    return needed


def _stored_inputs(settings: Settings) -> Iterator[dict[str, str]]:
    seen = set()
    with closing(Database.open(settings)) as database, database.read() as db:
        for document in db.execute(select(traces.c.document).execution_options(yield_per=100)).scalars():
            trace = json.loads(zlib.decompress(document))
            seen.add(trace["id"])
            yield trace["inputs"]
    # These are of another database, if this command lacks the server's PATCHWALL_DATABASE_URL.
    for path in settings.home.glob("traces/*.json"):
        if path.stem not in seen:
            with suppress(ValueError, KeyError):
                yield json.loads(path.read_bytes())["inputs"]


def _copy_with_only(path: Path, trees: Set[str]) -> Path | None:
    """A copy, since a deletion that stopped halfway would leave trees without their files."""
    with closing(ObjectStore(path)) as store:
        wanted = trees | snapshots.uploaded_trees(store)
        present = wanted - set(store.missing(list(wanted)))
    if not present:
        return None
    create_bare(copy := path.with_suffix(_REBUILT))
    roots = "".join(f"{tree}\n" for tree in present).encode()
    git("pack-objects", "--revs", "--quiet", str(copy / "objects/pack/pack"), cwd=path, stdin=roots)
    if (path / "uploads").is_dir():
        shutil.copytree(path / "uploads", copy / "uploads")
    return copy


def _replace(path: Path, successor: Path | None) -> None:
    doomed = path.rename(path.with_suffix(_DOOMED))
    if successor:
        successor.rename(path)
    shutil.rmtree(doomed)


def _size(folder: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
