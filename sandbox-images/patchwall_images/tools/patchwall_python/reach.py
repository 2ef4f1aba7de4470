"""What each test reaches, in its own process and in its children."""

from __future__ import annotations

import dis
import os
import shutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any

from . import places, tracer
from .recorder import Recorder
from .wheels import write_files
from .witness import Witness

NO_TEST = ""


class Reach:
    def __init__(self, paths: list[str], recorded: Sequence[str] = (), witnessed: Sequence[str] = ()) -> None:
        self._paths, self._tests = paths, [NO_TEST]
        self._executable = {path: _executable_lines(path) for path in paths if path.endswith(".py")}
        files = b"\0".join(os.fsencode(os.path.abspath(path)) for path in paths)
        write_files(places.REACH, {"paths": files, "test": bytes(4), "log": b""})
        shutil.copyfile(tracer.__file__, f"{places.REACH}/sitecustomize.py")
        os.environ["PYTHONPATH"] = places.REACH + os.pathsep + os.environ["PYTHONPATH"]
        record = Witness(witnessed, self._tests) if witnessed else Recorder(recorded) if recorded else None
        self._tracer = tracer.Tracer(places.REACH, record)

    def switch_to(self, test_id: str) -> None:
        """It also takes the trace function back, should a test have set its own."""
        self._tracer.test[0] = len(self._tests)
        self._tests.append(test_id)
        self._tracer.trace()

    def abandon(self) -> None:
        """So that another process can measure."""
        sys.settrace(None)
        shutil.rmtree(places.REACH)

    def finish(self) -> dict[str, Any]:
        """For each path, its executable lines or None, and the tests by the line that they ran."""
        sys.settrace(None)
        reached: list[dict[int, dict[str, None]]] = [{} for _ in self._paths]
        with open(f"{places.REACH}/log", "rb") as log:
            for test, file, line in (map(int, hit.split()) for hit in log):
                reached[file].setdefault(line, {})[self._tests[test]] = None
        return {
            path: (self._executable.get(path), {line: list(tests) for line, tests in lines.items()})
            for path, lines in zip(self._paths, reached)
        }


def _executable_lines(file: str) -> list[int]:
    try:
        with open(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return sorted(set(_lines_of(compile(source.read(), file, "exec", dont_inherit=True))))
    except (OSError, SyntaxError, ValueError):
        return []


def _lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_of(constant)
