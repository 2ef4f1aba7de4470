"""Sets /env up: an interpreter, pytest and the project's dependencies, but none of the project's source."""

from __future__ import annotations

import email.message
import glob
import json
import os
import re
import shutil
import sys
import tempfile
from typing import Any

from . import members, places, reads
from .installer import Venv, adopt_pip_settings
from .interpreters import find_python
from .scripts import console_scripts, write_scripts
from .wheels import call_backend, read_file, unpack_wheel, write_files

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
    if plan["recipe"] and _prepare_builder(plan, interpreter, places.BUILDER, places.PREBUILT):
        [metadata] = glob.glob(f"{places.PREBUILT}/site/*/METADATA")
        declared = email.message_from_bytes(read_file(metadata) or b"")
        required = required + _requirements(declared, set())
        wanted = wanted + _requirements(declared, set(plan["extras"]))
        scripts = {**scripts, **console_scripts(f"{places.PREBUILT}/site")}
        if b"[pytest11]" in (read_file(metadata.replace("METADATA", "entry_points.txt")) or b""):
            shutil.copytree(f"{places.PREBUILT}/site", places.BASE_SITE)
    for number, member in enumerate(plan["members"]):
        wanted = wanted + _prepare_member(member, f"{members.FOLDER}/{number}", interpreter)
    if not (plan["recipe"] and plan["recipe"]["tree"]):
        shutil.rmtree(places.PREBUILT, ignore_errors=True)  # Other trees share this environment.
    # A wheel's metadata names the members too, and the index may not have them.
    own = {each["name"] for each in plan["members"]} - {""}
    required, wanted = ([r for r in lines if name_of(r) not in own] for lines in (required, wanted))
    _install(venv, list(dict.fromkeys(required)), [r for r in wanted if r not in required], plan["pins"])
    site = venv.site_packages()
    members.put_in_place(site, plan["held"])
    write_scripts(f"{places.ENV}/bin", scripts)
    # It comes first on the path of the tests' subprocesses, ahead of any in the tree.
    write_files(places.BASE_SITE, {"sitecustomize.py": b""})
    inner = [
        *plan["roots"],
        *(f"{each['folder']}/{root}" for each in plan["members"] for root in each["roots"]),
    ]
    roots = [os.path.normpath(os.path.join(places.WORK, plan["root"], root)) for root in inner]
    line = PATH_FILE.format(paths=[places.SITE, places.BASE_SITE, *roots])
    write_files(site, {"patchwall_tree.pth": line.encode()})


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


def _prepare_member(member: dict[str, Any], folder: str, interpreter: str) -> list[str]:
    """Leaves its metadata, and what its build makes, in `folder`. Returns what its wheel requires."""
    home = os.getcwd()
    os.chdir(member["folder"])
    try:
        if not (member["recipe"] and _prepare_builder(member, interpreter, f"{folder}/builder", folder)):
            write_files(f"{folder}/site", {name: text.encode() for name, text in member["metadata"].items()})
            return []
        members.keep_products(folder)
    finally:
        os.chdir(home)
        shutil.rmtree(f"{folder}/builder", ignore_errors=True)
    [metadata] = glob.glob(f"{folder}/site/*/METADATA")
    declared = email.message_from_bytes(read_file(metadata) or b"")
    return _requirements(declared, set(member["extras"])) if member["computed"] else []


def _prepare_builder(plan: dict[str, Any], interpreter: str, venv: str, folder: str) -> bool:
    """Returns whether it also built a wheel into `folder`, for what only that can tell."""
    recipe, builder = plan["recipe"], Venv(venv, interpreter)
    watcher = {
        "patchwall_reads.py": read_file(reads.__file__) or b"",
        "patchwall.pth": b"import patchwall_reads",
    }
    write_files(builder.site_packages(), watcher)
    if not builder.install(recipe["requires"]) and recipe["essential"]:
        raise SystemExit(f"error: the project's build requirements could not be installed. {ADVICE}")
    if not recipe["computes"]:
        return False
    with tempfile.TemporaryDirectory() as scratch:
        builder.install(call_backend(recipe, "get_requires_for_build_wheel", scratch, venv) or [])
    with tempfile.TemporaryDirectory() as scratch:
        built = call_backend(recipe, "build_wheel", scratch, venv)
        wheel = unpack_wheel(built, scratch, recipe["tree"], plan["roots"], folder)
    wheel.write(folder)
    if wheel.shipped is None and recipe["essential"]:
        raise SystemExit(
            f"error: the project does not build. Add what it lacks to environment.packages. {ADVICE}"
        )
    return wheel.shipped is not None


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).strip().lower()


def name_of(requirement: str) -> str:
    return _canonical(match[1]) if (match := REQUIREMENT.match(requirement)) else requirement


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
