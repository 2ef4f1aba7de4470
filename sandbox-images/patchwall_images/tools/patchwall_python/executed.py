"""Which code objects run. It leaves the trace function alone, so that pytest-cov works as it always does."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

from . import places
from .probes import Marks, probed

TOOL = 4
"""An id of sys.monitoring that no debugger, profiler or coverage tool claims."""


class Calls:
    is_blind = False

    def take(self) -> list[CodeType]:
        """What has run since the last call."""
        raise NotImplementedError

    def on_exec(self, started: object) -> None:
        """Code that is about to run outside any import."""

    @contextmanager
    def paused(self) -> Iterator[None]:
        yield

    def stop(self) -> None:
        pass


class Monitored(Calls):
    """From Python 3.12, a function costs something only at its first call after each `take`."""

    def __init__(self) -> None:
        self._codes: dict[int, CodeType] = {}
        self._monitoring = monitoring = vars(sys)["monitoring"]

        def on_start(code: CodeType, offset: int) -> Any:
            self._codes[id(code)] = code
            return monitoring.DISABLE

        monitoring.use_tool_id(TOOL, "patchwall")
        for event in (monitoring.events.PY_START, monitoring.events.PY_RESUME):
            monitoring.register_callback(TOOL, event, on_start)
        monitoring.set_events(TOOL, monitoring.events.PY_START | monitoring.events.PY_RESUME)

    def take(self) -> list[CodeType]:
        codes, self._codes = self._codes, {}
        self._monitoring.restart_events()
        return list(codes.values())

    def stop(self) -> None:
        self._monitoring.set_events(TOOL, 0)


class Probed(Calls):
    """In Python 3.11, the tree's functions say so themselves when they start."""

    def __init__(self) -> None:
        from _pytest.assertion import rewrite

        self._marks = Marks()
        self._originals: list[CodeType] = []
        self._unprobed: list[CodeType] = []
        get_code, read_pyc, rewrite_test = SourceFileLoader.get_code, rewrite._read_pyc, rewrite._rewrite_test

        def rewritten(*arguments: Any) -> Any:
            status, code = rewrite_test(*arguments)
            return status, self._probed(code)

        SourceFileLoader.get_code = lambda *given: self._probed(get_code(*given))  # type: ignore[method-assign]
        rewrite._read_pyc = lambda *given: self._probed(read_pyc(*given))
        rewrite._rewrite_test = rewritten  # type: ignore[assignment]

    def _probed(self, code: CodeType | None) -> CodeType | None:
        is_own = code and code.co_filename.startswith(places.WORK)
        return probed(code, self._marks, self._originals) if code and is_own else code

    def on_exec(self, started: object) -> None:
        """Of code that no loader of ours has seen, such as a doctest's, every function counts as run."""
        pending = [started] if type(started) is CodeType else []
        for code in pending:
            is_foreign = code.co_filename.startswith("/") and not code.co_filename.startswith(places.WORK)
            if not is_foreign and not any(each is self._marks for each in code.co_consts[-2:]):
                self._unprobed.append(code)
                pending += [each for each in code.co_consts if type(each) is CodeType]

    def take(self) -> list[CodeType]:
        codes, self._unprobed = self._unprobed, []
        while self._marks:  # Another thread may add to it meanwhile.
            codes.append(self._originals[self._marks.pop()])
        return codes


class Profiled(Calls):
    """Before that, cProfile's hook is the cheapest, since it is written in C."""

    def __init__(self) -> None:
        from _lsprof import Profiler

        self._profiler: Any = Profiler(subcalls=False, builtins=False)
        self._in_threads: dict[int, CodeType] = {}
        self._get_profile, self._set_for_threads = sys.getprofile, threading.setprofile
        self.is_blind = False
        """Another profiler had the hook for some of the time before the latest `take`."""
        self._set_for_threads(self._on_event)
        self._profiler.enable()

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            self._in_threads[id(frame.f_code)] = frame.f_code

    def take(self) -> list[CodeType]:
        self.is_blind = self._get_profile() is not self._profiler
        self._profiler.disable()
        in_threads, self._in_threads = self._in_threads, {}
        codes = [entry.code for entry in self._profiler.getstats() if isinstance(entry.code, CodeType)]
        self._profiler.clear()
        self._profiler.enable()
        return codes + list(in_threads.values())

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Our own work is slow under a profiler too."""
        is_ours = self._get_profile() is self._profiler
        if is_ours:
            self._profiler.disable()
        yield
        if is_ours:
            self._profiler.enable()

    def stop(self) -> None:
        self._profiler.disable()
        self._set_for_threads(None)


def watch_calls() -> Calls:
    if hasattr(sys, "monitoring"):
        return Monitored()
    return Probed() if (sys.implementation.name, *sys.version_info[:2]) == ("cpython", 3, 11) else Profiled()
