"""Where a page gets one file's hunks from: the stored trees, or the diff that Patchwall wrote of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from patchwall.records.jobs import Caller, NotFound
from patchwall_core.diff import Hunk, Line
from patchwall_core.diff.comparison import file_diff
from patchwall_core.diff.lines import split_lines
from patchwall_core.diff.parser import parse_unified
from patchwall_core.diff.sections import Repairs, WrittenHunk
from patchwall_core.errors import Fault
from patchwall_core.text import storable
from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import FileChange
from patchwall_core.tree import Tree

if TYPE_CHECKING:
    from patchwall.service import Service

HunksOf = Callable[[FileChange], Sequence[Hunk]]


def hunks_for(service: "Service", caller: Caller, trace: Trace) -> HunksOf | None:
    try:
        return from_trees(*service.trees(caller, trace.id))
    except (NotFound, Fault):
        return None  # The verdict is worth reading without its diff.


def from_trees(base: Tree, patched: Tree) -> HunksOf:
    """Only the files that are asked for are compared."""
    real = {storable(path): path for path in base.changed(patched)}

    def hunks_of(file: FileChange) -> Sequence[Hunk]:
        return file_diff(base, patched, real.get(file.path, ""), 3, real.get(file.old_path or "")).hunks

    return hunks_of


def from_diff(diff: bytes) -> HunksOf:
    written: dict[str, list[WrittenHunk]] = {}
    for section in parse_unified(split_lines(diff), Repairs()):
        path = section.new.partition("/")[2] if section.prefixed else section.new
        written[storable(path)] = section.hunks
    return lambda file: tuple(_numbered(written.get(file.path, [])))


def _numbered(hunks: Sequence[WrittenHunk]) -> Iterator[Hunk]:
    growth = 0
    for hunk in hunks:
        old_count, new_count = len(hunk.side(b"-")), len(hunk.side(b"+"))
        old = (hunk.start or 0) - bool(old_count)
        new = old + growth
        new_start, lines = new + bool(new_count), []
        for line in hunk.lines:
            sign, text = line[:1], line[1:]
            old, new = old + (sign != b"+"), new + (sign != b"-")
            if sign == b"+":
                lines.append(Line("+", None, new, text))
            else:
                lines.append(Line("-", old, None, text) if sign == b"-" else Line(" ", old, new, text))
        growth += new_count - old_count
        yield Hunk(hunk.start or 0, old_count, new_start, new_count, tuple(lines))
