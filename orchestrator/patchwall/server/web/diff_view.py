"""The diff with the evidence on its lines. Of a long one, the lines with evidence are shown first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from patchwall.server.web.diff_sources import HunksOf
from patchwall_core.diff import Hunk, Line
from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import FileChange
from patchwall_core.trace.review import Finding
from patchwall_core.trace.strength import Mutant
from patchwall_core.trace.verdict import Attention

FILES, LINES, LINES_OF_A_FILE, LINES_OF_A_LONE_FILE = 200, 2_000, 500, 5_000
FINDINGS, MUTANTS, NOTES = 100, 100, 50
_CONTEXT = 3
_DRAWN_FROM_THEIR_RECORDS = ("finding", "survivor", "uncovered")


@dataclass
class Marks:
    findings: list[Finding] = field(default_factory=list)
    mutants: list[Mutant] = field(default_factory=list)
    notes: list[Attention] = field(default_factory=list)
    uncovered: bool = False

    @property
    def speaks(self) -> bool:
        return bool(self.findings or self.mutants or self.notes)


@dataclass
class Row:
    line: Line
    heading: str
    """What stands between it and the row before, if anything does."""
    marks: Marks | None


@dataclass
class FileView:
    number: int
    change: FileChange
    rows: list[Row] = field(default_factory=list)
    complete: bool = False


@dataclass
class DiffView:
    files: list[FileView]
    anchors: dict[tuple[str, int], str]
    """The element id of each shown line that has evidence."""
    elsewhere: list[tuple[str, int, Marks]]
    """Findings and mutants whose lines are not shown."""


def notes_of(trace: Trace) -> Sequence[Attention]:
    return trace.verdict.attention if trace.verdict else trace.attention


def diff_view(trace: Trace, hunks_of: HunksOf | None, only: int | None = None) -> DiffView:
    """`only` is the number of the one file to show, at greater length."""
    marks = _marks(trace)
    files = [FileView(n, change) for n, change in enumerate(trace.change.files, 1) if only in (None, n)]
    files = sorted(files, key=lambda file: file.change.path not in marks)[:FILES]
    room, each = (LINES, LINES_OF_A_FILE) if only is None else (LINES_OF_A_LONE_FILE,) * 2
    for file in files:
        if hunks_of and room > 0:
            hunks = hunks_of(file.change)
            file.rows = list(_rows(hunks, marks.get(file.change.path, {}), min(room, each)))
            file.complete = len(file.rows) == sum(len(hunk.lines) for hunk in hunks)
            room -= len(file.rows)
    anchors = {
        (file.change.path, row.line.new): f"f{file.number}-{row.line.new}"
        for file in files
        for row in file.rows
        if row.marks and row.line.new
    }
    elsewhere = [
        (path, line, found)
        for path, lines in marks.items()
        for line, found in lines.items()
        if (found.findings or found.mutants) and (path, line) not in anchors
    ]
    return DiffView(sorted(files, key=lambda file: file.number), anchors, elsewhere)


def _marks(trace: Trace) -> dict[str, dict[int, Marks]]:
    marks: dict[str, dict[int, Marks]] = defaultdict(lambda: defaultdict(Marks))
    for finding in trace.review.findings[:FINDINGS] if trace.review else ():
        marks[finding.file][finding.line].findings.append(finding)
    if strength := trace.strength:
        for line in strength.uncovered:
            marks[line.path][line.line].uncovered = True
        for mutant in islice((m for m in strength.mutants if m.result == "survived"), MUTANTS):
            marks[mutant.path][mutant.line].mutants.append(mutant)
    for note in notes_of(trace)[:NOTES]:
        if note.path and note.line and note.kind not in _DRAWN_FROM_THEIR_RECORDS:
            marks[note.path][note.line].notes.append(note)
    return marks


def _rows(hunks: Sequence[Hunk], marks: dict[int, Marks], room: int) -> Iterator[Row]:
    lines = [(line, hunk) for hunk in hunks for line in hunk.lines]
    spoken_of = [
        at for at, (line, _) in enumerate(lines) if (found := marks.get(line.new or 0)) and found.speaks
    ]
    around = (near for at in spoken_of for near in range(at - _CONTEXT, at + _CONTEXT + 1))
    wanted = dict.fromkeys(at for at in chain(spoken_of, around, range(room)) if 0 <= at < len(lines))
    last = -1
    for at in sorted(islice(wanted, room)):
        line, hunk = lines[at]
        heading = hunk.header if line is hunk.lines[0] else ""
        if skipped := at - last - 1:
            heading = f"{skipped:,} not shown"
        yield Row(line, heading, marks.get(line.new or 0))
        last = at
