"""Tells a submitter's URL that a patch has ended, signed in the manner of Standard Webhooks."""

import asyncio
import base64
import hmac
import time

import httpx
import structlog
from anyio import to_thread

from patchwall.records.accounts import Delivery
from patchwall.records.jobs import Forbidden
from patchwall.server.api.settings import ApiSettings
from patchwall.server.api.state import Api
from patchwall_core.errors import UsageError
from patchwall_core.text import one_line

_SECONDS_FOR_A_TRY = 10
_AT_ONCE = 32
log = structlog.get_logger()


def signing_secret(settings: ApiSettings, tenant: str) -> str | None:
    """One for each tenant, so that no tenant can forge another's."""
    if settings.webhook_secret is None:
        return None
    key = hmac.digest(settings.webhook_secret.get_secret_value().encode(), tenant.encode(), "sha256")
    return "whsec_" + base64.b64encode(key).decode()


def check_webhook(settings: ApiSettings, url: str) -> httpx.URL:
    """Parsed by the library that will send it, so that both see the same host."""
    try:
        parsed = httpx.URL(url)
        host = parsed.raw_host.decode()
    except (httpx.InvalidURL, UnicodeError):
        parsed, host = httpx.URL(), ""
    if parsed.scheme not in ("http", "https") or not host or parsed.userinfo:
        raise UsageError(
            "The webhook is not an HTTP address without a password. Write it as https://HOST/PATH."
        )
    place = (f"[{host}]" if ":" in host else host) + (f":{parsed.port}" if parsed.port is not None else "")
    if not any(place == h or (h.startswith("*.") and place.endswith(h[1:])) for h in settings.webhook_hosts):
        raise Forbidden(
            f"Webhooks to {one_line(place)} are not allowed. "
            "Ask the operator to add it to PATCHWALL_WEBHOOK_HOSTS."
        )
    return parsed


async def deliver_webhooks(api: Api) -> None:
    """Runs until it is cancelled. A slow receiver holds up no other."""
    sending: set[asyncio.Task[None]] = set()
    async with httpx.AsyncClient(follow_redirects=False, timeout=None) as http, asyncio.TaskGroup() as tasks:
        with api.watchers.watch(None, lambda change: change.state == "done") as watch:
            while not watch.ended:
                for delivery in await _due(api, _AT_ONCE - len(sending)):
                    sending.add(task := tasks.create_task(_deliver(api, http, delivery)))
                    task.add_done_callback(sending.discard)
                await watch.next(0.1 if sending else 1)


async def _due(api: Api, limit: int) -> list[Delivery]:
    try:
        return (
            await to_thread.run_sync(api.service.outbox.take, limit, 3 * _SECONDS_FOR_A_TRY) if limit else []
        )
    except Exception as error:
        log.warning("webhooks_held_up", cause=repr(error))
        return []


async def _deliver(api: Api, http: httpx.AsyncClient, delivery: Delivery) -> None:
    outbox, failure = api.service.outbox, await _send(api.settings, http, delivery)
    try:
        if failure is None:
            await to_thread.run_sync(outbox.delivered, delivery.id)
            return
        retry_in = (
            min(4.0 ** (delivery.tries - 1), 3600) if delivery.tries < api.settings.webhook_tries else None
        )
        log.warning("webhook_failed", patch=delivery.job_id, cause=failure, retry_in=retry_in)
        await to_thread.run_sync(outbox.failed, delivery.id, failure, retry_in)
    except Exception as error:  # Its lease runs out, and it is sent again.
        log.warning("webhooks_held_up", cause=repr(error))


async def _send(settings: ApiSettings, http: httpx.AsyncClient, delivery: Delivery) -> str | None:
    """Why it failed, if it did. The answer's body is never read."""
    try:
        url = check_webhook(settings, delivery.url)  # The list may have changed since the submission.
        headers = _signed(signing_secret(settings, delivery.tenant) or "", delivery)
        async with (
            asyncio.timeout(_SECONDS_FOR_A_TRY),
            http.stream("POST", url, content=delivery.body, headers=headers) as response,
        ):
            return None if response.is_success else f"answered {response.status_code}"
    except Exception as error:
        return one_line(str(error)) or type(error).__name__


def _signed(secret: str, delivery: Delivery) -> dict[str, str]:
    name, now = f"msg_{delivery.job_id}", str(int(time.time()))
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{name}.{now}.".encode() + delivery.body, "sha256")
    return {
        "Content-Type": "application/json",
        "Webhook-Id": name,
        "Webhook-Timestamp": now,
        "Webhook-Signature": "v1," + base64.b64encode(signature).decode(),
    }
