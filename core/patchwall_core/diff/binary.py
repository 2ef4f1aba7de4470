"""Git's binary patches: base 85 of a deflated file, or of a delta against the old one."""

import base64
import string
import zlib
from collections.abc import Iterator

from patchwall_core.diff.limits import Effort
from patchwall_core.diff.sections import BinaryHunk, malformed

_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()


def encode_literal(content: bytes) -> bytes:
    packed = zlib.compress(content)
    rows = (packed[start : start + len(_LENGTHS)] for start in range(0, len(packed), len(_LENGTHS)))
    lines = (b"%c%s\n" % (_LENGTHS[len(row) - 1], base64.b85encode(row, pad=True)) for row in rows)
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))


def decode(hunk: BinaryHunk, old: bytes, path: str, effort: Effort) -> bytes:
    effort.inflate(hunk.size)
    try:
        packed = b"".join(base64.b85decode(line[1:])[: _LENGTHS.index(line[0]) + 1] for line in hunk.lines)
        inflater = zlib.decompressobj()
        data = inflater.decompress(packed, hunk.size + 1)
        if len(data) != hunk.size or not inflater.eof:
            raise ValueError("wrong size")
        return _undelta(data, old, effort) if hunk.delta else data
    except (ValueError, StopIteration, zlib.error):
        raise malformed(f"The binary data for {path} is damaged or cut short.") from None


def _undelta(delta: bytes, old: bytes, effort: Effort) -> bytes:
    stream = iter(delta)
    old_size, size = _number(stream), _number(stream)
    effort.inflate(size)
    result = bytearray()
    for code in stream:
        effort.spend(10 if code & 0x80 else 10 + code // 4)
        if code & 0x80:
            fields = bytes([next(stream) if code >> bit & 1 else 0 for bit in range(7)])
            start, count = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
            result += old[start : start + (count or 0x10000)]
        else:
            result += bytes([next(stream) for _ in range(code)])
        if len(result) > size:
            break
    if (old_size, size) != (len(old), len(result)):
        raise ValueError("wrong size")
    return bytes(result)


def _number(stream: Iterator[int]) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = next(stream)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("endless number")
