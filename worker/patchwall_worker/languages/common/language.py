"""A language as data, and the toolchain that follows from it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from patchwall_core.results import TestId
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import TestSource
from patchwall_worker.languages.common.cases import Case, functions, root_in
from patchwall_worker.languages.common.shipping import Shipping
from patchwall_worker.sandbox.protocol import Environment


@dataclass(frozen=True, kw_only=True)
class Language:
    image: str
    """The name of its Dockerfile."""
    programs: tuple[str, ...]
    """What bubblewrap needs of the host."""
    manifests: tuple[str, ...]
    """The names of the files that mark a project's folder."""
    suffixes: tuple[str, ...] = ()
    cases: Callable[[Node], Iterable[Case]] = lambda root: ()
    """Finds the tests in a file's syntax tree."""
    missing_dependency: re.Pattern[str]
    """What its tools say when a package is not installed."""
    variables: Mapping[str, str] = field(default_factory=dict)
    ids: tuple[re.Pattern[str], ...] = ()
    """The forms of a test's id, with groups `file`, `name` and `case`. The default is `file::name`."""


class Described(Shipping):
    language: ClassVar[Language]

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        return any(name in tree for name in cls.language.manifests)

    @classmethod
    def marks_project(cls, tree: Tree, path: str) -> bool:
        return posixpath.basename(path) in cls.language.manifests

    def setup(self, tree: Tree) -> Iterable[str]:
        """Shell commands that install the dependencies into /env."""
        return ()

    def environment(self, tree: Tree) -> Environment:
        return Environment(
            toolchain_image=self.language.image,
            programs=self.language.programs,
            setup=tuple(self.setup(tree)),
            variables=dict(self.language.variables),
        )

    def files_holding(self, tree: Tree, file: str) -> Iterable[str]:
        """The paths that the `file` of a test's id may stand for."""
        return [file]

    def identify(self, test_id: str) -> TestId:
        for form in self.language.ids:
            if found := form.fullmatch(test_id):
                parts = found.groupdict("")
                return TestId(text=test_id, **parts | {"name": parts["name"] or parts.get("file") or test_id})
        return super().identify(test_id)

    @cached_property
    def _cases_by_version(self) -> dict[tuple[str, str], dict[str, Case]]:
        return {}

    def cases_in(self, tree: Tree, path: str) -> Mapping[str, Case]:
        """By name. Each version of a file is read once, however many tests are looked up."""
        if path not in tree or not path.endswith(self.language.suffixes):
            return {}
        if (version := (path, tree.entries[path].blob)) not in self._cases_by_version:
            cases = list(self.language.cases(root_in(tree, path)))
            self._cases_by_version[version] = {case.name: case for case in reversed(cases)}
        return self._cases_by_version[version]

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        wanted = self.identify(test_id)
        for path in self.files_holding(tree, wanted.file):
            if case := self.cases_in(tree, path).get(wanted.name):
                return case.source(path)
        return None

    def with_functions(self, tree: Tree, paths: Iterable[str]) -> dict[str, str]:
        """The texts of those files that have code to run, for `Report.unused`."""
        own = (path for path in paths if path.endswith(self.language.suffixes))
        return {path: tree.text(path) for path in own if any(functions(root_in(tree, path)))}

    def lacks_dependency(self, message: str) -> bool:
        return bool(self.language.missing_dependency.search(message))
