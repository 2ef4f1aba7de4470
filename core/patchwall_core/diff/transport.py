"""Undoes what editors, shells and terminals do to a whole patch."""

import re

import webencodings

from patchwall_core.diff.sections import Repairs, malformed

_HEADER = rb"(?:diff -|--- |\+\+\+ |@@|\*\*\* (?:Begin Patch|\w+ File:))"
_COLOUR = rb"\x1b\[[0-9;]{0,40}[mK]"


def unwrap(patch: bytes, repairs: Repairs) -> bytes:
    for step in (_narrowed, _uncoloured, _with_line_feeds, _unindented):
        patch = step(patch, repairs)
    return patch


def _narrowed(patch: bytes, repairs: Repairs) -> bytes:
    try:
        text, encoding = webencodings.decode(patch, "utf-8", errors="surrogateescape")
    except UnicodeError:
        raise malformed("The patch starts as UTF-16 text, but is damaged or cut short.") from None
    if encoding.name != "utf-8":
        repairs.add("Decoded the patch from UTF-16.")
        patch = text.encode(errors="surrogateescape")
    # Patches that were joined have a mark before each part.
    patch, marks = re.subn(rb"(?m)^(?:\xef\xbb\xbf)+", b"", patch)
    if marks:
        repairs.add("Removed the patch's byte-order mark.")
    return patch


def _uncoloured(patch: bytes, repairs: Repairs) -> bytes:
    if not re.search(rb"(?m)^(?:%s){1,4}%s" % (_COLOUR, _HEADER), patch):
        return patch
    # A terminal's codes wrap a line's text. One inside the text may belong to the file.
    padding = rb"(?:%s|[ \t\r])*+" % _COLOUR
    inside = rb"(?m)^(?:%s)*+\+(?!\+\+ )%s[^\x1b\n]++%s[^\n]" % (_COLOUR, padding, padding)
    if re.search(inside, patch):
        raise malformed(
            "The patch is coloured, and its colours cannot be told from escape codes in the lines it adds.",
            "Write it again with `git diff --no-color`.",
        )
    repairs.add("Removed terminal colours.")
    return re.sub(_COLOUR, b"", patch)


def _with_line_feeds(patch: bytes, repairs: Repairs) -> bytes:
    if b"\r" not in patch:
        return patch
    if b"\n" not in patch.rstrip(b"\n"):
        repairs.add("Read the patch's CR line ends as LF.")
        return patch.replace(b"\r", b"\n")
    # Only the headers tell: other lines may end in a CR that belongs to the file.
    header = re.search(rb"(?m)^[ >\t]{0,16}(?:diff -|\+\+\+ |\*\*\* Begin Patch).*", patch)
    if not header or not header[0].endswith(b"\r"):
        return patch
    repairs.add("Read the patch's CRLF line ends as LF.")
    returns = min(len(header[0]) - len(header[0].rstrip(b"\r")), 3)
    return re.sub(rb"\r{1,%d}(?=\n|\Z)" % returns, b"", patch)


def _unindented(patch: bytes, repairs: Repairs) -> bytes:
    """A diff in a Markdown list, an indented block or a quotation."""
    header = rb"(?:diff --git |\+\+\+ |\*\*\* Begin Patch)"
    if re.search(rb"(?m)^" + header, patch) or not (
        found := re.search(rb"(?m)^([ >\t]{1,16})" + header, patch)
    ):
        return patch
    repairs.add("Removed the indentation of the whole patch.")
    return re.sub(rb"(?m)^(?:%s|%s$)" % (found[1], found[1].rstrip()), b"", patch)
