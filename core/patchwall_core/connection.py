"""HTTP to the orchestrator, for workers and clients alike. It keeps trying through an outage."""

import random
import ssl
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
import structlog
from pydantic import BaseModel, ValidationError

from patchwall_core.errors import Fault, UsageError
from patchwall_core.records import Record, Text
from patchwall_core.text import one_line

T = TypeVar("T")
_AWAY = (408, 502, 503, 504)
_SERVER_ERROR_TRIES = 5
_LONGEST_PAUSE = 2.0
_SILENT_STREAM_SECONDS = 20


class Problem(Record):
    """An error, as RFC 9457 describes."""

    type: str = "about:blank"
    title: Text
    status: int
    detail: Text
    """The cause and the next step."""
    code: str = "error"
    """A stable name for programs."""


class Refused(UsageError):
    """The orchestrator answered, and will answer the same again."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self.problem = problem


class Unreachable(Fault):
    reason = "orchestrator_unreachable"
    transient = True


@dataclass
class _NotNow(Exception):
    cause: str
    status: int | None = None
    retry_after: float = 0


class Connection:
    def __init__(
        self,
        url: str,
        key: str,
        *,
        ca_bundle: Path | None = None,
        patience: float,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        if not (key.isascii() and key.isprintable() and key.strip()):
            raise UsageError("The key is empty or has characters that no key has. Copy it again.")
        self.url = _checked(url)
        self.patience = patience
        """How many seconds of outage a request outlasts."""
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key.strip()}", **(headers or {})},
            verify=_trust(self.url, ca_bundle),
            timeout=httpx.Timeout(90, connect=5),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30),
            trust_env=self.url.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        path: str,
        body: BaseModel | None = None,
        *,
        patience: float | None = None,
        **options: Any,
    ) -> httpx.Response:
        """Send a request that is safe to repeat until it is answered."""
        if body is not None:
            options["content"] = body.model_dump_json()
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}

        def once() -> httpx.Response:
            with self.stream(method, path, **options) as response:
                response.read()
                return response

        return self.retrying(once, patience)

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """One try. Use it inside `retrying`."""
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._failure(response)
                yield response
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise UsageError(
                    f"The certificate of {self.url} is not trusted: {error}. "
                    "Set PATCHWALL_CA_BUNDLE to the certificate of its authority."
                ) from None
            raise _NotNow(str(error) or type(error).__name__) from None

    def lines(self, path: str) -> Generator[str, None, None]:
        """The lines of a stream that is opened again whenever it ends."""

        def opened() -> tuple[ExitStack, Iterator[str]]:
            with ExitStack() as held:
                response = held.enter_context(self.stream("GET", path, timeout=_SILENT_STREAM_SECONDS))
                return held.pop_all(), _lines_of(response)

        while True:
            held, lines = self.retrying(opened)
            with suppress(_NotNow), held:
                yield from lines
            time.sleep(0.1)

    def retrying(self, action: Callable[[], T], patience: float | None = None) -> T:
        away_since, pause, server_errors = None, 0.05, 0
        while True:
            try:
                return action()
            except _NotNow as failure:
                if failure.status == 429:  # It is there, and busy: that is no outage.
                    away_since = None
                    time.sleep(failure.retry_after + random.uniform(0, 0.2))
                    continue
                server_errors += failure.status is not None and failure.status not in _AWAY
                allowed = self.patience if patience is None else patience
                if away_since is None:
                    away_since = time.monotonic()
                    if allowed:
                        structlog.get_logger().warning("orchestrator_away", cause=failure.cause)
                if server_errors >= _SERVER_ERROR_TRIES or time.monotonic() - away_since >= allowed:
                    raise Unreachable(
                        f"The orchestrator at {self.url} does not answer: {failure.cause}.",
                        "Check PATCHWALL_SERVER_URL and the log of `patchwall serve`.",
                    ) from None
            time.sleep(pause * random.uniform(0.7, 1))
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _failure(self, response: httpx.Response) -> Exception:
        status = response.status_code
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            detail = (
                f"{self.url} answered {status} {one_line(response.reason_phrase)}, "
                "and not as Patchwall does. Check PATCHWALL_SERVER_URL and any proxy on the way."
            )
            problem = Problem(title=response.reason_phrase, status=status, detail=detail)
        if status >= 500 or status in (408, 429):
            wait = response.headers.get("Retry-After", "")
            return _NotNow(problem.detail.rstrip("."), status, min(int(wait), 60) if wait.isdecimal() else 1)
        return Refused(problem)


def _checked(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise UsageError(
            "PATCHWALL_SERVER_URL is not an HTTP address without a password. "
            "Write it as http://127.0.0.1:8750."
        )
    return parsed


def _trust(url: httpx.URL, ca_bundle: Path | None) -> ssl.SSLContext:
    if url.scheme == "http":  # Loading the system's certificates would take 30 ms for nothing.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=ca_bundle)
    except OSError as error:
        raise UsageError(
            f"PATCHWALL_CA_BUNDLE ({ca_bundle}) cannot be read: {error}. Name a PEM file."
        ) from None


def _lines_of(response: httpx.Response) -> Iterator[str]:
    """httpx's own `iter_lines` also breaks at Unicode's line separators, which JSON may hold."""
    rest = ""
    for text in response.iter_text():
        *whole, rest = (rest + text).split("\n")
        yield from whole
