"""The Python packages that a patch adds. Only wheels are taken, since building runs a package's code."""

import json
import shlex

from packaging.requirements import InvalidRequirement, Requirement

from patchwall_core.config import Config
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Additions
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python import plan
from patchwall_worker.languages.python.files import table, text_of
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.package import read_package
from patchwall_worker.languages.python.requirements import name_of, read_needs
from patchwall_worker.runners.pytest import TOOL
from patchwall_worker.sandbox.protocol import ENV, Addition

_MOST_COMMAND_BYTES = 100_000
"""Linux takes no longer argument than 128 KiB."""
_SOURCES = (("uv", "sources"), ("uv", "index"), ("poetry", "source"), ("pdm", "source"))
_ARCHIVES = (
    ".whl",
    ".zip",
    ".gz",
    ".tar",
    ".tgz",
    ".tbz",
    ".txz",
    ".bz2",
    ".xz",
    ".zst",
    ".lz",
    ".lzma",
    ".tlz",
)
_COMPILE = f"{ENV}/bin/python -I -m compileall -qq -j0 {ENV}/lib/python*/site-packages || true"


def additions(base: Tree, tree: Tree, layout: Layout, config: Config) -> Additions | None:
    before, after = (_lists(each, layout, config) for each in (base, tree))
    new = {key: [line for line in lines if line not in before[key]] for key, lines in after.items()}
    added = list(dict.fromkeys(line for lines in new.values() for line in lines))
    if foreign := [line for line in added if not _is_from_an_index(line)]:
        return Additions(added, obstacle=f"`{one_line(foreign[0])}` is not a package of the base's indexes.")
    if any(source not in _sources(base) for source in _sources(tree)):
        return Additions(added, obstacle="It names a new index, address or folder to take packages from.")
    removed = (
        set(map(name_of, before["lines"])) - set(map(name_of, after["lines"])) - {"", *plan.PYTEST_NEEDS}
    )
    if not (added or removed):
        return None
    order = {
        "new": new,
        "kept": {key: [line for line in after[key] if line in before[key]] for key in ("lines", "pins")},
        "removed": sorted(removed),
        "held": plan.packages(base, layout, config)["held"],
    }
    command = shlex.join(["python3", "-B", "-S", TOOL, "add", json.dumps(order)])
    if len(command) > _MOST_COMMAND_BYTES:
        return Additions(added, obstacle="Its list of packages is too long.")
    return Additions(added, Addition(download=(command,), install=(_COMPILE,)))


def _lists(tree: Tree, layout: Layout, config: Config) -> dict[str, dict[str, None]]:
    listed = plan.packages(tree, layout, config)
    return {
        "lines": dict.fromkeys(listed["required"] + listed["wanted"]),
        "pins": dict.fromkeys(listed["pins"]),
        "build": dict.fromkeys(plan.build_requirements(tree)),
    }


def _is_from_an_index(line: str) -> bool:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return False
    return line.isprintable() and not (requirement.url or requirement.name.lower().endswith(_ARCHIVES))


def _sources(tree: Tree) -> list[object]:
    tool = table(parse_toml(text_of(tree, "pyproject.toml")), "tool")
    found: list[object] = list(read_needs(tree, read_package(tree)).members)
    for value in (table(tool, name).get(key) for name, key in _SOURCES):
        found += value if isinstance(value, list) else table(value).items()
    return found
