"""Small things that runners share, for writing commands and reading untrusted output."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from patchwall_core.results import TestResult
from patchwall_core.trace.evidence import RED
from patchwall_worker.runners.formats import short_message
from patchwall_worker.sandbox.protocol import REPORT

MOST_NAMES = 500
"""More tests are not selected by name: one argument holds at most 128 kB."""
LOG_CHARACTERS = 20_000


def reporting(argv: Sequence[str]) -> list[str]:
    """The command, with its standard output as its report."""
    return ["sh", "-c", f'exec "$@" > {REPORT}', "sh", *argv]


def json_object(text: str | bytes) -> dict[str, Any]:
    """Empty for anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def events(report: bytes, opening: bytes = b"{") -> Iterator[dict[str, Any]]:
    """JSON Lines, among whatever else the tests printed."""
    for line in report.split(b"\n"):
        if (start := line.find(opening)) >= 0 and (event := json_object(line[start:])):
            yield event


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def failed(message: str, *, missing_name: bool = False) -> TestResult:
    message = short_message(message) or "It failed without a message."
    return TestResult(status="failed", message=message, missing_name=missing_name)


def any_red(results: Mapping[str, TestResult]) -> bool:
    return any(result.status in RED for result in results.values())
