"""Which files cannot change what the project does: documents and tooling that its source never names."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from typing import Literal

from patchwall_core.tree import Tree

CODE = re.compile(r".*\.(py|c|cc|cpp|cxx|h|hh|hpp|go|rs|[cm]?[jt]sx?|java|kt|cs|swift|rb|php|sh)", re.S)
BUILD_FILE = re.compile(
    r"(.*/)?(setup\.(py|cfg)|pyproject\.toml|(hatch_|pdm_)?build\.(py|rs)|package\.json|Cargo\.toml|go\.mod"
    r"|CMakeLists\.txt|[^/]*\.(cmake|mk|lock|sum)|(GNUm|M|m)akefile|MANIFEST\.in|package-lock\.json"
    r"|([^/]*(requirements|constraints)[^/]*|requirements/[^/]*)\.(txt|in))",
    re.S,
)
_DOCUMENT_FOLDER = r"(docs?|documentation|changes|changelog(\.d)?|news(fragments)?|releasenotes|\.changeset)/"
_PROSE = re.compile(
    r"([^/]*|\.github/.*)\.(md|markdown|rst|adoc)"
    rf"|{_DOCUMENT_FOLDER}.*\.(mdx?|markdown|rst|adoc|txt|png|jpe?g|gif|svg|webp|pdf|bugfix|feature|misc)"
    r"|(.*/)?(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(ING|ORS)|CHANGE(S|LOG)|HISTORY|NEWS|CREDITS)"
    r"(\.(md|markdown|rst|adoc|txt))?",
    re.S,
)
_TOOLING = re.compile(
    rf"({_DOCUMENT_FOLDER}|(examples?|bench(es|marks?)?|\.(github|gitlab|circleci|vscode|idea|devcontainer))/).*"
    r"|(.*/)?\.(git(ignore|lab-ci|-blame)|editorconfig|pre-commit|readthedocs|mailmap|flake8|pylintrc|travis"
    r"|prettier|eslint|bumpversion|codecov|clang-format|ruff)[^/]*"
    r"|(mkdocs|codecov|appveyor)\.ya?ml|(tox|mypy)\.ini|ruff\.toml|CITATION\.cff|PKG-INFO|.*\.(pyi|d\.ts)",
    re.S,
)


class Mentions:
    """Finds the code of a tree that holds a name."""

    def __init__(self, tree: Tree, role: Callable[[str], str], root: str = "") -> None:
        self._tree, self._role, self._prefix = tree, role, f"{root}/" if root else ""

    def in_source(self, pattern: str) -> Iterator[str]:
        """Build scripts and tooling name files and definitions too, but never run for the project's users."""
        paths = (p for p in self._code(tests=False) if not (BUILD_FILE.fullmatch(p) or self._looks(p)))
        return (path for path in paths if re.search(pattern, self._tree.text(path)))

    def in_tests(self, pattern: str) -> Iterator[str]:
        return (path for path in self._code(tests=True) if re.search(pattern, self._tree.text(path)))

    def inert(self, paths: Collection[str]) -> dict[str, Literal["prose", "tooling"]]:
        """A file's name makes it a candidate, and any mention in the source rules it out."""
        kinds = {path: kind for path in paths if (kind := self._looks(path))}
        signs = {path: self._sign_of_use(path) for path in kinds}
        users = list(self.in_source("|".join(set(signs.values())))) if signs else []
        return {
            path: kind
            for path, kind in kinds.items()
            if not any(re.search(signs[path], self._tree.text(user)) for user in users)
        }

    def _sign_of_use(self, path: str) -> str:
        folder, inside, _ = path.removeprefix(self._prefix).partition("/")
        imported = rf"""|\b(from|import|require)[ ("'./]+{re.escape(folder)}[ ./"']""" if inside else ""
        return file_mention(path) + imported

    def _looks(self, path: str) -> Literal["prose", "tooling"] | None:
        path = path.removeprefix(self._prefix)
        if f"{self._prefix}{path.partition('/')[0]}/__init__.py" in self._tree and path.startswith("doc"):
            return None  # a package that happens to be called docs
        if _PROSE.fullmatch(path) and not BUILD_FILE.fullmatch(path):
            return "prose"
        return "tooling" if _TOOLING.fullmatch(path) else None

    def _code(self, *, tests: bool) -> Iterator[str]:
        return (p for p in self._tree if CODE.fullmatch(p) and (self._role(p) == "test") == tests)


def file_mention(path: str) -> str:
    """The file's name at the end of a string."""
    return rf"""["'/]{re.escape(posixpath.basename(path))}["']"""
