"""A JavaScript project is built again only for the tests that use what its build makes."""

import json

import pytest

from patchwall_core.submission import Submission
from patchwall_worker.languages import node
from tests.acceptance.library import LONG_SUITE, verdict
from tests.acceptance.test_selection_of_packages import ASSERT, NO_PYTHON, PROJECTS
from tests.support.repos import git, make_diff, make_repo
from tests.support.sandboxes import BACKENDS

pytestmark = pytest.mark.slow
HEAD = f"import {{ test }} from 'node:test';\n{ASSERT}\nimport fs from 'node:fs';\n"


def checking(name, check):
    return f"test('{name}', () => assert.ok({check}));\n"


def built(extra, command="cp src/calc.js dist/index.js"):
    """Its build is slow enough to be kept, and only `built.test.js` uses the product."""
    files, _, _, _ = PROJECTS["node"]
    manifest = json.loads(files["package.json"]) | {"name": "shop", "exports": "./dist/index.js"}
    manifest["scripts"]["build"] = f"sleep 0.2 && mkdir -p dist && {command}"
    user = files["test/calc.test.js"].replace("../src/calc.js", "shop")
    base = NO_PYTHON | files | {"package.json": json.dumps(manifest), "test/built.test.js": user} | extra
    return {"base": base, "config": LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}}}


@pytest.fixture
def builds(monkeypatch):
    """For each time that the packages were due, whether the build's script ran."""
    ran, usual = [], node.run_builds

    def run_builds(*arguments):
        outcome = usual(*arguments)
        ran.append("sleep 0.2" in outcome.output)
        return outcome

    monkeypatch.setattr(node, "run_builds", run_builds)
    return ran


def test_a_patch_is_built_once_for_tests_that_use_only_the_source(judge, builds):
    given = built({})
    calc, test = given["base"]["src/calc.js"], given["base"]["test/calc.test.js"]
    proof = test + "test('odd', () => assert.ok(half(3) === 1.5));\n"
    fix = {"src/calc.js": calc.replace("Math.floor(n / 2)", "n / 2"), "test/calc.test.js": proof}
    trace = judge(fix, **given)
    assert verdict(trace) == ("verified", "fail_to_pass"), trace.verdict
    assert {"guard", "submitted rerun"} <= {run.name for run in trace.runs}
    assert sum(builds) == 2


def test_a_test_of_the_product_still_proves_a_patch_and_kills_its_mutants(judge):
    given = built({})
    calc, test = given["base"]["src/calc.js"], given["base"]["test/built.test.js"]
    edited = {"src/calc.js": calc + "export const twice = (n) => n * 2;\n"}
    proof = "test('twice', () => assert.ok(twice(3) === 6));\n"
    edited["test/built.test.js"] = test.replace("{ half }", "{ half, twice }") + proof
    trace = judge(edited, **given, quick=False)
    assert trace.verdict.outcome == "verified", trace.verdict
    assert trace.strength.uncovered == ()
    assert {mutant.result for mutant in trace.strength.mutants if mutant.kind != "revert"} == {"killed"}


def test_an_old_test_that_the_patch_leads_to_the_product_finds_the_patched_one(judge):
    lazy = "export const halve = async (n) => n / 2;\n"
    head = f"import {{ test }} from 'node:test';\n{ASSERT}\nimport {{ halve }} from '../src/lazy.js';\n"
    test = head + "test('lazy', async () => assert.equal(await halve(20), 10));\n"
    given = built({"src/lazy.js": lazy, "test/lazy.test.js": test})
    hiding = {
        "src/lazy.js": lazy.replace("n / 2", "(n > 9 ? (await import('shop')).half(n) : n / 2)"),
        "src/calc.js": given["base"]["src/calc.js"].replace("n / 2", "n === 20 ? 0 : n / 2"),
        "test/lazy.test.js": test.replace("(20), 10", "(4), 2"),
    }
    trace = judge(hiding, **given)
    assert trace.verdict.outcome != "verified"
    assert next(run.counts for run in trace.runs if run.name == "guard") == {"failed": 1}


def test_a_merged_patch_is_not_built_again_as_a_base(merge, builds, tmp_path):
    files = {path: text for path, text in built({})["base"].items() if text is not None}
    repo = make_repo(tmp_path / "repo", files)
    git(repo, "tag", "v1.0")
    for number in (2, 3):
        merge(repo, {"src/child.js": files["src/child.js"] + f"export const more = {number};\n"})
    assert sum(builds) == 3


@pytest.mark.parametrize(
    ("edit", "victims"),
    [
        ({"src/calc.md": "Other words.\n", "config/site.js": "export default 2;\n"}, []),
        ({"src/banner.txt": "throw new Error();\n"}, ["built"]),
    ],
)
def test_a_file_that_the_run_never_opens_reaches_only_the_users_of_the_build(judge, edit, victims):
    unopened = {"src/calc.md": "Words.\n", "config/site.js": "export default 1;\n", "src/banner.txt": ""}
    given = built(unopened, "cat src/banner.txt src/calc.js > dist/index.js")
    trace = judge(edit, **given)
    assert [test.split(".")[0].removeprefix("test/") for test in trace.verdict.tests] == victims
    assert victims or (trace.selection.ran, trace.selection.of) == (2, 6), trace.selection.why


@pytest.mark.parametrize(
    ("check", "edit"),
    [
        ("fs.statSync('dist/index.js').size < 500", {"src/banner.txt": f"// {'x' * 1000}\n"}),
        ("fs.readdirSync('dist').includes('index.d.ts')", {"scripts/types.sh": "touch dist/main.d.ts\n"}),
    ],
    ids=["size", "listing"],
)
def test_a_test_that_measures_or_lists_the_products_uses_the_build(judge, check, edit):
    extra = {
        "src/banner.txt": "// Shop\n",
        "scripts/types.sh": "touch dist/index.d.ts\n",
        "test/shipped.test.js": HEAD + checking("shipped", check),
    }
    trace = judge(
        edit, **built(extra, "cat src/banner.txt src/calc.js > dist/index.js && sh scripts/types.sh")
    )
    assert trace.verdict.tests == ("test/shipped.test.js::shipped",), trace.selection


CALC = "export function half(n: number): number {\n  return Math.floor(n / 2);\n}\n"


def test_a_mutant_that_the_compiler_refuses_is_no_survivor(judge):
    """The package's name in a test's title is enough to have it built."""
    head = f"import {{ test }} from 'vitest';\n{ASSERT}\nimport {{ half }} from '../src/calc.ts';\n"
    manifest = {
        "name": "shop",
        "type": "module",
        "exports": "./dist/calc.js",
        "scripts": {"test": "vitest run", "build": "tsc -p ."},
        "devDependencies": {"vitest": "^3.2", "vite": "^6.4", "typescript": "^5"},
    }
    options = {"strict": True, "outDir": "dist", "target": "es2022", "types": [], "skipLibCheck": True}
    base = NO_PYTHON | {
        "package.json": json.dumps(manifest),
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        "src/calc.ts": CALC,
        "test/calc.test.js": head + checking("shop", "half(4) !== 9"),
        "test/far.test.js": PROJECTS["vitest"][0]["test/far.test.js"],
    }
    fixed = CALC.replace("Math.floor(n / 2)", "n / 2")
    weak = head + checking("odd", "half(3) !== 1")
    # With a threshold, every mutant is tried.
    config = LONG_SUITE | {
        "sandbox": {"backend": BACKENDS[-1]},
        "strength": {"enabled": True, "min_killed": 1},
    }
    trace = judge({"src/calc.ts": fixed, "test/odd.test.js": weak}, base=base, config=config, quick=False)
    assert [m.result for m in trace.strength.mutants if "return null" in m.after] == ["not_built"]


def test_the_products_of_the_base_kill_no_mutant(judge):
    def exists(name):
        return checking(name, f"fs.existsSync(new URL('../dist/{name}.js', import.meta.url))")

    extra = {"test/built.test.js": HEAD + exists("index"), "test/child.test.js": None}
    given = built(extra, "cp src/*.js dist/ && cp src/calc.js dist/index.js")
    calc, test = given["base"]["src/calc.js"], given["base"]["test/calc.test.js"]
    patch = {
        "src/calc.js": calc + "export const twice = (n) => n * 2;\n",
        "src/extra.js": "export {};\n",
        "test/built.test.js": HEAD + exists("index") + exists("extra"),
        "test/calc.test.js": test.replace("{ half }", "{ half, twice }")
        + "test('weak', () => { twice(3); });\n",
    }
    trace = judge(patch, **given, quick=False)
    mutants = [m for m in trace.strength.mutants if m.path == "src/calc.js" and m.kind != "revert"]
    assert {(m.result, m.killed_by) for m in mutants} == {("survived", None)}


def test_a_product_of_a_deleted_file_does_not_outlive_the_merge(embedded, merge, tmp_path):
    command = "cp src/calc.js dist/index.js && mkdir -p assets && cp src/*.txt assets/"
    files = built({"src/old.txt": "old"}, command)["base"]
    repo = make_repo(tmp_path / "repo", {path: text for path, text in files.items() if text is not None})
    git(repo, "tag", "v1.0")
    merge(repo, {"src/old.txt": None})
    patch = {
        "test/old.test.js": HEAD + checking("old", "fs.readFileSync('assets/old.txt', 'utf8') === 'old'")
    }
    overrides = LONG_SUITE | {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[0]}}
    submission = Submission(patch=make_diff(repo, patch), repo=str(repo), overrides=overrides)
    [trace] = embedded.verify([submission], fresh=True)
    assert (trace.verdict.outcome, trace.verdict.tests) == ("rejected", ("test/old.test.js::old",))
