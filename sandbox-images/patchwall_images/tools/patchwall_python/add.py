"""Brings a copy of the base's /env to a patch's packages. It has a network, so it runs none of their code.

Starting the environment's Python would run a new package's .pth files, so the install comes last.
"""

from __future__ import annotations

import glob
import importlib.metadata
import json
import os
import sys

from . import members, places
from .install import name_of
from .installer import ensure_uv, install_command, run_installer


def main() -> None:
    plan = json.loads(sys.argv[2])
    new, [site] = plan["new"], glob.glob(f"{places.ENV}/lib/python*/site-packages")
    ensure_uv()  # pip would build a source archive that a wheel names by its address.
    members.remove_releases(site, plan["removed"])
    have = {name_of(d.metadata["Name"]): d.version for d in importlib.metadata.distributions(path=[site])}
    # What the base's set-up had to go without, or took from an address, stays as it is.
    lines = [r for r in plan["kept"]["lines"] if r.startswith("--") or (name_of(r) in have and "@" not in r)]
    pins = [pin for pin in plan["kept"]["pins"] if _holds(pin, have)]
    if new["build"] and os.path.isdir(places.BUILDER):
        _install(f"{places.BUILDER}/bin/python", new["build"], [])
    pinned = [name_of(pin) for pin in new["pins"] if name_of(pin) in have]
    _install(places.PYTHON, [*lines, *new["lines"], *pinned], pins + new["pins"])
    members.put_in_place(site, plan["held"])


def _holds(pin: str, have: dict[str, str]) -> bool:
    name = name_of(pin)
    return name not in have or "==" not in pin or pin.endswith(f"=={have[name]}")


def _install(python: str, requirements: list[str], pins: list[str]) -> None:
    argv = [word for word in install_command(python) if word != "--compile-bytecode"]
    if requirements and not run_installer([*argv, "--only-binary=:all:"], requirements, pins):
        raise SystemExit("Only wheels are installed for a patch.")
