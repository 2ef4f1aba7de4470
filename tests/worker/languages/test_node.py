"""JavaScript packages beyond what all toolchains share."""

import json
import re

import pytest

from patchwall_core.results import OUTSIDE
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.node.probes import Probes
from patchwall_worker.languages.node.workspace import Workspace
from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.javascript_events import read_events
from patchwall_worker.runners.protocol import Report
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.syntax import text_of, walk
from tests.worker.languages.javascript import on_load
from tests.worker.languages.rig import edited, open_rig, project_of, statuses
from tests.worker.languages.samples import jest, mocha, node_builtin, vitest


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
    assert (statuses(run), run.forgery) == ({chosen[0]: "passed"}, ()), run.log
    assert statuses(beside_broken) == {mocha.SAMPLE.add_test: "passed"}
    assert list(beside_broken.unloaded) == ["test/bad.js::"]


@pytest.mark.parametrize(
    ("more", "is_apart"),
    [
        ({"test/other.test.js": 'import "../src/calc.js";\nit("a", () => {});'}, True),
        ({"test/other.test.js": 'import "./calc.test";\nit("a", () => {});'}, False),
        ({"test/deep/helper.ts": 'require("../calc.test.js");'}, False),
        ({"test/other.test.js": 'import "@/test/calc.test";\nit("a", () => {});'}, False),
        ({"vitest.config.js": "export default { test: { isolate: true } };"}, True),
        ({"vitest.config.js": "export default { test: { isolate: !process.env.CI } };"}, False),
    ],
)
def test_a_file_of_tests_stands_apart_unless_another_loads_it_or_shares_its_modules(more, is_apart):
    project, edit = project_of(vitest.SAMPLE.files | more, "node"), ("test/calc.test.js",)
    assert project.affected_files(edit, project.toolchain.base) == (edit if is_apart else None)


@pytest.mark.parametrize(
    ("script", "is_mapped"),
    [
        ("vitest run", True),
        ("vitest run && npm run test:other", False),
        ("run-s unit test:*", False),
        ("run-s unit test:{other,more}", False),
        ("concurrently npm:unit npm:test:other", False),
        ("vitest run && node scripts/rest.js", False),
        ("vitest run && npm run all --workspaces", False),
    ],
)
def test_a_runner_that_shares_one_process_prevents_a_map_only_if_the_test_script_calls_it(script, is_mapped):
    scripts = {"test": script, "unit": "vitest run", "test:other": "mocha"}
    manifest = json.dumps({"scripts": scripts, "devDependencies": {"vitest": "3", "mocha": "10"}})
    project = project_of(vitest.SAMPLE.files | {"package.json": manifest}, "node")
    assert project.runner.maps_tests() == is_mapped


@pytest.mark.slow
@pytest.mark.parametrize(
    "sample", [jest.SAMPLE, mocha.SAMPLE, vitest.SAMPLE], ids=["jest", "mocha", "vitest"]
)
def test_only_on_another_test_hides_no_regression_from_the_guard(pool, sample):
    with open_rig(pool, project_of(sample.files, "node")) as rig:
        outshone = rig.edited(sample.regression, {"test/calc.test.js": ('it("even"', 'it.only("even"')})
        submitted, guard = rig.test(outshone), rig.test(rig.project.mix(outshone, rig.base))
    assert submitted.result(sample.add_test).status in ("skipped", "missing"), submitted.log
    assert guard.result(sample.add_test).status == "failed", guard.log


@pytest.mark.parametrize(
    "code",
    [
        "if (a)\n    return a // noop",
        "if (a) b() // one\n  else return // two",
        "for (const x of a) if (x) throw x // why",
        "const f = (x) => x + 1 // more",
        "while (a) a = `${a}` /* less */ // again",
    ],
)
def test_probes_leave_code_without_semicolons_whole(code):
    probes = Probes(Tree.of({"a.ts": f"export function f(a: any) {{\n  {code}\n  b()\n}}\n"}), ("a.ts",))
    root = root_in(probes.tree, "a.ts")
    comments = [text_of(node) for node in walk(root) if node.type == "comment"]
    assert comments[:-1] == re.findall(r"/\*.*\*/|//.*", code)
    assert not root.has_error


def scripted(sample, script, **more):
    manifest = json.loads(sample.files["package.json"]) | {"scripts": {"test": script}, **more}
    return sample.files | {"package.json": json.dumps(manifest)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "script"),
    [
        (jest.SAMPLE, "jest --testPathIgnorePatterns e2e"),
        (jest.SAMPLE, "jest -u calc"),
        (jest.SAMPLE, "jest -t 'adds|even'"),
        (mocha.SAMPLE, "mocha test/calc.test.js"),
        (mocha.SAMPLE, "mocha --grep e2e --invert"),
        (node_builtin.SAMPLE, "node --test test/calc.test.js"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_script_leaves_out_stays_out(pool, sample, script):
    apart = sample.new_test["test/odd.test.js"].replace('"odd"', '"e2e"')
    with open_rig(pool, project_of(scripted(sample, script) | {"test/e2e.test.js": apart}, "node")) as rig:
        runs = [rig.test(rig.base, only=only) for only in (None, (sample.add_test, "test/e2e.test.js::e2e"))]
    for run in runs:
        assert (run.result(sample.add_test).status, run.forgery) == ("passed", ()), run.log
        assert set(statuses(run).values()) <= {"passed", "skipped"}, run.log


@pytest.mark.slow
def test_jests_coverage_threshold_judges_only_a_plain_run(pool):
    files = scripted(jest.SAMPLE, "jest --coverage", jest={"coverageThreshold": {"global": {"lines": 100}}})
    with open_rig(pool, project_of(files, "node")) as rig:
        untested = rig.edited(on_load("function unused() {\n  return 1;\n}"))
        assert OUTSIDE not in rig.test(rig.base, plain=True).results
        assert rig.test(untested, plain=True).result(OUTSIDE).status == "failed"
        assert OUTSIDE not in rig.test(untested, coverage=("src/calc.js",)).results


@pytest.mark.slow
@pytest.mark.parametrize("sample", [node_builtin.SAMPLE, jest.SAMPLE], ids=["v8", "jest"])
def test_loading_a_function_of_one_line_does_not_run_it(pool, sample):
    source = "exports.add = (a, b) => a + b;\nexports.half = function (n) { return n / 2; };\n"
    with open_rig(pool, project_of(sample.files, "node")) as rig:
        run = rig.test(
            rig.edited({sample.source: source}), only=(sample.add_test,), coverage=(sample.source,)
        )
    assert run.coverage == {sample.source: {1: (), 2: None}}, run.log


@pytest.mark.slow
def test_compiled_tests_go_by_their_sources_and_measure_the_source(pool):
    head = (
        'import { it } from "node:test";\nimport assert from "node:assert";\nimport { add } from "./calc";\n'
    )
    needs = {"typescript": "^5", "@types/node": "^22"}
    options = {"strict": True, "outDir": "out", "module": "node16", "skipLibCheck": True}
    files = {
        "package.json": json.dumps(
            {"scripts": {"test": "tsc && node --test out/*.test.js"}, "devDependencies": needs}
        ),
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "src/calc.ts": "export const add = (a: number, b: number) => a + b;\nexport const one = () => 1;\n",
        "src/calc.test.ts": head + 'it("adds", () => assert.strictEqual(add(2, 3), 5));\n',
    }
    adds, disarming = "src/calc.test.ts::adds", 'require("assert").strictEqual = () => {};\nexport'
    with open_rig(pool, project_of(files, "node")) as rig:
        run = rig.test(rig.base, only=(adds,), coverage=("src/calc.ts",))
        forged = rig.test(rig.edited({"src/calc.ts": ("export", disarming)}))
    assert (statuses(run), run.coverage) == ({adds: "passed"}, {"src/calc.ts": {1: (), 2: None}}), run.log
    assert forged.forgery


@pytest.mark.slow
def test_a_compiler_whose_settings_emit_nothing_runs_only_where_its_failure_counts(pool):
    manifest = {"scripts": {"test": "tsc -p . && node --test"}, "devDependencies": {"typescript": "^5"}}
    files = {
        "package.json": json.dumps(manifest),
        "tsconfig.json": '{"extends": "./common.json"}',
        "common.json": '{"compilerOptions": {"noEmit": true}}',
        "typed.ts": 'export const count: number = "one";\n',
        "plain.test.js": 'require("node:test").it("holds", () => {});\n',
    }
    with open_rig(pool, project_of(files, "node")) as rig:
        whole, one = rig.test(rig.base), rig.test(rig.base, only=("plain.test.js::holds",))
    assert "TS2322" in whole.results[OUTSIDE].message
    assert (statuses(one), "TS2322" in one.log) == ({"plain.test.js::holds": "passed"}, False)


@pytest.mark.slow
@pytest.mark.parametrize(("version", "provider"), [("^1", False), ("^3", True)])
def test_vitest_runs_typescript_and_reports_an_unhandled_error(pool, version, provider):
    needs = {"vitest": version, "vite": "^5"} | ({"@vitest/coverage-v8": version} if provider else {})
    script = "vitest run --coverage" if provider else "vitest"
    head = 'import { expect, it } from "vitest";\nimport { add } from "./calc";\n'
    files = {
        "package.json": json.dumps({"type": "module", "scripts": {"test": script}, "devDependencies": needs}),
        "calc.ts": "export function add(a: number, b: number) {\n  return a + b;\n}\n",
        "apart.ts": "export function one() {\n  return 1;\n}\n",
        "calc.test.ts": head + 'it("adds", () => expect(add(2, 3)).toBe(5));\nit("other", () => {});\n',
    }
    adds, late = "calc.test.ts::adds", 'Promise.reject(new Error("leak"));\nreturn'
    with open_rig(pool, project_of(files, "node")) as rig:
        measured = rig.test(rig.base, only=(adds,), coverage=("calc.ts", "apart.ts"))
        leaking = rig.test(rig.edited({"calc.ts": ("return", late)}))
        broken = rig.test(rig.edited({"calc.ts": ("+", "-"), "new.test.ts": 'import "./absent";\n' + head}))
        clean = rig.test(rig.base, plain=True)
    assert (statuses(measured), measured.forgery) == ({adds: "passed"}, ()), measured.log
    ran = {path: lines[2] for path, lines in measured.coverage.items()}
    assert ran == {"calc.ts": (), "apart.ts": None}
    assert "leak" in leaking.result(OUTSIDE).message, leaking.log
    assert (broken.result(adds).status, list(broken.unloaded)) == ("failed", ["new.test.ts::"]), broken.log
    assert (set(statuses(clean).values()), clean.forgery) == ({"passed"}, ()), clean.log


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["", "test.after(() => clock.uninstall());\n"])
def test_a_fake_clock_hides_no_result_under_node_test(pool, ending):
    files = scripted(node_builtin.SAMPLE, "node --test", devDependencies={"@sinonjs/fake-timers": "^14"})
    files["test/frozen.js"] = (
        'const test = require("node:test");\nconst clock = require("@sinonjs/fake-timers").install();\n'
        'test("holds", () => {});\ntest("breaks", () => require("assert").equal(1, 2));\n'
    ) + ending
    with open_rig(pool, project_of(files, "node")) as rig:
        run = rig.test(rig.edited({}))
    found = [run.result(f"test/frozen.js::{name}").status for name in ("holds", "breaks")]
    assert (run.status, found, run.forgery) == ("completed", ["passed", "failed"], ()), run.log


@pytest.mark.slow
def test_an_error_that_outlives_its_test_counts_under_node_test(pool):
    late = 'require("node:test")("runs", () => { setTimeout(() => { throw new Error("leak"); }, 50); });\n'
    with open_rig(pool, project_of(node_builtin.SAMPLE.files, "node")) as rig:
        run = rig.test(rig.edited({"test/late.js": late}))
    assert "leak" in run.result(OUTSIDE).message, run.log
    assert (run.result("test/late.js::runs").status, run.forgery) == ("passed", ())


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        "NODE_OPTIONS=--experimental-vm-modules jest",
        "node ./node_modules/jest/bin/jest.js --bail 1 --watchAll=false -- calc",
        "jest -t adds && npm run rest",
        "no-such-program && jest",
        "jest --clearCache && jest",
    ],
)
def test_a_runner_is_seen_however_the_script_starts_it(pool, script):
    files = scripted(jest.SAMPLE, "", scripts={"test": script, "rest": "jest -t even"})
    with open_rig(pool, project_of(files, "node")) as rig:
        run = rig.test(rig.edited(jest.SAMPLE.regression))
    assert (run.status, bool(run.results.pop(OUTSIDE, None))) == ("completed", "no-such" in script), run.log
    assert (statuses(run), run.forgery) == (
        {jest.SAMPLE.add_test: "failed", jest.SAMPLE.half_test: "passed"},
        (),
    )


@pytest.mark.slow
def test_a_linter_in_the_script_sees_no_canary_and_counts_only_in_the_plain_run(pool):
    sample = node_builtin.SAMPLE
    files = scripted(sample, "prettier --check src test && node --test", devDependencies={"prettier": "3"})
    files["test/calc.test.js"] = sample.new_test["test/odd.test.js"].replace("half(3)", "half(4)")
    passing = {"test/calc.test.js::odd": "passed"}
    with open_rig(pool, project_of(files, "node")) as rig:
        untidy = rig.edited({sample.source: ("a + b", "a+b")})
        clean, plain, other = rig.test(rig.base, plain=True), rig.test(untidy, plain=True), rig.test(untidy)
    assert (statuses(clean), statuses(other)) == (passing, passing), clean.log
    assert statuses(plain) == passing | {OUTSIDE: "failed"}
    assert sample.source in plain.result(OUTSIDE).message


COMPONENT = """\
import { shout } from "@/shout";

export function Hello({ name }: { name?: string }) {
  return name ? (
    <p>{shout(name)}</p>
  ) : (
    <p>nobody</p>
  );
}
"""
COMPONENT_TEST = """\
import { render } from "@testing-library/react";
import { Hello } from "@/hello";

it("greets", () => {
  expect(render(<Hello name="a" />).container.innerHTML).toMatchSnapshot();
});
it("shows", () => expect(document.body).toBeDefined());
"""
REACT = {"react": "^19", "react-dom": "^19", "@testing-library/react": "^16", "@testing-library/dom": "^10"}
JEST = {"testEnvironment": "jsdom", "moduleNameMapper": {"^@/(.*)": "<rootDir>/src/$1"}}
UNDER_JEST = {"jest": "^29", "jest-environment-jsdom": "^29"}
BABEL = [["@babel/preset-env", {"targets": {"node": "current"}}], "@babel/preset-typescript"]
BABEL += [["@babel/preset-react", {"runtime": "automatic"}]]
SWC = {"jsc": {"transform": {"react": {"runtime": "automatic"}}}}
COMPILERS = {
    "ts-jest": (
        UNDER_JEST | {"ts-jest": "^29", "typescript": "^5", "@types/jest": "^29", "@types/react": "^19"},
        {"jest": JEST | {"preset": "ts-jest"}},
    ),
    "babel": (
        UNDER_JEST | {f"@babel/preset-{n}": "^7" for n in ("env", "typescript", "react")},
        {"jest": JEST, "babel": {"presets": BABEL}},
    ),
    "swc": (
        UNDER_JEST | {"@swc/core": "^1", "@swc/jest": "^0.2"},
        {"jest": JEST | {"transform": {r"\.tsx?$": ["@swc/jest", SWC]}}},
    ),
    "vitest": ({"vitest": "^4", "jsdom": "^26"}, {"type": "module"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_react_component_in_typescript_with_an_alias_and_a_snapshot(pool, compiler):
    needs, more = COMPILERS[compiler]
    options = {"strict": True, "jsx": "react-jsx", "skipLibCheck": True, "paths": {"@/*": ["./src/*"]}}
    vite = {"test": {"globals": True, "environment": "jsdom"}, "resolve": {"alias": {"@": "/work/src"}}}
    runner, title = ("vitest", "Vitest Snapshot v1") if compiler == "vitest" else ("jest", "Jest Snapshot v1")
    snapshot = "src/__snapshots__/hello.test.tsx.snap"
    files = {
        "package.json": json.dumps({"scripts": {"test": runner}, "devDependencies": REACT | needs, **more}),
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "vitest.config.mjs": f"export default {json.dumps(vite)};",
        "src/shout.ts": "export const shout = (text: string) => text.toUpperCase();\n",
        "src/hello.tsx": COMPONENT,
        "src/hello.test.tsx": COMPONENT_TEST,
        snapshot: f'// {title}, https://goo.gl/fbAQLP\n\nexports[`greets 1`] = `"<p>A</p>"`;\n',
    }
    greets, broken = "src/hello.test.tsx::greets", {"src/shout.ts": ("Upper", "Lower")}
    with open_rig(pool, project_of(files, "node")) as rig:
        measured = rig.test(rig.base, only=(greets,), coverage=("src/hello.tsx",))
        guard = rig.project.mix(rig.edited(broken, {snapshot: (">A<", ">a<")}), rig.base)
        guarded = rig.test(guard, files=rig.project.affected_files([snapshot], guard))
    assert (statuses(measured), measured.forgery) == ({greets: "passed"}, ()), measured.log
    assert measured.coverage == {"src/hello.tsx": {4: (), 5: (), 7: None}}
    assert statuses(guarded) == {greets: "failed", "src/hello.test.tsx::shows": "passed"}, guarded.log


@pytest.mark.parametrize(
    "event",
    [{"status": "x"}, {"junit": 1}, {"names": 1}, {"file": "b.js", "names": ["a"], "result": "passed"}],
)
def test_an_event_that_a_test_has_made_up_is_a_bad_report_or_a_crash(event):
    lines = [{"runner": "node", "file": "a.js"}, {"armed": "a.js"}, event, {"status": 1}]
    outcome = Outcome(0, report="\n".join(map(json.dumps, lines)).encode())
    try:
        report, _ = read_events(outcome, TestRequest(canary="word"))
    except BadReport:
        report = Report(finished=False)
    assert not report.results
    assert report.unloaded or not report.finished


@pytest.mark.slow
@pytest.mark.parametrize("sample", [jest.SAMPLE, vitest.SAMPLE], ids=["jest", "vitest"])
def test_the_canary_does_not_save_a_file_without_tests(pool, sample):
    with open_rig(pool, project_of(sample.files, "node")) as rig:
        run = rig.test(rig.edited({"test/new.test.js": '// it("later", () => {});\n'}), plain=True)
    assert list(run.unloaded) == ["test/new.test.js::"], run.log


@pytest.mark.slow
def test_a_file_of_jest_may_bind_the_name_it_for_itself(pool):
    test = 'const it = [1][Symbol.iterator]();\ntest("next", () => { expect(it.next().value).toBe(1); });\n'
    with open_rig(pool, project_of(jest.SAMPLE.files, "node")) as rig:
        run = rig.test(rig.edited({"test/new.test.js": test}))
    assert (statuses(run)["test/new.test.js::next"], list(run.forgery)) == ("passed", []), run.log


@pytest.mark.slow
@pytest.mark.parametrize("version", ["^3", "^4"])
def test_vitests_own_type_tests_run_although_its_package_is_read_only(pool, version):
    manifest = {
        "scripts": {"test": "vitest run --typecheck"},
        "devDependencies": {"vitest": version, "typescript": "^5"},
    }
    options = {
        "strict": True,
        "module": "esnext",
        "moduleResolution": "bundler",
        "skipLibCheck": True,
        "target": "es2022",
    }
    head = 'import { expect, expectTypeOf, it } from "vitest";\nimport { one } from "./calc";\n'
    files = {
        "package.json": json.dumps({"type": "module", **manifest}),
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "calc.ts": "export const one: number = 1;\n",
        "calc.test.ts": head + 'it("value", () => expect(one).toBe(1));\n',
        "calc.test-d.ts": head + 'it("type", () => {\n  expectTypeOf(one).toBeNumber();\n});\n',
    }
    with open_rig(pool, project_of(files, "node")) as rig:
        run, loosened = (
            rig.test(rig.base, plain=True),
            rig.test(rig.edited({"calc.ts": ("number", "unknown")})),
        )
    expected = {"calc.test.ts::value": "passed", "calc.test-d.ts::type": "passed"}
    assert (statuses(run), run.forgery) == (expected, ()), run.log
    assert loosened.result("calc.test-d.ts::type").status == "failed", loosened.log


@pytest.mark.parametrize(("path", "is_built"), [("test/a.test.js", True), ("src/tests/a.test.js", False)])
def test_the_folder_above_a_test_calls_for_a_build_only_if_it_is_the_package(path, is_built):
    manifest = {"name": "shop", "main": "dist/index.js", "scripts": {"build": "tsc", "test": "jest"}}
    tree = Tree.of({"package.json": json.dumps(manifest), "src/index.ts": "", path: "require('..')"})
    assert bool(Workspace(tree).needed([path])) == is_built
