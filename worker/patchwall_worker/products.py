"""Which runs of tests can do without a new build, since they use only the source."""

from dataclasses import dataclass, replace
from typing import Self

from patchwall_core.maps import ANYTHING, SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.runners.requests import TestRequest


@dataclass(frozen=True)
class ProductUse:
    """A map counts the use of a build's product among what cannot be watched, as it does another process."""

    context: StageContext
    files: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()
    """Those of the `files` of tests that may use a product."""

    def as_in(self, patched: TestMap | None) -> Self:
        """`patched` is the base's map, with what the patch's run has added."""
        if not patched or patched.obstacle or not self.context.project.runner.sees_products:
            return self
        unseen = patched.users(ANYTHING)
        users = patched.files if unseen & SHARED else patched.named(unseen)
        return replace(self, files=frozenset(patched.files), users=frozenset(users))

    def narrowed(self, tree: Tree, request: TestRequest) -> TestRequest:
        """Hidden and generated tests make a tree of which the map knows nothing."""
        if not self.files or request.plain:
            return request
        base, patched = self.context.base, self.context.patched
        is_known = all(tree.entries.get(path) == base.entries.get(path) for path in patched.changed(tree))
        is_spared = is_known and self._files_of(request) <= self.files - self.users
        return replace(request, from_source=is_spared)

    def _files_of(self, request: TestRequest) -> frozenset[str]:
        project = self.context.project
        if request.only is not None:
            return frozenset(project.identify(test_id).file for test_id in request.only)
        if request.files is not None:
            return frozenset(map(project.from_root, request.files))
        return self.files.difference(project.identify(test_id).file for test_id in request.without)
