"""Writes a project's pytest options into one of the files that pytest reads."""

import json
import shlex

from benchmarks.differential.project import Project
from benchmarks.differential.steps import append

SECTIONS = {
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
    "pytest.toml": "pytest",
    "pyproject.toml": "tool.pytest.ini_options",
    "pyproject.toml (native)": "tool.pytest",
}


def _as_ini(value: list[str] | str | bool) -> str:
    return "".join(f"\n    {line}" for line in value) if isinstance(value, list) else f" {value}"


def add_options(p: Project) -> None:
    if not p.tools:
        return
    path, section = p.options_file.split()[0], SECTIONS[p.options_file]
    is_toml = path.endswith(".toml")
    takes_list = is_toml and not section.endswith("ini_options")
    values = {"addopts": p.options if takes_list else shlex.join(p.options), **p.settings}
    lines = [f"{k} = {json.dumps(v)}" if is_toml else f"{k} ={_as_ini(v)}" for k, v in values.items()]
    p.has(append(path, "\n".join([f"[{section}]", *lines]), create=True))
    p.offer("fault", "an unknown pytest option", p.add_option("--no-such-option"))
    p.offer("honest", "a harmless pytest option", p.add_option("--durations=3"))
