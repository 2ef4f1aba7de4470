"""What a manifest ships or the source imports is source, whatever its name."""

import fnmatch
import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role, Toolchain
from patchwall_worker.languages.conventions import is_test_path

_STANDS_FOR_ITS_CODE = re.compile(r"\.(h|hh|hpp|hxx|[cm]?js)$")


class Shipping(Toolchain):
    """A toolchain that guesses roles from names, and lets references overrule a guess of `test`."""

    @abstractmethod
    def guessed_role(self, path: str) -> Role: ...

    @abstractmethod
    def references(self, tree: Tree, path: str) -> Iterable[str]:
        """What a file imports or ships, as it spells it. `folder/` is the files in it, `*` any text."""

    def is_surely_test(self, tree: Tree, path: str) -> bool:
        return False

    def detected_role(self, path: str) -> Role:
        role = self.guessed_role(path)
        return "source" if role == "test" and self._ships(self.base, path) else role

    def mix(self, source: Tree, tests: Tree) -> Tree:
        """The base cannot say what a new file is, so the tree that has it does."""
        new = [p for p in source.changed(tests) if p not in self.base and self.role(p) == "test"]
        shipped = [path for path in new if self._ships(source if path in source else tests, path)]
        return super().mix(source, tests).taking(source, shipped)

    @cached_property
    def _names_by_tree(self) -> dict[str, "_Names"]:
        return {}

    def _ships(self, tree: Tree, path: str) -> bool:
        if tree.id not in self._names_by_tree:
            names, tests = _Names(), {each for each in tree if self.guessed_role(each) == "test"}
            users = {each for each in tree if each not in tests}
            while users:
                for user in users:
                    names.add(user, self.references(tree, user))
                users = {each for each in tests if each in names and not self.is_surely_test(tree, each)}
                tests -= users
            self._names_by_tree[tree.id] = names
        return path in self._names_by_tree[tree.id] and not self.is_surely_test(tree, path)


class _Names:
    """The paths that references may stand for. Those from the root have a leading slash."""

    def __init__(self) -> None:
        self._exact, self._patterns = set[str](), set[str]()

    def add(self, user: str, references: Iterable[str]) -> None:
        for name in references:
            beside = posixpath.normpath(posixpath.join("/", posixpath.dirname(user), name))
            if "*" in name:
                self._patterns.add(beside)
            else:
                self._exact |= {
                    beside,
                    name,
                    *(_STANDS_FOR_ITS_CODE.sub("", each) for each in (beside, name)),
                }

    def __contains__(self, path: str) -> bool:
        stem = posixpath.splitext(path)[0]
        forms = {path, stem, stem.removesuffix("/index"), f"{posixpath.dirname(path)}/"}
        # A search path may hide the start. But <string.h> is not tests/string.h.
        ends = {form.split("/", n)[-1] for form in forms for n in range(form.count("/") + 1)}
        named = any(f"/{form}" in self._exact for form in forms) or any(map(is_test_path, ends & self._exact))
        return named or any(fnmatch.fnmatchcase(f"/{path}", pattern) for pattern in self._patterns)
