"""Says why a test failed, the decisive line first."""

from __future__ import annotations

import re
import traceback
from types import FrameType
from typing import Any

from . import places

LONGEST = 2000
MISSING_NAME = re.compile(
    r"(ImportError|ModuleNotFoundError|NameError)\b"
    r"|AttributeError: (?!'NoneType')"
    r"|TypeError: .*(unexpected keyword argument|positional arguments? but \d+ (were|was) given)"
    r"|(AssertionError: )?assert False\n.* where False = hasattr\("
)


def message(report: Any, *, as_failure: bool = False) -> str:
    failure = report.longrepr
    if report.skipped and not as_failure:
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


def explain(report: Any, error: BaseException | None, root: str) -> dict[str, Any]:
    """What the report and its exception say, beyond the status."""
    # pytest stands in for unittest's result object, and raises an exception of its own there.
    told = {frame.f_code.co_name: frame for frame in _frames(error)[:1]}
    expected = "addUnexpectedSuccess" in told or (not error and "[XPASS(strict)]" in str(report.longrepr))
    if "addExpectedFailure" in told:
        error = told["addExpectedFailure"].f_locals["rawexcinfo"][1]
        expected, text = True, "".join(traceback.format_exception_only(type(error), error))[:LONGEST]
    else:
        expected |= (
            hasattr(report, "wasxfail") and report.when == "call" and type(error).__name__ != "XFailed"
        )
        text = "" if report.passed else message(report, as_failure=expected)
    return {
        "message": text,
        "expected_to_fail": expected,
        "raised_in": _last_place(error, root) or _last_place(getattr(error, "__context__", None), root),
        "missing_in": _place_of_missing_name(error, root) if error and (expected or report.failed) else None,
    }


def _frames(error: BaseException | None) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(getattr(error, "__traceback__", None))]


def _last_place(error: BaseException | None, root: str) -> str | None:
    files = (places.in_tree(frame.f_code.co_filename, root) for frame in reversed(_frames(error)))
    return next(filter(None, files), None)


def _place_of_missing_name(error: BaseException, root: str) -> str | None:
    """The file of the tree that asked for a name that does not exist; None for any other failure."""
    kind = next(k for k in type(error).__mro__ if k.__module__ == "builtins")
    try:
        if not MISSING_NAME.match(f"{kind.__name__}: {error}"):
            return None
    except Exception:
        return None
    place = ""
    for code in (frame.f_code for frame in _frames(error)):
        passes_on = code.co_name in ("__getattr__", "__getattribute__") or (
            kind is TypeError and code.co_flags & 0x08  # a decorator's wrapper, which takes **keywords
        )
        if not passes_on:
            place = places.in_tree(code.co_filename, root) or place
    return place
