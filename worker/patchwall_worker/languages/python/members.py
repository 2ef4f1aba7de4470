"""Packages of the repository that a project depends on. Its tests import them from the tree."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from patchwall_core.tree import Tree
from patchwall_worker.languages.python.files import text_of
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.neighbours import MANIFESTS
from patchwall_worker.languages.python.package import Package, read_package
from patchwall_worker.languages.python.pytest_config import PytestConfig

RUNS_ITS_OWN_CODE = re.compile(
    r"hooks\.custom|cmdclass|pdm_build|backend-path|\.build\]\s*script|^build ?=", re.M
)
MOVES_FILES = re.compile(r"package[-_]dir|force-include|\bsources\b(?!\])|wheel\.sources\]")


@dataclass(frozen=True)
class Member:
    folder: str
    """From the project that depends on it, such as ../lib."""
    tree: Tree

    @cached_property
    def package(self) -> Package:
        return read_package(self.tree)

    @cached_property
    def manifests(self) -> str:
        return "\n".join(text_of(self.tree, path) for path in MANIFESTS)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.tree, self.package, PytestConfig.read(self.tree))

    @property
    def roots(self) -> list[str]:
        """As in an editable install, its own top is importable only if the packages lie there."""
        return self.layout.roots[:-1] or ["."]

    @property
    def import_path(self) -> list[str]:
        return [posixpath.normpath(f"{self.folder}/{root}") for root in self.roots]
