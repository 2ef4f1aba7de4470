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

from .servers import INSTALLED, SERVERS, Server

CONDA_FORGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "conda_forge.py")


def main() -> None:
    os.makedirs("/env/bin", exist_ok=True)
    for service in json.loads(sys.argv[2]):
        name = service["name"]
        if not (server := next(_servers(service), None)):
            raise SystemExit(
                f"error: the service {name} has no server: it needs the Debian package {service['package']}"
            )
        os.makedirs(folder := f"{INSTALLED}/{name}", exist_ok=True)
        try:
            server.initialise(f"{folder}/data")
        except (subprocess.CalledProcessError, OSError, ValueError):
            raise SystemExit(f"error: the service {name} could not be initialised") from None
        with open(f"{folder}/server.json", "w", encoding="utf-8") as file:
            json.dump([server.program, server.version], file)
        for client in server.clients:
            if os.path.exists(path := server.beside(client)) and not os.path.lexists(f"/env/bin/{client}"):
                os.symlink(path, f"/env/bin/{client}")


def _servers(service: dict[str, Any]) -> Iterator[Server]:
    """The declared version comes first, and of two alike, the one that needs no download."""
    version, kind = service["version"], SERVERS[service["kind"]]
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
