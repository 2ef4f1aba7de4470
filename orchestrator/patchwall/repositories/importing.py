"""Copies a commit's files into our store, so that they outlast the repository they came from."""

import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from patchwall.repositories import lfs
from patchwall.repositories.sources import URL, Source, mirror
from patchwall_core.diff import check_path
from patchwall_core.errors import BadPatch, UsageError
from patchwall_core.git import GitFailed
from patchwall_core.objects import ObjectStore
from patchwall_core.tree import SUBMODULE, Entry, Tree

_MAX_NESTING = 8


class Imported(NamedTuple):
    tree: str
    complete: bool
    """False while a submodule is not checked out or a file in Git LFS is not fetched."""


def import_commit(source: Source, commit: str, store: ObjectStore) -> Imported:
    tree = read_commit(source, commit, store)
    complete = not lfs.pointers(tree) and all(entry.mode != SUBMODULE for entry in tree.entries.values())
    return Imported(store.write(tree), complete)


def read_files(source: Source, commit: str, store: ObjectStore) -> Tree:
    """The files of a commit or a tree, without those of its submodules."""
    entries = {}
    for row in source.git("ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]:
        facts, _, path = row.partition(b"\t")
        mode, _, blob = facts.split()
        entries[path.decode("utf-8", "surrogateescape")] = Entry(int(mode, 8), blob.decode())
    check_paths(entries)
    if lacking := store.missing(list({e.blob for e in entries.values() if e.mode != SUBMODULE})):
        # Without a search for deltas, git mostly copies what it has already compressed.
        ids = "".join(f"{blob}\n" for blob in lacking).encode()
        store.unpack(source.output("pack-objects", "--stdout", "--quiet", "--window=0", stdin=ids))
    return lfs.with_contents(Tree(entries, store.read_blob), source)


def read_commit(source: Source, commit: str, store: ObjectStore, nesting: int = 0) -> Tree:
    tree = read_files(source, commit, store)
    for path, entry in tree.entries.items():
        if entry.mode == SUBMODULE and nesting < _MAX_NESTING:
            tree = with_submodule(tree, path, source, commit, store, nesting)
    return tree


def with_submodule(
    tree: Tree, path: str, parent: Source, commit: str, store: ObjectStore, nesting: int = 0
) -> Tree:
    wanted = tree.entries[path].blob
    inner = _submodule(parent, commit, path, wanted)
    return mounted(tree, path, read_commit(inner, wanted, store, nesting + 1)) if inner else tree


def mounted(tree: Tree, path: str, inner: Tree) -> Tree:
    """`tree` with a submodule's files where its entry was."""
    entries = {name: entry for name, entry in tree.entries.items() if name != path}
    entries.update({f"{path}/{name}": entry for name, entry in inner.entries.items()})
    blobs, outer = {entry.blob for entry in inner.entries.values()}, tree.read_blob
    return Tree(entries, lambda blob: inner.read_blob(blob) if blob in blobs else outer(blob))


def check_paths(entries: Mapping[str, Entry]) -> None:
    """Git can store paths that it would never check out."""
    for path in filter(re.compile(r"(?i)(?:^|/)(?:\.{0,2}|\.git)(?:/|$)").search, entries):
        try:
            check_path(path)
        except BadPatch as refusal:
            raise UsageError(f"The base is unsafe. {refusal.message} Use another commit.") from None


def _submodule(parent: Source, commit: str, path: str, wanted: str) -> Source | None:
    """None for one that the user has not checked out: its folder stays empty, as it is for them."""
    name, url = _declared(parent, commit, path)
    if parent.url:
        if not url:
            return None
        inner = mirror(_absolute(url, parent.url, path), parent.folder.parent)
        inner.commit(wanted)
        return inner
    places = [Source(parent.folder / path, path, has_work_tree=True)]
    if name and ".." not in name.split("/"):
        kept = os.fsdecode(parent.git("rev-parse", "--git-path", f"modules/{name}")).rstrip("\n")
        places.append(Source(parent.folder / kept, path))
    present = [p for p in places if Path(p.folder, ".git" if p.has_work_tree else "HEAD").exists()]
    if (found := next((place for place in present if place.find(wanted)), None)) or not present:
        return found
    raise UsageError(f"The submodule {path} lacks the commit {wanted[:12]}. Run `git fetch` in it.")


def _declared(parent: Source, commit: str, path: str) -> tuple[str | None, str | None]:
    """The submodule's name and URL in .gitmodules."""
    with suppress(GitFailed):
        listing = parent.git("config", "--no-includes", "--blob", f"{commit}:.gitmodules", "-z", "--list")
        values = dict(row.partition("\n")[::2] for row in os.fsdecode(listing).split("\0"))
        for key, value in values.items():
            if key.endswith(".path") and value.rstrip("/") == path:
                stem = key.removesuffix(".path")
                return stem.removeprefix("submodule."), values.get(f"{stem}.url")
    return None, None


def _absolute(url: str, parent: str, path: str) -> str:
    parent_is_local = parent.startswith(("file://", "/"))
    if url.startswith(("./", "../")):
        parts = urlsplit(parent)
        if "://" in parent:
            return parts._replace(path=posixpath.normpath(f"{parts.path}/{url}")).geturl()
        host, colon, folder = parent.rpartition(":")
        return host + colon + posixpath.normpath(f"{folder}/{url}")
    # The URL is the repository's word, and a remote one must not read this machine's disk.
    if (URL.match(url) and not url.startswith("file:")) or (
        parent_is_local and url.startswith(("/", "file:"))
    ):
        return url
    raise UsageError(f"The submodule {path} has a local address. Clone the repository, and use that path.")
