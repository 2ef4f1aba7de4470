"""What a project says about itself as a package, read without running any of it."""

import ast
import fnmatch
import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from packaging.utils import canonicalize_name

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python import poetry
from patchwall_worker.languages.python.files import (
    Table,
    module_of,
    parse_ini,
    string,
    strings,
    table,
    text_of,
    value_at,
)

COMPUTED = object()


@dataclass
class Package:
    name: str = ""
    version: str = ""
    python: str = ""
    """The versions that it accepts."""
    requires: list[str] = field(default_factory=list)
    extras: dict[str, list[str]] = field(default_factory=dict)
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    """Where it says that its packages are."""
    ships: list[str] = field(default_factory=list)
    """Patterns for the packages that it ships. One that starts with `!` leaves some out."""
    computed: bool = False
    """Only running its build tells its dependencies or entry points."""

    def is_shipped(self, package: str) -> bool:
        heads = [re.split(r"[./]", pattern.lstrip("./"))[0] for pattern in self.ships]
        matching = [head for head in heads if fnmatch.fnmatchcase(package, head.removeprefix("!"))]
        return bool(matching) and not any(head.startswith("!") and head != "!*" for head in matching)

    def metadata_files(self, version: str) -> dict[str, str]:
        """The least that stands in for a wheel's, where none can be built."""
        if not re.fullmatch(r"[\w.-]+", self.name, re.A):
            return {}
        folder = f"{canonicalize_name(self.name).replace('-', '_')}-0.dist-info"
        fields = [("Metadata-Version", "2.1"), ("Name", self.name), ("Version", version)]
        groups = (
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in self.entry_points.items()
        )
        return {
            f"{folder}/METADATA": "".join(f"{key}: {value}\n" for key, value in fields),
            f"{folder}/entry_points.txt": "\n".join(groups),
        }


def read_package(tree: Tree) -> Package:
    pyproject = parse_toml(text_of(tree, "pyproject.toml"))
    package = _from_setuptools(_setup_cfg(parse_ini(text_of(tree, "setup.cfg"))) | _setup_py(tree))
    if legacy := table(pyproject, "tool", "poetry"):
        package.name, package.version = string(legacy, "name"), string(legacy, "version")
        package.python = string(legacy, "dependencies", "python")
        package.requires = poetry.requirements(table(legacy, "dependencies"))
        package.extras = poetry.extras(legacy)
        package.entry_points = _entry_points(table(legacy, "plugins"), table(legacy, "scripts"))
    if flit := table(pyproject, "tool", "flit", "metadata"):
        package.name = string(flit, "dist-name") or string(flit, "module")
        package.requires, package.extras = strings(flit, "requires"), _extras(flit.get("requires-extra"))
    if project := table(pyproject, "project"):
        _apply_project(package, project)
    package.folders += _declared_folders(table(pyproject, "tool"))
    package.ships += _declared_packages(table(pyproject, "tool"))
    return package


def _apply_project(package: Package, project: Table) -> None:
    package.name = string(project, "name") or package.name
    package.version = string(project, "version") or package.version
    package.python = string(project, "requires-python") or package.python
    package.requires = strings(project, "dependencies") or package.requires
    package.extras |= _extras(project.get("optional-dependencies"))
    package.entry_points |= _entry_points(table(project, "entry-points"), table(project, "scripts"))
    dynamic = {"dependencies", "optional-dependencies", "entry-points", "scripts"}
    package.computed |= not dynamic.isdisjoint(strings(project, "dynamic"))


def _extras(value: Any) -> dict[str, list[str]]:
    return {canonicalize_name(name): strings(lines) for name, lines in table(value).items()}


def _entry_points(groups: Table, scripts: Table) -> dict[str, dict[str, str]]:
    found = {}
    for group, entries in (groups | ({"console_scripts": scripts} if scripts else {})).items():
        pairs = table(entries) or dict(line.partition("=")[::2] for line in strings(entries))
        found[group] = {name.strip(): string(target) for name, target in pairs.items() if string(target)}
    return found


def _declared_folders(tool: Table) -> list[str]:
    folders = [string(tool, "setuptools", "package-dir", ""), string(tool, "pdm", "build", "package-dir")]
    folders += strings(tool, "setuptools", "packages", "find", "where")
    folders += [string(tool, "maturin", "python-source"), string(tool, "uv", "build-backend", "module-root")]
    for build in (table(tool, "hatch", "build"), table(tool, "hatch", "build", "targets", "wheel")):
        folders += [*map(posixpath.dirname, strings(build, "packages")), *strings(build, "sources")]
    included = value_at(tool, "poetry", "packages")
    return folders + [string(each, "from") for each in (included if isinstance(included, list) else ())]


def _declared_packages(tool: Table) -> list[str]:
    names = strings(tool, "setuptools", "packages") + _found(value_at(tool, "setuptools", "packages", "find"))
    for build in (table(tool, "hatch", "build"), table(tool, "hatch", "build", "targets", "wheel")):
        names += [name for key in ("packages", "include", "only-include") for name in strings(build, key)]
    names += [string(tool, "flit", "module", "name"), *strings(tool, "pdm", "build", "includes")]
    included = value_at(tool, "poetry", "packages")
    return names + [string(each, "include") for each in (included if isinstance(included, list) else ())]


def _found(search: Any) -> list[str]:
    """The arguments of setuptools' search for packages, as patterns."""
    left_out = [f"!{name}" for name in strings(search, "exclude")]
    return (strings(search, "include") or ["*"]) + left_out if isinstance(search, dict) else []


def _setup_cfg(sections: Table) -> Table:
    """Its contents as the arguments of setup()."""
    given = {
        key.replace("-", "_"): v for s in ("metadata", "options") for key, v in table(sections, s).items()
    }
    arguments = {k: COMPUTED if string(v).startswith(("file:", "attr:")) else v for k, v in given.items()}
    folders = {k.strip(): v for k, _, v in (line.partition("=") for line in strings(given, "package_dir"))}
    named = string(given, "packages")
    is_search = named.startswith("find")
    return arguments | {
        "package_dir": {"": string(sections, "options.packages.find", "where")} | folders,
        "packages": _found(table(sections, "options.packages.find"))
        if is_search
        else re.findall(r"[\w.]+", named),
        "extras_require": table(sections, "options.extras_require"),
        "entry_points": table(sections, "options.entry_points"),
    }


def _setup_py(tree: Tree) -> Table:
    return _setup_arguments(module) if (module := module_of(tree, "setup.py")) else {}


@lru_cache(maxsize=8)
def _setup_arguments(module: ast.Module) -> Table:
    nodes = list(ast.walk(module))
    stores = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    # A name whose items or methods are used may have been changed since it was assigned.
    stores += [
        n.value.id
        for n in nodes
        if isinstance(n, ast.Attribute | ast.Subscript) and isinstance(n.value, ast.Name)
    ]
    constants = {
        node.targets[0].id: node.value
        for node in module.body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        if stores.count(node.targets[0].id) == 1
    }
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", "")) == "setup":
            return {keyword.arg or "**": _literal(keyword.value, constants) for keyword in node.keywords}
    return {"**": COMPUTED}


def _literal(node: ast.expr, constants: dict[str, ast.expr]) -> Any:
    if isinstance(node, ast.Call) and re.search(r"\bfind_(namespace_)?packages$", ast.unparse(node.func)):
        given = dict(zip(("where", "exclude", "include"), node.args, strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
        return _found({key: _literal(value, constants) for key, value in given.items()})
    try:
        return ast.literal_eval(constants.get(node.id, node) if isinstance(node, ast.Name) else node)
    except (ValueError, TypeError, RecursionError):
        return COMPUTED


def _from_setuptools(arguments: Table) -> Package:
    extras = table(arguments, "extras_require")
    decisive = ("**", "name", "install_requires", "extras_require", "entry_points")
    return Package(
        name=string(arguments, "name"),
        version=string(arguments, "version"),
        python=string(arguments, "python_requires"),
        requires=strings(arguments, "install_requires"),
        extras=_extras({"test": arguments.get("tests_require")} | extras),
        entry_points=_entry_points(table(arguments, "entry_points"), {}),
        folders=[string(arguments, "package_dir", "")],
        ships=strings(arguments, "packages"),
        computed=any(arguments.get(key) is COMPUTED for key in decisive)
        or any(":" in name for name in extras),
    )
