"""Before a command: starts the servers, on clean data if the sandbox has been reset since the last one.

Its only output is one line of JSON, which the worker trusts because nothing else has run yet.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import threading
import time
from typing import Any

from .servers import INSTALLED, SERVERS

STATE = "/tmp/patchwall-services"
READY = re.compile(rb"ready (to accept|for) connections", re.IGNORECASE)
START_SECONDS = 60


class NotStarted(Exception):
    """Its arguments are a service's name and its log."""


class Running:
    def __init__(self, service: dict[str, Any]) -> None:
        self.service, self.name = service, service["name"]
        with open(f"{INSTALLED}/{self.name}/server.json", encoding="utf-8") as file:
            self.server = SERVERS[service["kind"]](service, *json.load(file))
        self._data, self._log = f"{STATE}/{self.name}", f"{STATE}/{self.name}/.log"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if not os.path.isdir(self._data):
            shutil.copytree(f"{INSTALLED}/{self.name}/data", self._data, copy_function=shutil.copyfile)
            os.chmod(self._data, 0o700)
        argv = self.server.command(self._data, *self.service["addresses"][0])
        with open(self._log, "wb") as log:
            # The project's variables, such as PGDATA, are meant for its clients.
            variables = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
            self._process = subprocess.Popen(
                argv, stdout=log, stderr=log, cwd=self._data, env=variables, start_new_session=True
            )

    def wait(self, deadline: float) -> None:
        while self._process:
            ended = self._process.poll() is not None
            with open(self._log, "rb") as log:
                said = log.read()
            if ended or time.monotonic() > deadline:
                raise NotStarted(self.name, said[-4000:].decode(errors="replace"))
            if READY.search(said):
                return
            time.sleep(0.003)

    def stop(self) -> None:
        if self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, 9)
            self._process.wait()


def _start(servers: list[Running]) -> None:
    deadline = time.monotonic() + START_SECONDS
    for server in servers:
        server.start()
    for server in servers:
        server.wait(deadline)


def _start_cleanly_if_need_be(servers: list[Running]) -> None:
    """An earlier command may have spoilt the data, so only a failure on clean data is reported."""
    if os.path.lexists(STATE):
        with contextlib.suppress(NotStarted, OSError):
            return _start(servers)
        for server in servers:
            server.stop()
        os.rename(STATE, f"{STATE}-{os.urandom(8).hex()}")
    return _start(servers)


def _relay(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _forward(targets: dict[socket.socket, tuple[str, int]]) -> None:
    """A server listens at one address, and this answers at its others."""
    while True:
        for listener in select.select(list(targets), [], [])[0]:
            with contextlib.suppress(OSError, RuntimeError):
                ends = listener.accept()[0], socket.create_connection(targets[listener])
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=_relay, args=pair, daemon=True).start()


def _listeners(servers: list[Running]) -> dict[socket.socket, tuple[str, int]]:
    found = {}
    for server in servers:
        first, *others = map(tuple, server.service["addresses"])
        for address in others:
            try:
                found[socket.create_server(address, backlog=512)] = first
            except OSError as error:
                raise NotStarted(server.name, f"error: {error.strerror}") from None
    return found


def main() -> int:
    try:
        servers = [Running(service) for service in json.loads(sys.argv[2])]
        _start_cleanly_if_need_be(servers)
        targets = _listeners(servers)
    except NotStarted as failure:
        print(json.dumps({"failed": failure.args[0], "log": failure.args[1]}))
        return 1
    except OSError as error:
        print(json.dumps({"failed": "", "log": f"error: {error.strerror or 'its data cannot be copied'}"}))
        return 1
    print(json.dumps({"versions": {server.name: server.server.version for server in servers}}), flush=True)
    if targets and not os.fork():
        os.setsid()
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        _forward(targets)
    return 0
