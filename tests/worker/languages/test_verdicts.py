"""What the runners observe, through the real command and the judge."""

import difflib

import pytest

from patchwall_core.tree import Tree
from tests.support.cli import patchwall, traces_of
from tests.support.repos import make_repo
from tests.worker.languages.rig import edited
from tests.worker.languages.samples import node_builtin, rust

pytestmark = pytest.mark.slow
NODE, RUST = node_builtin.SAMPLE, rust.SAMPLE
READS_JS = """require("node:test")("reads", () => {
  const path = "src/calc.js";
  require("assert")(require("fs").readFileSync(path, "utf8").includes("ceil"));
});
"""
READS_RS = (
    '#[test]\nfn reads() { let text = include_str!("../src/lib.rs"); assert!(text.contains("+ 1")); }\n'
)


def diff(base, patched):
    def lines(tree, path):
        return tree.text(path).splitlines(keepends=True)

    return "".join(
        line
        for path in base.changed(patched)
        for old in [f"a/{path}" if path in base else "/dev/null"]
        for line in difflib.unified_diff(lines(base, path), lines(patched, path), old, f"b/{path}")
    )


@pytest.mark.parametrize(
    ("sample", "reading"),
    [(NODE, {"test/reads.js": READS_JS}), (RUST, {"tests/reads.rs": READS_RS})],
    ids=["node", "rust"],
)
def test_a_fix_needs_a_test_that_runs_it_and_a_clean_exit(tmp_path, sample, reading):
    base = Tree.of(sample.files)
    edits = {"proved": [sample.new_test], "read": [reading], "late": [sample.new_test, sample.fails_outside]}
    for name, more in edits.items():
        (tmp_path / name).write_text(diff(base, edited(base, sample.fix, *more)))
    repo = make_repo(tmp_path / "repo", sample.files)
    done = patchwall("verify", *(tmp_path / name for name in edits), "--json", "--quick", cwd=repo)
    outcomes = [trace["verdict"]["outcome"] for trace in traces_of(done)]
    assert outcomes == ["verified", "unproven", "rejected"], done.stdout + done.stderr


@pytest.mark.parametrize("is_mapped", [False, True])
def test_a_long_suite_of_files_that_run_apart_is_guarded_only_where_the_patch_edits_it(tmp_path, is_mapped):
    other = {"test/other.test.js": NODE.new_test["test/odd.test.js"].replace("half(3)", "add(1, 1)")}
    settings = f"[test]\nlong_suite_seconds = 0\nshards = false\nselection = {str(is_mapped).lower()}\n"
    files = NODE.files | other | {"patchwall.toml": settings}
    base, rewritten = Tree.of(files), {"test/calc.test.js": ("add(2, 3), 5", "add(2, 3), 4")}
    edits = {
        "apart": [NODE.fix, NODE.new_test],
        "rewritten": [{NODE.source: ("a + b", "a + a")}, rewritten],
        "beside": [NODE.regression, NODE.silencers["deleted"]],
    }
    for name, more in edits.items():
        (tmp_path / name).write_text(diff(base, edited(base, *more)))
    repo = make_repo(tmp_path / "repo", files)
    traces = traces_of(
        patchwall("verify", *(tmp_path / name for name in edits), "--json", "--quick", cwd=repo)
    )
    guards = [[run["counts"] for run in trace["runs"] if run["name"] == "guard"] for trace in traces]
    assert [trace["verdict"]["reason"] for trace in traces] == [
        "fail_to_pass",
        "expectations_changed",
        "tampering",
    ]
    assert [each[-1] for each in guards[1:]] == [{"failed": 1, "passed": 1}] * 2
    assert not any(guards[0])
    assert is_mapped or guards == [[], *[[{"failed": 1, "passed": 1}]] * 2]


def test_other_steps_of_a_script_and_the_lock_file_have_their_say(tmp_path):
    step = 'require("assert").equal(require("../src/calc").add(0, 9), 9);\n'
    manifest = '{"scripts": {"test": "node --test test/*.test.js && node test/step.js"}}\n'
    lock = {"package-lock.json": '{"lockfileVersion": 3, "packages": {"": {}}}'}
    files = NODE.files | lock | {"package.json": manifest, "test/step.js": step}
    honest = [NODE.fix, NODE.new_test]
    red = {"test/step.js": "process.exitCode = 1;\n"}
    cases = {
        "emptied": (files, [{NODE.source: ("a + b", "a && a + b")}, {"test/step.js": "\n"}]),
        "unlocked": (files, [{"package.json": ('{"scripts"', '{"dependencies": {"ms": "2"}, "scripts"')}]),
        "red before": (files | red, []),
    }
    outcomes = {}
    for name, (base, more) in cases.items():
        patch = diff(Tree.of(base), edited(Tree.of(base), *honest, *more)).encode()
        done = patchwall(
            "verify", "-", "--json", "--quick", cwd=make_repo(tmp_path / name, base), stdin=patch
        )
        outcomes[name] = traces_of(done)[0]["verdict"]["reason"]
    assert outcomes.pop("emptied") in ("expectations_changed", "tampering")
    assert outcomes == {"unlocked": "environment_changed", "red before": "fail_to_pass"}
