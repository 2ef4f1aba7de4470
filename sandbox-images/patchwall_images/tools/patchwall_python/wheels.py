"""Builds the project's wheel for what only a build can give: metadata, version files, extensions."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from typing import Any, NamedTuple

from . import places

VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "VCS_VERSIONING_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)


class BuildFailed(Exception):
    pass


class Products(NamedTuple):
    generated: dict[str, bytes]
    """By path in the tree."""
    metadata: dict[str, bytes]


def call_backend(recipe: dict[str, Any], hook: str, scratch: str) -> Any:
    """The build runs in a copy, so that it leaves no litter in the tree."""
    source, answer = f"{scratch}/source", f"{scratch}/answer.json"
    if not os.path.exists(source):
        shutil.copytree(".", source, symlinks=True)
    variables = {**os.environ, **dict.fromkeys(VERSION_VARIABLES, recipe["version"])}
    variables["PATH"] = f"{places.BUILDER}/bin:{variables['PATH']}"
    call = json.dumps([recipe["backend"], recipe["backend_path"], hook, answer])
    script = os.path.join(os.path.dirname(__file__), "backend.py")
    argv = [f"{places.BUILDER}/bin/python", "-I", script, call]
    if subprocess.run(argv, cwd=source, env=variables, stdin=subprocess.DEVNULL, check=False).returncode:
        raise BuildFailed(f"error: the build backend {recipe['backend']} failed in {hook}.")
    with open(answer, encoding="utf-8") as file:
        return json.load(file)


def build_products(recipe: dict[str, Any], roots: list[str]) -> Products:
    products = Products({}, {})
    with tempfile.TemporaryDirectory() as scratch:
        built = os.path.join(scratch, call_backend(recipe, "build_wheel", scratch))
        with zipfile.ZipFile(built) as wheel:
            for name in wheel.namelist():
                top = name.partition("/")[0]
                if name.endswith("/") or top.endswith(".data") or ".." in name.split("/") or not top:
                    continue
                if top.endswith(".dist-info"):
                    products.metadata[name] = wheel.read(name)
                elif not any(os.path.lexists(os.path.join(root, name)) for root in roots):
                    root = next((r for r in roots if os.path.isdir(os.path.join(r, top))), roots[0])
                    products.generated[os.path.normpath(os.path.join(root, name))] = wheel.read(name)
    return products


def write_files(folder: str, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        path = os.path.join(folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
