"""The files of jobs. On PostgreSQL they are in the database too, since orchestrators share no disk."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache

from sqlalchemy import ColumnElement, bindparam, select

from patchwall.repositories import Base, Repositories
from patchwall.store.database import Database
from patchwall.store.tables import packs, uploads
from patchwall_core.objects import ObjectStore
from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import Inputs

_TOUCH_SECONDS = 3600
_LATEST = select(uploads).where(uploads.c.repo == bindparam("repo")).order_by(uploads.c.at.desc()).limit(1)
_OF_COMMIT = _LATEST.where(uploads.c.commit == bindparam("commit"))


def trees_of(trace: Trace) -> set[str]:
    """All that a job's stages may ask for."""
    members = (member.tree for member in trace.pile.members) if trace.pile else ()
    own = (trace.inputs.base_tree, trace.inputs.patched_tree, trace.repair and trace.repair.start_tree)
    return {tree for tree in (*own, *members) if tree}


class TreeStore:
    def __init__(self, database: Database, repositories: Repositories) -> None:
        self._database = database
        self._repositories = repositories
        self.adding = repositories.adding
        self._keep_base = lru_cache(maxsize=1024)(lambda repo, tree, _hour: self._keep(repo, tree, ""))

    def objects(self, inputs: Inputs, *tree_ids: str) -> ObjectStore:
        """The repository's objects, with the job's base and these trees fetched if the database has them."""
        objects = self._repositories.objects(inputs.repo)
        self._restore(inputs.repo, inputs.base_tree, "")
        for tree in tree_ids:
            self._restore(inputs.repo, tree, inputs.base_tree)
        return objects

    def share(self, inputs: Inputs) -> None:
        """Call before a job that names these trees is committed."""
        self._keep_base(inputs.repo, inputs.base_tree, self._database.clock() // _TOUCH_SECONDS)
        if inputs.patched_tree:
            self._keep(inputs.repo, inputs.patched_tree, inputs.base_tree)

    def upload(self, name: str, chunks: Iterable[bytes]) -> Base:
        with self.adding():
            base = self._repositories.import_base(name, chunks)
        if self._database.shared:
            self._keep(name, base.tree, "")
            with self._database.write() as db:
                db.put(uploads, **asdict(base), at=db.now)
        return base

    def uploaded(self, name: str, revision: str = "HEAD") -> Base | None:
        """By its commit, or the latest for HEAD."""
        if not self._database.shared:
            return self._repositories.imported(name, revision)
        with self._database.read() as db:
            wanted = {"repo": name, "commit": revision}
            row = db.execute(_LATEST if revision == "HEAD" else _OF_COMMIT, wanted).first()
        if row is None:
            return None
        self._restore(name, row.tree, "")
        return Base(name, row.commit, row.tree, row.version, row.subfolder, row.day)

    def _keep(self, repo: str, tree: str, without: str) -> None:
        if not self._database.shared:
            return
        with self._database.write(slow=True, durable=not without) as db:  # a patch's job follows
            row = {"repo": repo, "tree": tree, "without": without, "used_at": db.now}
            for part, content in enumerate(self._repositories.objects(repo).pack(tree, without or None)):
                if not db.add(packs, {**row, "part": part, "content": content}):
                    db.execute(packs.update().where(_parts(repo, tree, without)).values(used_at=db.now))
                    break

    def _restore(self, repo: str, tree: str, without: str) -> None:
        objects = self._repositories.objects(repo)
        if not self._database.shared or objects.has(tree):
            return
        parts = _parts(repo, tree, without)
        with self._database.read() as db:
            numbers = db.execute(select(packs.c.part).where(parts).order_by(packs.c.part)).scalars().all()
            if numbers:
                content = select(packs.c.content).where(parts)
                objects.unpack(db.execute(content.where(packs.c.part == n)).scalar_one() for n in numbers)


def _parts(repo: str, tree: str, without: str) -> ColumnElement[bool]:
    return (packs.c.repo == repo) & (packs.c.tree == tree) & (packs.c.without == without)
