"""Keeps interpreters that have preloaded a script, and has them fork commands."""

import json
import os
import select
import shutil
import socket
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from patchwall_images.runner.files import WRITABLE
from patchwall_images.runner.kernel import kill_all, vitals
from patchwall_images.runner.spawn import User
from patchwall_images.runner.wire import Header

MOST_SERVERS = 3
_START_SECONDS = 60
_READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "TZ", "HOME")


@contextmanager
def _places_hidden() -> Iterator[None]:
    modes = {place: stat.S_IMODE(os.stat(place).st_mode) for place in WRITABLE}
    try:
        for place in modes:
            os.chmod(place, 0)
        yield
    finally:
        for place, mode in modes.items():
            os.chmod(place, mode)


def _script_index(argv: Sequence[str]) -> int | None:
    at = 1
    while at < len(argv) and argv[at].startswith("-"):
        if argv[at] in ("-", "-c", "-m"):
            return None
        at += 2 if argv[at] in ("-X", "-W") else 1
    return at if at < len(argv) else None


class _Server:
    def __init__(self, pid: int, control: socket.socket) -> None:
        self.pid, self.control, self._vitals = pid, control, vitals(pid)

    def is_untouched(self) -> bool:
        # The socket tells of the server's death even if another process has its id by now.
        try:
            return not select.select([self.control], [], [], 0)[0] and vitals(self.pid) == self._vitals
        except OSError:
            return False

    def fork(self, command: Header, streams: Sequence[int]) -> int:
        socket.send_fds(self.control, [json.dumps(command).encode()], streams)
        return int(self.control.recv(32))


class Preloader:
    def __init__(self, user: User, source: str) -> None:
        self._user, self._source = user, source
        self._servers: dict[str, _Server] = {}
        self._failed: set[str] = set()

    @property
    def pids(self) -> set[int]:
        return {server.pid for server in self._servers.values()}

    def drop_touched(self) -> None:
        for key in [key for key, server in self._servers.items() if not server.is_untouched()]:
            self._drop(key)

    def fork(self, request: Header, variables: dict[str, str], streams: Sequence[int]) -> int | None:
        """The command's pid, or None if it has to start cold."""
        argv, script = request["argv"], _script_index(request["argv"])
        python = shutil.which(argv[0], path=variables.get("PATH"))
        if script is None or not python or not os.path.isdir(request["cwd"]):
            return None
        steady = {name: value for name, value in variables.items() if name.startswith(_READ_AT_START)}
        start = [python, *argv[1:script], "-c", self._source, request["preload"]]
        key = json.dumps([python, argv[1:script], request["preload"], steady], sort_keys=True)
        command = {"argv": argv[script:], "cwd": request["cwd"], "variables": variables}
        # The last command may have killed the server just before it ended itself.
        for _ in range(2):
            if key not in self._servers and (key in self._failed or not self._start(key, start, steady)):
                break
            try:
                return self._servers[key].fork(command, streams)
            except (OSError, ValueError):
                self._drop(key)
        return None

    def _start(self, key: str, argv: Sequence[str], variables: dict[str, str]) -> bool:
        if len(self._servers) >= MOST_SERVERS:
            self._drop(next(iter(self._servers)))
        control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        control.settimeout(_START_SECONDS)
        with _places_hidden(), open(os.devnull, "wb") as nowhere, suppress(OSError):
            with theirs:
                pid = self._user.spawn(argv, "/", variables, [theirs.fileno(), *[nowhere.fileno()] * 2])
            if control.recv(32) == b"ready":
                self._servers[key] = _Server(pid, control)
                return True
        control.close()
        self._failed.add(key)
        kill_all(self.pids)
        return False

    def _drop(self, key: str) -> None:
        self._servers.pop(key).control.close()
        kill_all(self.pids)
