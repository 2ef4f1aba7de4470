"""Finds a project's folder in a repository that may hold several."""

import posixpath
import re

from patchwall_core.tree import Tree

_MANIFESTS = ("pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "package.json", "CMakeLists.txt")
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
    return below if below and all(path.startswith(inside) for path in tests) else [""]


def projects(tree: Tree, subfolder: str = "") -> list[str]:
    """The outermost folders under `subfolder` that have a manifest."""
    inside = tree.subtree(subfolder)
    folders = {posixpath.dirname(p) for p in inside if p.endswith(_MANIFESTS) and not _ASIDE.search(p)}
    found = {folder for folder in folders if _has_manifest(inside, folder)}
    outermost = [folder for folder in found if found.isdisjoint(upwards(folder)[1:])]
    return sorted(posixpath.join(subfolder, folder).rstrip("/") for folder in outermost)


def _has_manifest(tree: Tree, folder: str) -> bool:
    present = [path for name in _MANIFESTS if (path := posixpath.join(folder, name)) in tree]
    # Every folder of a CMake project has a list, and only its top names a project.
    return any(
        not path.endswith("CMakeLists.txt") or re.search(r"(?im)^[ \t]*project\s*\(", tree.text(path))
        for path in present
    )


def _has_tests(tree: Tree, folder: str) -> bool:
    return any(map(_TEST_FILE.match, tree.subtree(folder)))
