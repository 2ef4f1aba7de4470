"""A git tree as an immutable value. Mixing two trees touches neither git nor the disk."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

FILE, EXECUTABLE, LINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000


class Entry(NamedTuple):
    mode: int
    blob: str


def object_id(kind: str, content: bytes) -> str:
    return hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content)).hexdigest()


class Tree:
    """Files by their path from the root. Bytes of a path that are not UTF-8 are surrogate escapes."""

    def __init__(
        self, entries: Mapping[str, Entry], read_blob: Callable[[str], bytes], known_id: str | None = None
    ) -> None:
        self.entries = entries
        self.read_blob = read_blob
        self._known_id = known_id
        self._place: tuple[Tree, str] | None = None

    @classmethod
    def of(cls, files: Mapping[str, bytes | str]) -> Tree:
        no_blobs: dict[str, bytes] = {}
        return cls({}, no_blobs.__getitem__).with_files(files)

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def read(self, path: str) -> bytes:
        """The file's content, or a link's target. A submodule has none."""
        entry = self.entries[path]
        return b"" if entry.mode == SUBMODULE else self.read_blob(entry.blob)

    def text(self, path: str) -> str:
        """The file for reading only (the decoding is lossy); empty if it is absent."""
        return self.read(path).decode("utf-8-sig", "replace") if path in self.entries else ""

    def changed(self, other: Tree) -> list[str]:
        """Paths whose content, mode or presence differs."""
        theirs = other.entries
        differing = [path for path, entry in self.entries.items() if theirs.get(path) != entry]
        return sorted(differing + [path for path in theirs if path not in self.entries])

    def with_files(self, files: Mapping[str, bytes | str | None], mode: int | None = None) -> Tree:
        """Write files, or delete them with None. Without `mode`, an executable stays executable."""
        blobs: dict[str, bytes] = {}
        changes: dict[str, Entry | None] = {}
        for path, content in files.items():
            if content is None:
                changes[path] = None
                continue
            data = content.encode() if isinstance(content, str) else content
            blobs[blob := object_id("blob", data)] = data
            executable = path in self.entries and self.entries[path].mode == EXECUTABLE
            changes[path] = Entry(mode or (EXECUTABLE if executable else FILE), blob)
        return self._with_entries(changes, blobs.__getitem__)

    def taking(self, other: Tree, paths: Iterable[str]) -> Tree:
        """This tree, with `paths` as they are in `other`, absence included."""
        return self._with_entries({path: other.entries.get(path) for path in paths}, other.read_blob)

    def subtree(self, folder: str) -> Tree:
        if not folder:
            return self
        prefix = folder + "/"
        inside = {p[len(prefix) :]: entry for p, entry in self.entries.items() if p.startswith(prefix)}
        whole, home = self.place
        subtree = Tree(inside, self.read_blob)
        subtree._place = whole, posixpath.join(home, folder)
        return subtree

    @property
    def place(self) -> tuple[Tree, str]:
        """The tree that `subtree` cut this one from, and its folder there."""
        return self._place or (self, "")

    def at(self, path: str) -> Tree:
        """A folder by a path that may lead out of a subtree, as ../lib does."""
        whole, home = self.place
        folder = posixpath.normpath(posixpath.join(home, path))
        return whole.subtree("" if folder == "." else folder)

    def with_subtree(self, folder: str, subtree: Tree) -> Tree:
        if not folder:
            return subtree
        changes = {f"{folder}/{p}": subtree.entries.get(p) for p in self.subtree(folder).changed(subtree)}
        return self._with_entries(changes, subtree.read_blob)

    def _with_entries(self, changes: Mapping[str, Entry | None], read_new: Callable[[str], bytes]) -> Tree:
        changes = {path: entry for path, entry in changes.items() if self.entries.get(path) != entry}
        if not changes:
            return self
        written = {path: entry for path, entry in changes.items() if entry}
        entries = {**self.entries, **written}
        for path in changes.keys() - written.keys():
            del entries[path]
        # What is written wins over a file or link where it needs a folder, and the other way round.
        fresh = [path for path in written if path not in self.entries]
        in_the_way = {path[:at] for path in fresh for at, char in enumerate(path) if char == "/"}
        if below := tuple(path + "/" for path in fresh):
            in_the_way.update(path for path in entries if path.startswith(below))
        for path in in_the_way:
            entries.pop(path, None)
        new_blobs, read_old = {entry.blob for entry in written.values()}, self.read_blob
        return Tree(entries, lambda blob: read_new(blob) if blob in new_blobs else read_old(blob))

    @cached_property
    def id(self) -> str:
        """The id that `git write-tree` gives the same files."""
        return self._known_id or object_id("tree", self.folder_objects()[-1])

    def folder_objects(self) -> list[bytes]:
        """Git's tree object for each folder, the root last."""
        folders: dict[bytes, dict[bytes, bytes]] = {b"": {}}
        for path, (mode, blob) in self.entries.items():
            folder, _, name = path.encode("utf-8", "surrogateescape").rpartition(b"/")
            parent = folder
            while parent not in folders:
                folders[parent] = {}
                parent = parent.rpartition(b"/")[0]
            folders[folder][name] = b"%o %s\0%s" % (mode, name, bytes.fromhex(blob))
        objects = []
        for folder in sorted(folders, key=len, reverse=True):
            objects.append(b"".join(row for _, row in sorted(folders[folder].items())))
            if folder:
                parent, _, name = folder.rpartition(b"/")
                digest = bytes.fromhex(object_id("tree", objects[-1]))
                folders[parent][name + b"/"] = b"40000 %s\0%s" % (name, digest)
        return objects
