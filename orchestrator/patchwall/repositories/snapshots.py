"""A base on its way to a cluster: one line of JSON, then a git pack of its files."""

import io
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from pydantic import Field, ValidationError

from patchwall.repositories.base import Base
from patchwall.repositories.importing import check_paths, import_commit
from patchwall.repositories.sources import FULL_ID, Source, mirror
from patchwall_core.errors import Fault, UsageError
from patchwall_core.files import write_atomically
from patchwall_core.git import spooled
from patchwall_core.objects import ObjectStore
from patchwall_core.records import Record, Text
from patchwall_core.tree import SUBMODULE

_AGAIN = "Upload it again, as a snapshot from `patchwall` or as `git bundle create FILE HEAD`."


class _Header(Record):
    patchwall_snapshot: Literal[1]
    commit: str = Field(pattern=f"^{FULL_ID.pattern}$")
    tree: str = Field(pattern=f"^{FULL_ID.pattern}$")
    version: Text | None = None
    subfolder: Text = ""
    day: date | None = None


def export(base: Base, store: ObjectStore) -> Iterator[bytes]:
    return chain([_header(base) + b"\n"], store.pack(base.tree))


def receive(name: str, chunks: Iterator[bytes], store: ObjectStore) -> Base:
    with spooled(chunks, store.path) as file:
        first = file.readline(io.DEFAULT_BUFFER_SIZE)
        try:
            bundle = first.startswith((b"# v2 git bundle", b"# v3 git bundle"))
            base = _bundle(name, first, file, store) if bundle else _snapshot(name, first, file, store)
        except Fault as failure:
            raise UsageError(f"The upload is damaged or cut short: {failure.message} {_AGAIN}") from None
    for label in (base.commit, "HEAD"):
        write_atomically(store.path / "uploads" / label, _header(base))
    return base


def find(name: str, revision: str, store: ObjectStore) -> Base | None:
    path = store.path / "uploads" / revision
    if (revision == "HEAD" or FULL_ID.fullmatch(revision)) and path.exists():
        return _base(name, path.read_bytes())
    return None


def uploaded_trees(store: ObjectStore) -> set[str]:
    labels = (path for path in store.path.glob("uploads/*") if FULL_ID.fullmatch(path.name))
    return {_Header.model_validate_json(path.read_bytes()).tree for path in labels}


def _snapshot(name: str, header: bytes, file: IO[bytes], store: ObjectStore) -> Base:
    base = _base(name, header)
    store.unpack(_rest(file))
    entries = store.tree(base.tree).entries
    check_paths(entries)
    if store.missing([entry.blob for entry in entries.values() if entry.mode != SUBMODULE]):
        raise UsageError(f"The snapshot lacks some of its files. {_AGAIN}")
    return base


def _bundle(name: str, first: bytes, file: IO[bytes], store: ObjectStore) -> Base:
    with tempfile.TemporaryDirectory(dir=store.path) as folder:
        path = Path(folder, "upload.bundle")
        with path.open("wb") as copy:
            copy.writelines(chain([first], _rest(file)))
        fetched = mirror(str(path), Path(folder))
        try:
            heads = fetched.git("bundle", "list-heads", str(path)).decode(errors="replace").split()[1::2]
            commit = fetched.commit("HEAD" if "HEAD" in heads or len(heads) != 1 else heads[0])
        except UsageError:
            raise UsageError(f"The bundle is damaged, is not whole, or has no HEAD. {_AGAIN}") from None
        # Without its URL it is read as a local repository, so no address in the upload is fetched.
        source = Source(fetched.folder, name)
        tree = import_commit(source, commit, store).tree
        return Base(name, commit, tree, source.describe(commit), day=source.day_of(commit))


def _rest(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 2**20), b"")


def _header(base: Base) -> bytes:
    return _Header(patchwall_snapshot=1, **asdict(base)).model_dump_json().encode()


def _base(name: str, line: bytes) -> Base:
    try:
        header = _Header.model_validate_json(line)
    except ValidationError:
        raise UsageError(f"The upload is neither a snapshot nor a git bundle. {_AGAIN}") from None
    return Base(name, header.commit, header.tree, header.version, header.subfolder, header.day)
