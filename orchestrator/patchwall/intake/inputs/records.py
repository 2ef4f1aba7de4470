"""Reads a file of JSON objects: one a line, a list of them, or an object of them by name."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from patchwall.intake.user_files import decoded, read_bytes
from patchwall_core.errors import UsageError
from patchwall_core.text import one_line

_MAX_BYTES = 2**30
_VISIBLE = re.compile(r"[^\s\ufeff]")


class Row(NamedTuple):
    where: str
    values: dict[str, Any]


def rows(path: Path, key: str | None = None) -> Iterator[Row]:
    """With `key`, the names of an object of objects become that key's values."""
    name = one_line(str(path))
    content = read_bytes(path, _MAX_BYTES)
    if content.startswith(b"PAR1"):
        raise UsageError(f"{name} is a Parquet file. Export it as JSON Lines, as with `Dataset.to_json`.")
    found = False
    for line, value in _values(decoded(content, name), name):
        if key and isinstance(value, dict) and value and all(isinstance(v, dict) for v in value.values()):
            value = [{key: label, **inner} for label, inner in value.items()]
        for number, item in enumerate(value if isinstance(value, list) else [value], 1):
            where = f"item {number} of {name}" if isinstance(value, list) else f"line {line} of {name}"
            if not isinstance(item, dict):
                raise UsageError(f"The value in {where} is no JSON object. Write one object a line.")
            found = True
            yield Row(where, item)
    if not found:
        raise UsageError(f"{name} holds no entry. Write one JSON object a line.")


def patch_bytes(text: str) -> bytes:
    """Bytes that were not UTF-8 reach JSON as lone surrogates."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while following := _VISIBLE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"The entry at line {line} of {name} is not valid JSON: {error}. Correct it."
            ) from None
        yield line, value
