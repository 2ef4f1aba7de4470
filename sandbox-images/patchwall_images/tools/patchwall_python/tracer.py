"""Which tests run which lines. It knows nothing of coverage.py's settings and pragmas, on purpose."""

from __future__ import annotations

import dis
import inspect
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

ON_IMPORT = ""


class Tracer:
    def __init__(self, paths: list[str]) -> None:
        self._paths = {os.path.abspath(path): path for path in paths if path.endswith(".py")}
        self._executable = {file: _executable_lines(file) for file in self._paths}
        self._lines: dict[str, dict[str, set[int]]] = {}
        self._test = ON_IMPORT
        self.switch_to(ON_IMPORT)

    def switch_to(self, test_id: str) -> None:
        """It also takes the trace function back, should a test have set its own."""
        self._test = test_id
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        file = frame.f_code.co_filename
        if file not in self._paths:
            return None
        # A module's body runs once for all tests, even when one of them is the first to import it.
        test = self._test if frame.f_code.co_flags & inspect.CO_OPTIMIZED else ON_IMPORT
        add = self._lines.setdefault(file, {}).setdefault(test, set()).add

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            add(frame.f_lineno)
            return on_line

        return on_line

    def finish(self) -> dict[str, tuple[list[int], dict[str, list[int]]]]:
        """For each path, its executable lines, and those that each test ran."""
        sys.settrace(None)
        return {
            path: (
                sorted(self._executable[file]),
                {test: list(filter(None, lines)) for test, lines in list(self._lines.get(file, {}).items())},
            )
            for file, path in self._paths.items()
        }


def _executable_lines(file: str) -> set[int]:
    try:
        with open(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return set(_lines_of(compile(source.read(), file, "exec", dont_inherit=True)))
    except (OSError, SyntaxError, ValueError):
        return set()


def _lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_of(constant)
