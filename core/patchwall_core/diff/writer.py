"""Writes the difference between two trees as git does."""

from collections.abc import Iterator
from stat import S_IFMT

from patchwall_core.diff.binary import encode_literal
from patchwall_core.diff.comparison import FileDiff, compare, file_diff
from patchwall_core.diff.quoting import quoted
from patchwall_core.tree import Tree


def unified(old: Tree, new: Tree, context: int = 3) -> bytes:
    """A patch that `git apply` takes, binary files included."""
    nothing = Tree.of({})
    lines: list[bytes] = []
    for diff in compare(old, new, context):
        if diff.old_mode and diff.new_mode and S_IFMT(diff.old_mode) != S_IFMT(diff.new_mode):
            # A file that becomes a link is a deletion and an addition.
            lines += _file(file_diff(old, nothing, diff.path, context), old, nothing)
            lines += _file(file_diff(nothing, new, diff.path, context), nothing, new)
        else:
            lines += _file(diff, old, new)
    return b"".join(lines)


def _file(diff: FileDiff, old: Tree, new: Tree) -> Iterator[bytes]:
    source = diff.old_path or diff.path
    yield b"diff --git %s %s\n" % (quoted("a/" + source), quoted("b/" + diff.path))
    yield from _modes(diff.old_mode or 0, diff.new_mode or 0)
    if diff.old_path:
        yield b"rename from %s\nrename to %s\n" % (quoted(source), quoted(diff.path))
    was = old.entries[source].blob if diff.old_mode else "0" * 40
    now = new.entries[diff.path].blob if diff.new_mode else "0" * 40
    if was != now:
        mode = f" {diff.new_mode:o}" if diff.old_mode == diff.new_mode else ""
        yield f"index {was}..{now}{mode}\n".encode()
    if diff.binary:
        yield b"GIT binary patch\n" + encode_literal(new.read(diff.path) if diff.new_mode else b"")
    elif diff.hunks:
        yield b"--- %s\n" % (_name("a/" + source) if diff.old_mode else b"/dev/null")
        yield b"+++ %s\n" % (_name("b/" + diff.path) if diff.new_mode else b"/dev/null")
    for hunk in diff.hunks:
        yield hunk.header.encode() + b"\n"
        for line in hunk.lines:
            marker = b"" if line.raw.endswith(b"\n") else b"\n\\ No newline at end of file\n"
            yield line.kind.encode() + line.raw + marker


def _modes(old: int, new: int) -> Iterator[bytes]:
    if not old:
        yield b"new file mode %o\n" % new
    elif not new:
        yield b"deleted file mode %o\n" % old
    elif old != new:
        yield b"old mode %o\nnew mode %o\n" % (old, new)


def _name(path: str) -> bytes:
    return quoted(path) + (b"\t" if " " in path else b"")
