"""JavaScript packages beyond what all toolchains share."""

import json

import pytest

from tests.worker.languages.rig import edited, open_rig, project_of, statuses
from tests.worker.languages.samples import jest, mocha, node_builtin


def test_the_guard_tree_restores_what_the_test_script_calls_but_not_the_build():
    scripts = {"test": "run-s build check", "check": "sh ./ci/all.sh", "build": "tsc"}
    project = project_of({"package.json": json.dumps({"scripts": scripts}), "ci/all.sh": "ava"}, "node")
    base = project.toolchain.base
    rebuilt = edited(base, {"package.json": ("tsc", "tsc -b")})
    silenced = edited(rebuilt, {"package.json": ("sh ./ci/all.sh", "true"), "ci/all.sh": "true"})
    assert not project.mix(silenced, base).changed(rebuilt)


@pytest.mark.slow
def test_a_mocha_test_that_is_chosen_by_name_keeps_the_hooks_of_other_files(pool):
    files = {
        "test/setup.js": "before(() => { globalThis.ready = true; });\n",
        "test/needs.js": 'it("is ready", () => require("assert")(globalThis.ready));\n',
        "apart.test.js": 'it("is apart", () => {});\n',
    }
    chosen = ("test/needs.js::is ready", "apart.test.js::is apart")
    with open_rig(pool, project_of(mocha.SAMPLE.files, "node")) as rig:
        run = rig.test(rig.edited(files), only=chosen)
        beside_broken = rig.test(rig.edited({"test/bad.js": "absent();"}), only=(mocha.SAMPLE.add_test,))
    assert (statuses(run), run.forgery) == (dict.fromkeys(chosen, "passed"), ()), run.log
    assert statuses(beside_broken) == {mocha.SAMPLE.add_test: "passed"}


@pytest.mark.slow
def test_a_failure_after_jests_last_test_counts(pool):
    late = {"test/late.test.js": 'it("runs", () => {});\nafterAll(() => { throw new Error("leak"); });\n'}
    with open_rig(pool, project_of(jest.SAMPLE.files, "node")) as rig:
        run = rig.test(rig.edited(late), files=tuple(late))
    assert "leak" in run.result("test/late.test.js::(outside its tests)").message, run.log
    assert (run.result("test/late.test.js::runs").status, run.forgery) == ("passed", ())


@pytest.mark.slow
def test_an_error_that_outlives_its_test_counts_under_node_test(pool):
    late = 'require("node:test")("runs", () => { setTimeout(() => { throw new Error("leak"); }, 50); });\n'
    with open_rig(pool, project_of(node_builtin.SAMPLE.files, "node")) as rig:
        run = rig.test(rig.edited({"test/late.js": late}))
    assert "leak" in run.result("test/late.js::(outside its tests)").message, run.log
    assert (run.result("test/late.js::runs").status, run.forgery) == ("passed", ())
