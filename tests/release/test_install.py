"""Installed outside the checkout, Patchwall has all its files and verifies a patch."""

import json
import subprocess

import pytest

from tests.support.cli import ROOT, example_patch, example_repo

UV = ROOT / ".tools/bin/uv"


def uv(*arguments):
    subprocess.run([UV, "--quiet", "--system-certs", *arguments], check=True)


def wheel(folder):
    uv("build", ROOT, "--out-dir", folder)  # by way of the source distribution
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    return f"git+file://{ROOT}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_patchwall_verifies_a_patch(tmp_path, source):
    uv("venv", tmp_path / "venv", "--python", ROOT / ".venv/bin/python")
    uv("pip", "install", "--python", tmp_path / "venv", source(tmp_path / "dist"))
    repo = example_repo(tmp_path / "repo")
    command = [tmp_path / "venv/bin/patchwall", "verify", example_patch("good"), "--json"]
    done = subprocess.run(command, cwd=repo, capture_output=True)
    assert done.returncode == 0, done
    assert json.loads(done.stdout)["verdict"]["outcome"] == "verified"
