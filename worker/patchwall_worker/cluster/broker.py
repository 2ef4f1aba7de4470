"""The Celery app. A message is only a wake-up that holds an attempt's id; it may be lost or repeated."""

import ssl
from pathlib import Path
from urllib.parse import urlsplit

import kombu
import redis
import structlog
from celery import Celery

from patchwall_core.errors import UsageError
from patchwall_core.orders import Queue, Work

_DIRECT_QUEUE_SECONDS = 600


def task_name(stage: Work) -> str:
    return f"patchwall.{stage}"


def broker_queue(queue: Queue, worker: str | None = None) -> kombu.Queue:
    """The queue that all workers share, or one worker's own, which Redis drops once it is abandoned."""
    name = f"patchwall.{queue}" + (f".{worker}" if worker else "")
    # The nameless exchange needs no bindings in Redis, so flushing Redis cannot break routing.
    return kombu.Queue(name, kombu.Exchange(""), name, expires=_DIRECT_QUEUE_SECONDS if worker else None)


def create_celery(broker_url: str, ca_bundle: Path | None = None) -> Celery:
    app = Celery("patchwall", set_as_current=False, fixups=[])
    app.conf.update(
        broker_url=_checked(broker_url),
        broker_use_ssl=_tls(broker_url, ca_bundle),
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options={
            # With kombu's emulation of acknowledgements, a busy worker dies or hangs when Redis goes away.
            "ack_emulation": False,
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            "socket_keepalive": True,
            "health_check_interval": 10,
            "queue_order_strategy": "priority",  # A worker's own queue comes first.
            "priority_steps": [0],  # The orchestrator orders the work.
        },
        # Together these make a worker take only what it can run.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        # The orchestrator's sweep publishes again; its leases decide what is lost.
        task_publish_retry=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        task_ignore_result=True,
        accept_content=["json"],
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_disable_rate_limits=True,
    )
    return app


def check_broker(app: Celery) -> None:
    """Raises UsageError only if waiting for Redis will not help."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0, reraise_as_library_errors=False)
    except redis.AuthenticationError:
        raise UsageError("Redis refused the password in PATCHWALL_BROKER_URL. Correct it.") from None
    except (redis.RedisError, OSError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise UsageError(
                f"The certificate of Redis is not trusted: {error} "
                "Set PATCHWALL_CA_BUNDLE to the certificate of its authority."
            ) from None
        structlog.get_logger().warning("broker_away", cause=str(error), advice="Check PATCHWALL_BROKER_URL.")


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
        valid = valid and (parts.path.strip("/") or "0").isdecimal()
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(
            "PATCHWALL_BROKER_URL is not a Redis address. "
            "Write it as redis://:PASSWORD@HOST:6379/0, or with rediss:// for TLS."
        )
    return url


def _tls(url: str, ca_bundle: Path | None) -> dict[str, object] | None:
    """Kombu's own default for rediss:// checks no certificate."""
    if not url.startswith("rediss://"):
        return None
    trusted = {"ssl_ca_certs": str(ca_bundle)} if ca_bundle else {}
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True, **trusted}
