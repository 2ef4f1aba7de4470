"""Paths as git and GNU diff quote them."""

import re

QUOTED = rb'"(?:[^"\\]|\\.)*+"'
_LETTERS = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))
_ESCAPES = {byte: b"\\%c" % letter for letter, byte in _LETTERS.items()}


def quoted(path: str) -> bytes:
    raw = path.encode("utf-8", "surrogateescape")
    escaped = re.sub(rb'[^ -~]|["\\]', lambda m: _ESCAPES.get(m[0][0], b"\\%03o" % m[0][0]), raw)
    return raw if escaped == raw else b'"%s"' % escaped


def unquoted(name: bytes) -> str:
    if re.fullmatch(QUOTED, name):
        name = re.sub(rb"\\([0-3][0-7][0-7]|.)", _unescaped, name[1:-1])
    return name.decode("utf-8", "surrogateescape")


def _unescaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else _LETTERS.get(code[0], code[0])])
