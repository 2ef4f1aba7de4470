"""`patchwall serve`: the scheduler and the API in one process, and without a broker the stages too."""

import gc
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn
from fastapi import FastAPI

from patchwall.records.jobs import Role
from patchwall.server.api.settings import ApiSettings
from patchwall.server.app import create_app
from patchwall.server.stalling import impatient_protocol
from patchwall.service import Service
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings

log = structlog.get_logger()


def serve(settings: Settings, api_settings: ApiSettings, *, host: str, port: int, jobs: int) -> None:
    if api_settings.webhook_hosts and not api_settings.webhook_secret:
        raise UsageError("PATCHWALL_WEBHOOK_HOSTS is set, but PATCHWALL_WEBHOOK_SECRET is not. Set both.")
    _check_certificate(api_settings)
    with listening(host, port) as listener, _service(settings, jobs) as service:
        _install_keys(service, settings)
        app = create_app(service, api_settings)
        service.start()
        scheme, place = "https" if api_settings.tls_cert else "http", f"[{host}]" if ":" in host else host
        log.info("serving", url=f"{scheme}://{place}:{listener.getsockname()[1]}")
        gc.freeze()  # Or each full collection would walk all that was imported, and hold every request up.
        # A request regains the GIL dozens of times, and may wait this long for each.
        sys.setswitchinterval(0.0005)
        http_server(app, api_settings).run([listener])


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
    # asyncio sets this only on sockets that it made. Without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def http_server(app: FastAPI, settings: ApiSettings) -> uvicorn.Server:
    """Its `run([listener])` lasts until SIGTERM or Ctrl-C."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        http=impatient_protocol(settings.body_seconds),
        timeout_keep_alive=60,
        timeout_graceful_shutdown=10,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    return _Server(config)


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: object) -> None:
        """Uvicorn's own would raise the signal again, and so skip our cleaning up."""
        self.force_exit, self.should_exit = self.should_exit, True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        assert isinstance(self.config.app, FastAPI)
        self.config.app.state.api.watchers.end_all()
        await super().shutdown(sockets)


@contextmanager
def _service(settings: Settings, jobs: int) -> Iterator[Service]:
    with ExitStack() as held:
        if settings.broker_url:
            from patchwall.server.api.dispatch import CeleryDispatcher

            dispatcher = CeleryDispatcher(settings.broker_url.get_secret_value(), settings.ca_bundle)
            yield held.enter_context(Service.open(settings, dispatcher=dispatcher))
            return
        from patchwall.service.embedded import local_worker

        log.info("running_stages_here", jobs=jobs, why="PATCHWALL_BROKER_URL is not set")
        # It runs others' patches for days, so its sandboxes follow a worker's rules, not a local run's.
        worker = held.enter_context(local_worker(settings, jobs, name="server"))
        service = held.enter_context(Service.open(settings, dispatcher=worker, worker=worker.report))
        held.enter_context(worker.working(service))
        held.callback(worker.halt)
        yield service


def _install_keys(service: Service, settings: Settings) -> None:
    roles: dict[str, Role] = {"api_key": "admin", "worker_key": "worker"}
    for setting, role in roles.items():
        if secret := getattr(settings, setting):
            key, variable = secret.get_secret_value().strip(), f"PATCHWALL_{setting.upper()}"
            if not (key and key.isascii() and key.isprintable()):
                raise UsageError(f"{variable} must be one line of ASCII. `openssl rand -hex 32` makes one.")
            if len(key) < 16:
                log.warning("short_key", variable=variable, advice="`openssl rand -hex 32` makes a safe one.")
            service.keys.ensure(key, variable, role, "default")
    if not any(key.revoked_at is None and key.role != "worker" for key in service.keys.list()):
        raise UsageError(
            "The server has no key, and is never open without one. "
            "Run `patchwall keys create admin --role admin`, or set PATCHWALL_API_KEY."
        )


def _check_certificate(settings: ApiSettings) -> None:
    if not (settings.tls_cert or settings.tls_key):
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert or "", settings.tls_key, "")
    except OSError as error:
        raise UsageError(
            f"PATCHWALL_TLS_CERT and PATCHWALL_TLS_KEY are not a usable pair: {error}. "
            "Name a PEM certificate and its key, without a password."
        ) from None
