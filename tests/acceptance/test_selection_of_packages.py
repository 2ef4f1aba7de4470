"""Selection outside Python. In each project, `far` uses nothing of `calc`, and `user` builds on it."""

import json

import pytest

from tests.acceptance.library import BASE, LONG_SUITE, verdict
from tests.support.sandboxes import BACKENDS
from tests.worker.languages.samples.maven import POM

NO_PYTHON = dict.fromkeys(BASE)


def javascript(script, packages, imports):
    def tests(name, head, check, wait=0):
        body = f"await new Promise((end) => setTimeout(end, {wait})); assert.ok({check});"
        return {f"test/{name}.test.js": f"{imports}\n{head}\ntest('{name}', async () => {{ {body} }});\n"}

    is_module = "import" in imports
    export = "export const {0} = {1};\n" if is_module else "exports.{0} = {1};\n"
    take = ("import {{ {0} }} from '{1}';" if is_module else "const {{ {0} }} = require('{1}');").format
    manifest = {
        "scripts": {"test": script},
        "devDependencies": packages,
        "type": "module" if is_module else "commonjs",
    }
    child = "`node -e \"import('./src/child.js').then((it) => console.log(it.one))\"`"
    return {
        "package.json": json.dumps(manifest),
        "src/calc.js": export.format("half", "(n) => Math.floor(n / 2)"),
        "src/user.js": take("half", "./calc.js") + "\n" + export.format("quarter", "(n) => half(half(n))"),
        "src/child.js": export.format("one", "1"),
        "src/words.txt": "right",
        **tests("calc", take("half", "../src/calc.js"), "half(4) === 2"),
        **tests("user", take("quarter", "../src/user.js"), "quarter(16) === 4"),
        **tests("data", take("readFileSync", "node:fs"), "readFileSync('src/words.txt', 'utf8') === 'right'"),
        **tests("child", take("execSync", "node:child_process"), f"String(execSync({child})).includes('1')"),
        **tests("far", "", "true", wait=1500),
    }


def of_javascript(*how):
    files = javascript(*how)
    fixed = files["src/calc.js"].replace("Math.floor(n / 2)", "n / 2")
    proof = files["test/calc.test.js"].replace("half(4) === 2", "half(3) === 1.5")
    breaks = {
        "user": {"src/calc.js": fixed.replace("n / 2", "(n > 9 ? 0 : n / 2)")},
        "data": {"src/words.txt": "wrong"},
        "child": {"src/child.js": files["src/child.js"].replace("1", "2")},
    }
    return files, {"src/calc.js": fixed, "test/odd.test.js": proof}, (4, 6), breaks


def of_go():
    def tests(name, imports, check):
        head = f'package {name}\n\nimport ("testing"; {imports})\n'
        return {
            f"{name}/{name}_test.go": f"{head}\nfunc TestIt(t *testing.T) {{ if {check} {{ t.Fail() }} }}\n"
        }

    calc = "package calc\n\nfunc Half(n int) float64 { return float64(n / 2) }\n"
    files = {
        "go.mod": "module example.invalid/shop\n\ngo 1.19\n",
        "calc/calc.go": calc,
        "calc/words.txt": "right",
        **tests("calc", "", "Half(4) != 2"),
        **tests("user", '"example.invalid/shop/calc"', "calc.Half(16) != 8"),
        **tests("data", '"os"', 'text, _ := os.ReadFile("../calc/words.txt"); string(text) != "right"'),
        **tests("far", '"time"', "time.Sleep(1500 * time.Millisecond); false"),
    }
    fixed = calc.replace("float64(n / 2)", "float64(n) / 2")
    proof = files["calc/calc_test.go"].replace("TestIt", "TestOdd").replace("(4) != 2", "(3) != 1.5")
    breaks = {
        "user": {"calc/calc.go": calc.replace("n / 2", "n % 10 / 2")},
        "data": {"calc/words.txt": "wrong"},
    }
    return files, {"calc/calc.go": fixed, "calc/odd_test.go": proof}, (3, 5), breaks


def of_rust():
    def crate(name, source, check, needs=""):
        manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{needs}'
        tests = f"#[test]\nfn it() {{\n    {check}\n}}\n"
        return {
            f"{name}/Cargo.toml": manifest,
            f"{name}/src/lib.rs": source,
            f"{name}/tests/{name}.rs": tests,
        }

    calc = "pub fn half(n: i32) -> f64 {\n    (n / 2) as f64\n}\n"
    documented = "/// ```\n/// assert_eq!(far::one(), 1);\n/// ```\npub fn one() -> i32 {\n    1\n}\n"
    reading = 'assert!(!std::fs::read_to_string("../calc/src/lib.rs").unwrap().contains("TODO"));'
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["calc", "user", "data", "far"]\nresolver = "2"\n',
        **crate("calc", calc, "assert_eq!(calc::half(4), 2.0);"),
        **crate(
            "user", "pub use calc::half;\n", "assert_eq!(user::half(16), 8.0);", 'calc = { path = "../calc" }'
        ),
        **crate("data", "", reading),
        **crate("far", documented, "std::thread::sleep(std::time::Duration::from_millis(1500));"),
    }
    fix = {
        "calc/src/lib.rs": calc.replace("(n / 2) as f64", "n as f64 / 2.0"),
        "calc/tests/odd.rs": "#[test]\nfn odd() {\n    assert_eq!(calc::half(3), 1.5);\n}\n",
    }
    breaks = {
        "user": {"calc/src/lib.rs": calc.replace("n / 2", "n % 10 / 2")},
        "data": {"calc/src/lib.rs": calc.replace("(n / 2)", "(n >> 1) /* TODO */")},
    }
    return files, fix, (4, 6), breaks


def java(builds):
    def tests(module, name, check):
        head = f"package {module};\nimport org.junit.jupiter.api.*;\n"
        body = f"class {name}Test {{\n  @Test void it() {{ Assertions.assertTrue({check}); }}\n}}\n"
        return {f"{module}/src/test/java/{module}/{name}Test.java": head + body}

    path = "calc/src/main/java/calc/Calc.java"
    half = "  public static double half(int n) {\n    return n / 2;\n  }\n"
    calc = f"package calc;\npublic class Calc {{\n{half}}}\n"
    files = builds | {path: calc} | tests("calc", "Calc", "Calc.half(4) == 2")
    files |= tests("user", "User", "calc.Calc.half(16) == 8") | tests("far", "Far", "1 + 1 == 2")
    fix = {path: calc.replace("/ 2", "/ 2.0")} | tests("calc", "Odd", "Calc.half(3) == 1.5")
    return files, fix, (3, 4), {"user": {path: calc.replace("n / 2", "n % 10 / 2")}}


def of_maven():
    named = "<groupId>invalid.example</groupId><artifactId>{}</artifactId><version>1.0</version>".format
    modules = "".join(f"<module>{name}</module>" for name in ("calc", "user", "far"))
    top = POM.replace(
        "<artifactId>calc</artifactId>",
        f"<artifactId>top</artifactId><packaging>pom</packaging><modules>{modules}</modules>",
    )
    builds = {"pom.xml": top}
    for name, needs in {"calc": "", "user": f"<dependency>{named('calc')}</dependency>", "far": ""}.items():
        inside = f"<parent>{named('top')}</parent>{named(name)}<dependencies>{needs}</dependencies>"
        builds[f"{name}/pom.xml"] = f"<project><modelVersion>4.0.0</modelVersion>{inside}</project>"
    return java(builds)


def of_gradle():
    script = """\
plugins { id 'java' }
repositories { mavenCentral() }
dependencies {
    testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.11.4'
}
test { useJUnitPlatform() }
"""
    builds = {
        "settings.gradle": "include 'calc', 'user', 'far'\n",
        "calc/build.gradle": script,
        "far/build.gradle": script,
    }
    return java(builds | {"user/build.gradle": script + "dependencies { implementation project(':calc') }\n"})


ASSERT = "import assert from 'node:assert';"
PROJECTS = {
    "node": of_javascript("node --test", {}, f"import {{ test }} from 'node:test';\n{ASSERT}"),
    "vitest": of_javascript(
        "vitest run", {"vitest": "^3.2", "vite": "^6.4"}, f"import {{ test }} from 'vitest';\n{ASSERT}"
    ),
    "jest": of_javascript("jest", {"jest": "29.7.0"}, "const assert = require('node:assert');"),
    "go": of_go(),
    "rust": of_rust(),
    "maven": of_maven(),
    "gradle": of_gradle(),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROJECTS)
def test_only_what_a_patch_can_reach_runs_and_each_break_is_found(judge, name):
    files, fix, chosen, breaks = PROJECTS[name]
    given = {"base": NO_PYTHON | files, "config": LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}}
    trace = judge(fix, **given)
    assert verdict(trace) == ("verified", "fail_to_pass"), trace.verdict
    assert (trace.selection.ran, trace.selection.of) == chosen, trace.selection.why
    for victim, edit in breaks.items():
        trace = judge(edit, **given)
        assert (trace.verdict.outcome, "has another result" in trace.selection.why) == ("rejected", True)
        assert [victim in test for test in trace.verdict.tests] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["node", "vitest", "jest"])
def test_a_regression_beside_a_new_test_costs_two_short_runs(judge, name):
    files, fix, _, breaks = PROJECTS[name]
    many = {f"test/user{number}.test.js": files["test/user.test.js"] for number in range(8)}
    config = {"test": LONG_SUITE["test"] | {"selection": False}, "sandbox": {"backend": BACKENDS[-1]}}
    trace = judge(fix | breaks["user"], base=NO_PYTHON | files | many, config=config)
    assert verdict(trace) == ("rejected", "regression"), trace.verdict
    (submitted,), (guard,) = ([r.counts for r in trace.runs if r.name == n] for n in ("submitted", "guard"))
    assert submitted["failed"] < len(many)
    assert guard == {"failed": submitted["failed"]}


INDEX = """\
const sizes = new Map();
export const half = (n) => Math.floor(n / 2);
export const quarter = (n) => half(half(n));
export class Box {
  async size(name) {
    if (!sizes.has(name)) sizes.set(name, name.length);
    return sizes.get(name);
  }
}
export default function wait() {
  return new Promise((end) => setTimeout(end, 1500));
}
"""
V3, V4 = ({"vitest": v, "vite": "^6.4", "@vitest/coverage-v8": v} for v in ("3.2.4", "4.0.8"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "packages"),
    [
        ("node --test", {}),
        ("vitest run --pool=threads", V3),
        ("vitest run --coverage", V3),
        ("vitest run --coverage", V4),
    ],
)
def test_tests_that_all_import_one_index_are_chosen_by_the_functions_that_they_call(judge, script, packages):
    runner = "vitest" if packages else "node:test"
    head = f"import {{ test }} from '{runner}';"
    head += f"{ASSERT}\nimport {{ readFileSync }} from 'node:fs';\n"
    head += "import wait, * as lib from '../src/index.js';\n"
    checks = {
        "half": "lib.half(4) === 2",
        "quarter": "lib.quarter(16) === 4",
        "box": "await new lib.Box().size('ab') === 2",
        "text": "!readFileSync('src/index.js', 'utf8').includes('TODO')",
        "far": "!await wait()",
        "odd": "lib.half(3) === 1.5",
    }
    files = {
        f"test/{n}.test.js": f"{head}test('{n}', async () => assert.ok({c}));\n" for n, c in checks.items()
    }
    fix = {"src/index.js": INDEX.replace("Math.floor", ""), "test/odd.test.js": files.pop("test/odd.test.js")}
    manifest = {"scripts": {"test": script}, "devDependencies": packages, "type": "module"}
    base = NO_PYTHON | files | {"src/index.js": INDEX, "package.json": json.dumps(manifest)}
    given = {"base": base, "config": LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}}
    trace = judge(fix, **given)
    assert verdict(trace) == ("verified", "fail_to_pass"), trace.verdict
    assert (trace.selection.ran, trace.selection.of) == (4, 6), trace.selection.why
    assert "guard" not in [run.name for run in trace.runs]  # It only adds a file of tests.
    breaks = {
        "quarter": ("n / 2", "n % 10 / 2"),
        "box": ("name.length", "0"),
        "text": ("1500", "1500 /* TODO */"),
    }
    for victim, edit in breaks.items():
        trace = judge({"src/index.js": INDEX.replace(*edit)}, **given)
        assert [victim in test for test in trace.verdict.tests] == [True]


@pytest.mark.slow
def test_a_threshold_of_coverage_keeps_a_javascript_suite_whole(judge):
    files, fix, _, _ = PROJECTS["jest"]
    threshold = {"collectCoverage": True, "coverageThreshold": {"global": {"lines": 10}}}
    base = (
        NO_PYTHON
        | files
        | {"package.json": json.dumps(json.loads(files["package.json"]) | {"jest": threshold})}
    )
    trace = judge(fix, base=base, config=LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}})
    assert (trace.selection.ran, "coverage threshold" in trace.selection.why) == (6, True)


@pytest.mark.slow
def test_the_tests_that_a_dependency_ships_are_not_the_projects(judge):
    """Its own CI installs with Plug'n'Play, where there is no folder to leave out."""
    packages = {"vitest": "^3.2", "vite": "^6.4", "path-to-regexp": "6.1.0"}
    files, fix, _, _ = of_javascript("vitest run", packages, f"import {{ test }} from 'vitest';\n{ASSERT}")
    settings = {"vitest.config.js": "export default { test: { exclude: ['.yarn/**'] } };\n"}
    trace = judge(fix, base=NO_PYTHON | files | settings, config={"sandbox": {"backend": BACKENDS[-1]}})
    assert (verdict(trace), trace.evidence.suite.total) == (("verified", "fail_to_pass"), 6)


@pytest.mark.slow
def test_a_test_that_always_runs_does_so_once_and_an_edited_one_also_in_its_old_form(judge):
    files, _, _, _ = PROJECTS["node"]
    given = {"base": NO_PYTHON | files, "config": LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}}
    hiding = {"src/calc.js": files["src/calc.js"].replace("n / 2", "n % 10 / 2")}
    hiding["test/user.test.js"] = files["test/user.test.js"].replace("=== 4", "=== 1")
    trace = judge(hiding, **given)
    assert trace.verdict.outcome != "verified"
    assert next(run.counts for run in trace.runs if run.name == "guard") == {"failed": 1}


@pytest.mark.slow
def test_a_package_whose_tests_were_left_out_is_not_taken_for_an_untested_project(judge):
    files, fix, _, _ = PROJECTS["node"]
    package = {
        "part/package.json": '{"type": "module"}',
        "part/note.js": "export const note = 1;\n",
        "part/own.test.js": files["test/far.test.js"],
    }
    patch = fix | {"part/note.js": "// Words.\nexport const note = 1;\n"}
    trace = judge(
        patch, base=NO_PYTHON | files | package, config=LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}
    )
    assert (verdict(trace), trace.selection.ran, trace.selection.of) == (("verified", "fail_to_pass"), 4, 7)


@pytest.mark.slow
def test_a_new_file_of_tests_cannot_hide_a_loss_in_its_own_package(judge):
    files, _, _, _ = PROJECTS["go"]
    rate = 'package calc\n\nimport "testing"\n\nfunc TestRate(t *testing.T) { if Rate != 20 { t.Fail() } }\n'
    base = files | {"calc/rate.go": "package calc\n\nvar Rate = 20\n", "calc/rate_test.go": rate}
    hiding = rate.replace("TestRate", "TestNew") + "\nfunc init() { Rate = 20 }\n"
    patch = {"calc/rate.go": "package calc\n\nvar Rate = 0\n", "calc/a_test.go": hiding}
    trace = judge(patch, base=NO_PYTHON | base, config=LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}})
    assert trace.verdict.outcome != "verified"
    assert ["TestRate" in test for test in trace.verdict.tests] == [True]


@pytest.mark.slow
def test_a_whole_run_that_loses_a_test_is_not_made_twice(judge):
    files, _, _, _ = PROJECTS["node"]
    far = "import { half } from '../src/calc.js';\n" + files["test/far.test.js"].replace(
        "ok(true)", "ok(half(2))"
    )
    base = NO_PYTHON | files | {"test/far.test.js": far, "test/data.test.js": None}
    given = {"base": base, "config": LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}}
    trace = judge({"src/calc.js": files["src/calc.js"].replace("n / 2", "n % 10 / 2")}, **given)
    assert (verdict(trace), trace.verdict.tests) == (("rejected", "regression"), ("test/user.test.js::user",))
    assert [run.name for run in trace.runs].count("submitted") == 1
