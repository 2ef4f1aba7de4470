"""One watched worker of pytest-xdist. Its last argument is the code with which xdist starts a worker."""

from __future__ import annotations

import json
import sys
from typing import Any

import _pytest.config
import pytest

from . import places
from .test import Watched


class Ending:
    def __init__(self, watched: Watched) -> None:
        self._watched = watched

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._watched.finish()


def main() -> None:
    with open(places.WORKERS_REQUEST) as file:
        watched = Watched(json.load(file))
    watched.watch.plugin_packages.add("__channelexec__")  # The module of xdist's own hooks in a worker.
    usual = _pytest.config._prepareconfig

    def prepare_once(args: Any, plugins: Any = None) -> Any:
        vars(_pytest.config)["_prepareconfig"] = usual
        watched.installed.begin()
        return usual(args, [*watched.plugins, Ending(watched)])

    vars(_pytest.config)["_prepareconfig"] = prepare_once
    exec(sys.argv[-1], vars(sys.modules["__main__"]))
