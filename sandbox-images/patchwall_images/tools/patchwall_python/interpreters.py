"""Finds or fetches a Python of a version that the project accepts."""

from __future__ import annotations

import glob
import os
import shutil
import subprocess
import sys

from .installer import uv_settings

FETCHED = "/env/interpreter"
CONDA_FORGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "conda_forge.py")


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


def _succeeds(argv: list[str], *, errors: int | None = None, **variables: str) -> bool:
    return subprocess.run(argv, env={**os.environ, **variables}, stderr=errors, check=False).returncode == 0


def _from_uv(version: str) -> str | None:
    argv = ["uv", "python", "install", *uv_settings(), "--no-bin", "--install-dir", FETCHED, version]
    may_download = os.environ.get("PATCHWALL_RUNTIME_DOWNLOADS") != "off"
    # Its complaint of the network would be taken for the cause of any later failure.
    if (
        may_download
        and shutil.which("uv")
        and _succeeds(argv, errors=subprocess.DEVNULL, UV_HTTP_RETRIES="0")
    ):
        return max(glob.glob(f"{FETCHED}/*/bin/python{version}"), default=None)
    return None


def _from_conda_forge(version: str) -> str | None:
    _succeeds([sys.executable, "-B", CONDA_FORGE, FETCHED, f"python={version}"])
    python = f"{FETCHED}/bin/python{version}"
    return python if os.path.exists(python) else None
