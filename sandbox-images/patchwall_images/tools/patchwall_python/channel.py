"""Events leave through the report pipe as they happen, one line each, marked with the run's secret."""

from __future__ import annotations

import fcntl
import os
from fcntl import LOCK_EX, LOCK_UN, flock
from json.encoder import JSONEncoder
from os import getpid, write

from . import places

OUT_OF_THE_WAY = 200


class Channel:
    """It holds its own references, since tests mock `os` and `json`."""

    def __init__(self, secret: str) -> None:
        opened = os.open(places.REPORT, os.O_WRONLY)
        self._pipe = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, OUT_OF_THE_WAY)
        os.close(opened)
        self._secret, self._pid, self._encode = secret, getpid(), JSONEncoder().encode

    def adopt(self) -> None:
        """For a child that we forked to run tests."""
        self._pid = getpid()

    def send(self, *event: object) -> None:
        if getpid() != self._pid:  # A test forked, and its child ran on.
            return
        data = f"{self._secret}{self._encode(event)}\n".encode()
        flock(self._pipe, LOCK_EX)  # xdist's workers share the pipe.
        while data:
            data = data[write(self._pipe, data) :]
        flock(self._pipe, LOCK_UN)
