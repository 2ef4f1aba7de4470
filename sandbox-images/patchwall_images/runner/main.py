"""Answers the worker's requests, one at a time, and ends when the worker is gone."""

import errno
import os
import select
import stat
import sys
from collections.abc import Iterator

from patchwall_images.runner.commands import Commands
from patchwall_images.runner.files import content, matching, walk
from patchwall_images.runner.kernel import (
    filter_calls,
    has_loopback,
    on_gvisor,
    remove_system_v_objects,
    shield_self,
    vitals,
)
from patchwall_images.runner.limits import Limits
from patchwall_images.runner.places import Places
from patchwall_images.runner.preload import Preloader
from patchwall_images.runner.spawn import User
from patchwall_images.runner.wire import CHUNK_BYTES, Header, decode, encode

SILENCE_SECONDS = 24 * 3600
"""Ends a runner whose connection broke without a word. No job lasts longer."""


def _read_exactly(count: int) -> bytes:
    data = sys.stdin.buffer.read(count)
    if len(data) < count:
        os._exit(0)
    return data


def _send(header: Header, body: bytes = b"") -> None:
    sys.stdout.buffer.write(encode(header, body))


def _receive_file() -> Iterator[bytes]:
    """A file ends with its first short chunk."""
    while True:
        chunk = decode(_read_exactly)[1]
        yield chunk
        if len(chunk) < CHUNK_BYTES:
            return


def _write_file(path: str, data: bytes, uid: int) -> None:
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        _make_folder(folder, uid)
    with open(path, "wb") as file:
        file.write(data)
    os.chmod(path, 0o755)


def _make_folder(folder: str, uid: int) -> None:
    if not os.path.isdir(parent := os.path.dirname(folder)):
        _make_folder(parent, uid)
    os.mkdir(folder)
    if uid != os.geteuid():
        os.chown(folder, uid, uid)


class Runner:
    """Each public method is a request. It returns the header of its last reply."""

    def __init__(self, settings: Header) -> None:
        if rules := settings["filters"].get(os.uname().machine):
            filter_calls(bytes.fromhex(rules))
        self._uid: int = settings["uid"]
        self._limits = Limits(settings)
        self._places = Places(self._uid)
        user = User(self._uid, settings["process_rlimit"])
        preloader = Preloader(user, settings["forkserver"])
        self._commands = Commands(user, self._limits, preloader, _report_pipe(settings))
        self._vitals = vitals(1)
        self.patience: float = SILENCE_SECONDS

    def put(self, request: Header, body: bytes) -> Header:
        _write_file(request["path"], body, self._uid if request["for_user"] else os.geteuid())
        return {}

    def want(self, request: Header, body: bytes) -> Header:
        self._places.want(request["changes"])
        return {}

    def reset(self, request: Header, body: bytes) -> Header:
        if vitals(1) != self._vitals:
            raise OSError("sandboxed code changed the runner's limits or priority")
        remove_system_v_objects(self._uid)
        self._places.want(request["changes"])
        if missing := self._places.sweep(request["floor_ns"]):
            _send({"missing": missing})
            sys.stdout.buffer.flush()
            self._receive(missing)
        self._places.seal()
        if self._limits.disk_is_full():
            raise OSError(errno.ENOSPC, "the tree exceeds the disk limit")
        return {}

    def _receive(self, paths: list[str]) -> None:
        failure = None
        for path in paths:
            chunks = _receive_file()
            try:
                if not failure:
                    self._places.place(path, chunks)
            except OSError as error:
                failure = error
            # The worker reads no reply before it has sent everything.
            for _ in chunks:
                pass
        if failure:
            raise failure

    def run(self, request: Header, body: bytes) -> Header:
        watch = self._places.watch_opens() if request.get("watch") else None
        try:
            header, output = self._commands.run(request, body, watch)
        finally:
            opened = watch and watch.finish()
        _send({**header, "opened": opened}, output)
        return {}

    def survey(self, request: Header, body: bytes) -> Header:
        return {"files": self._places.survey(self._limits.disk_bytes)}

    def fetch(self, request: Header, body: bytes) -> Header:
        for path in request["paths"]:
            _send({"path": path})
            for chunk in content(path, CHUNK_BYTES):
                _send({}, chunk)
        return {}

    def match(self, request: Header, body: bytes) -> Header:
        sizes = {path: status.st_size for path, status in matching(request["pattern"])}
        return {"sizes": sizes}

    def open_folder(self, request: Header, body: bytes) -> Header:
        """Let the sandbox user write to a folder, and to all in it."""
        if self._uid != os.geteuid():
            for path in [request["path"], *(path for path, _ in walk(request["path"]))]:
                os.lchown(path, self._uid, self._uid)
        return {}

    def publish_folder(self, request: Header, body: bytes) -> Header:
        """Make a folder readable to any user and writable to none but the runner's. Gives its size."""
        size, folder = 0, request["path"]
        for path, status in [(folder, os.lstat(folder)), *walk(folder)]:
            size += status.st_blocks * 512
            os.lchown(path, os.geteuid(), os.getegid())
            if not stat.S_ISLNK(status.st_mode):
                os.chmod(path, 0o755 if stat.S_ISDIR(status.st_mode) or status.st_mode & 0o100 else 0o644)
        return {"bytes": size}

    def idle(self, request: Header, body: bytes) -> Header:
        self.patience = request["seconds"]
        return {}


def _report_pipe(settings: Header) -> int:
    if (inherited := settings["report_fd"]) is not None:
        os.set_inheritable(inherited, False)
        return int(inherited)
    os.mkfifo(settings["report"])
    os.chmod(settings["report"], 0o622)
    return os.open(settings["report"], os.O_RDWR)


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The runner kills every process that it can see, so it runs only as PID 1 of a sandbox.")
    shield_self()
    os.umask(0o022)
    runner = Runner(decode(_read_exactly)[0])
    reply: Header = {"gvisor": on_gvisor(), "loopback": has_loopback()}
    while True:
        _send({**reply, "done": True})
        sys.stdout.buffer.flush()
        if not select.select([0], [], [], runner.patience)[0]:
            return
        runner.patience = SILENCE_SECONDS
        request, body = decode(_read_exactly)
        try:
            reply = getattr(runner, request["do"])(request, body)
        except (OSError, RecursionError) as error:
            reply = {"error": str(error)[:500], "errno": getattr(error, "errno", None)}
