"""The other names that a test goes by: unittest's, its bare name, its docstring, or an id cut short."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from patchwall_core.tree import Tree
from patchwall_worker.project import Project

_UNITTEST = re.compile(r"(\w+) \(([\w.]+?)(?:\.\1)?\)")
_DOCSTRING = re.compile(r"""\)[^\n]*:\s*[ru]?(\"{3}|'{3})\s*(.+?)\s*(?:\1|$)""", re.M)


class Spellings:
    def __init__(self, ids: Sequence[str], project: Project, tree: Tree) -> None:
        self._tests, self._project, self._tree = {i: project.identify(i) for i in ids}, project, tree

    def ids_of(self, name: str) -> list[str]:
        if name in self._tests:
            return [name]
        if name.count("[") > name.count("]"):  # A log's parser cut it at a space among its parameters.
            return [test_id for test_id in self._tests if test_id.startswith(name)]
        if match := _UNITTEST.fullmatch(name):
            ending = f".{match[2]}.{match[1]}"
            return [
                i
                for i in self._by_name.get(match[1], ())
                if _dotted(self._tests[i].function).endswith(ending)
            ]
        return self._by_name.get(name) or self._by_docstring.get(name, [])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for test in self._tests.values():
            for name in {test.function, test.name.rpartition(".")[2]}:
                found[name].append(test.text)
        return found

    @cached_property
    def _by_docstring(self) -> dict[str, list[str]]:
        """Verbose unittest prints a docstring's first line in place of the name."""
        found = defaultdict(list)
        for test_id in self._tests:
            source = self._project.test_source(self._tree, test_id)
            if source and (match := _DOCSTRING.search(source.text)):
                found[match[2]].append(test_id)
        return found


def _dotted(function: str) -> str:
    return "." + re.sub(r"(?:/__init__)?\.py::|::|/", ".", function)
