"""How much a patch may hold, and how much work it may ask for."""

import re
from collections import Counter
from collections.abc import Iterable

from patchwall_core.errors import BadPatch
from patchwall_core.text import one_line

MAX_PATCH_BYTES = 16 * 2**20
MAX_LINES = 500_000
MAX_FILES = 5_000
MAX_BINARY_BYTES = 64 * 2**20
MAX_PATH_BYTES = 1024
MAX_PATH_DEPTH = 100
_MAX_STEPS = 20_000_000
_FILE_START = re.compile(
    rb"\n(?:diff --git .{1,300} \"?b/|\+\+\+ (?!/dev/null)(?:b/)?|\*\*\* \w+ File: )([^\t\r\n\"]+)"
)


def too_large(fact: str) -> BadPatch:
    advice = "Leave out lock files, build products and other generated files, or split the patch."
    return BadPatch("patch_too_large", fact, advice)


def oversized(chunks: Iterable[bytes]) -> BadPatch:
    """The refusal of a patch that exceeds the size limit, with the paths that make it so large."""
    sizes: Counter[bytes] = Counter()
    path = b""
    for chunk in chunks:
        text, start = b"\n" + chunk, 1
        for match in _FILE_START.finditer(text):
            sizes[path] += match.start() - start
            path, start = match[1][:MAX_PATH_BYTES] if len(sizes) < 100_000 else b"", match.start()
        sizes[path] += len(text) - start
    del sizes[b""]
    largest = [f"{one_line(p.decode(errors='replace'))} ({_size(n)})" for p, n in sizes.most_common(3)]
    named = f"; its largest paths are {', '.join(largest)}" if largest else ""
    return too_large(f"The patch is over the limit of {_size(MAX_PATCH_BYTES)}{named}.")


def _size(count: int) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{count:,} bytes"


class Effort:
    """Bounds the lines that one patch makes us compare, so that no patch takes quadratic time."""

    def __init__(self) -> None:
        self._steps, self._binary_bytes = _MAX_STEPS, MAX_BINARY_BYTES

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise BadPatch(
                "patch_too_large",
                f"Placing the patch's hunks takes more than the limit of {_MAX_STEPS:,} line comparisons.",
                "Write it again with `git diff`, which gives exact line numbers, or split it.",
            )

    def inflate(self, count: int) -> None:
        self._binary_bytes -= count
        if self._binary_bytes < 0:
            raise too_large(
                f"The patch's binary files unpack to over the limit of {_size(MAX_BINARY_BYTES)}."
            )
