"""The repository's other Python projects, by their folders as one project sees them, such as ../lib."""

import posixpath
import re
from functools import cached_property

from packaging.utils import canonicalize_name

from patchwall_core.globs import matches
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python.files import Table, strings, table, text_of
from patchwall_worker.languages.python.package import Package, read_package

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_ASIDE = re.compile(
    r"(^|/)(\.[^/.]+|tests?|test_?data|fixtures|docs?|examples?|_?vendor\w*|third_party|templates?)/"
)
_BY_PATH = re.compile(
    r"(?:[\w.-]+\s*(?:\[(?P<first>[^\]]*)\])?\s*@\s*)?(?:file:)?(?:/*\$?\{(?:PROJECT_ROOT|root:\w+|tox_?(?:inidir|root))\}/?)?"
    r"(?P<path>[\w./-]*)(?:#egg=[\w.-]+)?(?:\[(?P<last>[^\]]*)\])?\s*(?:;.*)?"
)


def by_path(requirement: str) -> tuple[str, str] | None:
    """The path and the extras, in the spellings of pip, PDM, Hatch and tox. A bare name reads as a path."""
    if not (found := _BY_PATH.fullmatch(requirement)) or not requirement or found["path"].startswith("/"):
        return None
    return posixpath.normpath(found["path"] or "."), found["first"] or found["last"] or ""


def is_project(tree: Tree) -> bool:
    return any(name in tree for name in MANIFESTS)


def uv_settings(tree: Tree) -> Table:
    return table(parse_toml(text_of(tree, "pyproject.toml")), "tool", "uv")


def _is_member(folder: str, top: Tree) -> bool:
    workspace = table(uv_settings(top), "workspace")
    globs = [
        sign + posixpath.normpath(f"/{glob}/pyproject.toml")
        for sign, key in (("", "members"), ("!", "exclude"))
        for glob in strings(workspace, key)
    ]
    try:
        return matches(f"{folder}/pyproject.toml", globs)
    except (ValueError, re.error):
        return False


class Neighbours:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._whole, self._home = tree.place

    def from_here(self, folder: str) -> str:
        """The shortest way to a folder, which is given from the project."""
        place = posixpath.normpath(posixpath.join(self._home, folder))
        return folder if place.startswith("..") else posixpath.relpath(f"/{place}", f"/{self._home}")

    @cached_property
    def _packages(self) -> dict[str, Package]:
        """The nearest come first."""
        found = {posixpath.dirname(p) for p in self._whole if p.endswith(MANIFESTS)} - {self._home}
        folders = sorted(sorted(posixpath.relpath(f"/{f}", f"/{self._home}") for f in found), key=len)
        trees = {f: self._tree.at(f) for f in folders if f in self.workspace or not _ASIDE.search(f"{f}/")}
        return {folder: read_package(tree) for folder, tree in trees.items() if is_project(tree)}

    def named(self, name: str, requirement: str) -> str | None:
        """A pin to another version, or a URL, asks for a release."""
        pinned = re.search(r"==\s*([\w.]+)\s*(;|$)|@", requirement)
        for folder, package in self._packages.items():
            fits = not pinned or folder in self.workspace or pinned[1] == package.version
            if fits and canonicalize_name(package.name) == name:
                return folder
        return None

    @cached_property
    def top(self) -> str | None:
        """The top of the uv workspace that the project belongs to."""
        parts = self._home.split("/") if self._home else []
        for up in range(1, len(parts) + 1):
            if _is_member("/".join(parts[-up:]), self._tree.at(top := "/".join([".."] * up))):
                return top
        return "." if "workspace" in uv_settings(self._tree) else None

    @cached_property
    def workspace(self) -> list[str]:
        """That workspace's members."""
        if self.top is None:
            return []
        top = self._tree.at(self.top)
        folders = (posixpath.dirname(path) for path in top if path.endswith("/pyproject.toml"))
        return [self.from_here(f"{self.top}/{f}") for f in sorted(folders) if _is_member(f, top)]
