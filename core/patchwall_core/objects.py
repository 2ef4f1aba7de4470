"""Trees by id, in a bare git repository that owns its objects.

An object is always stored after those that it names, so a tree that is present is complete.
"""

import os
import re
import subprocess
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from dulwich.errors import ObjectFormatException
from dulwich.object_format import SHA1
from dulwich.objects import ObjectID, parse_tree, serialize_tree

from patchwall_core.errors import Fault
from patchwall_core.files import write_atomically
from patchwall_core.git import GitFailed, create_bare, git, spooled, start_git
from patchwall_core.tree import SUBMODULE, Entry, Tree, object_id

MAX_TREE_FILES = 2_000_000
_FOLDER = 0o40000
_CACHED_FILES = 400_000
_LOOSE_LIMIT = 100  # more objects than this are kept as one pack
_QUESTIONS_AT_ONCE = 64  # their answers fit the smallest pipe, so neither side blocks
_ID = re.compile(r"[0-9a-f]{40}")
_TYPE_NUMBERS = {"tree": 2, "blob": 3}


class _Object(NamedTuple):
    kind: str
    id: str


class _Folder(NamedTuple):
    files: dict[str, Entry]
    folders: list[tuple[str, str]]


class _CatFile:
    """A long-lived `git cat-file`, started when it is first asked something."""

    def __init__(self, path: Path, option: str) -> None:
        self._path, self._option = path, option
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    @contextmanager
    def asked(self, ids: Sequence[str]) -> Iterator[IO[bytes]]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.close()
                self._process = start_git("cat-file", self._option, cwd=self._path, stderr=subprocess.DEVNULL)
            assert self._process.stdin
            assert self._process.stdout
            try:
                self._process.stdin.write("".join(f"{name}\n" for name in ids).encode())
                self._process.stdin.flush()
                yield self._process.stdout
            except BaseException as failure:
                self.close()  # half an answer would be taken for the next one
                if isinstance(failure, OSError | ValueError):
                    raise GitFailed("cat-file", f"it stopped answering in {self._path}.") from failure
                raise

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process:
                with suppress(OSError), process:
                    process.kill()


class ObjectStore:
    """Safe to share between threads and processes. After `close` it opens again when needed."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        create_bare(self.path)
        self._contents = _CatFile(self.path, "--batch")
        self._presence = _CatFile(self.path, "--batch-check")
        self._folder = lru_cache(maxsize=20_000)(self._read_folder)
        self._ids_under = lru_cache(maxsize=4)(self._list_ids)  # each patch is packed against its base
        self._trees: OrderedDict[str, Tree] = OrderedDict()
        self._lock = threading.Lock()

    def has(self, object_name: str) -> bool:
        return bool(_ID.fullmatch(object_name)) and not self.missing([object_name])

    def missing(self, ids: Sequence[str]) -> list[str]:
        absent = []
        for start in range(0, len(ids), _QUESTIONS_AT_ONCE):
            some = ids[start : start + _QUESTIONS_AT_ONCE]
            with self._presence.asked(some) as answers:
                for name in some:
                    _, kind, *_ = answers.readline().split()
                    if kind == b"missing":
                        absent.append(name)
        return absent

    def tree(self, tree_id: str) -> Tree:
        with self._lock:
            if tree_id in self._trees:
                self._trees.move_to_end(tree_id)
                return self._trees[tree_id]
        entries: dict[str, Entry] = {}
        pending, folders = [(tree_id, "")], 0
        while pending:
            folder = self._folder(*pending.pop())
            entries.update(folder.files)
            pending += folder.folders
            folders += 1
            if len(entries) + folders > MAX_TREE_FILES:
                raise Fault(f"Tree {tree_id} has over {MAX_TREE_FILES:,} files.", "Use a smaller repository.")
        return self._cached(Tree(entries, self.read_blob, tree_id))

    def read_blob(self, blob: str) -> bytes:
        return self._read(_Object("blob", blob))

    def write(self, tree: Tree, like: Tree | None = None) -> str:
        """With `like`, a tree of this store, only the folders that differ from it are hashed."""
        if like is None:
            folders = {object_id("tree", content): content for content in tree.folder_objects()}
            root = next(reversed(folders))
        else:
            changes = {
                path.encode("utf-8", "surrogateescape"): tree.entries.get(path) for path in like.changed(tree)
            }
            folders = {}
            root = self._rewritten(like.id, changes, folders)
        wanted = _wanted(root, folders.__getitem__, self.missing)

        def content(item: _Object) -> bytes:
            return folders[item.id] if item.kind == "tree" else tree.read_blob(item.id)

        if len(wanted) > _LOOSE_LIMIT:
            self.unpack(_pack(wanted, content))
        else:
            for item in wanted:
                data = content(item)
                loose = zlib.compress(b"%s %d\0%s" % (item.kind.encode(), len(data), data), 1)
                write_atomically(self.path / "objects" / item.id[:2] / item.id[2:], loose)
        self._cached(Tree(tree.entries, self.read_blob, root))
        return root

    def pack(self, tree_id: str, without: str | None = None) -> Iterator[bytes]:
        """A git pack of the tree, less what the receiver already has in the tree `without`."""
        theirs = self._ids_under(without) if without else frozenset()
        wanted = _wanted(
            tree_id, self._folder_object, lambda ids: [name for name in ids if name not in theirs]
        )
        return _pack(wanted, self._read)

    def unpack(self, chunks: Iterable[bytes]) -> None:
        with spooled(iter(chunks), self.path) as file:
            count = int.from_bytes(os.pread(file.fileno(), 4, 8))
            command = ("index-pack", "--stdin") if count > _LOOSE_LIMIT else ("unpack-objects", "-q")
            git(*command, cwd=self.path, stdin=file)

    def close(self) -> None:
        self._contents.close()
        self._presence.close()
        self._folder.cache_clear()
        self._ids_under.cache_clear()
        with self._lock:
            self._trees.clear()

    def _folder_object(self, tree_id: str) -> bytes:
        return self._read(_Object("tree", tree_id))

    def _list_ids(self, tree_id: str) -> frozenset[str]:
        return frozenset(item.id for item in _wanted(tree_id, self._folder_object, list))

    def _rewritten(
        self, old: str | None, changes: dict[bytes, Entry | None], folders: dict[str, bytes]
    ) -> str:
        """The id of a folder after `changes`. Its content, and that of folders below, joins `folders`."""
        # Keys sort as git sorts: a folder as if its name ended in a slash.
        listed = _rows(self._folder_object(old)) if old else ()
        rows = {name + b"/" * (mode == _FOLDER): Entry(mode, child) for mode, name, child in listed}
        below: dict[bytes, dict[bytes, Entry | None]] = {}
        for path, entry in changes.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                below.setdefault(name + slash, {})[rest] = entry
            elif entry:
                rows[name] = entry
            else:
                del rows[name]
        for name, inner in below.items():
            child = self._rewritten(rows.pop(name).blob if name in rows else None, inner, folders)
            if folders.get(child) != b"":
                rows[name] = Entry(_FOLDER, child)
        entries = ((name.rstrip(b"/"), e.mode, ObjectID(e.blob.encode())) for name, e in sorted(rows.items()))
        content = b"".join(serialize_tree(entries))
        folders[new := object_id("tree", content)] = content
        return new

    def _read(self, item: _Object) -> bytes:
        if _ID.fullmatch(item.id):
            with self._contents.asked([item.id]) as answer:
                _, kind, *size = answer.readline().split()
                if size:
                    content = answer.read(int(size[0]))
                    if answer.read(1) != b"\n":
                        raise ValueError("the answer was cut short")
                    if kind == item.kind.encode():
                        return content
        raise Fault(f"The {item.kind} {item.id} is not in {self.path}.", "Submit the patch again.")

    def _read_folder(self, tree_id: str, prefix: str) -> _Folder:
        folder = _Folder({}, [])
        for mode, name, child in _rows(self._folder_object(tree_id)):
            path = prefix + name.decode("utf-8", "surrogateescape")
            if mode == _FOLDER:
                folder.folders.append((child, path + "/"))
            else:
                folder.files[path] = Entry(mode, child)
        return folder

    def _cached(self, tree: Tree) -> Tree:
        with self._lock:
            self._trees[tree.id] = tree
            while len(self._trees) > max(2, min(256, _CACHED_FILES // (len(tree.entries) + 1))):
                self._trees.popitem(last=False)
        return tree


def _rows(folder: bytes) -> list[tuple[int, bytes, str]]:
    try:
        return [(mode, name, child.decode()) for name, mode, child in parse_tree(folder, SHA1.oid_length)]
    except (ObjectFormatException, ValueError):
        raise Fault("A folder's git object is damaged.", "Run `git fsck` in the repository.") from None


def _wanted(
    root: str, read_folder: Callable[[str], bytes], lacking: Callable[[list[str]], list[str]]
) -> list[_Object]:
    """The objects under `root` that are lacking, each after those that it names."""
    ordered: dict[_Object, None] = {}
    pending = [(_Object("tree", name), False) for name in lacking([root])]
    while pending:
        item, opened = pending.pop()
        if opened or item.kind == "blob":
            ordered[item] = None
        elif item not in ordered:
            modes = {child: mode for mode, _, child in _rows(read_folder(item.id)) if mode != SUBMODULE}
            pending.append((item, True))
            for child in lacking(list(modes)):
                pending.append((_Object("tree" if modes[child] == _FOLDER else "blob", child), False))
    return list(ordered)


def _pack(items: Sequence[_Object], content: Callable[[_Object], bytes]) -> Iterator[bytes]:
    """In large chunks, since the database keeps a row for each."""
    from dulwich.pack import PackChunkGenerator, UnpackedObject  # slow to import, and seldom needed locally

    records = (UnpackedObject(_TYPE_NUMBERS[item.kind], decomp_chunks=[content(item)]) for item in items)
    chunk = bytearray()
    for piece in PackChunkGenerator(SHA1, len(items), records, compression_level=1):
        if len(chunk) >= 1 << 18:
            yield bytes(chunk)
            chunk.clear()
        chunk += piece
    yield bytes(chunk)
