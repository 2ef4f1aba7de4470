"""The real command, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.repos import make_repo

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "patchwall"]


def patchwall(*arguments, cwd=None, env=None, stdin=b""):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def traces_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def example_repo(folder, name="python"):
    project = ROOT / "examples" / name / "project"
    files = (path for path in project.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return make_repo(folder, {str(path.relative_to(project)): path.read_bytes() for path in files})


def example_patch(name):
    return ROOT / "examples/python/patches" / f"{name}.diff"
