"""Reads a chat completion, in the many ways in which OpenAI-compatible servers write one."""

import json
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from patchwall_core.referee import classify
from patchwall_core.text import one_line, storable
from patchwall_worker.model.endpoints import Endpoint
from patchwall_worker.model.transport import NoResponse, Response
from patchwall_worker.runners.tally import table

OK = "ok"
_MOST_TOKENS = 10**9
_MOST_WAIT_SECONDS = 3600
_NOT_SERVED = (500, 503, 529)
FORMAT = "response_format"
_NAMES_FORMAT = re.compile(r"response.?(format|schema|mime)|json.?(schema|mode)|structured.output", re.I)
_NAMES_CAP = re.compile(r"max_tokens|max_completion_tokens")
_NOT_TAKEN = re.compile(r"unsupported|not supported|unrecognized|unknown|unavailable|not permitted", re.I)
# Google's details. A proxy may pass them on inside a string, so they are searched for, not parsed.
_QUOTA_ID = re.compile(r"quota_?id\W{1,12}([\w-]+)", re.I)
_RETRY_DELAY = re.compile(r"retry_?delay\W{1,12}([0-9.]+)s", re.I)


@dataclass(frozen=True)
class Answer:
    status: str
    """`ok`, or the referee's class of the failure."""
    text: str = ""
    detail: str = ""
    """What the server did, for a person."""
    http_status: int | None = None
    used: int | None = None
    """None when usage is unknown."""
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    finish_reason: str | None = None
    wait_seconds: float | None = None
    parameter: str | None = None
    """The one that the server does not take."""


def read_answer(response: Response | NoResponse, endpoint: Endpoint) -> Answer:
    if isinstance(response, NoResponse):
        detail = endpoint.without_key(response.detail)
        return Answer(response.failure, detail=detail, used=None if response.sent else 0)
    raw = endpoint.without_key(response.body.decode("utf-8-sig", "replace"))
    document = _parsed(raw)
    choice = table(_first(document.get("choices")))
    error = document.get("error") or choice.get("error")
    if response.status != 200 or error:
        answer = _failure(response, error, raw)
    elif not choice:
        answer = Answer("partial_write", detail=f"no chat completion: {one_line(raw) or 'an empty body'}")
    else:
        answer = _completion(choice)
    return _with_usage(answer, table(document.get("usage")))


def _parsed(raw: str) -> dict[str, Any]:
    try:
        return table(_first(json.loads(raw)))
    except (ValueError, RecursionError):
        return {}


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _count(value: Any) -> int | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return math.ceil(min(value, _MOST_TOKENS)) if is_number and value > 0 else None


def _with_usage(answer: Answer, usage: dict[str, Any]) -> Answer:
    prompt, output, total = (_count(usage.get(f"{k}_tokens")) for k in ("prompt", "completion", "total"))
    if not (total or (prompt and output)):
        return answer
    # Some servers count reasoning in the total alone.
    used = max(total or 0, (prompt or 0) + (output or 0))
    return replace(answer, used=used, prompt_tokens=prompt, output_tokens=output)


def _completion(choice: dict[str, Any]) -> Answer:
    content = table(choice.get("message")).get("content")
    if isinstance(content, list):
        parts = (part if isinstance(part, str) else table(part).get("text") for part in content)
        content = "".join(part for part in parts if isinstance(part, str))
    text = content.split("</think>", 1)[-1] if isinstance(content, str) else ""
    if text.lstrip().startswith("<think>"):
        text = ""
    finish = choice.get("finish_reason")
    finish = one_line(finish, 40) if isinstance(finish, str) else None
    if finish == "content_filter":
        return Answer("content_filter", finish_reason=finish)
    status = "truncated" if finish == "length" else OK if text.strip() else "empty_reply"
    return Answer(status, storable(text), finish_reason=finish)


def _failure(response: Response, error: Any, raw: str) -> Answer:
    fields = table(error)
    # An error during generation can come with HTTP 200, and its real status inside.
    inner = fields.get("code") if response.status == 200 else None
    status = inner if isinstance(inner, int) else response.status
    parameter = _refused_parameter(str(fields.get("param")), raw) if status in (400, 422) else None
    failure = _failure_class(status, raw, parameter)
    turned_away = 300 <= response.status < 500 and response.status != 408 and failure != "content_filter"
    # The provider's own word that it made nothing. Behind a gateway's 502 or 504 it may have worked on.
    turned_away |= response.status in _NOT_SERVED and bool(fields)
    return Answer(
        failure,
        detail=f"HTTP {status}: {one_line(str(fields.get('message') or error or raw)) or 'no message'}",
        http_status=status,
        used=0 if turned_away else None,
        wait_seconds=_wait_seconds(response.headers, raw),
        parameter=parameter,
    )


def _refused_parameter(param: str, raw: str) -> str | None:
    """A cap can be refused for its size, which its other name would not mend. A format can always go."""
    for text in (param, raw):
        if _NAMES_FORMAT.search(text):
            return FORMAT
        if (cap := _NAMES_CAP.search(text)) and _NOT_TAKEN.search(raw):
            return cap[0]
    return None


def _failure_class(status: int, raw: str, parameter: str | None) -> str:
    found, quotas = classify(raw), _QUOTA_ID.findall(raw)
    if status == 429 and quotas:  # Gemini words every limit as a lack of credit, and gives each a delay.
        return "rate_limited" if all(re.search("Per(Minute|Second)", name) for name in quotas) else "quota"
    if status == 402 or found == "quota":
        return "quota"
    if status == 429:
        return "rate_limited"
    if status == 413 or found == "context_overflow":
        return "context_overflow"
    if "content_filter" in raw:
        return "content_filter"
    if parameter:
        return "unsupported_parameter"
    return "network" if status in (200, 408) or status >= 500 else "refused"


def _wait_seconds(headers: httpx.Headers, raw: str) -> float | None:
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: float(_RETRY_DELAY.findall(raw)[0]),
    )
    for reading in readings:
        with suppress(LookupError, ValueError, OverflowError):
            if not math.isnan(seconds := reading()):
                return min(max(seconds, 0), _MOST_WAIT_SECONDS)
    return None
