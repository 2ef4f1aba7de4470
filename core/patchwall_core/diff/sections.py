"""A patch as it was written, before any of it is compared with a tree."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from patchwall_core.errors import BadPatch

REWRITE = "Write the patch again with `git diff --binary`."
REBASE = "Rebase the patch, or name the commit that it was made for with --base."


def malformed(fact: str, advice: str = REWRITE) -> BadPatch:
    return BadPatch("malformed_patch", fact, advice)


def inapplicable(fact: str, advice: str = REBASE) -> BadPatch:
    return BadPatch("does_not_apply", fact, advice)


class Repairs(dict[str, None]):
    """What had to be mended, once each and in order."""

    def add(self, repair: str) -> None:
        self[repair] = None


@dataclass
class WrittenHunk:
    lines: list[bytes] = field(default_factory=list)
    """Each with its sign, and with its line end unless the patch says that it has none."""
    start: int | None = None
    """The number of its first old line; with no old lines, of the line before it."""
    anchors: tuple[bytes, ...] = ()
    """For a hunk without numbers, lines that come before it in the file."""
    at_end: bool = False
    bullets: list[bytes] = field(default_factory=list)
    """Lines after it that are either a Markdown list or more removals. The file decides."""
    blanks: int = 0
    """How many of its last lines were empty, and so may only be space after the patch."""
    lacking: tuple[int, int] = (0, 0)
    """How many more old and new lines the header promised."""
    open_ended: bool = False
    """Nothing after it shows that the patch was not cut off here."""
    torn: bool = False
    """The patch ends in its last line, without a line end."""

    def side(self, sign: bytes) -> list[bytes]:
        return [line[1:] for line in self.lines if line[:1] in (b" ", sign)]

    def trimmed(self) -> Self:
        lacking = self.lacking[0] + self.blanks, self.lacking[1] + self.blanks
        return replace(self, lines=self.lines[: len(self.lines) - self.blanks], blanks=0, lacking=lacking)

    def margins(self) -> tuple[int, int]:
        """The lines of context before its first change and after its last."""
        changes = [n for n, line in enumerate(self.lines) if line[:1] != b" "] or [0]
        return changes[0], len(self.lines) - 1 - changes[-1]


class BinaryHunk(NamedTuple):
    delta: bool
    size: int
    lines: list[bytes]


@dataclass
class Section:
    """What a patch does to one file."""

    old: str
    new: str
    action: Literal["edit", "create", "delete", "rename", "copy"] = "edit"
    from_git: bool = False
    prefixed: bool = True
    """False where the format has no `a/` and `b/`."""
    mode: int | None = None
    old_blob: str = ""
    new_blob: str = ""
    """The start of each version's id, from the `index` line."""
    hunks: list[WrittenHunk] = field(default_factory=list)
    binary: BinaryHunk | None = None
    unseen: bool = False
    """A deletion in a format that does not show what is deleted."""
    backwards: bool = False
    """Its names suggest that the old and the new side were swapped."""
