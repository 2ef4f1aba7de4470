"""A canary that never ran is an accusation, unless a crash can explain it."""

import json

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.runners.pytest_events import Events
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome


@pytest.mark.parametrize(
    ("workers", "status", "is_forged"),
    [(True, "failed", False), (True, "passed", True), (False, "failed", True)],
)
def test_a_canary_that_did_not_run(workers, status, is_forged):
    code = int(status == "failed")
    events = [
        ["collected", ["t"]],
        ["canaries", 1],
        ["result", "t", {"status": status}],
        ["end", code, False],
    ]
    lines = "".join(f"secret{json.dumps(event)}\n" for event in [["workers"]] * workers + events)
    report = Events(Tree.of({}), TestRequest(), str).read(Outcome(code, report=lines.encode()), "secret")
    assert (bool(report.forgery), report.finished) == (is_forged, is_forged)
