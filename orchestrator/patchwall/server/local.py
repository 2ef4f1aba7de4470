"""`patchwall ui`: the dashboard, on loopback, for the runs of this machine."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette

from patchwall.server.serve import listening
from patchwall.server.web.app import mount_dashboard
from patchwall.server.web.rendering import ROOT
from patchwall.server.web.sessions import LinkSessions
from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings

_LOOPBACK = "127.0.0.1"


def serve_locally(settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """Announces a sign-in link at the start, and another at each Enter on a terminal."""
    sessions, app = LinkSessions(), Starlette()
    # A comparison, or a patch that is judged again, needs a worker. It starts no sandbox until then.
    with listening(_LOOPBACK, port) as listener, Embedded(settings, len(os.sched_getaffinity(0))) as embedded:
        mount_dashboard(app, embedded.service, sessions)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}{ROOT}/sign-in"

        def offer_link() -> None:
            announce(f"{address}?code={sessions.new_code()}")

        offer_link()
        if sys.stdin and sys.stdin.isatty():
            threading.Thread(target=_at_each_enter, args=(offer_link,), daemon=True).start()
        config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, ws="none")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _at_each_enter(act: Callable[[], None]) -> None:
    # A background job that reads its terminal is stopped, unless it blocks the signal for that.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(OSError):
        while os.read(sys.stdin.fileno(), 1024):
            act()
