"""Runs a package's own test script, and reads what the test runners inside it report."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from patchwall_core.results import TestResult
from patchwall_worker.runners.command import MISSING_NAME
from patchwall_worker.runners.formats import merge, short_message
from patchwall_worker.runners.formats.bun import bun_events
from patchwall_worker.runners.javascript import CHECKERS, GATES, RUNNERS, SEPARATOR, WATCHER
from patchwall_worker.runners.protocol import Command, Files, Report
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import MOST_NAMES, any_red, events, failed
from patchwall_worker.sandbox.protocol import Outcome

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
Wanted = dict[str, list[str] | None]
"""By file, the names of the tests to run. None for all of them."""


@dataclass(frozen=True, kw_only=True)
class PackageScript:
    folder: str
    script: Sequence[str]
    """The command. Empty if the package has no test script."""
    runner: str
    """The one to start if the script starts none."""
    tests: Sequence[str]
    """The files that declare tests."""
    layout: Mapping[str, Any]
    """For the watcher: the tree's `root`, its `packages` and `scripts`, and the user's `args`."""

    def commands(self, request: TestRequest) -> Iterator[Command]:
        wanted = self._wanted(request)
        if wanted is None or any(file.startswith(self.folder) for file in wanted):
            yield self._command(self.script or RUNNERS[self.runner].direct, request, is_last=not self.script)

    def _wanted(self, request: TestRequest) -> Wanted | None:
        if request.files is not None:
            return dict.fromkeys(file for file in request.files if file in self.tests)
        if request.only is None:
            return None
        names = defaultdict[str, list[str]](list)
        for file, _, name in (test_id.partition("::") for test_id in request.only if "::" in test_id):
            names[file].append(name)
        return dict(names) if len(request.only) <= MOST_NAMES else dict.fromkeys(names)

    def _command(self, argv: Sequence[str], request: TestRequest, *, is_last: bool) -> Command:
        wanted = self._wanted(request)
        names = [name for each in (wanted or {}).values() for name in each or ()]
        plain = request.plain and wanted is None
        runners = {
            name: runner.for_watcher(request.canary, names, plain=plain, narrowed=wanted is not None)
            for name, runner in RUNNERS.items()
        }
        plan = {"canary": request.canary, "plain": plain, "tests": self.tests, "wanted": wanted}
        plan |= {"files": list(wanted or ()) if request.files else [], "runners": runners}
        return Command(
            place=" ".join(argv),
            argv=["sh", f"{WATCHER}/watched.sh", *argv],
            read=partial(self._read, request, is_last),
            folder=self.folder,
            stdin=json.dumps({**plan, **self.layout, "checkers": CHECKERS, "gates": GATES}).encode(),
        )

    def _read(self, request: TestRequest, is_last: bool, outcome: Outcome, _: Files) -> Report:
        report, calls = Report(), defaultdict[str, list[dict[str, Any]]](list)
        for event in events(outcome.report):
            calls[str(event.get("call"))].append(event)
        starts = [each[0] for each in calls.values() if "runner" in each[0]]
        for each in calls.values():
            _read_call(each, report, outcome.output, request)
        # Outside the plain run a script may fail for a threshold. Each runner has given its own status.
        report.explains_status = not (request.plain and self._wanted(request) is None)
        if is_last:
            report.finished &= bool(starts) or outcome.ok
            return report
        seen = {*report.results, *(prefix.removesuffix("::") for prefix in report.unloaded)}
        missed = [f for f in self._wanted(request) or () if request.files and f not in seen]
        direct = RUNNERS[self.runner].direct
        if not starts and any(file.startswith(self.folder) for file in self.tests):
            report.then.append(self._command(direct, request, is_last=True))
        elif missed and (first := next((s for s in starts if s["runner"] == "node"), None)):
            paths = [posixpath.relpath(f"/{file}", f"/{self.folder}") for file in missed]
            argv = ["node", *map(str, first["options"]), "--test", *paths]
            report.then.append(self._command(argv, replace(request, files=tuple(missed)), is_last=True))
        return report


def _result(event: Mapping[str, Any]) -> TestResult:
    if (result := event.get("result")) != "failed":
        return TestResult(status="passed" if result == "passed" else "skipped")
    message = _text(event, "message")
    return failed(message, missing_name=bool(MISSING_NAME.match(message)))


def _text(event: Mapping[str, Any], key: str) -> str:
    return _COLOUR.sub("", str(event.get(key)))


def _read_call(sent: list[dict[str, Any]], report: Report, output: str, request: TestRequest) -> None:
    """One start of a runner or a linter."""
    start, own, only = sent[0], Report(), set(request.only or ())
    place = str(start.get("file") or start.get("runner") or start.get("gate"))
    sent += [
        e for each in sent if "junit" in each for e in bun_events(each["junit"], start["folder"], output)
    ]
    for event in sent:
        file = str(event.get("file", place))
        if "outside" in event:
            own.outside[file] = _text(event, "outside")
        elif "unloaded" in event:
            own.unloaded[f"{file}::"] = short_message(_text(event, "unloaded"))
        elif isinstance(names := event.get("names"), list):
            test_id, result = f"{file}::{SEPARATOR.join(str(name) for name in names if name)}", _result(event)
            is_canary = bool(request.canary) and request.canary in names
            # What our filter left out is not skipped, only not asked for.
            if result.status != "skipped" or not only or request.files or test_id in only or is_canary:
                merge(own.results.setdefault(file, {}), {test_id: result})
    last = {key: value for event in sent for key, value in event.items()}
    armed = {str(event["armed"]) for event in sent if "armed" in event}
    status, is_done = last.get("status", -1), "done" in last
    tests = {
        i: r
        for each in own.results.values()
        for i, r in each.items()
        if not (request.canary and request.canary in i)
    }
    if start.get("runner") == "node" and status >= 0:
        is_loaded = own.results and (len(tests) < len(own.results[place]) or not armed or "unarmed" in last)
        if status and not is_loaded:
            own = Report(unloaded={f"{place}::": short_message(output)})
        is_done |= bool(own.unloaded or not armed)  # A plain script among the tests has no reporter.
    if "runner" in start:
        report.finished &= is_done and status >= 0 and "crashed" not in last
        # Bun counts the canary in its status.
        is_explained = any_red(tests) or own.unloaded or own.outside or "junit" in last
        if is_done and status > 0 and not is_explained:
            own.outside[place] = output
    for file, results in own.results.items():
        merge(report.results.setdefault(file, {}), results)
    report.armed |= set() if "unarmed" in last else armed
    report.unloaded |= own.unloaded
    report.outside |= own.outside
