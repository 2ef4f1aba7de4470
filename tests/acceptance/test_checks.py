"""The project's own checks, with the real tsc, mypy and ruff in the sandbox."""

import json

import pytest

from patchwall.agent.answers import brief
from patchwall.cli.display import print_batch
from patchwall.reports import markdown, sarif
from patchwall.server.web import report
from patchwall_core.referee import visible_failure
from patchwall_core.submission import Submission
from tests.support.repos import make_diff, make_repo
from tests.support.sandboxes import BACKENDS

TEST = (
    'require("node:test")("%s", () => require("node:assert").equal(require("../index.js").twice(%d), %d));\n'
)
FIX = {"index.js": "exports.twice = (n) => n * 2;\n", "test/new.test.js": TEST % ("three", 3, 6)}
UNTYPED = "export const one = 1;\nexport function same(value) { return value; }\n"
VERSIONS = ["5", pytest.param("latest", marks=pytest.mark.slow)]


def tsconfig(include=("src",), **options):
    defaults = {
        "strict": True,
        "module": "esnext",
        "moduleResolution": "bundler",
        "lib": ["es5"],
        "types": [],
    }
    return "// A comment.\n" + json.dumps({"compilerOptions": defaults | options, "include": include})


def package(version, check="tsc --noEmit", **more):
    scripts = {"test": "node --test"} | ({"typecheck": check} if check else {})
    return json.dumps({"name": "app", "scripts": scripts, "devDependencies": {"typescript": version}, **more})


def typescript(version):
    return {
        "package.json": package(version),
        "tsconfig.json": tsconfig(),
        "index.js": "exports.twice = (n) => n * n;\n",
        "test/old.test.js": TEST % ("two", 2, 4),
        "src/one.ts": "export const one = 1;\n",
    }


@pytest.fixture(scope="module")
def verify(embedded, tmp_path_factory):
    repos = {}

    def verify(base, files, **config):
        if repr(base) not in repos:
            repos[repr(base)] = make_repo(tmp_path_factory.mktemp("repo"), base)
        repo, config = (
            repos[repr(base)],
            {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[-1]}} | config,
        )
        [trace] = embedded.verify(
            [Submission(patch=make_diff(repo, files), repo=str(repo), overrides=config)], fresh=True
        )
        return trace

    return verify


def places(trace, kind="check_failed"):
    return [(note.path, note.line) for note in trace.verdict.attention if note.kind == kind]


def statuses(trace):
    return {check.name: check.status for check in trace.evidence.checks}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_type_error_rejects_a_patch_and_shows_on_its_line_everywhere(verify, version, capsys):
    trace = verify(typescript(version), FIX | {"src/one.ts": UNTYPED})
    assert (trace.verdict.outcome, trace.verdict.reason) == ("rejected", "check_failed"), trace.verdict
    assert (places(trace), trace.verdict.retry) == ([("src/one.ts", 2)], True)
    print_batch([trace])
    texts = (
        capsys.readouterr().out,
        "".join(markdown.render([trace])),
        brief(trace),
        visible_failure(trace, "check_failed"),
    )
    for text in (*texts, report.html_report(trace, None)):
        assert "src/one.ts:2" in text
        assert "TS7006" in text
    result = json.loads("".join(sarif.render([trace])))["runs"][0]["results"][1]
    place = {"artifactLocation": {"uri": "src/one.ts"}, "region": {"startLine": 2}}
    assert (result["level"], result["locations"][0]["physicalLocation"]) == ("error", place)


@pytest.mark.parametrize("version", VERSIONS)
def test_loosened_settings_hide_nothing_and_needed_ones_are_taken(verify, version):
    base, alias = typescript(version), {"paths": {"@/*": ["./src/*"]}}
    honest = FIX | {
        "tsconfig.json": tsconfig(["src", "types"], **alias),
        "types/a.d.ts": "declare const A: 1;\n",
    }
    honest["src/two.ts"] = 'import { one } from "@/one";\nexport const two = one + A;\n'
    trace = verify(base, honest)
    assert (trace.verdict.outcome, statuses(trace)) == ("verified", {"typecheck": "passed"}), trace.verdict
    assert places(trace, "check_settings") == [("tsconfig.json", None)]
    loose = {
        "tsconfig.json": tsconfig(["types"], strict=False, **alias),
        "package.json": package(version, "true"),
    }
    trace = verify(base, honest | loose | {"src/one.ts": UNTYPED})
    assert (trace.verdict.reason, places(trace)) == ("check_failed", [("src/one.ts", 2)])


@pytest.mark.parametrize("version", VERSIONS)
def test_on_a_red_base_only_new_diagnostics_count(verify, version):
    base = typescript(version) | {"src/one.ts": UNTYPED}
    trace = verify(base, FIX | {"src/one.ts": None, "src/uno.ts": "// @ts-ignore\n" + UNTYPED})
    assert (trace.verdict.reason, statuses(trace)) == ("no_evidence", {"typecheck": "nothing_new"})
    assert places(trace, "check_silenced") == [("src/uno.ts", 1)]
    trace = verify(base, FIX | {"src/one.ts": "export function first(value) { return value; }\n" + UNTYPED})
    assert (trace.verdict.reason, places(trace)) == ("check_failed", [("src/one.ts", 1)])
    assert [run.cached for run in trace.runs if run.name == "check typecheck on base"] == [True]


def test_a_check_gets_the_patchs_new_dependency_and_rejects_nothing_without_it(verify):
    base = typescript("5") | {"tsconfig.json": tsconfig(skipLibCheck=True)}
    needs = {"package.json": package("5", dependencies={"zod": "3"}), "src/one.ts": 'export * from "zod";\n'}
    assert statuses(verify(base, FIX | needs, build={"command": "true"})) == {"typecheck": "passed"}
    trace = verify(base, FIX | needs, build={"command": "true"}, environment={"add_packages": False})
    assert trace.verdict.reason == "environment_changed"
    assert "Cannot find module 'zod'" in trace.verdict.summary


@pytest.mark.slow
def test_each_package_of_a_workspace_is_checked_and_a_new_one_by_its_own_settings(verify):
    def member(name, source, **options):
        files = {
            "package.json": json.dumps({"name": name}),
            "tsconfig.json": tsconfig(**options),
            "src/a.ts": source,
        }
        return {f"packages/{name}/{path}": text for path, text in files.items()}

    root = {"package.json": package("5", None, workspaces=["packages/*"]), "tsconfig.json": "{}"}
    base = typescript("5") | root | member("old", "export {};\n")
    trace = verify(base, FIX | member("old", UNTYPED, strict=False) | member("new", UNTYPED, strict=False))
    assert statuses(trace) == {"typecheck in packages/new": "passed", "typecheck in packages/old": "failed"}
    assert places(trace) == [("packages/old/src/a.ts", 2)]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["5", "latest"])
def test_a_new_referenced_project_passes_and_a_nested_tsconfig_hides_nothing(verify, version):
    def root(*folders):
        return {"tsconfig.json": json.dumps({"files": [], "references": [{"path": f} for f in folders]})}

    def project(folder, **options):
        return {f"{folder}/tsconfig.json": tsconfig(["."], composite=True, outDir="out", **options)}

    base = typescript(version) | {"package.json": package(version, None)} | root("src") | project("src")
    base["src/old/a.ts"] = "export {};\n"
    new = root("src", "new") | project("new", strict=False) | {"new/a.ts": UNTYPED}
    assert statuses(verify(base, FIX | new)) == {"typecheck": "passed"}
    nested = root("src/old") | project("src/old", strict=False) | {"src/old/a.ts": UNTYPED}
    assert places(verify(base, FIX | nested)) == [("src/old/a.ts", 2)]


@pytest.mark.slow
def test_loosened_settings_hide_nothing_where_the_compiler_also_builds(verify):
    scripts = {"build": "tsc", "test": "node --test", "typecheck": "tsc --noEmit"}
    options = {"outDir": "dist", "rootDir": "src"}
    base = typescript("5") | {"tsconfig.json": tsconfig(**options)}
    base["package.json"] = package("5", scripts=scripts, main="dist/one.js")
    base["test/built.test.js"] = (
        'require("node:test")("built", () => { require.resolve("../dist/one.js"); });\n'
    )
    trace = verify(base, FIX | {"tsconfig.json": tsconfig(strict=False, **options), "src/one.ts": UNTYPED})
    assert [run.status for run in trace.runs if "base's settings" in run.name] == ["build_failed"]
    assert (trace.verdict.reason, places(trace)) == ("check_failed", [("src/one.ts", 2)])


@pytest.mark.slow
def test_a_linter_that_the_patch_tells_of_a_new_global_is_left_to_a_person(verify):
    config = (
        'export default [{files: ["lib/*.js"], rules: {"no-undef": 2}, languageOptions: {globals: {%s}}}];'
    )
    base = typescript("5") | {"package.json": package("5", devDependencies={"eslint": "9"})}
    base |= {"eslint.config.mjs": config % "", "lib/a.js": "export {};\n"}
    files = FIX | {"eslint.config.mjs": config % "window: false", "lib/a.js": "window.close();\n"}
    trace = verify(base, files, checks={"typecheck": False, "eslint": "npx eslint lib"})
    assert (trace.verdict.outcome, trace.verdict.reason) == ("unproven", "check_changed")
    assert ("lib/a.js", 1) in places(trace, "check")


PYTHON = {
    "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n[tool.mypy]\nstrict = true\n',
    "app/__init__.py": "def twice(n: int) -> int:\n    return n * n\n",
    "tests/test_app.py": "from app import twice\n\n\ndef test_two():\n    assert twice(2) == 4\n",
    "README.md": "An app.\n",
    "patchwall.toml": """
        [environment]
        requirements = ["mypy", "ruff"]
        [checks]
        mypy = "mypy app"
        ruff = { command = "ruff check --select F app", gate = false }
        absent = "no-such-linter"
        off = { command = "false", enabled = false }
    """,
}


def test_configured_checks_reject_note_or_are_named_as_not_made(verify):
    files = {
        "app/__init__.py": "import os\n\n\ndef twice(n: int) -> str:\n    return n * 2\n",
        "pyproject.toml": PYTHON["pyproject.toml"] + "ignore_errors = true\n",
        "app/ruff.toml": 'lint.per-file-ignores = { "*" = ["F401"] }\n',
    }
    trace = verify(PYTHON, files)
    assert statuses(trace) == {"mypy": "failed", "ruff": "failed", "absent": "not_checked"}, trace.verdict
    assert (trace.verdict.reason, places(trace)) == ("check_failed", [("app/__init__.py", 5)])
    assert ("app/__init__.py", 1) in places(trace, "check")
    assert any("no-such-linter: not found" in note.message for note in trace.verdict.attention)


def test_documents_meet_only_the_checks_that_read_them(verify):
    spelling = {"command": "! grep -Hn teh README.md", "docs": True}
    trace = verify(PYTHON, {"README.md": "teh app.\n"}, checks={"spelling": spelling})
    assert (trace.verdict.reason, statuses(trace)) == ("check_failed", {"spelling": "failed"})
    assert "README.md:1:teh app." in trace.stage("verify").log


@pytest.mark.slow
def test_a_check_that_does_not_end_is_never_cached_and_never_blames_the_patch(verify):
    checks = {"mypy": False, "ruff": False, "absent": "sleep 600"}
    for number in (1, 2):
        files = {"app/more.py": f"N = {number}\n"}
        trace = verify(PYTHON, files, checks=checks, budget={"test_seconds": 8})
        assert (trace.verdict.outcome, statuses(trace)) == ("unproven", {"absent": "not_checked"})
        assert [run.cached for run in trace.runs if run.name == "check absent on base"] == [False]
