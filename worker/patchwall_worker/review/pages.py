"""One file of a diff, as a reviewer reads it. It comes from two trees, or from a written diff alone."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from patchwall_core.diff import MAX_PATCH_BYTES, Hunk, compare
from patchwall_core.diff.comparison import diffed
from patchwall_core.diff.limits import oversized
from patchwall_core.diff.lines import split_lines
from patchwall_core.diff.mail import commits
from patchwall_core.diff.parser import parse_unified
from patchwall_core.diff.sections import Repairs, Section, malformed
from patchwall_core.diff.transport import unwrap
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.review.symbols import words_of

_BINARY_STUB = re.compile(rb"(?m)^Binary files .* differ[ \t]*$")
_NEW_START = re.compile(rb"(?m)^@@+ *-\d[\d, ]*\+(\d{1,9})(, ?0\b)?")
_PREFIX = re.compile(r"[abciow12]/")


class Row(NamedTuple):
    mark: str
    line: int
    """Its number in the new file. A removed row has that of the line which now follows."""
    text: str
    at: int
    """Its index among the lines of the page's old text if it is removed, else of the new text."""


@dataclass(frozen=True)
class Page:
    path: str
    old_path: str | None
    hunks: list[list[Row]]
    old_text: str = ""
    new_text: str = ""
    """As much of each version as is known."""
    binary: bool = False

    @cached_property
    def visible(self) -> dict[int, str]:
        return {row.line: row.text for hunk in self.hunks for row in hunk if row.mark != "-"}

    @cached_property
    def added(self) -> frozenset[int]:
        return frozenset(row.line for hunk in self.hunks for row in hunk if row.mark == "+")

    @property
    def words(self) -> frozenset[str]:
        return words_of(self.path, self.old_path or "", self.old_text, self.new_text)

    def distance_to_change(self, line: int) -> int:
        """0 for an added line, and 1 for the lines beside an added or a removed one."""
        changes = (row for hunk in self.hunks for row in hunk if row.mark != " ")
        return min(abs(line - row.line) + (row.mark == "-" and line >= row.line) for row in changes)


def pages_between(old: Tree, new: Tree, context: int) -> list[Page]:
    pages = []
    for diff in compare(old, new, context):
        sides = (
            (diffed(old, diff.old_path or diff.path), diffed(new, diff.path)) if diff.hunks else (b"", b"")
        )
        old_text, new_text = map(_decoded, sides)
        hunks = [list(_rows(hunk)) for hunk in diff.hunks]
        pages.append(Page(diff.path, diff.old_path, hunks, old_text, new_text, diff.binary))
    return pages


def _rows(hunk: Hunk) -> Iterator[Row]:
    number = hunk.new_start + (not hunk.new_count)
    for line in hunk.lines:
        yield Row(line.kind, number, line.text, (line.new or line.old or 0) - 1)
        number += line.kind != "-"


class Written(NamedTuple):
    pages: list[Page]
    subjects: list[str]


def read_diff(patch: bytes) -> Written:
    """Without the files, the diff's own line numbers are all there is. Raises BadPatch."""
    if len(patch) > MAX_PATCH_BYTES:
        raise oversized([patch])
    repairs = Repairs()
    text = unwrap(patch, repairs)
    pages: dict[str, Page] = {}
    subjects = []
    for commit in commits(text, repairs):
        # A binary file needs no data to be listed.
        diff = _BINARY_STUB.sub(b"GIT binary patch\nliteral 0\n", commit.diff.removesuffix(b"\n") + b"\n")
        starts = (int(number) + bool(is_empty) for number, is_empty in _NEW_START.findall(diff))
        for section in parse_unified(split_lines(diff), repairs):
            page = _page(section, starts)
            if pages.setdefault(page.path, page) is not page:
                fact = f"The diff changes {one_line(page.path)} twice, so its line numbers mean two things."
                raise malformed(fact, "Give one diff of the whole change: `git diff BASE HEAD`.")
        subjects += commit.message.splitlines()[:1] if commit.message else []
    if text.strip() and not pages:
        raise malformed("The file holds no unified diff.", "Write one with `git diff`.")
    return Written(list(pages.values()), subjects)


def _page(section: Section, starts: Iterator[int]) -> Page:
    old_path, path = _paths(section)
    old: list[str] = []
    new: list[str] = []
    hunks = []
    for hunk in section.hunks:
        number = None if hunk.start is None else next(starts, None)
        if number is None:
            raise malformed(f"A hunk of {one_line(path)} has no line numbers.", "Write it with `git diff`.")
        rows = []
        for raw in hunk.lines + hunk.bullets[: max(hunk.lacking[0], 0)]:
            mark, text = chr(raw[0]), _decoded(raw[1:]).rstrip("\r\n")
            rows.append(Row(mark, number, text, len(old if mark == "-" else new)))
            old += [text] * (mark != "+")
            new += [text] * (mark != "-")
            number += mark != "-"
        hunks += [rows] if any(row.mark != " " for row in rows) else []
    renamed_from = old_path if section.action == "rename" else None
    return Page(path, renamed_from, hunks, "\n".join(old), "\n".join(new), section.binary is not None)


def _paths(section: Section) -> tuple[str, str]:
    old, new = (posixpath.normpath(name.replace("\\", "/")) for name in (section.old, section.new))
    if not section.prefixed:
        return old, new
    # `git diff --no-prefix` gives one name twice, which may start with a real folder called `a`.
    if _PREFIX.match(old) and _PREFIX.match(new) and not (section.from_git and old == new):
        return old[2:], new[2:]
    inner = new.partition("/")[2]
    return (inner, inner) if inner and old != new and old.partition("/")[2] == inner else (old, new)


def _decoded(content: bytes) -> str:
    return content.decode("utf-8", "replace")
