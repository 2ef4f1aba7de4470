"""Sets /env up: an interpreter, pytest and the project's dependencies, but none of the project's source."""

from __future__ import annotations

import configparser
import email.message
import json
import os
import re
import sys
import tempfile
from typing import Any

from . import places
from .installer import Venv, adopt_pip_settings
from .interpreters import find_python
from .scripts import write_scripts
from .wheels import BuildFailed, build_products, call_backend, write_files

EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)["']""")
REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[([^\]]*)\])?")
# Our own tools start with -Xpatchwall, and so never have the tree on their path while they load.
PATH_FILE = f"""\
import sys; 'patchwall' in sys._xoptions or sys.path.extend({{paths!r}})
import os, sys; os.path.isdir({places.REACH!r}) and sys.path.insert(0, {places.REACH!r})
"""
ADVICE = "Name what the tests need in environment.requirements, or replace this step with environment.setup."


def main() -> None:
    plan = json.loads(sys.argv[2])
    adopt_pip_settings()
    interpreter = find_python(plan["pythons"], plan["python_asked_by"])
    venv = Venv(places.ENV, interpreter)
    required, wanted, scripts = plan["required"], plan["wanted"], plan["scripts"]
    if plan["recipe"] and (metadata := _build_base(plan, interpreter)):
        declared = email.message_from_bytes(_member(metadata, "METADATA"))
        required = required + _requirements(declared, set())
        wanted = wanted + _requirements(declared, set(plan["extras"]))
        scripts = {**scripts, **_console_scripts(_member(metadata, "entry_points.txt"))}
    _install(venv, list(dict.fromkeys(required)), [r for r in wanted if r not in required], plan["pins"])
    write_scripts(f"{places.ENV}/bin", scripts)
    # It comes first on the path of the tests' subprocesses, ahead of any in the tree.
    write_files(places.BASE_SITE, {"sitecustomize.py": b""})
    roots = [os.path.normpath(os.path.join(places.WORK, plan["root"], root)) for root in plan["roots"]]
    line = PATH_FILE.format(paths=[places.BASE_SITE, places.SITE, *roots])
    write_files(venv.site_packages(), {"patchwall_tree.pth": line.encode()})


def _install(venv: Venv, required: list[str], wanted: list[str], pins: list[str]) -> None:
    if venv.install(required + wanted, pins):
        return
    if pins:
        print("The locked versions cannot be installed; trying without them.", flush=True)
        if venv.install(required + wanted):
            return
    if not (wanted and venv.install(required)):
        raise SystemExit(f"error: the project's dependencies could not be installed. {ADVICE}")
    for requirement in wanted:
        if not venv.install([*required, requirement]):
            print(f"Going on without {requirement}; tests that need it will fail on the base too.")


def _build_base(plan: dict[str, Any], interpreter: str) -> dict[str, bytes] | None:
    recipe = plan["recipe"]
    builder = Venv(places.BUILDER, interpreter)
    try:
        if not builder.install(recipe["requires"]):
            raise BuildFailed("error: the project's build requirements could not be installed.")
        with tempfile.TemporaryDirectory() as scratch:
            builder.install(call_backend(recipe, "get_requires_for_build_wheel", scratch))
        products = build_products(recipe, plan["roots"])
    except BuildFailed as failure:
        if recipe["essential"]:
            raise SystemExit(f"{failure} Add what it lacks to environment.packages. {ADVICE}") from None
        print("The project does not build as a package; its tests will run on the bare tree.", flush=True)
        return None
    write_files(places.GENERATED, products.generated)
    write_files(places.BASE_SITE, products.metadata)
    write_files("/", {places.STAMP: recipe["stamp"].encode()})
    return products.metadata


def _member(metadata: dict[str, bytes], name: str) -> bytes:
    return next((content for path, content in metadata.items() if path.partition("/")[2] == name), b"")


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).strip().lower()


def _requirements(metadata: email.message.Message, extras: set[str]) -> list[str]:
    """Each marker's extra is settled here, and the rest of the marker left to the installer."""
    found, further = [], set(extras)
    for line in metadata.get_all("Requires-Dist") or []:
        named = {_canonical(extra) for extra in EXTRA.findall(line)}
        match = REQUIREMENT.match(line)
        if not match or (named and not named & extras):
            continue
        if _canonical(match[1]) == _canonical(metadata["Name"]):
            further.update(map(_canonical, (match[2] or "").split(",")))
        else:
            found.append(EXTRA.sub('python_version >= "0"', line))
    return found if further == extras else _requirements(metadata, further)


def _console_scripts(entry_points: bytes) -> dict[str, str]:
    parser = configparser.ConfigParser(delimiters=("=",), interpolation=None, strict=False)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    parser.read_string(entry_points.decode())
    return dict(parser["console_scripts"]) if parser.has_section("console_scripts") else {}
