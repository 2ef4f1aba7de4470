"""The plan for setting an environment up. Projects that need the same packages get the same plan."""

import hashlib
import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from patchwall_core.config import Config
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python import django, poetry, sessions
from patchwall_worker.languages.python.asked import Asked, is_indirect
from patchwall_worker.languages.python.files import Table, string, strings, table, text_of
from patchwall_worker.languages.python.implied import implied_requirements
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.members import MOVES_FILES, RUNS_ITS_OWN_CODE, Member
from patchwall_worker.languages.python.package import Package, read_package
from patchwall_worker.languages.python.pytest_config import PytestConfig
from patchwall_worker.languages.python.requirements import Needs, name_of, read_needs, read_pins
from patchwall_worker.runners.pytest import TOOL
from patchwall_worker.sandbox.protocol import WORK, Environment

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.10", "3.9", "3.8", "3.15")
"""Those that the runner supports, in the order in which they are tried."""
PYTEST = "pytest>=7"
NATIVE = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f90")
COMPILES = re.compile(r"ext[_-]modules|cffi_modules|rust_extensions|maturin|mesonpy|scikit.build|[Cc]ython")
HOOKS = re.compile(r"\.hooks\b|use_scm_version|setup_requires|pdm_build|backend-path|\.build\]\s*script")
INSTALLABLE = re.compile(r"^\[(project|build-system|tool\.poetry)\]", re.M)
VERSION_FROM_TAGS = re.compile(r"setuptools[_-]scm|hatch-vcs|dynamic-versioning|flit[_-]scm|\"scm\"|\bpbr\b")
LISTS = (".txt", ".in", ".json", ".toml", ".cfg", ".yaml", ".yml")
"""Files from which a manifest may compute its dependencies."""
PYTEST_NEEDS = {"pytest", "pluggy", "iniconfig", "packaging", "pygments", "tomli", "exceptiongroup"}
NO_PART_OF_A_BUILD = re.compile(
    r"black|ruff|isort|flake8|pylint|pydocstyle|codespell|bandit|pyright|towncrier|coverage|pytest"
)
VARIABLES = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}


def _manifests(tree: Tree) -> str:
    return "\n".join(text_of(tree, path) for path in ("pyproject.toml", "setup.py", "setup.cfg"))


def _read_by_a_build(tree: Tree) -> list[str]:
    """A new setting for a linter must not cost a new environment, and with it a new baseline and map."""
    project = parse_toml(text_of(tree, "pyproject.toml"))
    tools = {
        name: it for name, it in table(project, "tool").items() if not NO_PART_OF_A_BUILD.fullmatch(name)
    }
    return [repr(project | {"tool": tools}), text_of(tree, "setup.py"), text_of(tree, "setup.cfg")]


def _compiles(tree: Tree) -> bool:
    sources = (path for path in tree if path.endswith(NATIVE) and not path.startswith(("tests/", "docs/")))
    return bool(COMPILES.search(_manifests(tree))) and any(sources)


def is_tied_to_git(tree: Tree) -> bool:
    return bool(VERSION_FROM_TAGS.search(_manifests(tree)))


def version_of(tree: Tree, package: Package, tagged: str | None) -> str:
    released = re.search(r"^Version: (.+)", text_of(tree, "PKG-INFO"), re.M)
    declared = "" if tagged and is_tied_to_git(tree) else package.version
    for candidate in (declared, tagged and _from_tag(tagged), released and released[1]):
        try:
            return str(Version(candidate or ""))
        except InvalidVersion:
            continue
    return "0.0.0"


def _from_tag(described: str) -> str:
    """Of `git describe`. The count of commits is left out, so that later commits share the environment."""
    tag, is_past = re.subn(r"-\d+-g[0-9a-f]+$", "", described)
    version = re.sub(r"^.*?(?=\d+\.\d)", "", tag, count=1)
    release = re.fullmatch(r"([\d.]+\.)(\d{1,9})", version) if is_past else None
    return f"{release[1]}{int(release[2]) + 1}.dev0" if release else version


def _build_system(tree: Tree) -> Table:
    return table(parse_toml(text_of(tree, "pyproject.toml")), "build-system")


def recipe(base: Tree, tree: Tree, package: Package, tagged: str | None) -> dict[str, Any] | None:
    """How to build the tree's wheel. None if the base is no package."""
    if "setup.py" not in base and not INSTALLABLE.search(text_of(base, "pyproject.toml")):
        return None
    system, compiles = _build_system(tree), _compiles(tree)
    new = set(build_requirements(tree)) - set(build_requirements(base))
    is_plain = (
        package.version and "pytest11" not in package.entry_points and not HOOKS.search(_manifests(tree))
    )
    return {
        "backend": string(system, "build-backend") or "setuptools.build_meta:__legacy__",
        "backend_path": strings(system, "backend-path"),
        "requires": strings(system, "requires") or ["setuptools", "wheel"],
        "newly_requires": sorted(name_of(line) for line in new if ";" not in line and name_of(line)),
        "version": version_of(tree, package, tagged),
        "essential": compiles or bool(new),
        "computes": compiles or package.computed or not is_plain,
        "tree": tree.id if compiles else "",
    }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def accepts(constraint: str, version: str) -> bool:
    try:
        return version in SpecifierSet(constraint)
    except InvalidSpecifier:
        return poetry.allows(constraint, version)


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
        fitting = [v for v in PYTHONS if any(accepts(package.python, f"{v}.{patch}") for patch in range(30))]
    except ValueError:
        return [], ""
    if not fitting:
        raise EnvironmentFailed(
            f"The project asks for Python {package.python}, and the runner supports 3.8 to {PYTHONS[-1]}.",
            "Set environment.python to the version to use, or set environment.image and test.command.",
        )
    # Bounds that only rule out versions older than ours must not keep projects from sharing an environment.
    return ([], "") if set(PYTHONS[:4]) <= set(fitting) else (fitting, f"The project ({package.python})")


def dependencies(tree: Tree, asked: Sequence[str] = ()) -> dict[str, str]:
    package = read_package(tree)
    needs, found = read_needs(tree, package), dict[str, set[str]]()
    building = {"pyproject.toml": [f"build: {line}" for line in build_requirements(tree)]}
    further = Asked(tree).by_manifest(asked) if asked else {}
    for source in (needs.required, needs.wanted, needs.constraints, read_pins(tree), building, further):
        for path, lines in source.items():
            found.setdefault(path, set()).update(line for line in lines if line != "pytest")
    return {path: "\n".join(sorted(lines)) for path, lines in found.items() if lines}


def members(tree: Tree, needs: Needs) -> list[Member]:
    return [Member(folder, tree.at(folder)) for folder in sorted(needs.members)]


def is_made_by_its_build(member: Member) -> bool:
    """Its wheel is built at set-up alone, so what the build makes stays as the base has it."""
    return _compiles(member.tree) or bool(RUNS_ITS_OWN_CODE.search(member.manifests))


def _member_plan(member: Member, extras: set[str], tagged: str | None) -> dict[str, Any]:
    package = member.package
    build = recipe(member.tree, member.tree, package, tagged)
    needs_wheel = build and (build["computes"] or MOVES_FILES.search(member.manifests))
    return {
        "folder": member.folder,
        "roots": member.roots,
        "extras": sorted(extras),
        "name": name_of(package.name),
        "computed": package.computed,
        "recipe": build | {"computes": True} if build and needs_wheel else None,
        "metadata": package.metadata_files(version_of(member.tree, package, tagged)),
        "reads": _digest([member.manifests, is_made_by_its_build(member) and member.tree.id])
        if needs_wheel
        else "",
    }


def requirement_names(tree: Tree, needs: Needs, config: Config) -> set[str]:
    lines = [line for source in (needs.required, needs.wanted) for each in source.values() for line in each]
    asked = Asked(tree).names(config.environment.requirements)
    return asked.union(map(name_of, (*lines, *PytestConfig.read(tree).plugins())))


def packages(tree: Tree, layout: Layout, config: Config) -> dict[str, list[str]]:
    """The part of a plan that says what to install."""
    package = read_package(tree)
    needs = read_needs(tree, package)
    required = {line for lines in needs.required.values() for line in lines}
    wanted = {line for lines in needs.wanted.values() for line in lines}
    declared = set(map(name_of, required | wanted))
    implied = implied_requirements(tree, package, layout.test_modules).union(
        PytestConfig.read(tree).plugins()
    )
    wanted.update(line for line in implied if name_of(line) not in declared)
    asked = config.environment.requirements
    checks = " ".join(check.command or "" for check in config.checks.values() if check.enabled)
    wanted.update(Asked(tree).useful(filter(is_indirect, asked), checks))
    # Another package may bring a release of one that the tree holds. Our runner needs those of pytest.
    held = {name_of(each.package.name) for each in members(tree, needs)}
    held = held | {name_of(package.name)} if config.test.command else held - PYTEST_NEEDS
    listed = {
        "required": {PYTEST, *required, *(line for line in asked if not is_indirect(line))},
        "wanted": wanted - required - {"pytest"},
        "pins": {pin for pins in (read_pins(tree) | needs.constraints).values() for pin in pins},
    }
    if any(_rules_out_our_pytest(line) for lines in listed.values() for line in lines):
        listed = {key: set(map(_for_pytest_7, lines)) for key, lines in listed.items()}
    return {key: sorted(lines) for key, lines in listed.items()} | {"held": sorted(held - {""})}


def _rules_out_our_pytest(line: str) -> bool:
    bounds = re.fullmatch(r"pytest\s*([<>=~!][^;]*)", line, re.I)
    return bool(bounds and re.search(r"(==|~=|<=?)\s*[1-6]\b|<\s*7(\.0)*\s*(,|$)", bounds[1]))


def _for_pytest_7(line: str) -> str:
    """The oldest pytest that the runner can use is the nearest to the project's. What it loads has to fit."""
    if (name := name_of(line)) == "pytest":
        return f"{PYTEST},<8"
    is_tied = name.startswith("pytest-") or name in (*PYTEST_NEEDS, "py", "coverage")
    return re.sub(r"[<>=~!][^;]*", "", line, count=1) if is_tied and re.match(r"[^;@]*[<=]", line) else line


def build_requirements(tree: Tree) -> list[str]:
    return strings(_build_system(tree), "requires")


def environment(base: Tree, tree: Tree, layout: Layout, config: Config, tagged: str | None) -> Environment:
    package, roots = read_package(tree), layout.roots
    # Otherwise each release would need a new environment, and a new baseline with it.
    needs, build = (
        read_needs(tree, package),
        recipe(base, tree, package, tagged if is_tied_to_git(tree) else None),
    )
    computes = bool(build and build["computes"])
    if build and not computes:  # Nothing of it is built in the set-up, so other projects can share that.
        build = {key: build[key] for key in ("requires", "essential", "computes", "tree")}
    pythons, asked_by = _pythons(tree, package, config)
    listed, used = packages(tree, layout, config), members(tree, needs)
    plan = {
        "pythons": pythons,
        "python_asked_by": asked_by,
        **listed,
        "extras": sorted(needs.extras) if computes else [],
        "scripts": package.entry_points.get("console_scripts", {}),
        "root": config.root,
        "roots": roots if computes else list(dict.fromkeys([*roots[:-1], "src", "."])),
        "recipe": build,
        "members": [_member_plan(each, needs.members[each.folder], tagged) for each in used],
    }
    local = tuple(
        line[2:].partition("[")[0] for line in listed["required"] + listed["wanted"] if line[:2] == "./"
    )
    manifests = _manifests(tree) if computes else ""
    named = set(re.findall(r"[\w./-]+", manifests))
    read_by_setup = [
        _read_by_a_build(tree) if computes else "",
        [tree.entries[p].blob for p in sorted(named) if package.computed and p in tree and p.endswith(LISTS)],
        [e.blob for p, e in tree.entries.items() if local and p.startswith(local)],
    ]
    variables = sessions.variables(tree, posixpath.join(WORK, config.root).rstrip("/"))
    if "pytest-django" in requirement_names(tree, needs, config):
        variables = django.settings_for_pytest(tree) | variables
    return Environment(
        toolchain_image="python",
        programs=("python3",),
        setup=(shlex.join(["python3", "-B", "-s", TOOL, "install", json.dumps(plan)]),),
        manifests_sha256=_digest(read_by_setup),
        variables=variables | VARIABLES,
    )
