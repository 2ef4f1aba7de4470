"""Keeps untrusted text inert and bounded."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Control characters drive terminals, and the bidirectional ones reorder what a reader sees.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_TERMINAL_SEQUENCE = re.compile(r"\x1b\[[0-9;]{0,60}[A-Za-z]")
# CI runners obey these anywhere in a line of their log, and GitHub's also a line that begins with two colons.
_BRACKET_COMMAND = re.compile(r"(##(?:vso|teamcity)?)\[")
_COLON_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.M)


def _escaped(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # a byte that was not UTF-8
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def storable(text: str) -> str:
    """Spell out what JSON or PostgreSQL cannot hold."""
    return _UNSTORABLE.sub(_escaped, text)


def uncoloured(text: str) -> str:
    """Without the sequences that set a terminal's colours or move its cursor."""
    return _TERMINAL_SEQUENCE.sub("", text)


def printable(text: str) -> str:
    """Spell out what a terminal, or a CI runner within a line, would obey. Tabs and line ends stay."""
    return _BRACKET_COMMAND.sub(r"\1\\x5b", _UNPRINTABLE.sub(_escaped, text.replace("\r\n", "\n")))


def inert(text: str) -> str:
    """`printable`, for text whose lines may become whole lines of a CI log."""
    return _COLON_COMMAND.sub(r"\1\\x3a", printable(text))


def inert_json(document: str) -> str:
    """The same JSON value, spelt so that no terminal or CI runner obeys it."""
    return _BRACKET_COMMAND.sub(r"\1\\u005b", _UNPRINTABLE.sub(lambda m: f"\\u{ord(m[0]):04x}", document))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(inert(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def short_name(name: str, limit: int) -> str:
    """`one_line`, but a long path loses its first folders: its end is what tells it from its neighbours."""
    if len(name) > limit and (cut := name.find("/", len(name) - limit + 1)) > 0:
        name = "…" + name[cut:]
    return one_line(name, limit)


def bounded(text: str, limit: int) -> str:
    """Cut the middle: a log's start says what ran, and its end says how it went."""
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[{len(text) - limit} characters left out]\n{text[len(text) - (limit - head) :]}"


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("ch", "s")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"
