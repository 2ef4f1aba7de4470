"""One HTTP exchange under a total deadline and a size cap. It never retries."""

import asyncio
import threading
import time
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import httpx

from patchwall_worker.model.endpoints import Endpoint

MOST_BYTES = 4 * 2**20
_CONNECT_SECONDS = 10
_ssl_context = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx.Headers
    body: bytes


@dataclass(frozen=True)
class NoResponse:
    failure: Literal["network", "timeout", "refused"]
    detail: str
    sent: bool = True
    """False when the request cannot have reached the server."""


def exchange(
    endpoint: Endpoint, path: str, body: dict[str, Any] | None, *, seconds: float, stop: threading.Event
) -> Response | NoResponse:
    """POST the body, or GET without one."""

    # httpx only times single reads, and a blocked thread cannot be told to hang up. A task can.
    async def watched() -> Response | NoResponse:
        deadline = time.monotonic() + seconds
        request = asyncio.create_task(_request(endpoint, path, body))
        while not request.done():
            if stop.is_set() or time.monotonic() >= deadline:
                return NoResponse("timeout", f"no whole answer within {seconds:.3g} s")
            await asyncio.wait([request], timeout=0.1)
        return request.result()

    return asyncio.run(watched())


async def _request(endpoint: Endpoint, path: str, body: dict[str, Any] | None) -> Response | NoResponse:
    headers = endpoint.headers | {"Accept-Encoding": "identity"}
    timeout = httpx.Timeout(None, connect=_CONNECT_SECONDS)
    try:
        async with (
            httpx.AsyncClient(verify=_ssl_context(), timeout=timeout, headers=headers) as client,
            client.stream("GET" if body is None else "POST", endpoint.url + path, json=body) as response,
        ):
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MOST_BYTES:
                    return NoResponse("refused", f"an answer of more than {MOST_BYTES // 2**20} MB")
            return Response(response.status_code, response.headers, bytes(content))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
        return NoResponse("network", f"no connection ({str(error) or 'timed out'})", sent=False)
    except httpx.HTTPError as error:
        return NoResponse("network", f"a broken connection ({str(error) or type(error).__name__})")
