"""Gives back the disk that mirrors and copied files take, less what stored traces need."""

import json
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, select

from patchwall.repositories import Repositories, open_use_lock, snapshots, store_name, try_alone
from patchwall.store.database import Database
from patchwall.store.tables import jobs, traces
from patchwall_core.git import create_bare, git
from patchwall_core.objects import ObjectStore
from patchwall_core.settings import Settings

_REBUILT, _DOOMED = ".new", ".old"
_CLOCKS_DIFFER_SECONDS = 600


def prune_repositories(settings: Settings, before: float) -> int | None:
    """The bytes freed. None while another process uses the folder, since it remembers what is there."""
    folder = settings.home.absolute() / "repositories"
    if not folder.is_dir():
        return 0
    with open_use_lock(folder) as lock:
        if not try_alone(lock):
            return None
        size = _size(folder)
        with closing(Database.open(settings)) as database:
            needed = _needed_trees(_all_inputs(database, settings.home))
        _rebuild(folder, needed)
        for mirror in list(folder.glob("mirrors/*/")):
            if mirror.stat().st_mtime < before:
                _replace(mirror, None)
        return max(size - _size(folder), 0)


def prune_in_use(database: Database, repositories: Repositories, home: Path) -> bool:
    """The same for an orchestrator's own folder, but for the mirrors. Submissions wait while it copies."""
    started = database.clock()
    needed = _needed_trees(_all_inputs(database, home))
    with repositories.alone() as is_alone:
        if is_alone:
            changed = jobs.c.finished_at.is_(None) | (jobs.c.finished_at > started - _CLOCKS_DIFFER_SECONDS)
            for store, trees in _needed_trees(
                trace["inputs"] for trace in _traces(database, changed)
            ).items():
                needed.setdefault(store, set()).update(trees)
            _rebuild(home.absolute() / "repositories", needed, repositories.reopen)
        return is_alone


def _rebuild(
    folder: Path, needed: dict[str, set[str]], replaced: Callable[[Path], None] = lambda _: None
) -> None:
    for leftover in [*folder.glob(f"*/*{_REBUILT}"), *folder.glob(f"*/*{_DOOMED}")]:
        shutil.rmtree(leftover)
    for store in list(folder.glob("objects/*/")):
        _replace(store, _copy_with_only(store, needed.get(store.name, set())), replaced)


def _needed_trees(stored: Iterable[dict[str, str]]) -> dict[str, set[str]]:
    needed: dict[str, set[str]] = {}
    for inputs in stored:
        trees = filter(None, (inputs["base_tree"], inputs.get("patched_tree")))
        needed.setdefault(store_name(inputs["repo"]), set()).update(trees)
    return needed


def _all_inputs(database: Database, home: Path) -> Iterator[dict[str, str]]:
    seen = set()
    for trace in _traces(database):
        seen.add(trace["id"])
        yield trace["inputs"]
    # These are of another database, if this command lacks the server's PATCHWALL_DATABASE_URL.
    for path in home.glob("traces/*.json"):
        if path.stem not in seen:
            with suppress(ValueError, KeyError, FileNotFoundError):
                yield json.loads(path.read_bytes())["inputs"]


def _traces(database: Database, *wanted: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    page = (
        select(traces).join(jobs, jobs.c.seq == traces.c.job).where(*wanted).order_by(jobs.c.seq).limit(100)
    )
    with database.read() as db:
        last = 0
        while rows := db.execute(page.where(jobs.c.seq > last)).all():
            last = rows[-1].job
            yield from (json.loads(zlib.decompress(row.document)) for row in rows)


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


def _replace(path: Path, successor: Path | None, replaced: Callable[[Path], None] = lambda _: None) -> None:
    doomed = path.rename(path.with_suffix(_DOOMED))
    if successor:
        successor.rename(path)
    replaced(path)
    shutil.rmtree(doomed)


def _size(folder: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
