import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess

import jsonschema
import pytest

from tests.support.cli import COMMAND, example_patch, example_repo, patchwall, traces_of
from tests.support.model_server import ModelServer
from tests.support.repos import git, make_diff
from tests.support.sandboxes import BACKENDS

SOURCE = "src/shelf/__init__.py"
DRAFT = """```python
from shelf import page_count

def test_rounds_up():
    assert page_count([1], 2) == 1
```"""


@pytest.fixture
def repo(tmp_path):
    return example_repo(tmp_path / "repo")


def verdicts(done):
    return [(trace["verdict"]["outcome"], trace["verdict"]["reason"]) for trace in traces_of(done)]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_batch_gives_one_trace_per_patch_in_order(repo, tmp_path, backend):
    (empty := tmp_path / "empty.diff").touch()
    (prose := tmp_path / "prose.diff").write_text("I could not fix it.\n")
    (repo / SOURCE).write_text("uncommitted work\n")
    patches = [example_patch("good"), empty, prose, *map(example_patch, ["regression", "does-not-build"])]
    out = tmp_path / "out"
    done = patchwall("verify", *patches, "--json", "--quick", "--sandbox", backend, "--out", out, cwd=repo)
    assert verdicts(done) == [
        ("verified", "fail_to_pass"),
        ("rejected", "empty_patch"),
        ("rejected", "malformed_patch"),
        ("rejected", "regression"),
        ("rejected", "build_failed"),
    ]
    assert done.returncode == 1
    schema = json.loads(patchwall("schema").stdout)
    for trace in traces_of(done):
        jsonschema.validate(trace, schema)
        assert json.loads((out / f"{trace['id']}.json").read_text()) == trace
    good = traces_of(done)[0]
    assert (good["format"], good["sandbox"]["backend"], good["spent"]["tokens"]) == (1, backend, 0)
    assert (good["budget"]["tokens"], good["budget"]["build_seconds"]) == (40_000, 240)
    assert {stage["name"]: stage["status"] for stage in good["stages"]}["generate"] == "skipped"
    assert git(repo, "status", "--porcelain") == f" M {SOURCE}\n".encode()


def test_a_generated_test_proves_a_patch_and_replays_without_model_or_repository(repo):
    with ModelServer([DRAFT]) as model:
        arguments = ["verify", "-", "--quick", "--json", "--claim", "A partial page counts"]
        done = patchwall(*arguments, cwd=repo, env=model.env, stdin=example_patch("untested").read_bytes())
    [trace] = traces_of(done)
    assert (done.returncode, trace["verdict"]["outcome"]) == (0, "verified")
    assert trace["spent"]["tokens"] == model.tokens
    assert "test_rounds_up" in patchwall("show", trace["id"][:6]).stdout
    kept = patchwall("show", trace["id"], "--generated-tests").stdout
    subprocess.run(["git", "apply"], cwd=repo, input=kept.encode(), check=True)
    shutil.rmtree(repo)
    replay = patchwall("replay", trace["id"])
    assert (replay.returncode, "0 differences" in replay.stdout) == (0, True), replay.stdout + replay.stderr


def test_a_replay_reports_a_result_that_changed(repo):
    changing = "import secrets\nimport pytest\n\n\n@pytest.mark.parametrize('word', [secrets.token_hex()])\n"
    patch = make_diff(repo, {"tests/test_new.py": changing + "def test_word(word):\n    assert word\n"})
    [trace] = traces_of(patchwall("verify", "-", "--quick", "--json", cwd=repo, stdin=patch))
    replay = patchwall("replay", trace["id"], "--json")
    assert replay.returncode == 1
    assert "test_word" in json.loads(replay.stdout)["differences"][0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--repo", "/nowhere"], "/nowhere"),
        (["--base", "no-such-branch"], "no-such-branch"),
        (["--config", "wrong.toml"], "build_seconds"),
        (["--working-tree"], "one way"),
        (["--label", "team"], "KEY=VALUE"),
        (["--out", "wrong.toml"], "--out"),
    ],
)
def test_bad_usage_gets_one_message_and_status_2(repo, arguments, words):
    (repo / "wrong.toml").write_text("[budget]\nbuild_second = 1\n")
    done = patchwall("verify", example_patch("good"), *arguments, cwd=repo)
    assert (done.returncode, done.stdout) == (2, "")
    [message] = done.stderr.splitlines()
    assert words in message


def test_patches_given_together_share_a_batch(repo):
    for name in "ab":
        (repo / name).touch()
    first, second = traces_of(patchwall("verify", "a", "b", "--json", cwd=repo))
    [alone] = traces_of(patchwall("verify", "a", "--json", cwd=repo))
    assert first["batch"] == second["batch"] is not None
    assert alone["batch"] is None


def test_a_run_report_that_cannot_be_written_is_refused_before_the_batch(repo):
    done = patchwall("verify", "--predictions", "p", "--dataset", "d", "--run-report", ".", cwd=repo)
    assert done.returncode == 2
    assert "--run-report" in done.stderr


def test_a_dead_model_endpoint_is_an_error(repo):
    with ModelServer([DRAFT]) as model:
        stopped = model.env
    done = patchwall("verify", example_patch("untested"), "--json", cwd=repo, env=stopped)
    assert (done.returncode, verdicts(done)) == (3, [("error", "model_failed")])


def test_no_sandbox_is_an_error_and_nothing_runs_unconfined(repo, tmp_path):
    dead = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    done = patchwall("verify", example_patch("good"), "--json", "--sandbox", "docker", cwd=repo, env=dead)
    assert (done.returncode, verdicts(done)) == (3, [("error", "sandbox_unavailable")])
    assert traces_of(done)[0]["runs"] == []


def test_ctrl_c_leaves_a_trace_for_every_patch(repo, tmp_path):
    patches = [tmp_path / f"{n}.diff" for n in range(3)]
    for n, path in enumerate(patches):
        path.write_bytes(make_diff(repo, {SOURCE: f"import time\n\ntime.sleep({500 + n})\n"}))
    arguments = [*COMMAND, "verify", *patches, "--json", "--jobs", "1"]
    env = os.environ | {"PATCHWALL_LOG_LEVEL": "info"}
    with subprocess.Popen(
        arguments, cwd=repo, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        next(line for line in process.stderr if b"stage_finished" in line)
        process.send_signal(signal.SIGINT)
        lines = process.communicate(timeout=120)[0].splitlines()
    assert [json.loads(line)["verdict"]["outcome"] for line in lines] == ["cancelled"] * 3
    assert process.returncode == 130


def test_a_terminal_shows_progress_and_failures_and_obeys_no_patch(repo, tmp_path):
    hostile = "\\x1b]0;owned\\x07[bold red]x\\n::error::owned"
    source = (repo / SOURCE).read_text().replace("return len(items) // size", f'raise OSError("{hostile}")')
    (patch := tmp_path / "[red]hostile.diff").write_bytes(make_diff(repo, {SOURCE: source}))
    ours, theirs = pty.openpty()
    arguments = [*COMMAND, "verify", patch, example_patch("good"), "--quick"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(arguments, cwd=repo, env=env, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # the end of a terminal's output
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    for expected in (
        b" open",
        b"[red]hostile.diff",
        b"test_counts_full_pages",
        b"[bold red]x",
        b"1 verified",
    ):
        assert expected in screen
    assert b"\x1b]0;owned" not in screen
    assert not [line for line in screen.splitlines() if line.strip().startswith(b"::")]
