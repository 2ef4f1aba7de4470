"""Reads the `*** Begin Patch` format, whose hunks have no line numbers."""

import re

from patchwall_core.diff.hunks import add_line, starts_file
from patchwall_core.diff.limits import MAX_FILES, too_large
from patchwall_core.diff.quoting import unquoted
from patchwall_core.diff.sections import Repairs, Section, WrittenHunk, malformed
from patchwall_core.text import one_line

_BEGIN = re.compile(rb"(?m)^\*\*\* Begin Patch[ \r]*\n+\*\*\* ")
_FILE = re.compile(rb"\*\*\* (Add|Delete|Update) File: (.*)")
_ADVICE = "Correct the envelope, or send the output of `git diff --binary`."


def is_envelope(patch: bytes) -> bool:
    return bool(_BEGIN.search(patch))


def parse_envelope(lines: list[bytes], repairs: Repairs) -> list[Section]:
    repairs.add("Read the `*** Begin Patch` envelope.")
    bodies: list[list[bytes]] = []
    inside = False
    for at, line in enumerate(lines):
        if line.rstrip() in (b"*** Begin Patch", b"*** End Patch"):
            inside = b"Begin" in line
        elif inside and _FILE.match(line):
            bodies.append([line])
        elif inside and bodies:
            bodies[-1].append(line)
        elif (
            (inside and line.strip()) or starts_file(lines, at) or line.startswith((b"diff --git ", b"*** "))
        ):
            raise _misplaced(line)
    if inside:
        raise malformed("The patch has no `*** End Patch`, so it seems to be cut short.", _ADVICE)
    if len(bodies) > MAX_FILES:
        raise too_large(f"The patch changes more than the limit of {MAX_FILES:,} files.")
    return [_section(body, repairs) for body in bodies]


def _section(body: list[bytes], repairs: Repairs) -> Section:
    kind, _, name = body[0][4:].partition(b" File: ")
    path = unquoted(name.strip())
    section = Section(path, path, prefixed=False)
    lines = body[1:]
    while lines and lines[-1] == b"\n":
        lines.pop()
    if kind == b"Delete":
        section.action, section.unseen = "delete", not lines
    elif kind == b"Add":
        section.action = "create"
    elif lines and lines[0].startswith(b"*** Move to: "):
        section.action, section.new = "rename", unquoted(lines.pop(0).partition(b":")[2].strip())
    section.hunks = _hunks(lines, repairs)
    if section.action == "edit" and not section.hunks:
        raise malformed(f"The patch names {one_line(path)} and holds no change for it.", _ADVICE)
    return section


def _hunks(lines: list[bytes], repairs: Repairs) -> list[WrittenHunk]:
    hunks = [WrittenHunk()]
    for line in lines:
        if line.startswith(b"@@"):
            if hunks[-1].lines:
                hunks.append(WrittenHunk())
            if anchor := line.rpartition(b"@@")[2].strip():
                hunks[-1].anchors = (*hunks[-1].anchors[-8:], anchor)
        elif line.rstrip() == b"*** End of File":
            hunks[-1].at_end = True
        elif line.startswith(b"*** "):
            raise _misplaced(line)
        else:
            add_line(hunks[-1], line, repairs)
    return [hunk for hunk in hunks if hunk.lines]


def _misplaced(line: bytes) -> Exception:
    shown = one_line(line.decode(errors="replace"), 60)
    return malformed(f"The line `{shown}` has no meaning where it stands in the envelope.", _ADVICE)
