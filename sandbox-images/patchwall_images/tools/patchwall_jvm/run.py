"""Starts a build tool, keeps its whole output, and limits the time that it spends in tests.

Usage: run.py SECONDS COMMAND...

One start both compiles and tests. A slow compiler must not pass for a test that hangs, so the clock runs only
while the build tool keeps the file `testing` in OUT. Standard input, unless empty, becomes OUT/selection.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

OUT = Path("/tmp/patchwall-jvm")
OVERTIME = 124


def copy(output: IO[bytes]) -> None:
    with open(OUT / "log", "wb", buffering=0) as log:
        for chunk in iter(lambda: os.read(output.fileno(), 1 << 16), b""):
            log.write(chunk)
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


def main(seconds: str, *command: str) -> int:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    if selection := sys.stdin.buffer.read():
        (OUT / "selection").write_bytes(selection)
    variables = {**os.environ, "PATCHWALL_OUT": str(OUT)}
    tool = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables)
    copying = threading.Thread(target=copy, args=(tool.stdout,), daemon=True)
    copying.start()
    left = float(seconds)
    while tool.poll() is None and left > 0:
        before = time.monotonic()
        time.sleep(0.02)
        left -= (time.monotonic() - before) * (OUT / "testing").exists()
    if tool.returncode is None:
        return OVERTIME
    copying.join(1)  # A process that a test left behind may hold the pipe open.
    return tool.returncode if tool.returncode >= 0 else 128 - tool.returncode


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
