"""Passes connections on to servers of the test's own, so that a test can cut them or spread them."""

import os
import socket
import threading
from contextlib import suppress
from itertools import count


class Relay:
    """Each connection goes to the next target that accepts it. Leaving the `with` cuts them all."""

    def __init__(self, family, address, targets):
        self._family, self._address, self._targets = family, address, targets
        self._open, self._turns = set(), count()

    def __enter__(self):
        self._open.add(listener := self._socket())
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(self._address)
        listener.listen(256)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        return self

    def __exit__(self, *_):
        if self._family == socket.AF_UNIX:
            os.unlink(self._address)
        for opened in list(self._open):
            self._close(opened)

    def _socket(self):
        made = socket.socket(self._family)
        if self._family == socket.AF_INET:
            made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                self._open.add(near := listener.accept()[0])
                threading.Thread(target=self._pass_on, args=(near,), daemon=True).start()

    def _pass_on(self, near):
        turn = next(self._turns) % len(self._targets)
        for target in self._targets[turn:] + self._targets[:turn]:
            self._open.add(far := self._socket())
            if far.connect_ex(target) == 0:
                (sending := threading.Thread(target=self._copy, args=(near, far), daemon=True)).start()
                self._copy(far, near)
                sending.join()
                self._close(far)
                break
            self._close(far)
        self._close(near)

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def _close(self, opened):
        self._open.discard(opened)
        with opened, suppress(OSError):
            opened.shutdown(socket.SHUT_RDWR)


class EngineRelay(Relay):
    def __init__(self, path):
        engine = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
        super().__init__(socket.AF_UNIX, str(path), [engine])
        self.url = f"unix://{path}"


class Balancer(Relay):
    def __init__(self, port, server_ports):
        super().__init__(socket.AF_INET, ("127.0.0.1", port), [("127.0.0.1", each) for each in server_ports])
        self.url = f"http://127.0.0.1:{port}"
