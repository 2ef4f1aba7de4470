"""A new version of a JavaScript package calls only for the tests that can notice it."""

import json

import pytest

from patchwall_core.submission import Submission
from tests.acceptance.library import LONG_SUITE
from tests.acceptance.test_selection_of_packages import NO_PYTHON, PROJECTS
from tests.support.repos import commit, make_diff, make_repo
from tests.support.sandboxes import BACKENDS

pytestmark = pytest.mark.slow
CONFIG = LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}


def manifest(name, **more):
    usual = json.loads(PROJECTS[name][0]["package.json"]) | {"version": "1.0.0", "files": ["package.json"]}
    return {"package.json": json.dumps(usual | more)}


def project(name, version=None, head="", **more):
    """`version` is how one more test gets at it."""
    files = PROJECTS[name][0] | manifest(name, **more)
    test = files["test/far.test.js"].replace("1500", "0").replace("ok(true)", f"equal({version}, '1.0.0')")
    return files | ({"test/version.test.js": head + test} if version else {})


@pytest.mark.parametrize("name", ["node", "vitest"])
def test_a_release_leaves_out_the_tests_that_cannot_notice_it(judge, name):
    patch = manifest(name, version="1.1.0", description="A shop.")
    trace = judge(patch, base=NO_PYTHON | project(name), config=CONFIG)
    assert trace.verdict.outcome == "unproven", trace.verdict
    assert trace.selection.ran < trace.selection.of, trace.selection.why


READ = "JSON.parse((await import('node:fs')).readFileSync(['pack', 'age.js', 'on'].join(''))).version"
TAKE = "import { version } from '../src/about.js';\n"
DEFINE = "export default {{ define: {{ VERSION: JSON.stringify({}) }} }};\n".format
NATIVE = "import it from '../package.json' with { type: 'json' };\nexport const { version } = it;\n"
WAYS = {
    "read": ("vitest", READ, "", {}),
    "imported": ("vitest", "version", TAKE, {"src/about.js": "export { version } from '../package.json';\n"}),
    "native": ("node", "version", TAKE, {"src/about.js": NATIVE}),
    "required": ("jest", "require('../package').version", "", {}),
    "variable": ("node", "process.env.npm_package_version", "", {}),
    "dotenv": ("vitest", "import.meta.env.VITE_V", "", {".env": "VITE_V=$npm_package_version\n"}),
    "settings": (
        "vitest",
        "VERSION",
        "",
        {"vite.config.js": "import it from './package.json';\n" + DEFINE("it.version")},
    ),
    "read by settings": ("vitest", "VERSION", "", {"vite.config.js": DEFINE(READ)}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_test_that_gets_at_the_version_still_runs(judge, way):
    name, version, head, more = WAYS[way]
    base = NO_PYTHON | project(name, version, head) | more
    trace = judge(manifest(name, version="1.1.0"), base=base, config=CONFIG)
    assert trace.verdict.tests == ("test/version.test.js::far",), trace.selection


@pytest.mark.parametrize("value", ["$npm_package_version", """$(node -p "require('./package').version")"""])
def test_a_script_that_hands_the_version_on_calls_for_every_test(judge, value):
    more = {"scripts": {"test": f"V={value} node --test"}}
    base = NO_PYTHON | project("node", "process.env.V", **more)
    trace = judge(manifest("node", version="1.1.0", **more), base=base, config=CONFIG)
    assert trace.verdict.tests == ("test/version.test.js::far",), trace.selection


def test_a_module_that_a_test_and_oddly_named_settings_share_calls_for_every_test(judge):
    scripts = {"test": "vitest run --config unit.js"}
    files = project("vitest", "VERSION", scripts=scripts)
    files["src/about.js"] = "import it from '../package.json';\nexport const { version } = it;\n"
    files["unit.js"] = TAKE.replace("../", "./") + DEFINE("version")
    files["test/calc.test.js"] = TAKE + files["test/calc.test.js"]
    trace = judge(manifest("vitest", version="1.1.0", scripts=scripts), base=NO_PYTHON | files, config=CONFIG)
    assert trace.verdict.tests == ("test/version.test.js::far",), trace.selection


def test_a_committed_module_that_holds_the_version_is_tested_again(judge):
    files = project("node", "version", TAKE) | {"src/about.js": "export const version = '1.0.0';\n"}
    trace = judge(manifest("node", version="1.1.0"), base=NO_PYTHON | files, config=CONFIG)
    assert (trace.selection.ran, trace.selection.of) == (2, 6), trace.selection.why


def test_a_manifest_among_committed_dependencies_calls_for_every_test(judge):
    path = "test/app/node_modules/dep/package.json"
    files = project("node", READ.replace("'pack'", "'test/app/node_modules/dep/pack'"))
    base = NO_PYTHON | files | {path: '{"version": "1.0.0"}'}
    trace = judge({path: '{"version": "1.1.0"}'}, base=base, config=CONFIG)
    assert trace.selection.ran == trace.selection.of


def test_another_order_of_conditions_is_no_release(judge):
    def exports(*conditions):
        return {"#it": {each: f"./src/{each}.js" for each in conditions}}

    files = project("node", "version", "import { version } from '#it';\n", imports=exports("node", "default"))
    files |= {"src/node.js": "export const version = '1.0.0';\n", "src/default.js": "export let version;\n"}
    trace = judge(manifest("node", imports=exports("default", "node")), base=NO_PYTHON | files, config=CONFIG)
    assert trace.verdict.tests == ("test/version.test.js::far",), trace.selection


def test_a_baseline_follows_a_release_that_also_edits_the_lock_file(embedded, merge, tmp_path):
    def release(version):
        lock = {"version": version, "lockfileVersion": 3, "packages": {"": {"version": version}}}
        return manifest("node", version=version) | {"package-lock.json": json.dumps(lock)}

    files = project("node") | release("1.0.0")
    repo = make_repo(tmp_path / "repo", files)
    merge(repo, {"src/child.js": files["src/child.js"] + "// One.\n"})
    commit(repo, release("1.1.0"))
    overrides = LONG_SUITE | {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[0]}}
    submission = Submission(patch=make_diff(repo, release("1.2.0")), repo=str(repo), overrides=overrides)
    [trace] = embedded.verify([submission], fresh=True)
    assert [run.counts for run in trace.runs if not run.cached] == [{"passed": 1}] * 2
