"""Says why a test failed, the decisive line first."""

from __future__ import annotations

import re
from typing import Any

from . import places

LONGEST = 2000
MISSING_NAME = re.compile(
    r"(ImportError|ModuleNotFoundError|NameError)\b"
    r"|AttributeError: (?!'NoneType')"
    r"|TypeError: .*(unexpected keyword argument|positional arguments? but \d+ (were|was) given)"
    r"|(AssertionError: )?assert False\n.* where False = hasattr\("
)


def message(report: Any) -> str:
    failure = report.longrepr
    if report.skipped:
        if hasattr(report, "wasxfail"):
            return f"Expected to fail. {report.wasxfail}".strip()[:LONGEST]
        return str(failure[2] if isinstance(failure, tuple) else failure)[:LONGEST]
    text = str(failure)
    crash = getattr(failure, "reprcrash", None)
    headline = crash.message if crash else _last_error(text)
    if headline.startswith("assert "):
        headline = f"AssertionError: {headline}"
    headline = headline[: LONGEST // 2]
    return f"{headline}\n\n{text[-(LONGEST - len(headline) - 2) :]}".strip()


def without_traceback(error: Any, *arguments: Any, **options: Any) -> str:
    """Rendering one costs more than a small suite's other tests."""
    return str(error.exconly())


def _last_error(text: str) -> str:
    errors = re.findall(r"^E +(\w[\w.]*(?:Error|Exception|Exit)\b.*|fixture .* not found)", text, re.M)
    if errors:
        return str(errors[-1])
    differs = re.search(r"^Expected\b.*", text, re.M | re.S)
    return " ".join(differs[0].split()) if differs else text.strip().rpartition("\n")[2]


def place_of_missing_name(error: BaseException, root: str) -> str | None:
    """The file of the tree that asked for a name that does not exist; None for any other failure."""
    kind = next(k for k in type(error).__mro__ if k.__module__ == "builtins")
    try:
        if not MISSING_NAME.match(f"{kind.__name__}: {error}"):
            return None
    except Exception:
        return None
    place, entry = "", error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        passes_on = code.co_name in ("__getattr__", "__getattribute__") or (
            kind is TypeError and code.co_flags & 0x08  # a decorator's wrapper, which takes **keywords
        )
        if not passes_on:
            place = places.in_tree(code.co_filename, root) or place
        entry = entry.tb_next
    return place
