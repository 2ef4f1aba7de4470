"""The plan for setting an environment up. Projects that need the same packages get the same plan."""

import hashlib
import json
import re
import shlex
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from patchwall_core.config import Config
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python.files import string, strings, table, text_of
from patchwall_worker.languages.python.implied import implied_requirements
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.package import Package, read_package
from patchwall_worker.languages.python.pytest_config import PytestConfig
from patchwall_worker.languages.python.requirements import name_of, read_needs, read_pins
from patchwall_worker.sandbox.protocol import TOOLS, Environment

TOOL = f"{TOOLS}/python_tool.py"
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.10", "3.9", "3.8", "3.15")
"""Those that the runner supports, in the order in which they are tried."""
PYTEST = "pytest>=7"
NATIVE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f90")
NATIVE_RECIPES = ("setup.py", "CMakeLists.txt", "meson.build", "Cargo.toml", "build.py")
COMPILES = re.compile(r"ext[_-]modules|cffi_modules|rust_extensions|maturin|mesonpy|scikit.build|[Cc]ython")
GENERATES = re.compile(r"version[_-]file|write[_-]to|\.hooks\.|use_scm_version|pdm_build|versioneer")
VERSION_FROM_TAGS = re.compile(r"setuptools[_-]scm|hatch-vcs|dynamic-versioning|flit[_-]scm|\"scm\"|\bpbr\b")
VARIABLES = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}


def _manifests(tree: Tree) -> str:
    return "\n".join(text_of(tree, path) for path in ("pyproject.toml", "setup.py", "setup.cfg"))


def native_inputs(tree: Tree) -> list[str]:
    """The files that the project's compiled extensions may depend on."""
    if not COMPILES.search(_manifests(tree)):
        return []
    sources = [path for path in tree if path.endswith(NATIVE) and not path.startswith(("tests/", "docs/"))]
    return sorted(sources + [path for path in tree if path.endswith(NATIVE_RECIPES)]) if sources else []


def version_of(tree: Tree, package: Package, tagged: str | None) -> str:
    released = re.search(r"^Version: (.+)", text_of(tree, "PKG-INFO"), re.M)
    declared = "" if tagged and VERSION_FROM_TAGS.search(_manifests(tree)) else package.version
    for candidate in (declared, tagged, released and released[1]):
        try:
            return str(Version(candidate or ""))
        except InvalidVersion:
            continue
    return "0.0.0"


def recipe(tree: Tree, package: Package, tagged: str | None) -> dict[str, Any] | None:
    """How to build the project, if reading its manifests is not enough."""
    native, manifests = native_inputs(tree), _manifests(tree)
    unknown_version = package.name and not (package.version or VERSION_FROM_TAGS.search(manifests))
    is_plugin = "pytest11" in package.entry_points
    if not (native or package.computed or is_plugin or unknown_version or GENERATES.search(manifests)):
        return None
    system = table(parse_toml(text_of(tree, "pyproject.toml")), "build-system")
    return {
        "backend": string(system, "build-backend") or "setuptools.build_meta:__legacy__",
        "backend_path": strings(system, "backend-path"),
        "requires": strings(system, "requires") or ["setuptools", "wheel"],
        "version": version_of(tree, package, tagged),
        "essential": bool(native),
        "stamp": stamp(tree, native),
    }


def stamp(tree: Tree, paths: list[str]) -> str:
    return _digest({path: tree.entries[path].blob for path in paths})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _pythons(tree: Tree, package: Package, config: Config) -> tuple[list[str], str]:
    """The minor versions that will do, none if any will, and who says so."""
    pinned = re.search(r"^\D*(\d+\.\d+)", config.environment.python or text_of(tree, ".python-version"), re.M)
    if config.environment.python:
        if not pinned or tuple(map(int, pinned[1].split("."))) < (3, 8):
            raise EnvironmentFailed(
                f"environment.python is {config.environment.python!r}, and the runner needs 3.8 or later.",
                'Set it to a version such as "3.12", or set environment.image and test.command.',
            )
        return [pinned[1]], "environment.python"
    if pinned and pinned[1] in PYTHONS:
        return [pinned[1]], ".python-version"
    try:
        accepted = SpecifierSet(package.python)
    except InvalidSpecifier:
        return [], ""
    fitting = [v for v in PYTHONS if any(f"{v}.{patch}" in accepted for patch in range(30))]
    if not fitting:
        raise EnvironmentFailed(
            f"The project asks for Python {package.python}, and the runner supports 3.8 to {PYTHONS[-1]}.",
            "Set environment.python to the version to use, or set environment.image and test.command.",
        )
    # Bounds that only rule out versions older than ours must not keep projects from sharing an environment.
    return ([], "") if set(PYTHONS[:4]) <= set(fitting) else (fitting, f"The project ({package.python})")


def dependencies(tree: Tree) -> dict[str, str]:
    package = read_package(tree)
    needs, found = read_needs(tree, package), dict[str, set[str]]()
    for source in (needs.required, needs.wanted, read_pins(tree)):
        for path, lines in source.items():
            found.setdefault(path, set()).update(line for line in lines if line != "pytest")
    return {path: "\n".join(sorted(lines)) for path, lines in found.items() if lines}


def environment(tree: Tree, layout: Layout, config: Config, tagged: str | None) -> Environment:
    package, roots = read_package(tree), layout.roots
    needs, build = read_needs(tree, package), recipe(tree, package, tagged)
    pythons, asked_by = _pythons(tree, package, config)
    required = {line for lines in needs.required.values() for line in lines}
    wanted = {line for lines in needs.wanted.values() for line in lines}
    declared = set(map(name_of, required | wanted))
    implied = implied_requirements(tree, package, layout.test_modules).union(
        PytestConfig.read(tree).plugins()
    )
    wanted.update(line for line in implied if name_of(line) not in declared)
    plan = {
        "pythons": pythons,
        "python_asked_by": asked_by,
        "required": sorted({PYTEST, *required, *config.environment.requirements}),
        "wanted": sorted(wanted - required - {"pytest"}),
        "pins": sorted(pin for pins in read_pins(tree).values() for pin in pins),
        "extras": sorted(needs.extras) if build else [],
        "scripts": package.entry_points.get("console_scripts", {}),
        "root": config.root,
        "roots": roots if build else list(dict.fromkeys([*roots[:-1], "src", "."])),
        "recipe": build,
    }
    local = tuple(
        line[2:].partition("[")[0].rstrip("/") + "/" for line in required | wanted if line[:2] == "./"
    )
    read_by_setup = [
        _manifests(tree) if build else "",
        [e.blob for p, e in tree.entries.items() if local and p.startswith(local)],
    ]
    return Environment(
        toolchain_image="python",
        programs=("python3",),
        setup=(shlex.join(["python3", "-B", "-s", TOOL, "install", json.dumps(plan)]),),
        manifests_sha256=_digest(read_by_setup),
        variables=VARIABLES,
    )
