"""Packages that the tests use, although no list of test dependencies names them."""

import re
from collections.abc import Sequence

from patchwall_core.tree import Tree
from patchwall_worker.languages.python.package import Package
from patchwall_worker.languages.python.requirements import may_serve_tests, name_of

USES = re.compile(rb"\n[ \t]*(?:import|from) +(\w+)|\b(mocker)[.,)]|\.(mark\.asyncio)\b")
WELL_KNOWN = {
    "hypothesis": "hypothesis",
    "freezegun": "freezegun",
    "time_machine": "time-machine",
    "mock": "mock",
    "pretend": "pretend",
    "parameterized": "parameterized",
    "responses": "responses",
    "pyfakefs": "pyfakefs",
    "mocker": "pytest-mock",
    "mark.asyncio": "pytest-asyncio",
}
"""Nothing is installed by an import's name alone: anyone may own a package of that name."""
MOST_FILES = 200
MOST_REMEMBERED = 10_000
_uses_by_blob: dict[str, frozenset[str]] = {}


def _uses(tree: Tree, path: str) -> frozenset[str]:
    blob = tree.entries[path].blob
    if (uses := _uses_by_blob.get(blob)) is None:
        if len(_uses_by_blob) > MOST_REMEMBERED:
            _uses_by_blob.clear()
        found = USES.findall(b"\n" + tree.read(path))
        uses = _uses_by_blob[blob] = frozenset(b"".join(groups).decode() for groups in found)
    return uses


def implied_requirements(tree: Tree, package: Package, tests: Sequence[str]) -> set[str]:
    """Well-known test libraries, and each of the project's extras that provides a module the tests import."""
    used = {name for path in tests[:MOST_FILES] if path in tree for name in _uses(tree, path)}
    used -= {"pytest", name_of(package.name).replace("-", "_")}
    spellings = {name.lower().replace("_", "-") for name in used}

    def is_imported(requirement: str) -> bool:
        name = name_of(requirement)
        forms = {name, name.partition("-")[0], name.removeprefix("python-"), name.removeprefix("py")}
        return not spellings.isdisjoint(forms)

    features = [lines for name, lines in package.extras.items() if not name.startswith(("doc", "dev", "all"))]
    lines = {line for extra in features if any(map(is_imported, extra)) for line in extra}
    lines = {
        line for line in lines if may_serve_tests(line) and name_of(line) not in ("", name_of(package.name))
    }
    return lines | {WELL_KNOWN[name] for name in used & WELL_KNOWN.keys()}
