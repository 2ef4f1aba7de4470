"""Which files cannot change what the project does: documents and tooling that its source never names."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Literal

from patchwall_core.tree import Tree

CODE = re.compile(r".*\.(py|c|cc|cpp|cxx|h|hh|hpp|go|rs|[cm]?[jt]sx?|java|kt|cs|swift|rb|php|sh)", re.S)
_BUILD_FILE = re.compile(
    r"(.*/)?(setup\.(py|cfg)|pyproject\.toml|(hatch_|pdm_)?build\.(py|rs)|package\.json|Cargo\.toml|go\.mod|pom\.xml"
    r"|[^/]*\.(gradle(\.kts)?|versions\.toml|lockfile)|gradle(-wrapper)?\.properties"
    r"|CMakeLists\.txt|[^/]*\.(cmake|mk|lock|sum)|(GNUm|M|m)akefile|MANIFEST\.in|package-lock\.json"
    r"|([^/]*(requirements|constraints)[^/]*|requirements/[^/]*)\.(txt|in))",
    re.S,
)
_DOCUMENT_FOLDER = (
    r"((packages|crates|apps|libs)/[^/]+/)?(docs?|documentation|(web)?site|guides?|manual|wiki|book"
    r"|changes|changelog(\.d)?|news(fragments)?|releasenotes|\.changeset)/"
)
_PROSE = re.compile(
    r"([^/]*|\.github/.*)\.(md|markdown|rst|adoc)"
    rf"|{_DOCUMENT_FOLDER}.*\.(mdx?|markdown|rst|adoc|txt|png|jpe?g|gif|svg|webp|pdf|bugfix|feature|misc)"
    r"|(.*/)?(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(ING|ORS)|CHANGE(S|LOG)|HISTORY|NEWS|CREDITS)"
    r"(\.(md|markdown|rst|adoc|txt))?",
    re.S,
)
_TOOLING = re.compile(
    r"((docs?|documentation|examples?|bench(es|marks?)?|\.(github|gitlab|circleci|vscode|idea|devcontainer))/).*"
    r"|(.*/)?\.(git(ignore|lab-ci|-blame)|editorconfig|pre-commit|readthedocs|mailmap|flake8|pylintrc|travis"
    r"|prettier|eslint|bumpversion|codecov|clang-format|ruff|release-please|releaserc|goreleaser|golangci)[^/]*"
    r"|(release-please-config|renovate)\.json5?|CODEOWNERS"
    r"|(mkdocs|codecov|appveyor)\.ya?ml|(tox|mypy)\.ini|ruff\.toml|CITATION\.cff|PKG-INFO|.*\.(pyi|d\.ts)",
    re.S,
)
_NAMED = re.compile(
    r"""doc *= *include_str!\(.*|(?<=["'/])([^"'/\s]{1,120})["']|go:embed (.*)"""
    r"""|["'](?:\.\.?/)*([\w-]+/)(?=["'{*%]|\w+["'])|\b(?:from|import) (\w+)"""
)
"""A file's name at the end of a string, an embedded file, and a folder that is listed or imported."""
_MOST_REMEMBERED = 10_000
_names_by_blob: dict[str, frozenset[str]] = {}
"""A verdict asks several times, and the next patch mostly has the same files."""


def _names_in(text: str) -> frozenset[str]:
    names = set[str]()
    for file, embedded, folder, module in _NAMED.findall(text):
        names.update((file, folder, f"{module}/"))
        names.update(name for each in embedded.split() for name in (each, f"{each.partition('/')[0]}/"))
    return frozenset(names)


def is_build_file(path: str, tree: Tree) -> bool:
    """Code with such a name is ordinary source inside a package, or away from its crate's manifest."""
    folder = path[: path.rfind("/") + 1]
    if path.endswith(".py") and f"{folder}__init__.py" in tree:
        return False
    return bool(_BUILD_FILE.fullmatch(path)) and (not path.endswith(".rs") or f"{folder}Cargo.toml" in tree)


class Mentions:
    """Which files the code of a tree names."""

    def __init__(self, tree: Tree, role: Callable[[str], str], root: str = "") -> None:
        self._tree, self._role, self._prefix = tree, role, f"{root}/" if root else ""

    @cached_property
    def source(self) -> list[str]:
        """Build scripts and tooling name files and definitions too, but never run for the project's users."""
        code = (path for path in self._tree if CODE.fullmatch(path) and self._role(path) != "test")
        return [path for path in code if not (is_build_file(path, self._tree) or self._looks(path))]

    def inert(self, paths: Collection[str]) -> dict[str, Literal["prose", "tooling"]]:
        """A file's name makes it a candidate, and any mention in the source rules it out."""
        return {path: kind for path in paths if (kind := self._looks(path)) and not self._is_used(path)}

    def only_in_tests(self, path: str) -> bool:
        return posixpath.basename(path) in self._in_tests and not self._is_used(path)

    def _is_used(self, path: str) -> bool:
        folder = path.removeprefix(self._prefix).partition("/")[0]
        folders = path.removeprefix(self._prefix).split("/")[:-1]
        # In a workspace, a package names its own folder of documents from its own place.
        own = [f for f in folders if f == folder or re.fullmatch(_DOCUMENT_FOLDER, f"{f}/")]
        names = {posixpath.basename(path), *(f"{each}/" for each in own)}
        # Go imports a folder by a path that ends in its name.
        return not self._in_source.isdisjoint(names | ({folder} if path.endswith(".go") else set()))

    @cached_property
    def _in_source(self) -> set[str]:
        return self._names(self.source)

    @cached_property
    def _in_tests(self) -> set[str]:
        return self._names(p for p in self._tree if CODE.fullmatch(p) and self._role(p) == "test")

    def _names(self, paths: Iterable[str]) -> set[str]:
        if len(_names_by_blob) > _MOST_REMEMBERED:
            _names_by_blob.clear()
        names = set[str]()
        for path in paths:
            if (found := _names_by_blob.get(blob := self._tree.entries[path].blob)) is None:
                found = _names_by_blob[blob] = _names_in(self._tree.text(path))
            names |= found
        return names

    def _looks(self, path: str) -> Literal["prose", "tooling"] | None:
        inner = path.removeprefix(self._prefix)
        if f"{self._prefix}{inner.partition('/')[0]}/__init__.py" in self._tree:
            inner = f"package/{posixpath.basename(inner)}"  # It is shipped, whatever its folder is called.
        if _PROSE.fullmatch(inner) and not is_build_file(path, self._tree):
            return "prose"
        return "tooling" if _TOOLING.fullmatch(inner) else None
