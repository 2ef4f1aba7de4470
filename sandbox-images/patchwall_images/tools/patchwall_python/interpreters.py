"""Finds or fetches a Python of a version that the project accepts."""

from __future__ import annotations

import glob
import os
import shutil
import subprocess
import sys
import tempfile

FETCHED = "/env/interpreter"
FROM_CONDA_FORGE = """
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(version, prefix):
    records = await solve(["conda-forge"], [f"python={version}"], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # without waiting for the client's threads
"""


def find_python(versions: list[str], asked_by: str) -> str:
    """`versions` are minor versions, the best first. None at all means that any will do."""
    own = "{}.{}".format(*sys.version_info)
    if not versions or own in versions:
        return sys.executable
    for version in versions:
        found = shutil.which(f"python{version}")
        if found and _succeeds([found, "-c", ""]):
            return found
    for fetch in (_from_uv, _from_conda_forge):
        if found := fetch(versions[0]):
            return found
    raise SystemExit(
        f"error: {asked_by} asks for Python {versions[0]}; the image has {own}, and none could be downloaded."
        f' Set environment.image to an image that has it, or environment.python = "{own}" to use this one.'
    )


def _succeeds(argv: list[str], **variables: str) -> bool:
    return subprocess.run(argv, env={**os.environ, **variables}, check=False).returncode == 0


def _from_uv(version: str) -> str | None:
    argv = ["uv", "python", "install", "--no-config", "--no-bin", "--install-dir", FETCHED, version]
    if shutil.which("uv") and _succeeds(argv, UV_HTTP_RETRIES="0"):
        return max(glob.glob(f"{FETCHED}/*/bin/python{version}"), default=None)
    return None


def _from_conda_forge(version: str) -> str | None:
    with tempfile.TemporaryDirectory() as tools:
        uv = ["uv", "pip", "install", "--no-config", "--python", sys.executable]
        installer = uv if shutil.which("uv") else [sys.executable, "-m", "pip", "install"]
        if _succeeds([*installer, "--quiet", "--target", tools, "py-rattler"]):
            _succeeds([sys.executable, "-c", FROM_CONDA_FORGE, version, FETCHED], PYTHONPATH=tools)
    python = f"{FETCHED}/bin/python{version}"
    return python if os.path.exists(python) else None
