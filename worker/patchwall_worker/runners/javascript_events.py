"""Reads what the watcher and its reporters send from inside a package's test script."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from patchwall_core.maps import TestMap
from patchwall_core.results import TestResult
from patchwall_core.text import uncoloured
from patchwall_core.trace.evidence import RED
from patchwall_worker.runners.command import MISSING_NAME
from patchwall_worker.runners.formats import BadReport, merge, short_message
from patchwall_worker.runners.formats.bun import bun_events
from patchwall_worker.runners.javascript import SEPARATOR
from patchwall_worker.runners.protocol import Report
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import any_red, events, failed
from patchwall_worker.sandbox.protocol import Outcome


class Event(BaseModel):
    """The code under test can send these too."""

    call: int = 0
    """Stands for one start of a runner or a linter. The first event says what starts, and where."""
    runner: str = ""
    place: str = ""
    folder: str = ""
    options: list[str] = []
    file: Any = ""
    names: list[Any] | None = None
    result: str = ""
    message: Any = ""
    outside: Any = None
    unloaded: Any = None
    junit: Any = None
    armed: Any = None
    """A file that got a canary."""
    unarmed: bool = False
    """A filter of the project's may leave the canaries out."""
    crashed: bool = False
    done: bool = False
    stopped: bool = False
    """It ended early, or never began, because a test of `stop_at` had failed."""
    status: int | None = None
    seconds: float | None = Field(default=None, ge=0, le=1e6)
    judged: bool = False
    """A threshold of coverage may judge the run as a whole."""


def read_events(outcome: Outcome, request: TestRequest) -> tuple[Report, list[Event]]:
    """The report, and the first event of each runner."""
    report, calls = Report(), defaultdict[int, list[Event]](list)
    try:
        for event in map(Event.model_validate, events(outcome.report)):
            own = calls[event.call]
            own.append(event)
            if event.junit:
                own += map(Event.model_validate, bun_events(str(event.junit), own[0].folder, outcome.output))
    except ValidationError:
        raise BadReport("it holds an event that no reporter sends") from None
    for sent in calls.values():
        call = _read_call(sent, outcome.output, request)
        for file, results in call.results.items():
            merge(report.results.setdefault(file, {}), results)
        report.armed |= call.armed
        report.unloaded |= call.unloaded
        report.outside |= call.outside
        report.finished &= call.finished
        for event in (event for event in sent if event.seconds is not None and event.file):
            report.seconds[str(event.file)] = report.seconds.get(str(event.file), 0) + (event.seconds or 0)
        if any(event.judged for event in sent):
            report.map = TestMap(obstacle="a coverage threshold may judge the run as a whole")
    if any(event.stopped for sent in calls.values() for event in sent):
        _cut_short(report, request)
    return report, [sent[0] for sent in calls.values() if sent[0].runner]


def _cut_short(report: Report, request: TestRequest) -> None:
    """Canaries and thresholds say nothing about a part. A stop without its cause counts as a crash."""
    red = (i for results in report.results.values() for i, result in results.items() if result.status in RED)
    # A file of node:test that dies after the failure counts as unloaded, and has no results.
    unloaded = tuple(report.unloaded)
    is_unloaded = any(test_id.startswith(unloaded) for test_id in request.stop_at)
    report.cut_short = is_unloaded or not request.stop_at.isdisjoint(red)
    report.finished &= report.cut_short
    if report.cut_short:
        report.armed, report.outside = set(), {}


def _text(value: object) -> str:
    return uncoloured(str(value))


def _result(event: Event) -> TestResult:
    if event.result != "failed":
        return TestResult(status="passed" if event.result == "passed" else "skipped")
    return failed(_text(event.message), missing_name=bool(MISSING_NAME.match(_text(event.message))))


def _read_tests(sent: list[Event], place: str, request: TestRequest) -> Report:
    report, only = Report(), set(() if request.files else request.only or ())
    for event in sent:
        file = str(event.file or place)
        if event.outside is not None:
            report.outside[file] = _text(event.outside)
        elif event.unloaded is not None:
            report.unloaded[f"{file}::"] = short_message(_text(event.unloaded))
        elif event.names:
            test_id = f"{file}::{SEPARATOR.join(str(name) for name in event.names if name)}"
            # What our filter left out is not skipped, only not asked for.
            if (
                (result := _result(event)).status != "skipped"
                or not only
                or test_id in only
                or request.canary in event.names
            ):
                merge(report.results.setdefault(file, {}), {test_id: result})
    if not any(event.unarmed for event in sent):
        report.armed = {str(event.armed) for event in sent if event.armed}
    return report


def _read_call(sent: list[Event], output: str, request: TestRequest) -> Report:
    start, canary = sent[0], request.canary
    place = str(start.file or start.runner or start.place)
    report = _read_tests(sent, place, request)
    if not start.runner:
        return report
    status = -1 if sent[-1].status is None else sent[-1].status
    is_done = any(event.done for event in sent)
    every = {test_id: result for results in report.results.values() for test_id, result in results.items()}
    tests = {test_id: result for test_id, result in every.items() if not (canary and canary in test_id)}
    if start.runner == "node" and status >= 0:
        declares_tests = any(event.armed for event in sent)
        # The canary is the last line of its file.
        if status and not (every and (tests != every or not report.armed)):
            # A plain script among the tests has no id that could be missed.
            outside = {} if declares_tests else {place: output}
            return Report(unloaded={f"{place}::": short_message(output)}, outside=outside)
        is_done |= not declares_tests
    report.finished = is_done and status >= 0 and not any(event.crashed for event in sent)
    if is_done and status > 0 and not (any_red(tests) or report.unloaded or report.outside):
        report.outside[place] = output
    return report
