"""The README's commands run, its output is real, and the manual's links lead somewhere."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.cli import ROOT, example_patch, example_repo

README = (ROOT / "README.md").read_text()
COMMANDS = [line for block in re.findall(r"```sh\n(.*?)```", README, re.S) for line in block.splitlines()]
# `make test` is what runs this, so here it is given one small folder.
NARROWED = {"make test": "make test PYTEST='pytest -p no:cacheprovider tests/core/judging'"}


def shell(command, folder):
    env = os.environ | {"PATH": f"{ROOT}/.venv/bin:{os.environ['PATH']}"}
    done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    return done.stdout


def without_times(text):
    return [re.sub(r"\d+\.\d", "", line).split() for line in text.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("command", [command for command in COMMANDS if command.startswith("make")])
def test_the_make_commands_succeed(command):
    output = shell(NARROWED.get(command, command), ROOT)
    if command == "make demo":
        shown = without_times(re.findall(r"```text\n(.*?)```", README, re.S)[0])
        assert shown[-1] in (printed := without_times(output))
        assert printed[printed.index(shown[0]) :][: len(shown)] == shown


@pytest.mark.slow
def test_the_other_commands_succeed_in_a_repository(tmp_path):
    repo = example_repo(tmp_path / "repo")
    shutil.copy(example_patch("good"), repo / "fix.diff")
    merged = example_repo(tmp_path / "merged")
    shell(
        f"git apply --index {repo}/fix.diff && git -c user.name=T -c user.email=t@invalid commit -m Fix",
        merged,
    )
    ours = [command for command in COMMANDS if not command.startswith("make")]
    outputs = [shell(command, merged if "trial" in command else repo) for command in ours]
    assert "fail_to_pass" in outputs[0]
    assert "fix.diff" in outputs[-1]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
