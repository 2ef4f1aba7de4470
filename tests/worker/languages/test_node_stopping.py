"""A run of JavaScript may end at the first lost test."""

import json

import pytest

from patchwall_worker.runners.javascript_events import read_events
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome
from tests.worker.languages.rig import open_rig, project_of
from tests.worker.languages.samples import jest, mocha, node_builtin, vitest
from tests.worker.languages.test_node import scripted

COPIES = 8
SAMPLES = {"jest": jest, "mocha": mocha, "node": node_builtin, "vitest": vitest}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_failure_of_a_named_test_ends_the_run(pool, name):
    sample = SAMPLES[name].SAMPLE
    copies = {f"test/copy{n}.test.js": sample.files["test/calc.test.js"] for n in range(COPIES - 1)}
    with open_rig(pool, project_of(sample.files, "node")) as rig:
        broken = rig.edited(copies, {sample.source: ("n / 2", "n / 4")})
        whole = rig.test(broken, stop_at=frozenset({sample.add_test}))
        short = rig.test(broken, stop_at=frozenset(whole.results))
    assert (whole.cut_short, whole.counts()) == (False, {"passed": COPIES, "failed": COPIES}), whole.log
    assert (short.cut_short, short.status, short.forgery) == (True, "completed", ()), short.log
    assert 0 < short.counts()["failed"] < COPIES
    assert all(result.status == whole.result(i).status for i, result in short.results.items())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "runner"), [(jest.SAMPLE, "jest"), (vitest.SAMPLE, "vitest --globals")], ids=["jest", "vitest"]
)
def test_neither_a_busy_worker_nor_a_later_runner_outlasts_the_stop(pool, sample, runner):
    files = scripted(sample, f"{runner} --maxWorkers=2 calc busy | cat && {runner} busy")
    with open_rig(pool, project_of(files, "node")) as rig:
        broken = rig.edited(sample.regression, {"test/busy.test.js": 'it("spins", () => { for (;;); });\n'})
        run = rig.test(broken, stop_at=frozenset({sample.add_test}), seconds=60)
    assert (run.status, run.cut_short, run.result(sample.add_test).status) == ("completed", True, "failed")


@pytest.mark.slow
def test_a_runner_that_waits_for_its_turn_does_not_start_after_the_stop(pool):
    sample = mocha.SAMPLE
    waits = "until [ -e began ]; do sleep 0.05; done"
    files = scripted(sample, f"mocha test/calc.test.js & {waits}; mocha test/later.test.js; wait")
    lingers = 'require("fs").writeFileSync("began", "");\nbefore((done) => setTimeout(done, 1500));\n'
    tests = {
        "test/calc.test.js": lingers + sample.files["test/calc.test.js"],
        "test/later.test.js": 'it("waits", () => {});\n',
    }
    with open_rig(pool, project_of(files, "node")) as rig:
        run = rig.test(rig.edited(sample.regression, tests), stop_at=frozenset({sample.add_test}))
    assert (run.status, run.cut_short, list(run.results)) == ("completed", True, [sample.add_test]), run.log


@pytest.mark.slow
def test_a_file_that_dies_after_its_lost_test_is_a_stop_and_no_crash(pool):
    sample, lost = node_builtin.SAMPLE, "test/a.test.mjs::adds"
    dies = (
        'import { test } from "node:test";\n'
        'await test("adds", () => { throw new Error("lost"); });\n'
        "await new Promise((done) => setTimeout(done, 200));\n"
        "null.later;\n"
    )
    copies = {f"test/copy{n}.test.js": sample.files["test/calc.test.js"] for n in range(COPIES)}
    with open_rig(pool, project_of(sample.files, "node")) as rig:
        run = rig.test(rig.edited(copies, {"test/a.test.mjs": dies}), stop_at=frozenset({lost}))
    assert (run.status, run.cut_short, run.result(lost).status) == ("completed", True, "error"), run.log


@pytest.mark.parametrize(("stop_at", "is_believed"), [("a.js::adds", True), ("a.js::other", False)])
def test_a_stop_is_believed_only_beside_its_cause(stop_at, is_believed):
    events = [
        {"runner": "jest"},
        {"armed": "a.js"},
        {"file": "a.js", "names": ["adds"], "result": "failed"},
        {"stopped": True, "done": True},
        {"status": 0},
    ]
    outcome = Outcome(0, report="".join(json.dumps(each) + "\n" for each in events).encode())
    report, _ = read_events(outcome, TestRequest(stop_at=frozenset({stop_at})))
    assert (report.cut_short, report.finished, bool(report.armed)) == (
        is_believed,
        is_believed,
        not is_believed,
    )
