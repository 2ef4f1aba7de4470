"""Ends requests that arrive too slowly or never end. uvicorn would wait for them for ever."""

import asyncio
import time
from typing import ClassVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from patchwall.server.problems import Refusal

_SLOWEST_BYTES_A_SECOND = 16 * 1024


class BodyDeadline:
    """A body has `seconds` in hand. Waiting uses them up, and bytes earn them back."""

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        left: float | None = self._seconds

        async def timed() -> Message:
            nonlocal left
            started = time.monotonic()
            try:
                async with asyncio.timeout(left):
                    message = await receive()
            except TimeoutError:
                detail = (
                    f"The body stalled for {self._seconds:g} s (PATCHWALL_BODY_SECONDS), or came slower than "
                    "16 KB a second. Send it again."
                )
                raise Refusal(408, "too_slow", detail, {"Connection": "close"}) from None
            if left is not None and message.get("more_body"):
                earned = len(message["body"]) / _SLOWEST_BYTES_A_SECOND
                left = min(self._seconds, left - (time.monotonic() - started) + earned)
            else:
                left = None  # from here on a route only listens for the client's leaving
            return message

        await self._app(scope, timed if scope["type"] == "http" else receive, send)


class _Impatient(H11Protocol):
    """Closes a connection on which no request is being served, however many bytes it keeps sending."""

    seconds: ClassVar[float]
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_if_unused_in(self.seconds)

    def on_response_complete(self) -> None:
        # The rest of a refused body is read for a while, since many clients look for no answer until then.
        still_sending = self.cycle.more_body
        self._close_if_unused_in(self.seconds + (0 if still_sending else self.timeout_keep_alive))
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def _close_if_unused_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(seconds, self._close_if_unused)

    def _close_if_unused(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


def impatient_protocol(seconds: float) -> type[H11Protocol]:
    return type("Impatient", (_Impatient,), {"seconds": seconds})
