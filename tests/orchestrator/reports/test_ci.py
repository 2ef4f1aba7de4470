"""The GitHub Action and the GitLab job, run as their runners would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support import shop
from tests.support.cli import ROOT
from tests.support.fetched import actionlint
from tests.support.repos import commit, git, make_repo

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TITLE = '--fix $(touch ran) `touch ran` "\n::error::forged ##[error]forged'
WITH_PATCHWALL = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def pull_request(folder, outcome):
    repo = make_repo(folder / "my repo", shop.FILES)
    base = git(repo, "rev-parse", "HEAD").decode().strip()
    git(repo, "apply", stdin=shop.patch(outcome))
    commit(repo, {})
    return repo, base


def run_action(folder, repo, path=WITH_PATCHWALL, event=None, **given):
    [step] = ACTION["runs"]["steps"]
    inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"claim": TITLE} | given
    variables = {name: inputs[re.fullmatch(r"\${{ inputs\.(.+) }}", v)[1]] for name, v in step["env"].items()}
    files = {name: folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    runner = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": folder, "PATH": path, **files}
    runner["GITHUB_EVENT_PATH"] = folder / "event.json"
    runner["GITHUB_EVENT_PATH"].write_text(json.dumps(event or {}))
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(
        command, cwd=repo, env=os.environ | variables | runner, capture_output=True, text=True
    )
    written = files["GITHUB_OUTPUT"].read_text() if files["GITHUB_OUTPUT"].exists() else ""
    return done, dict(line.split("=", 1) for line in written.splitlines())


def test_no_expression_reaches_the_shell():
    assert [step["run"] for step in ACTION["runs"]["steps"] if "${{" in step["run"]] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "allow", "status", "levels"),
    [("rejected", "true", 1, {"error"}), ("unproven", "true", 0, {"warning"})],
)
def test_the_action_reports_and_ends_as_the_verdict_says(tmp_path, outcome, allow, status, levels):
    repo, base = pull_request(tmp_path, outcome)
    given = {"base": base, "arguments": "--quick\r\n\n  --label=agent=a b\n", "allow-unproven": allow}
    done, outputs = run_action(tmp_path, repo, **given)
    assert (done.returncode, outputs.get("outcome")) == (status, outcome), done.stderr
    assert outputs.keys() == ACTION["outputs"].keys()
    assert sorted(os.listdir(outputs["reports"])) == [f"report.{s}" for s in ("html", "md", "sarif", "xml")]
    assert (tmp_path / "GITHUB_STEP_SUMMARY").read_text().startswith(f"### Patchwall: {outcome}")
    log = done.stdout + done.stderr
    commands = re.findall(r"^\s*::(\w+)(.*)", log, re.M)
    assert levels <= {name for name, _ in commands}
    assert all(rest.startswith(" title=Patchwall") for _, rest in commands)
    assert "forged" in log
    assert "##[" not in log
    assert git(repo, "status", "--porcelain") == b""


@pytest.mark.slow
def test_the_action_installs_patchwall_and_runs_nothing_of_the_checkout(tmp_path):
    repo, base = pull_request(tmp_path, "verified")
    for module in ("venv", "pip"):
        (repo / f"{module}.py").write_text("raise SystemExit('imported from the checkout')")
    (tools := tmp_path / "bin").mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    others = [folder for folder in os.get_exec_path() if not shutil.which("patchwall", path=folder)]
    done, outputs = run_action(
        tmp_path, repo, os.pathsep.join([str(tools), *others]), base=base, arguments="--quick"
    )
    assert (done.returncode, outputs.get("outcome")) == (0, "verified"), done.stderr


@pytest.mark.parametrize(
    ("base", "advice"), [("", "'base'"), ("0" * 40, "'base'"), ("a" * 40, "fetch-depth")]
)
def test_the_action_fails_without_its_base(tmp_path, base, advice):
    done, outputs = run_action(tmp_path, make_repo(tmp_path / "repo", shop.FILES), base=base)
    assert (done.returncode, outputs) == (2, {})
    assert advice in done.stdout


@pytest.mark.slow
def test_actionlint_accepts_the_action_and_the_example(tmp_path):
    example = (ROOT / "examples/ci/github.yml").read_text().replace("OWNER/patchwall@main", "./")
    # actionlint reads only an action's inputs and outputs, so its steps are also given as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    outputs |= {f"default-{name}": spec["default"] or "none" for name, spec in ACTION["inputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})

    def lint(example):
        files = {".github/workflows/example.yml": example, ".github/workflows/steps.yml": steps}
        commit(tmp_path, files)
        return subprocess.run([actionlint(), "-no-color"], cwd=tmp_path, capture_output=True, text=True)

    make_repo(tmp_path, {"action.yml": (ROOT / "action.yml").read_text()})
    done = lint(example)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert 'input "flags" is not defined' in lint(example.replace("arguments:", "flags:")).stdout


def run_gitlab_job(folder, repo, **variables):
    job = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["patchwall"]
    variables |= {"CI_COMMIT_SHA": "HEAD", "CI_MERGE_REQUEST_TITLE": TITLE}
    variables |= {"PATH": WITH_PATCHWALL, "TMPDIR": str(folder)}
    done = subprocess.run(["sh", "-ec", "\n".join(job["script"])], cwd=repo, env=os.environ | variables)
    return done.returncode, ElementTree.parse(repo / job["artifacts"]["reports"]["junit"])


@pytest.mark.slow
def test_the_gitlab_job_fails_and_leaves_its_reports(tmp_path):
    repo, base = pull_request(tmp_path, "rejected")
    status, report = run_gitlab_job(
        tmp_path, repo, CI_MERGE_REQUEST_DIFF_BASE_SHA=base, CI_MERGE_REQUEST_TARGET_BRANCH_SHA=""
    )
    assert (status, report.find(".//failure").get("type")) == (1, "regression")
    assert not (repo / "ran").exists()


def merged_after_a_proven_change(folder, configuration=""):
    """A merge of an untested change, into a branch that has since gained a change with its test."""
    repo = make_repo(folder / "repo", shop.FILES)
    base = commit(repo, {"patchwall.toml": shop.FILES["patchwall.toml"] + configuration})
    git(repo, "checkout", "-q", "-b", "request")
    head = commit(repo, {"tax.sh": "tax() { RESULT=0; }\n"})
    git(repo, "checkout", "-q", "main")
    git(repo, "apply", stdin=shop.patch("verified"))
    target = commit(repo, {})
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge", head)
    return repo, base, head, target


@pytest.mark.slow
@pytest.mark.parametrize(("configuration", "status"), [("", 1), ("[gate]\nallow = 'no_evidence'\n", 0)])
def test_the_action_leaves_out_what_the_base_branch_has_gained(tmp_path, configuration, status):
    repo, base, head, _ = merged_after_a_proven_change(tmp_path, configuration)
    event = {"pull_request": {"base": {"sha": base}, "head": {"sha": head}}}
    done, outputs = run_action(tmp_path, repo, event=event, base=base, arguments="--quick")
    assert (done.returncode, outputs.get("reason")) == (status, "no_evidence"), done.stderr


@pytest.mark.slow
def test_the_action_keeps_the_base_when_the_author_made_the_merge(tmp_path):
    repo, base, _, _ = merged_after_a_proven_change(tmp_path)
    own = git(repo, "rev-parse", "HEAD").decode().strip()
    event = {"pull_request": {"base": {"sha": base}, "head": {"sha": own}}}
    _, outputs = run_action(tmp_path, repo, event=event, base=base, arguments="--quick")
    assert base[:12] in Path(outputs["reports"], "report.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("configuration", "failures"), [("", 1), ("[gate]\nallow = 'no_evidence'\n", 0)])
def test_the_gitlab_job_leaves_out_what_the_target_branch_has_gained(tmp_path, configuration, failures):
    repo, base, _, target = merged_after_a_proven_change(tmp_path, configuration)
    status, report = run_gitlab_job(
        tmp_path, repo, CI_MERGE_REQUEST_DIFF_BASE_SHA=base, CI_MERGE_REQUEST_TARGET_BRANCH_SHA=target
    )
    assert status == failures
    assert [failure.get("type") for failure in report.iter("failure")] == ["no_evidence"] * failures
