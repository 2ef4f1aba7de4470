"""Logs the files that a build reads. Every Python of the builder's environment loads it on start."""

from __future__ import annotations

import os
import sys
from typing import Any

FOLDER = "PATCHWALL_BUILD_FOLDER"
"""The variable that names the folder of the log, and of `source`, the tree's copy."""
READ, PACKED, STARTED = "r", "p", "s"
PACKING = ("copy_file", "add_file", "_add_file", "_add_file_to_zip")
"""The functions in which setuptools, Hatch, Flit, Poetry and PDM put a file into the wheel."""
STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")


def _watch(folder: str) -> None:
    source, log = f"{folder}/source/", os.open(f"{folder}/log", os.O_WRONLY | os.O_APPEND)

    def note(how: str, path: Any) -> None:
        if (file := os.path.abspath(os.fsdecode(path))).startswith(source):
            os.write(log, os.fsencode(f"{how}{file[len(source) :]}\0"))

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            frame = sys._getframe().f_back
            while frame and frame.f_code.co_name not in PACKING and "<module>" not in frame.f_code.co_name:
                frame = None if frame.f_code.co_filename.startswith(source) else frame.f_back
            note(PACKED if frame and frame.f_code.co_name in PACKING else READ, arguments[0])
        elif event in STARTS:
            argv = arguments[1] if len(arguments) > 1 else arguments
            words = " ".join(map(os.fsdecode, argv if isinstance(argv, (list, tuple)) else [argv])).split()
            if words and os.path.basename(words[0]) != "git":
                os.write(log, f"{STARTED}\0".encode())
                for word in words:
                    note(READ, word)

    sys.addaudithook(on_event)


if FOLDER in os.environ:
    _watch(os.environ[FOLDER])
