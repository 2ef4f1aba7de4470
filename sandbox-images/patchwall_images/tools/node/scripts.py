"""Runs the install scripts of a patch's packages, with no network.

Usage: scripts.py INSTALLER

A script may need a download, so a release that the base has too is taken as the base's set-up left it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

STORE, BASE_STORE = Path("/env/node"), Path("/opt/patchwall/seed/node")
SCRIPTS = ("preinstall", "install", "postinstall")
RUN_ONLY_APPROVED_SCRIPTS = ("pnpm", "bun")


def with_scripts(store: Path) -> Iterator[tuple[str, Path, list[list[str]]]]:
    """Each release, its folder and its commands. Dependencies come before the packages that hold them."""
    for name, _, files in os.walk(store, topdown=False):
        folder = Path(name)
        home = folder.parent.parent if folder.parent.name.startswith("@") else folder.parent
        if home.name == "node_modules" and "package.json" in files:
            manifest = json.loads((folder / "package.json").read_bytes())
            scripts = [script for script in SCRIPTS if script in (manifest.get("scripts") or {})]
            commands = [["npm", "run", "--ignore-scripts", script] for script in scripts]
            if "binding.gyp" in files and not {"preinstall", "install"} & {*scripts}:
                commands.insert(0, ["npm", "exec", "--call", "node-gyp rebuild"])
            if commands:
                yield f"{manifest.get('name')}@{manifest.get('version')}", folder, commands


def main() -> None:
    built = {release: folder for release, folder, _ in with_scripts(BASE_STORE)}
    for release, folder, commands in with_scripts(STORE):
        if release in built:
            files = [path for path in built[release].iterdir() if path.name != "node_modules"]
            subprocess.check_call(["cp", "-dRp", "--remove-destination", "-t", folder, *files])
        else:
            failed = any(subprocess.call(each, cwd=folder, stdout=subprocess.DEVNULL) for each in commands)
            if failed and sys.argv[1] not in RUN_ONLY_APPROVED_SCRIPTS:
                sys.exit(f"error: the install script of {release} failed")


if __name__ == "__main__":
    main()
