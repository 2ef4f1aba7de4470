"""Installs a runtime that the image lacks from conda-forge.

Usage: conda_forge.py PREFIX SPEC...
"""

import importlib
import os
import subprocess
import sys
import tempfile

INSTALL = """
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(channel, prefix, *specs):
    records = await solve([channel], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)

try:
    asyncio.run(main(*sys.argv[1:]))
except Exception as error:
    sys.exit(str(error))
os._exit(0)  # without waiting for the client's threads
"""


def main(prefix: str, *specs: str) -> int:
    if os.environ.get("PATCHWALL_RUNTIME_DOWNLOADS") == "off":
        print("Runtimes are not downloaded, since PATCHWALL_RUNTIME_DOWNLOADS is off.", file=sys.stderr)
        return 1
    channel = os.environ.get("PATCHWALL_CONDA_CHANNEL") or "conda-forge"
    installer = importlib.import_module("patchwall_python.installer").install_command(sys.executable)
    with tempfile.TemporaryDirectory() as tools:
        client = {**os.environ, "PYTHONPATH": tools, "RATTLER_CACHE_DIR": os.path.join(tools, "cache")}
        return subprocess.call([*installer, "--quiet", "--target", tools, "py-rattler"]) or subprocess.call(
            [sys.executable, "-c", INSTALL, channel, prefix, *specs], env=client
        )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
