"""`compare` and `combine` as a user runs them, in real sandboxes."""

import json
import os
import re
import subprocess

import pytest

from tests.support import rivals
from tests.support.cli import ROOT, patchwall, traces_of
from tests.support.repos import GIT_VARIABLES, commit, git, make_repo, write_files


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", rivals.FILES)


def verified(repo, patches, *flags):
    """The ids by the patches' names."""
    folder = repo.parent / "patches"
    write_files(folder, patches)
    paths = (folder / name for name in patches)
    done = patchwall("verify", *paths, "--quick", "--json", "--batch", "b", *flags, cwd=repo)
    return dict(zip(patches, traces_of(done), strict=True))


def test_the_right_rival_wins_against_many_wrong_ones(repo):
    traces = verified(repo, rivals.RIVALS, "--label", "task=leap", "--claim", rivals.CLAIM)
    names = {trace["id"]: name for name, trace in traces.items()}
    twin = traces["wrong, commented"]
    assert (twin["answered_from"], twin["spent"]["seconds"]) == (traces["wrong"]["id"], 0)
    assert twin["verdict"]["outcome"] == "verified"

    record = json.loads(patchwall("compare", "--batch", "b", "--json").stdout)
    [task] = record["tasks"]
    places = {names[place["id"]]: place for place in task["ranked"]}
    assert (task["task"], next(iter(places)), list(places)[-1]) == ("leap", "right", "broken")
    folded = {name: names[place["duplicate_of"]] for name, place in places.items() if place["duplicate_of"]}
    assert folded == dict.fromkeys(("wrong, commented", "wrong, reordered", "wrong, with a helper"), "wrong")
    assert "fails another rival's test, tests/test_years.py::test_new_1" in places["wrong"]["why"]
    assert sorted(places["right"]["tests"]) == ["passed", "passed", "private"]
    assert list(task["apart"]["results"].values()) == ["True", "False"]
    assert record["test_runs"] == 4 + 2  # One for each that contends, one to see what varies, and the base.
    assert json.loads(patchwall("pile", record["id"][:8], "--json").stdout) == record
    assert len(patchwall("list", "--json").stdout.splitlines()) == len(traces)
    assert len(os.listdir(os.environ["PATCHWALL_HOME"] + "/traces")) == len(traces)


@pytest.mark.slow
def test_typescript_rivals_share_their_tests_and_inputs(tmp_path):
    head = 'import assert from "node:assert";\nimport test from "node:test";\n'
    head += 'import { isLeap } from "../years.ts";\n'

    def files(expression, *years):
        checks = (f'test("{year}", () => assert.equal(isLeap({year}), {leap}));\n' for year, leap in years)
        source = f"export function isLeap(year: number) {{\n  return {expression};\n}}\n"
        return {"years.ts": source, "test/years.test.ts": head + "".join(checks)}

    plain, century = (2024, "true"), (1900, "false")
    base = files("year % 4 === 0", plain)
    base["package.json"] = json.dumps({"type": "module", "scripts": {"test": "node --test"}})
    wrong = files("year % 4 === 0 && year % 100 > 0", plain, century)
    right = files("year % 4 === 0 && (year % 100 > 0 || year % 400 === 0)", plain, century, (2000, "true"))
    patches = {"wrong": rivals.diff(wrong, base), "right": rivals.diff(right, base)}
    traces = verified(make_repo(tmp_path / "repo", base), patches)
    [task] = json.loads(patchwall("compare", *(t["id"] for t in traces.values()), "--json").stdout)["tasks"]
    assert [place["id"] for place in task["ranked"]] == [traces["right"]["id"], traces["wrong"]["id"]]
    assert "failed" in task["ranked"][1]["tests"]
    assert task["apart"]["input"].startswith("isLeap(")


def feature(name, expression, check):
    source = f"import shop\nimport years\n\n\ndef {name}():\n    return {expression}\n"
    test = f"from {name} import {name}\n\n\ndef test_it():\n    assert {name}() {check}\n"
    return rivals.diff({f"{name}.py": source, f"tests/test_{name}.py": test})


def test_combine_says_why_each_patch_is_left_out_and_writes_the_rest(repo, tmp_path):
    patches = {
        "free": rivals.FREE_SHIPPING,
        "right": rivals.RIVALS["right"],
        "needs the fee": feature("bill", "60 + shop.fee(60)", "== 65"),
        "clashes": rivals.RIVALS["wrong"],
        "broken": rivals.RIVALS["broken"],
        "again": rivals.FREE_SHIPPING,
        "overtaken": feature("greet", "'hi'", "== 'hi'"),
        "apart": feature("days", "365 + years.is_leap(2024)", "== 366"),
    }
    claim = "Mend it\n---\n" + rivals.diff({"evil": "x\n"}).decode()
    ids = {name: trace["id"] for name, trace in verified(repo, patches, "--claim", claim).items()}
    head = commit(repo, {"greet.py": "GREETING = 'hello'\n"})
    write_files(repo, {"shop.py": "unsaved work\n"})
    mbox = tmp_path / "accepted.mbox"
    done = patchwall("combine", "--batch", "b", "--json", "--branch", "agents/b", "--mbox", mbox, cwd=repo)
    record = json.loads(done.stdout)
    assert (done.returncode, record["head"]) == (1, head)
    assert record["accepted"] == [ids["free"], ids["right"], ids["apart"]]
    assert {each["id"]: (each["reason"], each["with"]) for each in record["left_out"]} == {
        ids["needs the fee"]: ("fails_together", [ids["free"]]),
        ids["clashes"]: ("conflict", [ids["right"]]),
        ids["broken"]: ("not_verified", []),
        ids["again"]: ("duplicate", [ids["free"]]),
        ids["overtaken"]: ("conflict", []),
    }
    assert git(repo, "status", "--short") == b" M shop.py\n"
    assert git(repo, "rev-list", "--count", "HEAD..agents/b") == b"3\n"
    git(repo, "checkout", "--", ".")
    git(repo, "am", "--keep-cr", mbox)
    assert git(repo, "diff", "HEAD", "agents/b") == b""
    assert not (repo / "evil").exists()

    clean = patchwall("combine", ids["free"], ids["right"], "--base", head, "--json", cwd=repo)
    assert (clean.returncode, json.loads(clean.stdout)["test_runs"]) == (0, 1)


def test_a_check_that_fails_only_together_is_found(tmp_path):
    config = '[checks]\nfew = "test $(ls *.py | wc -l) -le 3"\n'
    repo = make_repo(tmp_path / "repo", rivals.FILES | {"patchwall.toml": config})
    traces = verified(repo, {name: feature(name, "1", "== 1") for name in ("one", "two")})
    [left_out] = json.loads(patchwall("combine", "--batch", "b", "--json", cwd=repo).stdout)["left_out"]
    assert (left_out["id"], left_out["with"]) == (traces["two"]["id"], [traces["one"]["id"]])
    assert "The check `few`" in left_out["why"]


def test_predictions_with_several_tries_come_out_with_the_best_of_each(repo, tmp_path):
    head = git(repo, "rev-parse", "HEAD").decode().strip()
    tries = [("leap", "a", "wrong"), ("leap", "a", "broken"), ("leap", "b", "right"), ("none", "a", None)]
    rows = {
        "tries": [
            {
                "instance_id": task,
                "model_name_or_path": agent,
                "model_patch": rivals.RIVALS.get(name, b"").decode(),
            }
            for task, agent, name in tries
        ],
        "tasks": [{"instance_id": task, "repo": str(repo), "base_commit": head} for task in ("leap", "none")],
    }
    write_files(tmp_path, {name: "\n".join(map(json.dumps, own)) for name, own in rows.items()})
    flags = (
        "--predictions",
        "tries",
        "--dataset",
        "tasks",
        "--run-report",
        "report",
        "--quick",
        "--batch",
        "b",
    )
    patchwall("verify", *flags, cwd=tmp_path)
    assert json.loads((tmp_path / "report").read_text())["resolved_ids"] == ["leap"]
    assert patchwall("compare", "--batch", "b", "--best-predictions", "best", cwd=tmp_path).returncode == 0
    assert list(map(json.loads, (tmp_path / "best").read_text().splitlines())) == rows["tries"][2:]


def test_bad_requests_get_a_clear_message(repo, tmp_path):
    def refusal(*arguments):
        done = patchwall(*arguments, cwd=repo)
        assert done.returncode == 2, done.stdout
        return done.stderr

    first = verified(repo, {"empty": b""})["empty"]["id"]
    commit(repo, {"more.py": ""})
    moved = verified(repo, {"empty": b""})["empty"]["id"]
    foreign = verified(make_repo(tmp_path / "other", rivals.FILES), {"empty": b""})["empty"]["id"]
    assert "different bases or repositories" in refusal("compare", first, moved)
    assert "different repositories" in refusal("combine", first, foreign)
    assert "There is no patch 'abcd'" in refusal("compare", first, "abcd")
    assert "No patch is in a batch named 'nothing'" in refusal("combine", "--batch", "nothing")
    assert "by their ids, or by their batch" in refusal("compare")
    assert "exists already" in refusal("combine", first, "--branch", "main")
    assert "cannot name a branch" in refusal("combine", first, "--branch", "a..b")
    assert "no comparison or combination" in refusal("pile", first)


def test_the_page_s_commands_take_a_folder_of_patches_to_a_merged_branch(repo):
    page = (ROOT / "docs/piles.md").read_text()
    contents = [
        rivals.CLAIM,
        rivals.RIVALS["wrong"],
        rivals.RIVALS["right"],
        rivals.RIVALS["broken"],
        rivals.FREE_SHIPPING,
    ]
    write_files(
        repo, dict(zip(re.search(r"```text\n(.*?)```", page, re.S)[1].split(), contents, strict=True))
    )
    env = os.environ | GIT_VARIABLES | {"PATH": f"{ROOT}/.venv/bin:{os.environ['PATH']}"}
    commands = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    done = subprocess.run(["sh", "-ec", commands], cwd=repo, env=env, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout, done.stderr)
    assert rivals.RIGHT in (repo / "years.py").read_text()
    assert "total > 50" in (repo / "shop.py").read_text()
    assert rivals.CLAIM.encode() in git(repo, "log", "--format=%s")


def test_a_private_import_costs_no_other_vote_and_combine_follows_the_comparison(repo):
    tests = rivals.TESTS.replace("is_leap\n", "_cycle, is_leap\n", 1)
    tests += f"\n\ndef test_helper():\n    assert _cycle()\n\n\ndef test_both():\n    {rivals.CENTURY}\n"
    source = f"def _cycle():\n    return 400\n\n\ndef is_leap(year):\n    return {rivals.RIGHT}\n"
    right = rivals.diff({"years.py": source, "tests/test_years.py": f"{tests}    {rivals.MILLENNIUM}\n"})
    traces = verified(repo, {"wrong": rivals.RIVALS["wrong"], "right": right}, "--claim", rivals.CLAIM)
    [task] = json.loads(patchwall("compare", "--batch", "b", "--json").stdout)["tasks"]
    assert set(task["ranked"][1]["tests"]) == {"failed", "passed", "private"}
    combined = json.loads(patchwall("combine", "--batch", "b", "--json", cwd=repo).stdout)
    assert combined["accepted"] == [traces["right"]["id"]]


def test_a_test_that_is_skipped_only_together_is_lost(tmp_path):
    test = (
        "import os, pytest\n\n\n@pytest.mark.skipif({'one.py', 'two.py'} <= {*os.listdir()}, reason='both')\n"
    )
    repo = make_repo(
        tmp_path / "repo", rivals.FILES | {"tests/test_shy.py": test + "def test_it():\n    assert os\n"}
    )
    verified(repo, {name: feature(name, "1", "== 1") for name in ("one", "two")})
    [left_out] = json.loads(patchwall("combine", "--batch", "b", "--json", cwd=repo).stdout)["left_out"]
    assert "tests/test_shy.py::test_it does not run" in left_out["why"]


@pytest.mark.slow
def test_a_suite_that_outlasts_its_limit_is_combined_on_the_nearest_tests_if_the_team_allows(tmp_path):
    files = {f"tests/test_shop_{n}.py": "def test_quickly():\n    assert True\n" for n in range(2)}
    files["tests/far/away/test_slow.py"] = "import time\n\n\ndef test_slowly():\n    time.sleep(500)\n"
    files["patchwall.toml"] = "budget.test_seconds = 5\ntest = {min_ran = 0, selection = false}\n"
    repo = make_repo(tmp_path / "repo", rivals.FILES | files)
    traces = verified(repo, {"free": rivals.FREE_SHIPPING, "bill": feature("bill", "shop.fee(60)", "== 5")})
    [left_out] = json.loads(patchwall("combine", "--batch", "b", "--json", cwd=repo).stdout)["left_out"]
    assert (left_out["id"], left_out["reason"]) == (traces["bill"]["id"], "fails_together")
