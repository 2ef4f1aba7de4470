"""Reads one hunk. Its counts are believed only where the lines around it agree with them."""

import re

from patchwall_core.diff.sections import Repairs, WrittenHunk, malformed

_NUMBERS = re.compile(rb"@@+ *-(\d{1,9})(?:, ?(\d{1,9}))? +\+\d{1,9}(?:, ?(\d{1,9}))? *(?:@@|\r?$)")
_BOUNDARY = re.compile(rb"@@|diff -|Index: |```|~~~|Only in |Binary files |\*\*\* |</\w+>\s*$")
_BULLET = re.compile(rb"- \S|---+\s*$")
_SIGNS = (b" ", b"+", b"-", b"\\")
_BLANK = (b"\n", b"\r\n")


def starts_file(lines: list[bytes], at: int) -> bool:
    return at + 1 < len(lines) and lines[at].startswith(b"--- ") and lines[at + 1].startswith(b"+++ ")


def add_line(hunk: WrittenHunk, line: bytes, repairs: Repairs) -> None:
    if line.startswith(b"\\"):
        if not hunk.lines:
            raise malformed("A hunk starts with the mark for a missing newline.")
        hunk.lines[-1] = hunk.lines[-1].removesuffix(b"\n")
    elif line.startswith(_SIGNS):
        hunk.lines.append(line)
    else:
        repairs.add("Restored the leading space of context lines.")
        hunk.lines.append(b" " + line)


class HunkReader:
    def __init__(self, lines: list[bytes], at: int, repairs: Repairs) -> None:
        self._lines, self._repairs = lines, repairs
        header = lines[at] if lines[at].startswith(b"@@") else b""
        self._first = self.end = at + bool(header)
        self._hunk = WrittenHunk()
        self._promised: tuple[int, int] | None = None
        self._old = self._new = 0
        self._counted_end: int | None = None
        if numbers := _NUMBERS.match(header):
            self._hunk.start = int(numbers[1])
            self._promised = int(numbers[2] or 1), int(numbers[3] or 1)
        elif anchor := header.rpartition(b"@@")[2].strip():
            self._hunk.anchors = (anchor,)

    def read(self) -> WrittenHunk:
        """Afterwards `end` is the first line that is not the hunk's."""
        self._scan()
        hunk, lines = self._hunk, self._lines
        stop = self._without_blanks(self.end)
        bullets = self._first_bullet(stop)
        body_end = self._without_blanks(bullets)
        body = lines[self._first : body_end]
        if self._counted_end is None and self._promised and hunk.start and all(x[:1] == b"+" for x in body):
            # The number may be that of a blank line of context, and not of the line before an insertion.
            body += [line for line in lines[body_end : min(body_end + 1, self.end)] if line in _BLANK]
            body_end = self._first + len(body)
        for line in body:
            add_line(hunk, line, self._repairs)
        hunk.blanks = next((n for n, line in enumerate(reversed(body)) if line not in _BLANK), 0)
        hunk.bullets = [b" " + line if line in _BLANK else line for line in lines[body_end:stop]]
        if not hunk.lines:
            raise malformed("A hunk has a header and no lines, so the patch seems to be cut short.")
        if self._promised:
            hunk.lacking = self._promised[0] - len(hunk.side(b"-")), self._promised[1] - len(hunk.side(b"+"))
        hunk.open_ended = self.end == len(lines) or not (
            lines[self.end].startswith((b"@@", b"diff -", b"Index: ", b"--"))
        )
        return hunk

    def _scan(self) -> None:
        lines = self._lines
        while self.end < len(lines) and not self._is_boundary(self.end):
            line = lines[self.end]
            stop = self.end + 1 if line.startswith(_SIGNS) or line in _BLANK else self._resumption()
            if stop is None:
                return
            for line in lines[self.end : stop]:
                self._old += not line.startswith((b"+", b"\\"))
                self._new += not line.startswith((b"-", b"\\"))
            self.end = stop
            if (self._old, self._new) == self._promised:
                self._counted_end = stop

    def _is_boundary(self, at: int) -> bool:
        lines = self._lines
        if starts_file(lines, at):
            return not self._removes_dashes(at)
        if lines[at].rstrip() == b"--":  # a mail's signature, or the removal of a lone dash
            following = lines[at + 1] if at + 1 < len(lines) else b""
            wanted = self._promised == (self._old + 1, self._new)
            return not wanted and bool(re.match(rb"\w", following)) and not _BOUNDARY.match(following)
        return bool(_BOUNDARY.match(lines[at]))

    def _removes_dashes(self, at: int) -> bool:
        """Whether what looks like a file's header replaces a line `-- x` with a line `++ y`."""
        lines = self._lines
        if at + 2 < len(lines) and lines[at + 2].startswith(b"@@"):
            old, new = (line[4:].split(b"\t")[0].strip() for line in lines[at : at + 2])
            one_file = b"/dev/null" in (old, new) or new.rpartition(b"/")[2] in old
            return not one_file and self._promised == (self._old + 1, self._new + 1)
        return bool(self._promised and self._old < self._promised[0] and self._new < self._promised[1])

    def _resumption(self) -> int | None:
        """Where the hunk goes on after lines without a sign. Those then have to match as context."""
        lines, counted = self._lines, self._counted_end is not None
        adjoining = lines[self.end - 1] not in _BLANK
        for at in range(self.end + 1, len(lines)):
            line = lines[at]
            if _BOUNDARY.match(line) or starts_file(lines, at) or line.rstrip() == b"--":
                break
            adjoining = adjoining and line not in _BLANK
            change = line.startswith((b"+", b"-")) and not _BULLET.match(line)
            if (change and (adjoining or not counted)) or (adjoining and not counted and line[:1] in _SIGNS):
                return at + 1
        return None

    def _without_blanks(self, stop: int) -> int:
        floor = self._counted_end or self._first
        while stop > floor and not self._lines[stop - 1].strip(b" \r\n") and self._is_filler(stop - 1):
            stop -= 1
        return stop

    def _is_filler(self, at: int) -> bool:
        return self._lines[at] in _BLANK or self._counted_end is not None

    def _first_bullet(self, stop: int) -> int:
        first = stop
        for at in range(stop - 1, (self._counted_end or self._first + 1) - 1, -1):
            line = self._lines[at]
            if _BULLET.match(line):
                if at == self._counted_end or self._lines[at - 1] in _BLANK:
                    first = at
            elif line not in _BLANK and not line.startswith(b"  "):
                break
        return first
