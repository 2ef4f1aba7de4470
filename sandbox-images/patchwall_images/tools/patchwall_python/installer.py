"""Virtual environments and packages, through uv where there is one and pip elsewhere."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

UV = "uv<0.15"
"""As in the image: uv's minor releases remove flags."""
UV_NAMES_OF_PIP_SETTINGS = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
    "PIP_CERT": "SSL_CERT_FILE",
    "PIP_DEFAULT_TIMEOUT": "UV_HTTP_TIMEOUT",
}
PYTEST_7 = "2022-02-12"
"""By this day the oldest pytest that the runner can use was out."""
OF_OUR_TOOLS = (
    "pytest",
    "tomli",
    "iniconfig",
    "pluggy",
    "py",
    "attrs",
    "packaging",
    "coverage",
    "setuptools",
    "wheel",
)
"""What the runner and a wheel's build need. Older releases than that day's would not do."""
NETWORK_FAULT = re.compile(
    r"error sending request|Request failed after|NewConnectionError|ReadTimeout|operation timed out"
)


def _uv_toml() -> Path:
    return Path.home() / ".config/uv/uv.toml"


def adopt_pip_settings() -> None:
    """uv reads none of them. An index in its own file stands, though a variable would outrank it."""
    has_index = _uv_toml().is_file() and re.search(rb"^[^#\n]*index", _uv_toml().read_bytes(), re.M)
    for theirs, ours in UV_NAMES_OF_PIP_SETTINGS.items():
        if os.environ.get(theirs) and not (has_index and "INDEX" in ours):
            os.environ.setdefault(ours, os.environ[theirs])


def uv_settings() -> list[str]:
    """The host's settings, and none of the project's."""
    return [f"--config-file={_uv_toml()}"] if _uv_toml().is_file() else ["--no-config"]


def install_command(python: str) -> list[str]:
    if not shutil.which("uv"):
        return [python, "-I", "-m", "pip", "install", "--no-input", "--progress-bar=off"]
    adopt_pip_settings()
    argv = [
        "uv",
        "pip",
        "install",
        *uv_settings(),
        "--compile-bytecode",
        "--link-mode=copy",
        f"--python={python}",
    ]
    argv += [f"--find-links={link}" for link in os.environ.get("PIP_FIND_LINKS", "").split()]
    return argv + ["--no-index"] * (os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on"))


def ensure_uv() -> None:
    if not shutil.which("uv"):
        folder = tempfile.mkdtemp()
        if subprocess.call([*install_command(sys.executable), "--quiet", "--target", folder, UV]):
            raise SystemExit("error: this set-up needs uv, which could not be installed.")
        os.environ["PATH"] += f":{folder}/bin"


def _as_of(requirements: Sequence[str]) -> list[str]:
    """Options that hide what was released after the project's day. Only uv has them in every version."""
    if not (day := os.environ.get("PATCHWALL_AS_OF")):
        return []
    ensure_uv()
    plugins = re.findall(r"(?im)^pytest[-_][\w-]+", "\n".join(requirements))
    names = sorted({*OF_OUR_TOOLS, *plugins}) if day < PYTEST_7 else []
    spared = [f"--exclude-newer-package={name}={PYTEST_7}T23:59:59Z" for name in names]
    return [f"--exclude-newer={day}T23:59:59Z", *spared]


class Venv:
    def __init__(self, folder: str, interpreter: str) -> None:
        self.python = f"{folder}/bin/python"
        if shutil.which("uv"):
            argv = ["uv", "venv", "-q", "--no-config", "--no-project", "--allow-existing"]
            argv += ["--python", interpreter, folder]
        else:
            argv = [interpreter, "-m", "venv", folder]
        if subprocess.run(argv, check=False).returncode:
            raise SystemExit("error: no virtual environment could be made. Install python3-venv or uv.")

    def site_packages(self) -> str:
        code = "import sysconfig; print(sysconfig.get_path('purelib'))"
        return subprocess.check_output([self.python, "-I", "-c", code], text=True).strip()

    def install(self, requirements: Sequence[str], pins: Sequence[str] = ()) -> bool:
        if not requirements:
            return True
        dated = _as_of(requirements)
        return run_installer(install_command(self.python) + dated, requirements, pins)


def run_installer(command: Sequence[str], requirements: Sequence[str], pins: Sequence[str]) -> bool:
    """False if they cannot be had. A network fault ends the set-up, or its gaps would be cached."""
    argv = list(command)
    with tempfile.TemporaryDirectory() as folder:
        for flag, lines in (("-r", requirements), ("-c", pins)):
            if lines:
                argv += [flag, f"{folder}/{flag[1]}.txt"]
                with open(argv[-1], "w", encoding="utf-8") as file:
                    file.write("\n".join(lines) + "\n")
        done = subprocess.run(
            argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
    print(done.stdout, file=sys.stderr, flush=True)
    if done.returncode and NETWORK_FAULT.search(done.stdout):
        raise SystemExit("error: the package index did not answer. Check the network and pip's settings.")
    return done.returncode == 0
