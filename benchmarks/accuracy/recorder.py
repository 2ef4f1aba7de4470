"""A pytest plugin for the plain runs. It notes each test's result, and on request the functions it calls."""

import json
import os
import sys
from collections import defaultdict

results: dict[str, str] = {}
callers: dict[str, set[str]] = defaultdict(set)
running = ""


def note_call(frame, event, argument):
    code = frame.f_code
    if code.co_filename.startswith(root):
        callers[f"{code.co_filename.removeprefix(root)}:{code.co_firstlineno}"].add(running)


root = os.getcwd() + "/"
if os.environ.get("NOTE_CALLS"):
    sys.settrace(note_call)


def pytest_runtest_logstart(nodeid):
    global running
    running = nodeid


def pytest_collectreport(report):
    if report.failed:
        results[report.nodeid] = "failed"


def pytest_runtest_logreport(report):
    if results.get(report.nodeid) != "failed" and (report.when == "call" or not report.passed):
        results[report.nodeid] = report.outcome


def pytest_sessionfinish():
    sys.settrace(None)
    with open(os.environ["RESULTS_FILE"], "w") as file:
        json.dump({"results": results, "callers": {key: sorted(ids) for key, ids in callers.items()}}, file)
