"""The bytecode of a patch's files, so that the runs of one stage compile each file once."""

import json
from collections.abc import Iterable
from contextlib import suppress

from patchwall_core.tree import Entry, Tree


class Compiled:
    """It is opaque here, and goes back only to the same job, in a tree that holds the same file."""

    def __init__(self, environment: str | None = None) -> None:
        self.environment = environment
        self._codes: dict[tuple[str, Entry | None], list[str]] = {}
        self.harmless: set[tuple[str, ...]] = set()
        """Changes that were seen to leave the base's wheel good."""

    def has(self, tree: Tree, path: str) -> bool:
        return (path, tree.entries.get(path)) in self._codes

    def learn(self, tree: Tree, report: bytes) -> None:
        """A build writes its first line before any of the repository's code runs."""
        with suppress(ValueError):
            for path, code in json.loads(report.partition(b"\n")[0]).items():
                self._codes[path, tree.entries[path]] = code

    def of(self, tree: Tree, paths: Iterable[str]) -> list[list[str]]:
        return [self._codes[path, tree.entries[path]] for path in paths if self.has(tree, path)]
