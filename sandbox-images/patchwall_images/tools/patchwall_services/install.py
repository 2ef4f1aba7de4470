"""At set-up: finds or downloads each service's server, and makes the clean data that every run copies."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from .servers import IMAGES, INSTALLED, SERVERS, Server

CONDA_FORGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "conda_forge.py")
_IN_IMAGES = ("usr/lib/postgresql/*/bin", "usr/local/bin", "usr/sbin", "usr/bin", "opt/*/bin", "opt/*/*/bin")


def main() -> None:
    os.makedirs("/env/bin", exist_ok=True)
    for service in json.loads(sys.argv[2]):
        os.makedirs(folder := f"{INSTALLED}/{service['name']}", exist_ok=True)
        server = _initialised(service, f"{folder}/data")
        with open(f"{folder}/server.json", "w", encoding="utf-8") as file:
            json.dump([server.program, server.version], file)
        for client in server.clients:
            if os.path.exists(path := server.beside(client)) and not os.path.lexists(f"/env/bin/{client}"):
                os.symlink(path, f"/env/bin/{client}")


def _initialised(service: dict[str, Any], data: str) -> Server:
    name = service["name"]
    for server in _servers(service):
        try:
            server.initialise(data)
        except (subprocess.CalledProcessError, OSError, ValueError):
            if not server.image_prefix:  # An image's server may need more of its container than it gets.
                raise SystemExit(f"error: the service {name} could not be initialised") from None
            shutil.rmtree(data, ignore_errors=True)
        else:
            return server
    package = service["package"]
    raise SystemExit(f"error: the service {name} has no server: it needs the Debian package {package}")


def _servers(service: dict[str, Any]) -> Iterator[Server]:
    """The image's comes first, then the declared version, and of two alike, one that needs no download."""
    version, kind = service["version"], SERVERS[service["kind"]]
    patterns = (f"{IMAGES}/{service['name']}/{at}/{name}" for name in kind.programs for at in _IN_IMAGES)
    own = next((path for pattern in patterns for path in glob.glob(pattern)), None)
    if own and (its := _version(own)) != "0":
        yield kind(service, own, its)
    folders = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ["PATH"]]
    found = (shutil.which(name, path=folder) for name in kind.programs for folder in folders)
    present = [kind(service, program, _version(program)) for program in dict.fromkeys(found) if program]
    if not service["extensions"]:
        yield from (each for each in present if not version or f"{each.version}.".startswith(f"{version}."))
    if version:
        yield from _downloaded(service, f"={version}")
    yield from present
    yield from _downloaded(service, "")


def _downloaded(service: dict[str, Any], version: str) -> Iterator[Server]:
    specs = [service["conda"] + version, *service["extensions"], *service["client"]]
    kind = SERVERS[service["kind"]]
    prefix = f"{INSTALLED}/.{'+'.join(specs).replace('=', '-')}"
    if service["conda"] and not os.path.isdir(prefix):
        subprocess.run([sys.executable, "-B", CONDA_FORGE, prefix, *specs], check=False)
    for program in filter(os.path.exists, (f"{prefix}/bin/{name}" for name in kind.programs)):
        yield kind(service, program, _version(program))


def _version(program: str) -> str:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"\d+(\.\d+)+", said.replace(program, ""))
    return found[0] if found else "0"
