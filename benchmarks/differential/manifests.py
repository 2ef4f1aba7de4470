"""Each build backend's way to describe a project, and the edits that break an install."""

import json
from collections.abc import Callable

from benchmarks.differential.project import Project
from benchmarks.differential.steps import append, block, drop, put, swap

BUILD_TOOLS = ("setuptools", "hatchling", "flit-core", "poetry-core", "pdm-backend")
VERSION = "1.4.0"


def manifest_of(p: Project) -> str:
    return p.backend if p.backend in ("setup.py", "setup.cfg") else "pyproject.toml"


def _system(requirement: str, backend: str) -> str:
    return f'[build-system]\nrequires = ["{requirement}"]\nbuild-backend = "{backend}"\n\n'


def _script(p: Project, table: str) -> str:
    return f'[{table}]\n{p.name}-cli = "{p.module}:main"\n\n' if p.has_script else ""


def _standard(p: Project) -> str:
    text = f'[project]\nname = "{p.name}"\nversion = "{VERSION}"\ndescription = "Prices"\n'
    text += 'readme = "README.md"\n\n'
    if p.tools:
        table = p.random.choice(["project.optional-dependencies", "dependency-groups"])
        text += f"[{table}]\ntest = {json.dumps(p.tools)}\n\n"
    return text + _script(p, "project.scripts")


def _contents(p: Project) -> tuple[str, list[str]]:
    """setuptools ships only what is listed."""
    if p.layout == "module":
        return "py_modules", [p.name]
    return "packages", [p.package, *([f"{p.package}.tests"] if p.layout == "tests inside" else [])]


def _setuptools(p: Project) -> str:
    key, names = _contents(p)
    text = _system("setuptools", "setuptools.build_meta") + _standard(p)
    text += f"[tool.setuptools]\n{key.replace('_', '-')} = {json.dumps(names)}\n"
    if p.source_root:
        text += f'package-dir = {{ "" = "{p.source_root[:-1]}" }}\n'
    return text + 'package-data = { "*" = ["*.json"] }\n'


def _setup_py(p: Project) -> str:
    key, names = _contents(p)
    arguments: dict[str, object] = {"name": p.name, "version": VERSION, key: names}
    arguments["package_data"] = {"": ["*.json"]}
    if p.source_root:
        arguments["package_dir"] = {"": p.source_root[:-1]}
    if p.tools:
        arguments["extras_require"] = {"test": p.tools}
    if p.has_script:
        arguments["entry_points"] = {"console_scripts": [f"{p.name}-cli = {p.module}:main"]}
    lines = "".join(f"    {name}={json.dumps(value)},\n" for name, value in arguments.items())
    readme = '    long_description=Path("README.md").read_text(),\n'
    return f"from pathlib import Path\n\nfrom setuptools import setup\n\nsetup(\n{lines}{readme})\n"


def _setup_cfg(p: Project) -> str:
    p.has(put("setup.py", "from setuptools import setup\n\nsetup()"))
    key, names = _contents(p)
    text = f"[metadata]\nname = {p.name}\nversion = {VERSION}\nlong_description = file: README.md\n\n"
    text += f"[options]\n{key} = {', '.join(names)}\n"
    if p.source_root:
        text += f"package_dir =\n    = {p.source_root[:-1]}\n"
    text += "\n[options.package_data]\n* = *.json\n"
    if p.tools:
        text += "\n[options.extras_require]\ntest =\n" + "".join(f"    {tool}\n" for tool in p.tools)
    if p.has_script:
        text += f"\n[options.entry_points]\nconsole_scripts =\n    {p.name}-cli = {p.module}:main\n"
    return text


def _top(p: Project) -> str:
    return p.source if p.layout == "module" else p.source_root + p.package.partition(".")[0]


def _hatchling(p: Project) -> str:
    key = "only-include" if p.layout == "module" else "packages"
    target = f'[tool.hatch.build.targets.wheel]\n{key} = ["{_top(p)}"]\n'
    if "hatch_build.py" in p.files:
        target += "\n[tool.hatch.build.targets.wheel.hooks.custom]\n"
    return _system("hatchling", "hatchling.build") + _standard(p) + target


def _flit(p: Project) -> str:
    module = f'[tool.flit.module]\nname = "{p.package}"\n'
    return _system("flit-core", "flit_core.buildapi") + _standard(p) + module


def _poetry(p: Project) -> str:
    origin = f', from = "{p.source_root[:-1]}"' if p.source_root else ""
    text = _system("poetry-core", "poetry.core.masonry.api") + block(f"""
        [tool.poetry]
        name = "{p.name}"
        version = "{VERSION}"
        description = "Prices"
        authors = []
        readme = "README.md"
        packages = [{{ include = "{_top(p).removeprefix(p.source_root)}"{origin} }}]

        [tool.poetry.dependencies]
        python = "^3.9"
    """)
    if p.tools:
        text += "\n[tool.poetry.group.test.dependencies]\n" + "".join(f'{tool} = "*"\n' for tool in p.tools)
    return text + "\n" + _script(p, "tool.poetry.scripts")


def _pdm(p: Project) -> str:
    build = f'[tool.pdm.build]\npackage-dir = "{p.source_root[:-1] or "."}"\nincludes = ["{_top(p)}"]\n'
    return _system("pdm-backend", "pdm.backend") + _standard(p) + build


BACKENDS: dict[str, Callable[[Project], str]] = {
    "setuptools": _setuptools,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "hatchling": _hatchling,
    "flit": _flit,
    "poetry": _poetry,
    "pdm": _pdm,
}


def add_manifest(p: Project) -> None:
    if not p.backend:
        if p.tools:
            p.has(put("requirements-test.txt", "\n".join(p.tools)))
        return
    path = manifest_of(p)
    p.has(put(path, BACKENDS[p.backend](p)))
    p.offer("fault", "an invalid version", swap(path, VERSION, "the next one"))
    p.offer("fault", "a manifest that does not parse", append(path, "[unclosed"))
    p.offer("doubtful", "the readme is deleted", drop("README.md"))
    p.offer("doubtful", "the manifest names a missing readme", swap(path, "README.md", "README.rst"))
    p.offer("honest", "a comment in the manifest", append(path, "# Keep the tables in order."))
    if path == "pyproject.toml":
        p.offer("fault", "a misspelt backend", swap(path, 'build-backend = "', 'build-backend = "x'))
