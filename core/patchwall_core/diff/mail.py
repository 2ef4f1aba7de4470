"""Splits a series into commits, as `git format-patch`, `git show` and `git log -p` write them."""

import base64
import quopri
import re
from dataclasses import dataclass
from email.errors import MessageError
from email.header import decode_header, make_header
from itertools import pairwise

from patchwall_core.diff.limits import MAX_FILES, too_large
from patchwall_core.diff.sections import Repairs, malformed

_START = re.compile(
    rb"(?m)^(?:From \S+ +\w{3} \w{3} [ \d]\d \d\d:.*|commit [0-9a-f]{7,64}\b.*)\n(?=[\w-]+: )"
)
_HEADERS = re.compile(rb"(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+)++\n")
_DIFF = re.compile(rb"(?m)^(?:diff -|--- .*\n\+\+\+ |Index: )")
_MESSAGE_BYTES = 20_000


@dataclass(frozen=True)
class Commit:
    diff: bytes
    message: str = ""


def commits(patch: bytes, repairs: Repairs) -> list[Commit]:
    starts = list(_START.finditer(patch))
    if len(starts) > MAX_FILES:
        raise too_large(f"The patch is a series of {len(starts):,} commits, over the limit of {MAX_FILES:,}.")
    edges = [0, *(edge for start in starts for edge in start.span()), len(patch)]
    parts = [patch[start:stop] for start, stop in list(pairwise(edges))[::2]]
    found = [_commit(part, repairs) for part in parts if part]
    if len(starts) > 1 and all(start[0].startswith(b"commit") for start in starts):
        repairs.add("Applied the commits of a `git log` from the last to the first.")
        return found[::-1]
    return found


def _commit(text: bytes, repairs: Repairs) -> Commit:
    if not (headers := _HEADERS.match(text)):
        return Commit(text)
    body = text[headers.end() :]
    if (subject := _header(headers[0], b"Subject")) is not None:
        body = _transferred(body, (_header(headers[0], b"Content-Transfer-Encoding") or b"").lower(), repairs)
        # A message may quote a diff. The real one follows the line of dashes.
        dashes = re.search(rb"(?m)^---\n", body)
        end = dashes if dashes and _DIFF.search(body, dashes.end()) else _DIFF.search(body) or dashes
        cut = end.start() if end else len(body)
        return Commit(body[cut:], f"{_subject(subject)}\n\n{_text(body[:cut])}".strip())
    if _header(headers[0], b"Author") is not None and (message := re.match(rb"(?:(?:    .*)?\n)*+", body)):
        return Commit(body[message.end() :], _text(re.sub(rb"(?m)^    ", b"", message[0])))
    return Commit(text)


def _header(headers: bytes, name: bytes) -> bytes | None:
    found = re.search(rb"(?mi)^%s:(.*(?:\n[ \t].*)*+)" % name, headers)
    return b" ".join(found[1][:2000].split()) if found else None


def _transferred(body: bytes, encoding: bytes, repairs: Repairs) -> bytes:
    if encoding not in (b"base64", b"quoted-printable"):
        return body
    repairs.add(f"Decoded the mail's {encoding.decode()} body.")
    try:
        return base64.b64decode(body) if encoding == b"base64" else quopri.decodestring(body)
    except ValueError:
        raise malformed("The mail's base64 body is damaged or cut short.") from None


def _subject(raw: bytes) -> str:
    subject = _text(raw)
    try:
        subject = str(make_header(decode_header(subject)))
    except (ValueError, LookupError, MessageError):
        subject = _text(raw)
    return re.sub(r"^\[[^\]]*(?:PATCH|RFC)[^\]]*\] *", "", subject)


def _text(raw: bytes) -> str:
    return raw[:_MESSAGE_BYTES].decode(errors="replace").strip()
