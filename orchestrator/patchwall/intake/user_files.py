"""Reads the small text files that users write, in UTF-8 or in UTF-16 with its mark."""

from pathlib import Path

import webencodings

from patchwall_core.errors import UsageError
from patchwall_core.text import one_line


def decoded(content: bytes, origin: str) -> str:
    try:
        return str(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"Line {line} of {origin} is not valid {error.encoding}. Save it as UTF-8."
        ) from None


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"{cannot_read(path, error)} Check the path.") from None
    if len(content) > limit:
        raise UsageError(f"{one_line(str(path))} is over the limit of {limit >> 20} MiB. Use a smaller file.")
    return content


def cannot_read(path: Path, error: Exception) -> str:
    return f"Cannot read {one_line(str(path))}: {getattr(error, 'strerror', None) or error}."
