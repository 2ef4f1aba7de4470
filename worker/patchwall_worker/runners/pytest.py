"""pytest, started by patchwall_python, whose plugins watch the run from inside."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from patchwall_core.results import OUTSIDE
from patchwall_core.tree import Tree
from patchwall_worker.runners.protocol import Command, Files, Report
from patchwall_worker.runners.pytest_events import Events
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import TOOLS, Outcome

TOOL = f"{TOOLS}/python_tool.py"
START = ("python3", "-s", "-Xpatchwall", TOOL)
PRELOAD = f"{TOOLS}/python_preload.py"


@dataclass(frozen=True)
class Pytest:
    tree: Tree
    role: Callable[[str], str]
    may_hold_tests: Callable[[str], bool]
    changed_names: Callable[[], list[str]]
    """The definitions that differ from the base's."""
    project: Mapping[str, Any]
    """The part of the order that no request changes."""

    def commands(self, request: TestRequest) -> Iterator[Command]:
        within = None
        if request.files is not None or request.only is not None:
            named = [test_id.partition("::")[0] for test_id in request.only or ()]
            named = list(filter(self.may_hold_tests, request.files)) if request.files else named
            within = [path for path in dict.fromkeys(named) if path in self.tree]
        if within != []:
            yield self._command(request, within)

    def _command(
        self, request: TestRequest, within: list[str] | None, doubted: Report | None = None
    ) -> Command:
        secret = secrets.token_hex(8)
        asked = ("only", "plain", "is_part", "coverage", "recorded", "witnessed", "canary", "explain")
        of_maps = (
            "without",
            "mapped",
            "apart",
            "changed",
            "parts",
            "part_seconds",
            "cutting_seconds",
            "surveyed",
        )
        order = {
            **self.project,
            **{key: getattr(request, key) for key in (*asked, *of_maps)},
            "files": request.forced_files,
            "secret": secret,
            "within": within,
            "stop_at": list(request.stop_at),
            "changed_names": self.changed_names() if request.likely_first else [],
        }

        def read(outcome: Outcome, _: Files) -> Report:
            report = Events(self.tree, request, self.role).read(outcome, secret)
            if doubted:
                return Report() if report.finished and OUTSIDE not in report.results else doubted
            if OUTSIDE in report.results and request.canary and not (report.forgery or request.apart):
                # A gate that counts or inspects the tests may have objected to a canary.
                failure = Report({OUTSIDE: report.results.pop(OUTSIDE)})
                again = self._command(replace(request, canary="", mapped=None), within, failure)
                report.then.append(replace(again, runs_tests=False))
            return report

        preload = None if request.afresh else PRELOAD
        return Command("pytest", [*START, "test"], read, stdin=json.dumps(order).encode(), preload=preload)
