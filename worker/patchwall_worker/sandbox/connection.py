"""A worker's conversation with one runner. Every wait has a deadline and can be interrupted."""

import errno
import time
from collections.abc import Callable, Iterator
from typing import Any

from patchwall_core.errors import SandboxLost, SandboxUnavailable
from patchwall_core.text import one_line
from patchwall_images.runner.wire import CHUNK_BYTES, Header, decode, encode
from patchwall_worker.sandbox import shipment
from patchwall_worker.sandbox.backend import MB, Backend, Launch, Started
from patchwall_worker.sandbox.layout import Layout
from patchwall_worker.sandbox.protocol import REPORT

PATIENCE_SECONDS = 120
"""How long a runner may be silent when no command runs."""
_GLANCE_SECONDS = 0.05


def lost(what: str) -> SandboxLost:
    return SandboxLost(f"The sandbox {what}.", "Submit again; if it recurs, run `patchwall doctor`.")


class Refused(SandboxLost):
    """The runner could not do what was asked."""

    def __init__(self, reply: Header) -> None:
        cause = lost(f"failed: {one_line(reply['error'])}")
        super().__init__(cause.message, cause.advice)
        self.disk_is_full = reply["errno"] == errno.ENOSPC


def _check_kernel(started: Started, found: Header) -> None:
    if started.gvisor and not found["gvisor"]:
        raise SandboxUnavailable(
            "The engine names gVisor as its runtime, but a sandbox started on another kernel.",
            "Correct the program that the engine has registered for that runtime.",
        )
    if not found["loopback"]:  # services, and every test that opens a port, would fail
        raise SandboxUnavailable(
            "A sandbox started without a working loopback.",
            "With rootless gVisor, give Podman deploy/systemd/runsc-rootless as its runtime.",
        )


class Connection:
    def __init__(self, backend: Backend, launch: Launch, interrupted: Callable[[], bool]) -> None:
        self.interrupted = interrupted
        self.layout: Layout = {}
        """What the runner believes to be wanted."""
        self.closed = False
        self._incoming, self._outgoing = bytearray(), bytearray(shipment.runner_line())
        self._patience: float = PATIENCE_SECONDS
        started, limits = backend.start(launch), launch.limits
        self._link = started.link
        try:
            found = self.ask(
                "start",
                uid=started.uid,
                own_cgroup=started.own_cgroup,
                process_rlimit=started.process_rlimit,
                filters=dict(started.filters),
                report=REPORT,
                report_fd=started.report_fd,
                forkserver=shipment.runner_source("forkserver"),
                memory_bytes=limits.memory_mb * MB,
                processes=limits.processes,
                disk_bytes=limits.disk_mb * MB,
                output_bytes=limits.output_mb * MB,
            )
            _check_kernel(started, found)
            for path, data in started.files.items():
                self.ask("put", data, path=path, for_user=False)
        except BaseException:
            self.close()
            raise

    def ask(self, request: str, body: bytes = b"", /, **fields: Any) -> Header:
        """A request's last reply."""
        *_, (header, _) = self.converse(request, body, **fields)
        return header

    def converse(self, request: str, body: bytes = b"", /, **fields: Any) -> Iterator[tuple[Header, bytes]]:
        """All replies to a request. A conversation that breaks off ends the sandbox."""
        self._patience = PATIENCE_SECONDS + fields.get("seconds", 0) * (request == "run")
        finished = False
        try:
            self.send({"do": request, **fields}, body)
            while not finished:
                self._flush()
                header, reply = decode(self._read_exactly)
                if "error" in header:
                    raise Refused(header)
                finished = "done" in header
                yield header, reply
        finally:
            if not finished:
                self.close()

    def send(self, header: Header, body: bytes = b"") -> None:
        self._outgoing += encode(header, body)
        if len(self._outgoing) >= CHUNK_BYTES:
            self._flush()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._link.close()

    def _flush(self) -> None:
        unsent, self._outgoing = memoryview(self._outgoing), bytearray()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while unsent:
            self._check(deadline)
            try:
                unsent = unsent[self._link.send(unsent, _GLANCE_SECONDS) :]
            except OSError:
                return  # reading will tell why

    def _read_exactly(self, count: int) -> bytes:
        deadline = time.monotonic() + self._patience
        while len(self._incoming) < count:
            self._check(deadline)
            try:
                self._incoming += self._link.receive(_GLANCE_SECONDS)
            except (EOFError, OSError) as error:
                last_words = one_line(str(error)[-300:], 300)
                raise lost(f"ended unexpectedly{': ' if last_words else ''}{last_words}") from None
        data = bytes(self._incoming[:count])
        del self._incoming[:count]
        return data

    def _check(self, deadline: float) -> None:
        if self.closed or self.interrupted():
            raise lost("was stopped")
        if time.monotonic() > deadline:
            raise lost("stopped answering")
