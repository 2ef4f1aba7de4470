"""Chooses the mutants. The same patch always gives the same ones, whatever its tests cover."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from patchwall_core.text import one_line
from patchwall_core.trace.strength import Mutant, MutantKind
from patchwall_worker.strength.changes import ChangedFile, new_lines
from patchwall_worker.strength.edits import Edit, edits
from patchwall_worker.strength.source import Source, first_line

T = TypeVar("T")
_TELLING_FIRST: tuple[MutantKind, ...] = ("boundary", "operator", "constant", "return")
ENOUGH_SURVIVORS, ENOUGH_KILLS = 3, 2
_NUMBERS_A_RELEASE = re.compile(
    r"""(?:(?:\w+ )*(?:__)?(?:version|release)(?:__)?(?:: \w+)? = )?["']?v?\d+\.\d+\.\d[\w.+-]*["']?;?""",
    re.I,
)


@dataclass(frozen=True)
class Candidate:
    mutant: Mutant
    content: bytes | None
    """The whole mutated file, or None to remove it."""
    source: Source
    lines: Sequence[int]
    """The lines of the patched file that it alters."""


def choose(files: Sequence[ChangedFile], cap: int, *, reverts: bool) -> list[Candidate]:
    """Files take turns, and so do the lines of a file. A third of the cap is kept for reverted hunks."""
    edited = list(islice(_in_turn(map(_edited, _spread(files))), cap))
    undone = _in_turn(map(_reverted, _spread(files if reverts else [])))
    reverted = list(islice(undone, max(cap // 3, cap - len(edited))))
    return list(_in_turn([edited[: cap - len(reverted)], reverted]))


def tells_nothing_new(mutant: Mutant, tried: Sequence[Mutant]) -> bool:
    """A survivor has sent the reviewer to its line already, and a few send them to the whole patch.

    A mutant of the version never tells anything, since nobody wants a test that pins it.
    """
    if _NUMBERS_A_RELEASE.fullmatch(mutant.before):
        return True
    here = [each.result for each in tried if (each.path, each.line) == (mutant.path, mutant.line)]
    survivors = sum(each.result == "survived" for each in tried)
    return survivors >= ENOUGH_SURVIVORS or "survived" in here or here.count("killed") >= ENOUGH_KILLS


def _edited(file: ChangedFile) -> Iterator[Candidate]:
    changed = set(file.code_lines)
    by_line: dict[int, list[Edit]] = defaultdict(list)
    for edit in edits(file.new):
        if first_line(edit.node) in changed:
            by_line[first_line(edit.node)].append(edit)
    lines = _spread(sorted(by_line))
    for edit in _in_turn(_kinds_in_turn(by_line[line]) for line in lines):
        yield _applied(file.new, edit)


def _kinds_in_turn(found: Sequence[Edit]) -> Iterator[Edit]:
    return _in_turn([edit for edit in found if edit.kind == kind] for kind in _TELLING_FIRST)


def _applied(source: Source, edit: Edit) -> Candidate:
    node, line = edit.node, first_line(edit.node)
    content = source.content[: node.start_byte] + edit.replacement.encode() + source.content[node.end_byte :]
    start = node.start_byte - min(node.start_point.column, 120)  # A long line is shown near the edit.

    def shown(text: bytes) -> str:
        return one_line(text[start : start + 400].partition(b"\n")[0].decode("utf-8", "replace"))

    before, after = shown(source.content), shown(content)
    mutant = Mutant(path=source.path, line=line, kind=edit.kind, before=before, after=after, result="not_run")
    return Candidate(mutant, content, source, [line])


def _reverted(file: ChangedFile) -> Iterator[Candidate]:
    if file.is_new and file.new.syntax:
        return  # Its callers would merely fail to import it, and its lines get mutants of their own.
    for hunk in _spread(file.hunks):
        lines = new_lines(hunk)
        mutant = Mutant(
            path=file.new.path,
            line=next((line for line in lines if file.new.code([line])), max(hunk.new_start, 1)),
            kind="revert",
            before=one_line(" ".join(line.text for line in hunk.lines if line.kind == "+")),
            after=one_line(" ".join(line.text for line in hunk.lines if line.kind == "-")),
            result="not_run",
        )
        yield Candidate(mutant, None if file.is_new else hunk.revert(file.new.content), file.new, lines)


def _in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each group, then the second of each. A group is not started before its turn."""
    pending = deque(map(iter, groups))
    while pending:
        for item in islice(group := pending.popleft(), 1):
            yield item
            pending.append(group)


def _spread(items: Sequence[T]) -> list[T]:
    """The start, the middle, the quarters, and so on: wherever a cap cuts the list, it spans the whole."""
    order = sorted(range(len(items)), key=lambda index: f"{index:032b}"[::-1])
    return [items[index] for index in order]
