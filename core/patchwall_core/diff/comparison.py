"""The difference between two trees, with numbered lines."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from patchwall_core.diff.lines import shared_lines, split_lines
from patchwall_core.tree import EXECUTABLE, FILE, SUBMODULE, Tree

_MOST_RENAME_CANDIDATES = 100


class Line(NamedTuple):
    kind: Literal[" ", "+", "-"]
    old: int | None
    new: int | None
    raw: bytes
    """With its line end, if it has one."""

    @property
    def text(self) -> str:
        return self.raw.decode("utf-8", "replace").removesuffix("\n").removesuffix("\r")


@dataclass(frozen=True)
class Hunk:
    """As in a diff, a side with no lines starts at the line before the change."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int
    lines: tuple[Line, ...]

    @property
    def header(self) -> str:
        return f"@@ -{self.old_start},{self.old_count} +{self.new_start},{self.new_count} @@"

    def revert(self, content: bytes) -> bytes:
        """The new version of the file with this one hunk undone."""
        lines, start = split_lines(content), self.new_start - bool(self.new_count)
        lines[start : start + self.new_count] = [line.raw for line in self.lines if line.kind != "+"]
        return b"".join(lines)


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str | None
    """Set for a rename."""
    status: Literal["added", "modified", "deleted", "renamed"]
    binary: bool
    hunks: tuple[Hunk, ...]
    old_mode: int | None
    new_mode: int | None

    @cached_property
    def added(self) -> dict[int, str]:
        return {line.new: line.text for h in self.hunks for line in h.lines if line.new and not line.old}

    @cached_property
    def removed(self) -> dict[int, str]:
        return {line.old: line.text for h in self.hunks for line in h.lines if line.old and not line.new}


def compare(old: Tree, new: Tree, context: int = 3) -> list[FileDiff]:
    changed = old.changed(new)
    origins = _renames(old, new, [p for p in changed if p not in new], [p for p in changed if p not in old])
    moved = set(origins.values())
    return [file_diff(old, new, p, context, origins.get(p)) for p in changed if p not in moved]


def file_diff(old: Tree, new: Tree, path: str, context: int, origin: str | None = None) -> FileDiff:
    was, now = old.entries.get(origin or path), new.entries.get(path)
    same = was and now and was.blob == now.blob
    before, after = (b"", b"") if same else (diffed(old, origin or path), diffed(new, path))
    binary = b"\0" in before[:8000] or b"\0" in after[:8000]
    return FileDiff(
        path=path,
        old_path=origin,
        status="renamed" if origin else "added" if not was else "modified" if now else "deleted",
        binary=binary,
        hunks=() if binary else tuple(_hunks(split_lines(before), split_lines(after), context)),
        old_mode=was.mode if was else None,
        new_mode=now.mode if now else None,
    )


def diffed(tree: Tree, path: str) -> bytes:
    """What a diff shows of a path."""
    if not (entry := tree.entries.get(path)):
        return b""
    return f"Subproject commit {entry.blob}\n".encode() if entry.mode == SUBMODULE else tree.read(path)


def _renames(old: Tree, new: Tree, deleted: list[str], added: list[str]) -> dict[str, str]:
    """The old path of each added file that is at least half the same as a deleted one."""
    deleted = [path for path in deleted if old.entries[path].mode in (FILE, EXECUTABLE)]
    added = [path for path in added if new.entries[path].mode in (FILE, EXECUTABLE)]
    by_blob = defaultdict(list)
    for path in reversed(deleted):
        by_blob[old.entries[path].blob].append(path)
    origins = {p: same.pop() for p in added if (same := by_blob.get(new.entries[p].blob)) and new.read(p)}
    deleted = sorted(set(deleted) - set(origins.values()))
    added = [path for path in added if path not in origins]
    if not deleted or len(deleted) * len(added) > _MOST_RENAME_CANDIDATES**2:
        return origins
    gone = {path: set(old.read(path).splitlines()) for path in deleted}
    for path in added:
        lines = set(new.read(path).splitlines())
        likeness = {p: len(lines & theirs) / max(len(lines), len(theirs), 1) for p, theirs in gone.items()}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best and likeness[best] >= 0.5:
            origins[path] = best
            del gone[best]
    return origins


class _Edit(NamedTuple):
    old: range
    new: range


def _hunks(old: list[bytes], new: list[bytes], context: int) -> Iterator[Hunk]:
    group: list[_Edit] = []
    left = right = 0
    for i, j in [*shared_lines(old, new), (len(old), len(new))]:
        if i > left or j > right:
            if group and left - group[-1].old.stop > 2 * context:
                yield _hunk(old, new, group, context)
                group = []
            group.append(_Edit(range(left, i), range(right, j)))
        left, right = i + 1, j + 1
    if group:
        yield _hunk(old, new, group, context)


def _hunk(old: list[bytes], new: list[bytes], edits: list[_Edit], context: int) -> Hunk:
    first, last = edits[0], edits[-1]
    lead, trail = min(context, first.old.start), min(context, len(old) - last.old.stop)
    old_start, new_start = first.old.start - lead, first.new.start - lead
    old_stop, new_stop = last.old.stop + trail, last.new.stop + trail
    lines: list[Line] = []
    i, j = old_start, new_start
    for edit in [*edits, _Edit(range(old_stop, old_stop), range(new_stop, new_stop))]:
        lines += [Line(" ", i + n + 1, j + n + 1, old[i + n]) for n in range(edit.old.start - i)]
        lines += [Line("-", n + 1, None, old[n]) for n in edit.old]
        lines += [Line("+", None, n + 1, new[n]) for n in edit.new]
        i, j = edit.old.stop, edit.new.stop
    old_count, new_count = old_stop - old_start, new_stop - new_start
    return Hunk(old_start + bool(old_count), old_count, new_start + bool(new_count), new_count, tuple(lines))
