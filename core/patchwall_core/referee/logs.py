"""Reads a failure's class and its fingerprint from a log."""

import hashlib
import re

from patchwall_core.config_model import RefereeConfig
from patchwall_core.referee.table import BUILT_IN
from patchwall_core.text import bounded, uncoloured

UNKNOWN = "unknown"
_MOST_CHARACTERS = 200_000
_NOISE = re.compile(
    "|".join(
        (
            r"(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s'\":,)]*",
            r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*(?:Z|[+-]\d\d:?\d\d)?",
            r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b(?!:)",
            r"\b\d{1,9}(?:\.\d{1,9})? ?(?:[nuµm]?s|secs?|seconds?)\b",
            r"\b0x[0-9a-f]{6,}\b",
            r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
            r"\b(?:localhost|\d{1,3}(?:\.\d{1,3}){3}):\d+",
            r"\b(?:pid|process|thread|goroutine)[ =:#]{1,3}\d+|==\d+==",
            # An edit moves lines without changing what is wrong.
            r"(?<=[a-z]):\d+(?::\d+)?\b|\bline \d+|^ *\d+ \|",
        )
    ),
    re.IGNORECASE | re.MULTILINE,
)


def _plain(log: str) -> str:
    return uncoloured(bounded(log, _MOST_CHARACTERS)).replace("\r\n", "\n")


def classify(log: str, config: RefereeConfig | None = None) -> str:
    text = _plain(log)
    for rows in (config.classes if config else {}, BUILT_IN):
        for name, row in rows.items():
            if any(re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for pattern in row.patterns):
                return name
    return UNKNOWN


def fingerprint(evidence: str) -> str:
    """Equal for logs that differ only in times, addresses, temporary paths, line numbers and order."""
    lines = {" ".join(line.split()) for line in _NOISE.sub("_", _plain(evidence)).splitlines()}
    return hashlib.sha256("\n".join(sorted(lines - {""})).encode(errors="replace")).hexdigest()[:16]
