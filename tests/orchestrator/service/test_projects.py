"""What the service knows besides the patch, in a repository of several projects."""

import pytest

from patchwall.records.jobs import LOCAL
from patchwall_core.orders import StageResult
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace.evidence import TestRecord
from patchwall_worker.context import StageContext
from patchwall_worker.stages import parts
from tests.support.repos import make_repo
from tests.support.rig import FILES, PASSED, patch, usual_result

SECRET = HiddenChecks(files={"web/secret.test.js": b""})


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    web = {"web/package.json": '{"scripts": {"test": "jest"}}', "web/a.test.js": ""}
    return make_repo(tmp_path_factory.mktemp("repo"), FILES | web | {"test_app.py": ""})


def due(trace):
    return [part.name for part in trace.projects if part.config]


def test_the_project_of_a_registered_hidden_test_is_tested(rig):
    assert due(rig.submit()) == ["."]
    rig.register(hidden=SECRET)
    assert due(rig.submit()) == [".", "web"]


def test_the_project_of_a_hidden_test_is_tested_in_a_repair_round(rig):
    def result(order):
        if order.stage != "draft":
            return usual_result(order)
        return StageResult(status="passed", repair=order.trace.repair.model_copy(update={"patch": patch(1)}))

    trace = rig.service.solve(LOCAL, rig.submission(overrides={}, hidden=SECRET), "Make it work.")
    rig.drain(result)
    assert due(rig.get(trace)) == [".", "web"]


def test_a_flaky_test_excuses_none_of_its_name_in_another_project(rig):
    flaky = TestRecord(
        id="works", origin="base", project="web", base="flaky", baseline="flaky", patched="flaky"
    )
    rig.reach("verify").finish(StageResult(status="failed", tests=(flaky,)))
    attempt, excused = rig.reach("verify", hidden=SECRET), {}

    def stage(context):
        excused[context.part.name] = context.attempt.order.known_flaky
        context.share.ran = True
        return PASSED

    parts.run(stage, StageContext(attempt, None, 0))
    assert excused == {".": (), "web": ("works",)}
