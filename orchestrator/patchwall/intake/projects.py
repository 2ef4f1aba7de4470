"""Finds a project's folder in a repository that may hold several."""

import posixpath
import re

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import is_build_file
from patchwall_worker.languages.registry import has_manifest

_ASIDE = re.compile(
    r"(?:^|/)(?:\.[^/]+|tests?|testdata|docs?|examples?|bench\w*|fuzz|vendor|third_party|node_modules)/"
)
_TEST_FILE = re.compile(r"(?<![^/])(?:tests?/|test_[^/]*\.py$)")


def upwards(folder: str) -> list[str]:
    """The folder, then each one above it; the top is the empty string."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:count]) for count in range(len(parts), -1, -1)]


def project_roots(tree: Tree, subfolder: str) -> list[str]:
    """The nearest project at or above `subfolder`, or else those below it. Several call for a choice."""
    above = [folder for folder in upwards(subfolder) if not _ASIDE.search(posixpath.basename(folder) + "/")]
    for is_project in (_has_manifest, _has_tests):
        for folder in above:
            if is_project(tree, folder):
                return [folder]
    below = projects(tree, subfolder)
    inside = tuple(folder + "/" for folder in below)
    tests = (path for path in tree if path.startswith(subfolder) and _TEST_FILE.search(path))
    # Without a manifest, only Python's tests and a Makefile's could be run.
    tests = (path for path in tests if path.endswith(".py") or "Makefile" in tree)
    return below if below and all(path.startswith(inside) for path in tests) else [""]


def projects(tree: Tree, subfolder: str = "") -> list[str]:
    """The outermost folders under `subfolder` that have a manifest."""
    inside = tree.subtree(subfolder)
    found = marked(inside)
    outermost = [folder for folder in found if found.isdisjoint(upwards(folder)[1:])]
    return sorted(posixpath.join(subfolder, folder).rstrip("/") for folder in outermost)


def marked(tree: Tree, known: str | None = None) -> set[str]:
    """Every folder with a manifest but the `known` one. Examples, fixtures and others' code do not count."""
    likely = (p for p in tree if (p.endswith("go.work") or is_build_file(p, tree)) and not _ASIDE.search(p))
    return {folder for p in likely if (folder := posixpath.dirname(p)) != known and has_manifest(tree, [p])}


def _has_manifest(tree: Tree, folder: str) -> bool:
    return has_manifest(tree, [path for path in tree if posixpath.dirname(path) == folder])


def _has_tests(tree: Tree, folder: str) -> bool:
    return any(map(_TEST_FILE.match, tree.subtree(folder)))
