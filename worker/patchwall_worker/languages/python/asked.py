"""`environment.requirements`, whose lines may also name the project's own files, extras and groups."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from patchwall_core.tree import Tree
from patchwall_worker.languages.python.files import table
from patchwall_worker.languages.python.package import read_package
from patchwall_worker.languages.python.requirements import Reader, may_serve_tests, name_of, read_needs

Line = TypeVar("Line", bound=str)
_INDIRECT = ("-r ", "--group ", ".[")
_OURS = ("pip", "setuptools", "wheel", "virtualenv", "pytest", "pipenv", "pipx", "flit")
_FOR_CHECKS = re.compile(r"types-.*|(mypy|flake8|pylint)-.*")


def is_indirect(line: str) -> bool:
    return line.startswith(_INDIRECT)


class Asked:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._package = tree, read_package(tree)
        self._expanded: dict[str, list[str]] = {}

    def _requirements(self, line: str) -> list[str]:
        if line not in self._expanded:
            reader = Reader(self._tree, self._package)
            if line == "--group *":
                groups = table(reader.pyproject, "dependency-groups")
                found = [each for name in groups for each in reader.group(name, set())]
            elif line.startswith("--group "):
                name = re.compile(f"^{re.escape(line.split()[-1])}$")
                found = [each for lines in reader.named(name, []).values() for each in lines]
            else:
                found = reader.extra(*self._package.extras) if line == ".[*]" else list(reader.expand([line]))
            self._expanded[line] = found
        return self._expanded[line]

    def by_manifest(self, lines: Iterable[str]) -> dict[str, list[str]]:
        """What the indirect lines stand for, under the file that says so."""
        manifest = Reader(self._tree, self._package).manifest
        found: dict[str, list[str]] = {}
        for line in filter(is_indirect, lines):
            path = line[3:].strip() if line.startswith("-r ") else manifest
            found.setdefault(path, []).extend(self._requirements(line))
        return found

    def names(self, lines: Iterable[str]) -> set[str]:
        return {name_of(each) for line in lines for each in self._requirements(line)}

    def useful(self, lines: Iterable[str], checks: str) -> list[str]:
        """Without the tools that neither the tests nor these checks' commands use."""
        words = set(re.findall(r"[\w-]+", checks))
        return [
            each
            for line in lines
            for each in self._requirements(line)
            if (name := name_of(each)) and name not in _OURS and "://" not in each
            if may_serve_tests(each) or name in words or (words and _FOR_CHECKS.fullmatch(name))
        ]

    def not_detected(self, lines: Iterable[Line], checks: str) -> Iterator[Line]:
        """Those that add a package to what is installed anyway."""
        needs = read_needs(self._tree, self._package)
        present = {
            name_of(each) for found in (needs.required, needs.wanted) for of in found.values() for each in of
        }
        for line in lines:
            if fresh := set(map(name_of, self.useful([line], checks))) - present:
                present |= fresh
                yield line
