"""Logs which lines run and which files are opened. It ignores coverage.py's settings, on purpose.

The tests' Python children load a copy as `sitecustomize`, so it stands alone and imports little.
"""

from __future__ import annotations

import fcntl
import mmap
import os
import sys
import threading
from os import fsdecode, write
from os.path import abspath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

OPENED = 0
"""In place of a line's number."""
IS_FUNCTION = 0x01
OPENS = frozenset({"open", "sqlite3.connect", "ctypes.dlopen"})
STARTS = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"})
MACHINERY = ("traceback", "warnings", "_py_warnings", "doctest", "_pytest._code", "_pytest.assertion")
MACHINERY_OF_THE_RUN = ("_pytest.config", "patchwall_python")


class Tracer:
    """All processes share the running test's number, 0 for none, and append `test file line` to one log."""

    def __init__(self, folder: str, record: Callable[[FrameType, int], Any] | None = None) -> None:
        """`record` is shown each call of a function in the measured files, with the test's number.

        If it answers with a function, that is told of the call's events.
        """
        self._record = record
        with open(f"{folder}/paths", "rb") as paths, open(f"{folder}/test", "r+b") as test:
            self._files = {fsdecode(path): at for at, path in enumerate(paths.read().split(b"\0"))}
            self.test = memoryview(mmap.mmap(test.fileno(), 0)).cast("I")
        with open(f"{folder}/log", "ab") as log:
            self._log = fcntl.fcntl(log, fcntl.F_DUPFD_CLOEXEC, 200)
        self._foreign: set[int] = set()
        """The addresses of the globals of modules that hold no measured code."""
        self._homes: set[int] = set()
        """Those in which measured code has run, as `exec` lets it do anywhere."""
        self._logged: set[tuple[int, int, int]] = set()
        sys.addaudithook(self._on_event)
        self.trace()

    def trace(self) -> None:
        if not any(file.endswith(".py") for file in self._files):
            return
        files, running, note, record = self._files, self.test, self._note, self._record
        foreign, homes, address_of = self._foreign, self._homes, object.__hash__

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            # Both `f_code` and `id` call every audit hook, which is too dear for every call of a run.
            if (address := address_of(frame.f_globals)) in foreign:
                return None
            code = frame.f_code
            if code.co_filename not in files:
                if frame.f_globals.get("__name__") != "linecache":
                    # Generated code, such as a dataclass's, has its module's globals and no file.
                    own = frame.f_globals.get("__file__")
                    if own and address not in homes and self._file(own) is None:
                        foreign.add(address)
                elif code.co_name == "getlines":  # inspect.getsource opens nothing when the lines are cached.
                    self._opening(frame.f_locals["filename"], frame)
                return None
            homes.add(address)
            # A module's body runs once for all tests, even when one of them is the first to import it.
            is_shared = not code.co_flags & IS_FUNCTION and frame.f_globals.get("__name__") != "__main__"
            file = files[code.co_filename]
            hear = record(frame, running[0]) if record else None

            def on_line(frame: FrameType, event: str, argument: Any) -> Any:
                if frame.f_lineno:
                    note((0 if is_shared else running[0], file, frame.f_lineno))
                if hear:
                    hear(event, argument)
                return on_line

            return on_line

        threading.settrace(on_call)
        sys.settrace(on_call)

    def _note(self, hit: tuple[int, int, int]) -> None:
        if hit not in self._logged:
            self._logged.add(hit)
            try:  # noqa: SIM105
                write(self._log, b"%d %d %d\n" % hit)
            except OSError:
                pass  # A daemon closes what it inherits.

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in OPENS:
            self._opening(arguments[0], sys._getframe().f_back)
        elif event in STARTS:
            argv = arguments[1] if len(arguments) > 1 else arguments
            folder = event == "subprocess.Popen" and arguments[2]
            for argument in map(fsdecode, argv if isinstance(argv, (list, tuple)) else [argv]):
                for word in (argument, *argument.split()):
                    self._opening(os.path.join(fsdecode(folder or ""), word.strip("'\";<")), None)
        elif event == "exec":
            # A script, or a module behind `tests/../src`, has another spelling of its path.
            name = getattr(arguments[0], "co_filename", "")
            if (file := self._file(name)) is not None:
                self._files[name] = file
                self._foreign.clear()  # It may be run in another module's globals.

    def _file(self, path: Any) -> int | None:
        try:
            return self._files.get(abspath(fsdecode(path)))
        except (TypeError, ValueError, OSError):
            return None

    def _opening(self, path: Any, frame: FrameType | None) -> None:
        if (file := self._file(path)) is not None and not _is_machinery(frame):
            self._note((self.test[0], file, OPENED))


def _is_machinery(frame: FrameType | None) -> bool:
    """Whether the file is read to import it, to show a traceback or to configure the run."""
    while frame and not frame.f_code.co_filename.startswith("/work/"):
        module, function = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        if function == "<module>" or module.startswith("pluggy."):
            break
        if function in ("get_code", "getframeinfo") or module.startswith(MACHINERY + MACHINERY_OF_THE_RUN):
            return True
        frame = frame.f_back
    return False


if __name__ == "sitecustomize":
    Tracer(os.path.dirname(__file__))
