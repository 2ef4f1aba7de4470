"""Runs under the project's own Python, which may be old: preloads once, then forks for each command."""

from __future__ import annotations

import array
import contextlib
import ctypes
import gc
import importlib
import json
import os
import runpy
import signal
import site
import socket
import sys
from typing import Any

PR_SET_DUMPABLE = 4


def serve(control: socket.socket) -> tuple[dict[str, Any], list[int]]:
    """Returns only in a fork, with its command and its three streams."""
    while True:
        message, attached, _, _ = control.recvmsg(1 << 20, socket.CMSG_LEN(12))
        if not message:
            os._exit(0)
        streams = list(array.array("i", attached[0][2]))
        middle = os.fork()
        if not middle:
            # Orphaned, the command becomes the runner's child, so its exit status passes through no one.
            if os.fork():
                os._exit(0)
            control.send(b"%d" % os.getpid())
            control.close()
            return json.loads(message), streams
        for stream in streams:
            os.close(stream)
        os.waitpid(middle, 0)


def add_paths_that_were_hidden() -> None:
    """At start-up, `site` dropped the lines of .pth files that point into the tree."""
    for folder in [] if sys.flags.no_site else filter(os.path.isdir, site.getsitepackages()):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".pth")):
            with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as lines:
                paths = [os.path.abspath(os.path.join(folder, line.rstrip())) for line in lines]
            sys.path.extend(path for path in paths if path not in sys.path and os.path.exists(path))
    for path in [path for path, finder in sys.path_importer_cache.items() if finder is None]:
        del sys.path_importer_cache[path]
    importlib.invalidate_caches()


def main() -> None:
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    control = socket.socket(fileno=os.dup(0))
    script_leads_path = sys.path[0] == ""
    if script_leads_path:
        sys.path[0] = os.path.dirname(sys.argv[1])
    runpy.run_path(sys.argv[1], run_name="__preload__")
    sys.stdout.flush()
    sys.stderr.flush()
    gc.freeze()
    signal.pthread_sigmask(signal.SIG_BLOCK, range(1, signal.SIGRTMIN - 2))
    signal.pthread_sigmask(signal.SIG_BLOCK, range(signal.SIGRTMIN, signal.SIGRTMAX + 1))
    control.send(b"ready")
    command, streams = serve(control)

    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
    os.environ.clear()
    os.environ.update(command["variables"])
    os.chdir(command["cwd"])
    with contextlib.suppress(KeyError):
        vars(sys.modules["tempfile"])["tempdir"] = None
    sys.argv = command["argv"]
    if script_leads_path:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    add_paths_that_were_hidden()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
