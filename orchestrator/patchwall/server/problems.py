"""The API's error boundary: every failure becomes an RFC 9457 problem."""

import errno
import math
from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from patchwall.records.jobs import Conflict, Forbidden, NotFound, QueueFull
from patchwall.store.database import StoreUnavailable
from patchwall_core.connection import Problem
from patchwall_core.errors import AttemptLost, Fault, PatchwallError, UsageError
from patchwall_core.text import bounded, one_line

MEDIA_TYPE = "application/problem+json"
_KINDS: tuple[tuple[type[Exception], int, str], ...] = (
    (NotFound, 404, "not_found"),
    (Forbidden, 403, "forbidden"),
    (Conflict, 409, "conflict"),
    (AttemptLost, 409, "attempt_lost"),
    (QueueFull, 429, "queue_full"),
    (UsageError, 400, "bad_request"),
    (Fault, 503, "unavailable"),
)


class Refusal(HTTPException):
    """A refusal that only HTTP has. FastAPI lets this kind through while it reads a body."""

    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.code = code


def problem_of(error: Exception) -> Problem:
    if isinstance(error, Refusal):
        return _problem(error.status_code, error.code, error.detail)
    if isinstance(error, HTTPException):
        detail = f"{error.detail}. /openapi.json describes each route."
        return _problem(error.status_code, HTTPStatus(error.status_code).name.lower(), detail)
    if isinstance(error, RequestValidationError):
        return _problem(422, "invalid", _invalid(error))
    if isinstance(error, ClientDisconnect):
        return _problem(400, "bad_request", "The body ended early. Send it again.")
    if isinstance(error, StoreUnavailable):
        # Its message names the database, and checking a stranger's key fails in the same way.
        return _problem(503, "unavailable", "The orchestrator's database is away. Its log has the cause.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _problem(503, "unavailable", "The orchestrator's disk is full. Try again later.")
    for kind, status, code in _KINDS:
        if isinstance(error, kind):
            return _problem(status, code, str(error))
    return _problem(500, "internal_error", "The orchestrator failed. Its log has the cause.")


def handle_problems(app: FastAPI) -> None:
    for kind in (PatchwallError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    problem = problem_of(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if isinstance(error, QueueFull):
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    if problem.status >= 500:
        headers["Retry-After"] = "1"
        structlog.get_logger().error("request_failed", path=request.url.path, cause=repr(error))
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def _problem(status: int, code: str, detail: str) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=bounded(detail, 4000))


def _invalid(error: RequestValidationError) -> str:
    """Names the fields without their values, which may be large or secret."""
    problems = [
        f"The body is not JSON: {item['ctx']['error']} at character {item['loc'][-1]}"
        if item["type"] == "json_invalid"
        else one_line(f"{'.'.join(map(str, item['loc']))}: {item['msg']}")
        for item in error.errors()[:5]
    ]
    return "; ".join(problems) + ". /openapi.json describes each field."
