"""Applies a file's hunks, in the line ends and the encoding that the file has."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import webencodings

from patchwall_core.diff.limits import Effort
from patchwall_core.diff.lines import split_lines
from patchwall_core.diff.placement import AlreadyThere, Placer
from patchwall_core.diff.sections import Repairs, Section, WrittenHunk, inapplicable, malformed
from patchwall_core.errors import BadPatch
from patchwall_core.text import one_line
from patchwall_core.tree import object_id


@dataclass(frozen=True)
class _Reading:
    """One way to take the file and its hunks, with the way back to the file's own bytes."""

    content: bytes
    hunks: list[WrittenHunk]
    repairs: tuple[str, ...] = ()
    mark: bytes = b""
    encoding: str | None = None
    line_end: bytes | None = None
    """If set, line ends are not compared, and this one serves where no neighbour shows which to use."""


def edit(content: bytes, section: Section, effort: Effort, repairs: Repairs) -> bytes:
    """The first reading that applies wins, unless the patch's `index` line vouches for a later one."""
    path = one_line(section.new)
    vouching = bool(section.new_blob.strip("0")) and (
        section.action == "create" or object_id("blob", content).startswith(section.old_blob)
    )
    first: tuple[bytes, Repairs] | None = None
    failure: Exception | None = None
    hunks = _with_bullets(content, section.hunks, repairs)
    trimmed = [hunk.trimmed() if len(hunk.side(b"-")) > hunk.blanks else hunk for hunk in hunks]
    for reading in chain(_readings(content, hunks), _readings(content, trimmed) if trimmed != hunks else ()):
        effort.spend(content.count(b"\n") * 4 + len(content) // 64)
        noted = Repairs({f"{path}: {repair}": None for repair in reading.repairs})
        try:
            result = _edited(reading, path, vouching, effort, noted)
        except (BadPatch, AlreadyThere) as refusal:
            if isinstance(refusal, BadPatch) and refusal.reason == "patch_too_large":
                raise
            failure = refusal if failure is None or _says_more(refusal, reading) else failure
            continue
        if not vouching or object_id("blob", result).startswith(section.new_blob):
            repairs.update(noted)
            return result
        first = first or (result, noted)
    if first is None:
        assert failure
        raise failure
    if any(hunk.open_ended and (hunk.torn or max(hunk.lacking) > 0) for hunk in section.hunks):
        raise _cut_short(path)
    repairs.update(first[1])
    return first[0]


def _says_more(refusal: Exception, reading: _Reading) -> bool:
    """Past the file's line ends, a refusal names the real difference."""
    return isinstance(refusal, AlreadyThere) or (reading.line_end is not None and len(reading.repairs) == 1)


def _with_bullets(content: bytes, hunks: list[WrittenHunk], repairs: Repairs) -> list[WrittenHunk]:
    """What may be a list after a hunk is part of the hunk if the file has such a line."""
    present = set(content.splitlines()) if any(hunk.bullets for hunk in hunks) else set()
    whole = []
    for hunk in hunks:
        if any(line[:1] == b"-" and line[1:].rstrip(b"\r\n") in present for line in hunk.bullets):
            hunk = replace(hunk, lines=hunk.lines + hunk.bullets, blanks=0)
        elif hunk.bullets:
            repairs.add("Ignored a list after the diff.")
        whole.append(hunk)
    return whole


def _readings(content: bytes, hunks: list[WrittenHunk]) -> Iterator[_Reading]:
    for reading in _encodings(content, hunks):
        lines = [line for hunk in reading.hunks for line in hunk.lines if line.endswith(b"\n")]
        returns = {line.endswith(b"\r\n") for line in lines if line not in (b" \n", b" \r\n")}
        text = reading.content
        crlf = text.count(b"\r\n") * 2 > text.count(b"\n") if text else returns != {True}
        loose = replace(
            reading,
            line_end=b"\r\n" if crlf else b"\n",
            repairs=(*reading.repairs, "used the file's own line ends."),
        )
        if len(returns) > 1:
            yield reading  # the patch tells line ends apart, so they are meant
        elif b"\n" in text and returns != {crlf} and all(line[:1] == b"+" for line in lines):
            yield from (loose, reading)  # no context would show the mismatch
        else:
            yield from (reading, loose)


def _encodings(content: bytes, hunks: list[WrittenHunk]) -> Iterator[_Reading]:
    yield _Reading(content, hunks)
    with suppress(UnicodeError):
        text, encoding = webencodings.decode(content, "utf-8", errors="surrogateescape")
        if encoding.name != "utf-8":
            yield _Reading(text.encode(), hunks, ("kept the file in UTF-16.",), content[:2], encoding.name)
        elif (unmarked := text.encode(errors="surrogateescape")) != content:
            yield _Reading(unmarked, hunks, ("kept the file's byte-order mark.",), content[:3])
    if all(line.isascii() for hunk in hunks for line in hunk.lines):
        return
    for source, target in (("cp1252", "utf-8"), ("latin-1", "utf-8"), ("utf-8", "cp1252")):
        with suppress(UnicodeError):
            recoded = [replace(h, lines=[x.decode(source).encode(target) for x in h.lines]) for h in hunks]
            yield _Reading(content, recoded, (f"recoded the patch's lines from {source} to {target}.",))


def _edited(reading: _Reading, path: str, vouching: bool, effort: Effort, repairs: Repairs) -> bytes:
    lines, hunks = split_lines(reading.content), reading.hunks
    compared, unended = lines, False
    if reading.line_end:
        marked = any(not line.endswith(b"\n") for hunk in hunks for line in hunk.lines)
        if unended := bool(lines) and not lines[-1].endswith(b"\n") and not marked:
            lines[-1] += reading.line_end
        compared = list(map(_with_line_feed, lines))
        hunks = [replace(hunk, lines=list(map(_with_line_feed, hunk.lines))) for hunk in hunks]
    placer = Placer(compared, path, effort, repairs)
    placed = [(placer.place(hunk, number), hunk) for number, hunk in enumerate(hunks, 1)]
    for at, hunk in placed:
        if not vouching and _seems_cut(hunk, compared, at + len(hunk.side(b"-"))):
            raise _cut_short(path)
        if hunk.lacking != (0, 0):
            repairs.add(f"{path}: recounted the lines of hunks.")
    result = _spliced(lines, placed, reading.line_end, path)
    if unended:
        result = result.removesuffix(b"\n").removesuffix(b"\r")
    try:
        return reading.mark + (result.decode().encode(reading.encoding) if reading.encoding else result)
    except UnicodeError:
        raise inapplicable(f"{path} is UTF-16, and the patch's lines for it are not UTF-8.") from None


def _with_line_feed(line: bytes) -> bytes:
    return line[:-2] + b"\n" if line.endswith(b"\r\n") else line


def _seems_cut(hunk: WrittenHunk, lines: list[bytes], end: int) -> bool:
    """A hunk that lacks lines is miscounted or cut short. Its trailing context tells which."""
    old, new = hunk.lacking
    if not hunk.open_ended or max(old, new) <= 0:
        return False
    lead, trail = hunk.margins()
    if old == new and old <= 10 and lines[end : end + old] == [b"\n"] * old:
        return False  # blank context, lost when the patch was trimmed
    if not trail and hunk.torn:
        return True
    if end == len(lines):
        return not trail and bool(lead) and not old  # the old side is all there, and additions are not
    return trail < lead and (not trail or old != new)


def _cut_short(path: str) -> BadPatch:
    return malformed(
        f"The last hunk of {path} seems to be cut short: its headers promise more than it holds.",
        "Send the whole patch, or write it again with `git diff`.",
    )


def _spliced(
    lines: list[bytes], placed: list[tuple[int, WrittenHunk]], line_end: bytes | None, path: str
) -> bytes:
    result: list[bytes] = []
    done = 0
    for at, hunk in sorted(placed, key=lambda pair: pair[0] + pair[1].margins()[0]):
        for line in hunk.lines:
            if line[:1] != b" ":
                if at < done:
                    raise inapplicable(f"Two hunks of {path} change the same lines.", "Merge them into one.")
                result += lines[done:at]
                done = at + (line[:1] == b"-")
            if line[:1] != b"+":
                at += 1
            elif line_end and line.endswith(b"\n"):
                neighbour = lines[max(at - 1, 0)] if lines else b""
                end = (
                    b"\r\n" if neighbour.endswith(b"\r\n") else b"\n" if neighbour[-1:] == b"\n" else line_end
                )
                result.append(line[1:-1] + end)
            else:
                result.append(line[1:])
    result += lines[done:]
    if not all(line.endswith(b"\n") for line in result[:-1]):
        raise inapplicable(f"The patch puts lines after the last line of {path}, which has no line end.")
    return b"".join(result)
