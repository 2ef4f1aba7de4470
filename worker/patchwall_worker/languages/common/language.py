"""A language as data, and the toolchain that follows from it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import TestSource
from patchwall_worker.languages.common.cases import Case, root_in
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
    suffixes: tuple[str, ...]
    cases: Callable[[Node], Iterable[Case]]
    """Finds the tests in a file's syntax tree."""
    missing_dependency: re.Pattern[str]
    """What its tools say when a package is not installed."""
    variables: Mapping[str, str] = field(default_factory=dict)


class Described(Shipping):
    language: ClassVar[Language]

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        return any(name in tree for name in cls.language.manifests)

    def setup(self, tree: Tree) -> Sequence[str]:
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

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        wanted = self.identify(test_id)
        paths = (p for p in self.files_holding(tree, wanted.file) if p.endswith(self.language.suffixes))
        found = ((case, path) for path in paths for case in self.language.cases(root_in(tree, path)))
        return next((case.source(path) for case, path in found if case.name == wanted.name), None)

    def lacks_dependency(self, message: str) -> bool:
        return bool(self.language.missing_dependency.search(message))
