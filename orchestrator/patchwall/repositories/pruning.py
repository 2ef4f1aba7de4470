"""Gives back the disk that mirrors and copied files take, less what stored traces need."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import ColumnElement, select

from patchwall.repositories import Repositories, open_use_lock, snapshots, store_name, swapping, try_alone
from patchwall.repositories.tree_store import trees_of
from patchwall.store.database import Database
from patchwall.store.documents import unpack
from patchwall.store.tables import jobs, traces
from patchwall_core.git import create_bare, git
from patchwall_core.objects import ObjectStore
from patchwall_core.settings import Settings
from patchwall_core.trace import Trace

_CLOCKS_DIFFER_SECONDS = 600
Needed = defaultdict[str, set[str]]
"""Trees, by the name of their store."""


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
            needed = _needed(_all_traces(database, settings.home), Needed(set))
        _rebuild(folder, needed, swapping.swap)
        for mirror in list(folder.glob("mirrors/*/")):
            if mirror.stat().st_mtime < before:
                shutil.rmtree(swapping.swap(mirror))
        return max(size - _size(folder), 0)


def prune_in_use(database: Database, repositories: Repositories, home: Path) -> bool:
    """The same for an orchestrator's own folder, but for the mirrors. Submissions wait while it copies."""
    since = database.clock() - _CLOCKS_DIFFER_SECONDS
    needed = _needed(_all_traces(database, home), Needed(set))
    with repositories.alone() as is_alone:
        if is_alone:
            changed = _stored(database, jobs.c.finished_at.is_(None) | (jobs.c.finished_at > since))
            _rebuild(home.absolute() / "repositories", _needed(changed, needed), repositories.swap)
        return is_alone


def _rebuild(folder: Path, needed: Needed, swap: Callable[[Path], Path]) -> None:
    swapping.clear_up(folder)
    for store in list(folder.glob("objects/*/")):
        _copy_with_only(store, needed[store.name])
        shutil.rmtree(swap(store))


def _needed(stored: Iterable[Trace], needed: Needed) -> Needed:
    for trace in stored:
        needed[store_name(trace.inputs.repo)] |= trees_of(trace)
    return needed


def _all_traces(database: Database, home: Path) -> Iterator[Trace]:
    seen = set()
    for trace in _stored(database):
        seen.add(trace.id)
        yield trace
    # These are of another database, if this command lacks the server's PATCHWALL_DATABASE_URL.
    for path in home.glob("traces/*.json"):
        if path.stem not in seen:
            with suppress(ValueError, FileNotFoundError):
                yield Trace.model_validate_json(path.read_bytes())


def _stored(database: Database, *wanted: ColumnElement[bool]) -> Iterator[Trace]:
    page = select(traces).join(jobs, jobs.c.seq == traces.c.job).where(*wanted).order_by(jobs.c.seq)
    with database.read() as db:
        last = 0
        while rows := db.execute(page.where(jobs.c.seq > last).limit(100)).all():
            last = rows[-1].job
            yield from (unpack(Trace, row.document) for row in rows)


def _copy_with_only(path: Path, trees: Set[str]) -> None:
    """A copy, since a deletion that stopped halfway would leave trees without their files."""
    with closing(ObjectStore(path)) as store:
        wanted = trees | snapshots.uploaded_trees(store)
        present = wanted - set(store.missing(list(wanted)))
    if not present:
        return
    create_bare(copy := swapping.successor_of(path))
    roots = "".join(f"{tree}\n" for tree in present).encode()
    git("pack-objects", "--revs", "--quiet", str(copy / "objects/pack/pack"), cwd=path, stdin=roots)
    if (path / "uploads").is_dir():
        shutil.copytree(path / "uploads", copy / "uploads")


def _size(folder: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))
