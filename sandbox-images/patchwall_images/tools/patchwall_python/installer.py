"""Virtual environments and packages, through uv where there is one and pip elsewhere."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence

UV_NAMES_OF_PIP_SETTINGS = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
    "PIP_CERT": "SSL_CERT_FILE",
    "PIP_DEFAULT_TIMEOUT": "UV_HTTP_TIMEOUT",
}
NETWORK_FAULT = re.compile(
    r"error sending request|Request failed after|NewConnectionError|ReadTimeout|operation timed out"
)


def adopt_pip_settings() -> None:
    for theirs, ours in UV_NAMES_OF_PIP_SETTINGS.items():
        if os.environ.get(theirs):
            os.environ.setdefault(ours, os.environ[theirs])


class Venv:
    def __init__(self, folder: str, interpreter: str) -> None:
        self.python = f"{folder}/bin/python"
        self._uv = shutil.which("uv")
        if self._uv:
            argv = [self._uv, "venv", "-q", "--no-config", "--no-project", "--allow-existing"]
            argv += ["--python", interpreter, folder]
        else:
            argv = [interpreter, "-m", "venv", folder]
        if subprocess.run(argv, check=False).returncode:
            raise SystemExit("error: no virtual environment could be made. Install python3-venv or uv.")

    def site_packages(self) -> str:
        code = "import sysconfig; print(sysconfig.get_path('purelib'))"
        return subprocess.check_output([self.python, "-I", "-c", code], text=True).strip()

    def install(self, requirements: Sequence[str], pins: Sequence[str] = ()) -> bool:
        """False if they cannot be had. A network fault ends the set-up, or its gaps would be cached."""
        if not requirements:
            return True
        argv = [self.python, "-I", "-m", "pip", "install", "--no-input", "--progress-bar=off"]
        if self._uv:
            argv = [self._uv, "pip", "install", "--no-config", "--compile-bytecode", "--link-mode=copy"]
            argv += ["--python", self.python]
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
