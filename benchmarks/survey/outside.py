"""Counts the tests that pass with no sandbox and no Patchwall. This runs the release's code on the host."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PYTHON = """
if command -v uv >/dev/null; then uv venv -q --python {python} ../venv; pip="uv pip"
else {python} -m venv ../venv; pip=pip; fi
. ../venv/bin/activate
$pip install -q pytest {packages} -e .
python -m pytest -q --tb=no --color=no --continue-on-collection-errors
"""
CMAKE = """
cmake -S . -B ../build -DCMAKE_BUILD_TYPE=Debug
cmake --build ../build -j2
ctest --test-dir ../build -V
"""
# Without a registry, the host's own copies of the packages stand in.
NODE = """
npm install --ignore-scripts --fetch-retries=0 || export NODE_PATH="$NODE_PATH:/usr/share/nodejs"
npm test
"""
GO = """
if [ ! -f go.mod ]; then
    export GO111MODULE=off GOPATH="$(dirname "$PWD")/go"
    mkdir -p "$GOPATH/src/{packages}"
    cp -R . "$GOPATH/src/{packages}"
    cd "$GOPATH/src/{packages}"
fi
go test -v -vet=off ./...
"""
SCRIPTS = {
    "pyproject.toml": PYTHON,
    "setup.py": PYTHON,
    "CMakeLists.txt": CMAKE,
    "Cargo.toml": "cargo test --no-fail-fast",
    "package.json": NODE,
    "*.go": GO,
}
TOTALS = r"(\d+) (?:passed|passing)\b"
CASES = (r"\[ +OK \] ", r"--- PASS: ", r"Test +#\d+: .* Passed")
SECONDS = 3600


def count_passing(tree: Path, packages: str, log: Path) -> int | None:
    """None if the suite cannot be run on this host."""
    script = next(script for marker, script in SCRIPTS.items() if any(tree.glob(marker)))
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(
            tree, Path(scratch, "project"), symlinks=True, ignore=shutil.ignore_patterns(".git")
        )
        try:
            done = subprocess.run(
                ["sh", "-ec", script.format(python=sys.executable, packages=packages)],
                cwd=copy,
                env={key: value for key, value in os.environ.items() if key != "VIRTUAL_ENV"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            return None
    log.write_text(done.stdout)
    counts = [len(re.findall(case, done.stdout)) for case in CASES]
    return next(filter(None, counts), None) or sum(map(int, re.findall(TOTALS, done.stdout))) or None
