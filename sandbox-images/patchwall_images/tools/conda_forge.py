"""Installs a runtime that the image lacks from conda-forge.

Usage: conda_forge.py PREFIX SPEC...
       conda_forge.py PREFIX --nearest NAME VERSION

The second form installs one package without its dependencies: the first release from VERSION on that has
its major number, or else the last one before it.
"""

import importlib
import os
import subprocess
import sys
import tempfile

INSTALL = """
import asyncio, os, sys
from rattler import Gateway, Platform, Version, VirtualPackage, install, solve

async def nearest(channel, name, version):
    found = await Gateway().query([channel], [Platform.current(), "noarch"], [name], recursive=False)
    every = sorted((r for part in found for r in part if "__win" not in r.depends), key=lambda r: r.version)
    series = [r for r in every if str(r.version).split(".")[0] == version.split(".")[0]]
    if not series:
        raise LookupError(f"No release of {name} is near {version}.")
    return [next((r for r in series if r.version >= Version(version)), series[-1])]

async def main(channel, prefix, *specs):
    if specs[0] == "--nearest":
        records = await nearest(channel, *specs[1:])
    else:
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
