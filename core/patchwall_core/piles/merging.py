"""Three-way merges of trees. Lines are merged by git, so a conflict here is one there too."""

import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from patchwall_core.git import GitFailed, git
from patchwall_core.tree import EXECUTABLE, FILE, Entry, Tree


def merged(base: Tree, ours: Tree, theirs: Tree) -> Tree | None:
    """`ours` with what `theirs` changes in `base`. None for a conflict. A rename is not followed."""
    changed = base.changed(theirs)
    both = [path for path in changed if ours.entries.get(path) not in _entries(path, base, theirs)]
    result = ours.taking(theirs, set(changed) - set(both))
    for path in both:
        old, one, other = _entries(path, base, ours, theirs)
        if not (old and one and other) or {old.mode, one.mode, other.mode} - {FILE, EXECUTABLE}:
            return None
        if (content := _merged_lines(ours.read(path), base.read(path), theirs.read(path))) is None:
            return None
        result = result.with_files({path: content}, other.mode if one.mode == old.mode else one.mode)
    if not set(ours.changed(result)) <= set(changed):
        return None  # A file has displaced a folder of the same name, or the reverse.
    # Otherwise each of hundreds of merges would read its files through the one before.
    own = {result.entries[path].blob: result.read(path) for path in base.changed(result) if path in result}
    return Tree(result.entries, lambda blob: own[blob] if blob in own else base.read_blob(blob))


def _entries(path: str, *trees: Tree) -> list[Entry | None]:
    return [tree.entries.get(path) for tree in trees]


def _merged_lines(ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    if any(b"\0" in content[:8000] for content in (ours, base, theirs)):  # git's own sign of a binary file
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(folder, name).write_bytes(content)
        try:
            return git("merge-file", "--stdout", "ours", "base", "theirs", cwd=Path(folder))
        except GitFailed as failure:
            if failure.complaint:  # A conflict shows in the exit status alone.
                raise
    return None


class Union:
    """Any of some patches to one base, merged in a given order. Only the files that they change are held."""

    def __init__(self, base: Tree, patched: Iterable[tuple[str, Tree]]) -> None:
        self._base = base
        changes = {
            name: ({path: tree.entries.get(path) for path in base.changed(tree)}, tree.read_blob)
            for name, tree in patched
        }
        old = {path: base.entries[path] for own, _ in changes.values() for path in own if path in base}
        self._start = Tree(old, base.read_blob)
        self._patched = {
            name: Tree({path: entry for path, entry in (old | own).items() if entry}, read)
            for name, (own, read) in changes.items()
        }
        self._step = cache(lambda tree, name: merged(self._start, tree, self._patched[name]))

    def applies(self, names: Sequence[str]) -> bool:
        return self._merged(names) is not None

    def tree(self, names: Sequence[str]) -> Tree | None:
        found = self._merged(names)
        return found and self._base.taking(found, self._start.changed(found))

    def _merged(self, names: Sequence[str]) -> Tree | None:
        tree: Tree | None = self._start
        for name in names:
            tree = tree and self._step(tree, name)
        return tree
