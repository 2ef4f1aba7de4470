"""Messages between a worker and its runner: two lengths, a JSON header, and a body of bytes."""

import json
import struct
from collections.abc import Callable
from typing import Any

Header = dict[str, Any]
CHUNK_BYTES = 1 << 20
_LENGTHS = struct.Struct(">II")


def encode(header: Header, body: bytes = b"") -> bytes:
    text = json.dumps(header, separators=(",", ":")).encode()
    return _LENGTHS.pack(len(text), len(body)) + text + body


def decode(read_exactly: Callable[[int], bytes]) -> tuple[Header, bytes]:
    header_bytes, body_bytes = _LENGTHS.unpack(read_exactly(_LENGTHS.size))
    return json.loads(read_exactly(header_bytes)), read_exactly(body_bytes)
