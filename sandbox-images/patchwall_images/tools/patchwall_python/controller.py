"""Has pytest-xdist start its workers through worker.py. It does nothing in a run without workers."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import sys
from collections.abc import Callable
from typing import Any

import pytest

from . import failures, places

TOOL = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "python_tool.py")


class Controller:
    def __init__(
        self,
        request: dict[str, Any],
        python_path: str,
        send: Callable[..., None],
        hand_over: Callable[[Any], None],
    ) -> None:
        self.cut_short = False
        self._request, self._python_path, self._send, self._hand_over = request, python_path, send, hand_over
        self._path, self._stop_at = list(sys.path), frozenset(request["stop_at"])
        self._manager: Any = None
        self._lost: list[Any] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: Any, specs: list[Any]) -> None:
        self._manager = config.pluginmanager
        self._hand_over(self._manager)
        self._send("workers")
        # xdist gives its workers the path as it was on import, which here was before the tree was on it.
        getattr(sys.modules["xdist.plugin"], "_sys_path", [])[:] = self._path
        with open(places.WORKERS_REQUEST, "w") as file:
            json.dump({**self._request, "stop_at": [], "mapped": None, "without": []}, file)
        start = ["env", f"PYTHONPATH={self._python_path}", sys.executable, "-s", "-u", "-Xpatchwall", TOOL]
        for spec in specs:
            spec.python = shlex.join([*start, "worker"])

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        if report.failed:  # A plugin may have given the test another try.
            self._send("result", crashitem, {"status": "failed", "message": failures.message(report)})

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: Any) -> None:
        if error:
            self._lost.append(node.gateway)

    def pytest_unconfigure(self) -> None:
        """xdist takes a kill for a test's crash. The driver knows these words, and repeats the run."""
        with contextlib.suppress(AttributeError):
            if any(each._io.popen.poll() in (-signal.SIGKILL, -signal.SIGTERM) for each in self._lost):
                print("A worker of xdist ended with signal: killed")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._manager and report.failed and report.nodeid in self._stop_at:
            self.cut_short = True
            self._manager.get_plugin("dsession").shouldstop = "a test that passed before has failed"
