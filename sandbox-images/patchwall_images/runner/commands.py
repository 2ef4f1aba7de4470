"""Runs one command to its end or to a limit, and leaves no process of it."""

import os
import select
import signal
import time
from contextlib import suppress

from patchwall_images.runner.kernel import kill_all, reap
from patchwall_images.runner.limits import Limits
from patchwall_images.runner.preload import Preloader
from patchwall_images.runner.spawn import User
from patchwall_images.runner.watches import OpenWatch
from patchwall_images.runner.wire import Header

SAMPLE_SECONDS = 0.05
HEAD_BYTES, TAIL_BYTES = 1 << 20, 3 << 20


class _Capture:
    """What a pipe has brought, less the middle if `tail_bytes` is given and passed."""

    def __init__(self, pipe: int, tail_bytes: int | None = None) -> None:
        os.set_blocking(pipe, False)
        self.pipe, self.total, self._tail_bytes = pipe, 0, tail_bytes
        self._kept = bytearray()

    def read(self) -> bool:
        try:
            data = os.read(self.pipe, 1 << 16)
        except BlockingIOError:
            return False
        self.total += len(data)
        self._kept += data
        if self._tail_bytes and len(self._kept) > HEAD_BYTES + 2 * self._tail_bytes:
            del self._kept[HEAD_BYTES : -self._tail_bytes]
        return bool(data)

    def finish(self) -> bytes:
        while self.read():
            pass
        if self._tail_bytes and (cut := self.total - HEAD_BYTES - self._tail_bytes) > 0:
            self._kept[HEAD_BYTES : -self._tail_bytes] = b"\n[%d bytes left out]\n" % cut
        return bytes(self._kept)


class Commands:
    def __init__(self, user: User, limits: Limits, preloader: Preloader, report_pipe: int) -> None:
        self._user, self._limits, self._preloader, self._report_pipe = user, limits, preloader, report_pipe
        self._child_ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

    def run(self, request: Header, stdin: bytes, watch: OpenWatch | None = None) -> tuple[Header, bytes]:
        (their_input, feed), (output_pipe, their_output) = self._user.pipe(), self._user.pipe()
        pid = self._start(request, [their_input, their_output, their_output])
        started = time.monotonic()
        os.close(their_input)
        output, report = _Capture(output_pipe, TAIL_BYTES), _Capture(self._report_pipe)
        deadline = started + request["seconds"]
        exit_code, stopped_by = self._wait(pid, deadline, feed, stdin, [output, report], watch)
        seconds = time.monotonic() - started
        kill_all(self._preloader.pids)
        self._preloader.drop_touched()
        text, reported = output.finish(), report.finish()
        # Our copy of the writing end was kept so that the pipe never signals its end in a busy loop.
        os.close(their_output)
        os.close(output_pipe)
        if output.total + report.total > self._limits.output_bytes:
            stopped_by = stopped_by or "output"
        header = {"exit_code": exit_code, "stopped_by": stopped_by, "seconds": seconds, "output": len(text)}
        return header, text + reported

    def _start(self, request: Header, streams: list[int]) -> int:
        variables = request["variables"]
        forked = self._preloader.fork(request, variables, streams) if request["preload"] else None
        return forked or self._user.spawn(request["argv"], request["cwd"], variables, streams)

    def _wait(
        self,
        pid: int,
        deadline: float,
        feed: int,
        stdin: bytes,
        captures: list[_Capture],
        watch: OpenWatch | None,
    ) -> tuple[int, str | None]:
        os.set_blocking(feed, False)
        unsent, feeds = memoryview(stdin), [feed]
        sample_at = time.monotonic() + SAMPLE_SECONDS
        try:
            while True:
                readers = [0, self._child_ended, *(capture.pipe for capture in captures)]
                readers += [watch.events] if watch and watch.events >= 0 else []
                wait = max(min(sample_at, deadline) - time.monotonic(), 0)
                readable, writable, _ = select.select(readers, feeds, [], wait)
                if 0 in readable:  # the worker says nothing during a run, so it is gone
                    os._exit(1)
                if writable and not (unsent := _feed(feed, unsent)):
                    os.close(feeds.pop())
                for capture in captures:
                    capture.read()
                if watch and watch.events in readable:
                    watch.take()
                if ending := self._ending(pid):
                    return ending
                if sum(capture.total for capture in captures) > self._limits.output_bytes:
                    return -signal.SIGKILL, "output"
                if (now := time.monotonic()) >= min(sample_at, deadline):
                    limit = self._limits.passed(self._preloader.pids) or ("time" if now >= deadline else None)
                    if limit:
                        return -signal.SIGKILL, limit
                    sample_at = time.monotonic() + SAMPLE_SECONDS
        finally:
            for still_open in feeds:
                os.close(still_open)

    def _ending(self, pid: int) -> tuple[int, str | None] | None:
        with suppress(BlockingIOError):
            os.read(self._child_ended, 4096)
        if not (ended := reap().get(pid)):
            return None
        limit = self._limits.passed(self._preloader.pids)
        return ended[0], limit or ("memory" if self._limits.peak_passed(ended[1]) else None)


def _feed(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent[: 1 << 16]) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]
