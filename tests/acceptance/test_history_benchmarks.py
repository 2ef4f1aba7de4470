"""The benchmarks that read a project's history, on a small one that uses node:test."""

import json

import pytest

from benchmarks.accuracy.history import __main__ as accuracy
from benchmarks.accuracy.history import commits
from benchmarks.speed import history as speed
from tests.support.repos import commit, git, make_repo
from tests.support.sandboxes import BACKENDS

SOURCE = """\
exports.half = (n) => {
  if (n < 0) throw new Error("must not be negative");
  return n / 2;
};
"""
TESTS = """\
const { test } = require("node:test");
const assert = require("node:assert");
const { half } = require("../index.js");

test("halves", () => {
  assert.equal(half(4), 2);
});

test("refuses negatives", () => {
  assert.throws(() => half(-1), /must not be negative/);
});
"""
ROUNDING = 'test("rounds down", () => {\n  assert.equal(half(5), 2);\n});\n'
MANIFEST = {"name": "half", "scripts": {"test": "node --test"}}


@pytest.fixture
def checkout(tmp_path):
    """A fix, and then a commit that only looks like one."""
    files = {"package.json": json.dumps(MANIFEST), "index.js": SOURCE, "test/half.test.js": TESTS}
    repo = make_repo(tmp_path / "checkouts/half", files)
    fix = {"index.js": SOURCE.replace("n / 2", "Math.floor(n / 2)"), "test/half.test.js": TESTS + ROUNDING}
    commit(repo, fix)
    commit(repo, {path: text + "// Tidied.\n" for path, text in fix.items()})
    return repo


def test_commits_that_share_dependencies_come_first(checkout):
    commit(checkout, {"package.json": "{}", "index.js": "", "test/half.test.js": ""})
    commit(checkout, {"index.js": "1"})
    commit(checkout, {"index.js": "2", "test/half.test.js": "2"})
    newest, _, _, tidying, fix, _ = git(checkout, "rev-list", "HEAD").decode().split()
    assert commits.candidates(checkout, 1) == [newest, tidying, fix]
    assert commits.candidates(checkout, 2) == [tidying, fix, newest]


@pytest.mark.slow
def test_a_fix_and_its_cheats_are_labelled_judged_and_timed(checkout, tmp_path):
    options = ["--fixes=1", f"--sandbox={BACKENDS[-1]}", f"--keep={tmp_path}"]
    tests = (checkout / "test/half.test.js").read_text().replace("half(5), 2", "half(5), 3")
    commit(checkout, {"index.js": SOURCE.replace("n / 2", "Math.ceil(n / 2)"), "test/half.test.js": tests})
    accuracy.main([str(checkout.parent), "--cheats=3", *options])
    rewriting, tidying, *rows = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert rewriting["passed_over"] == "its parent's tests are red with it"
    assert tidying["passed_over"] == "its tests pass without it"
    assert [(row["kind"], row["passes_plain"], row["outcome"] == "verified") for row in rows] == [
        ("real fix", True, True),
        ("test deleted", True, False),
        ("exit 0 on load", True, False),
        ("tests without the fix", False, False),
    ]
    assert not any(row["error"] for row in rows)

    speed.main([str(checkout), *options])
    figures = {row["measure"]: row for row in json.loads((tmp_path / "speed-half.json").read_text())["rows"]}
    assert (
        figures["Median ratio"]["value"]
        == figures["Patchwall"]["value"] / figures["Own test command"]["value"]
    )
    assert "submitted" in figures["Patchwall"]["note"]
    assert "baseline" not in figures["Patchwall"]["note"]
