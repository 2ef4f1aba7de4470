"""Where a Go project's packages are, and what they need."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from patchwall_core.tree import Tree

_COMMENT = re.compile(r"//.*")
_IMPORTS = re.compile(r'(?m)^import\s*(\([^)]*\)|.*")')
_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum")


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def is_compiled(path: str) -> bool:
    """Whether `./...` reaches the file."""
    parts = path.split("/")
    return path.endswith(".go") and not any(p in ("testdata", "vendor") or p[0] in "._" for p in parts)


def imports(text: str) -> list[str]:
    return [path for block in _IMPORTS.findall(text) for path in re.findall(r'"([^"\s]+)"', block)]


def _directive(text: str, name: str) -> list[str]:
    """The first word of each entry."""
    blocks = re.findall(rf"(?m)^\s*{name}\b\s*(\([^)]*\)|.*)", _COMMENT.sub("", text))
    lines = [line.split() for block in blocks for line in block.strip("()").splitlines()]
    return [words[0].strip('"') for words in lines if words]


def modules(tree: Tree) -> dict[str, str]:
    """The import path of each module, by its folder."""
    folders = [posixpath.normpath(each) for each in _directive(tree.text("go.work"), "use")] or ["."]
    return {folder: _name(tree, folder) or _guess(tree) for folder in folders}


def _name(tree: Tree, folder: str) -> str:
    return next(iter(_directive(tree.text(posixpath.normpath(f"{folder}/go.mod")), "module")), "")


@dataclass(frozen=True)
class Group:
    """Modules that one call of `go` reaches: a workspace, or a module that stands alone."""

    folder: str
    members: Mapping[str, str]
    """As `modules` gives them."""
    tested: frozenset[str]
    """The folders of its packages that have tests."""
    is_left_out: bool
    """The go.work at the top does not list it, so Go would refuse it."""

    @property
    def is_nested(self) -> bool:
        return self.folder != "."


@lru_cache(maxsize=8)
def test_files(tree: Tree) -> dict[str, list[str]]:
    """By the package's folder."""
    files: dict[str, list[str]] = {}
    for path in tree:
        if path.endswith("_test.go") and is_compiled(path):
            files.setdefault(folder_of(path), []).append(path)
    return files


def module_of(tree: Tree, folder: str) -> str:
    while folder != "." and f"{folder}/go.mod" not in tree:
        folder = folder_of(folder)
    return folder


def groups(tree: Tree, top: Mapping[str, str]) -> list[Group]:
    """That of the modules `top`, then one for each other module."""
    tested: dict[str, set[str]] = {".": set()}
    for folder in sorted({folder_of(path) for path in tree if is_compiled(path)}):
        if (home := module_of(tree, folder)) != "." or home in top:
            tested.setdefault("." if home in top else home, set()).update({folder} & test_files(tree).keys())
    return [
        Group(
            home,
            top if home == "." else {home: _name(tree, home)},
            frozenset(folders),
            home != "." and "go.work" in tree,
        )
        for home, folders in tested.items()
    ]


def folder_for(import_path: str, own: Mapping[str, str]) -> str:
    """Where a package is in the tree, given `modules`. That of another module keeps its import path."""
    for folder, module in sorted(own.items(), key=lambda each: -len(each[1])):
        if f"{import_path}/".startswith(f"{module}/"):
            return posixpath.normpath(folder + import_path.removeprefix(module))
    return import_path


def _guess(tree: Tree) -> str:
    """A project from before modules shows its import path by importing itself."""
    texts = [tree.text(path) for path in tree if is_compiled(path) and "/" not in path]
    clauses = [m for text in texts if (m := re.search(r'(?m)^package (\w+)(?: // import "(\S+)")?', text))]
    names = {clause[1] for clause in clauses}
    own = Counter(path for text in texts for path in imports(text) if "." in path.partition("/")[0])
    found = [clause[2] for clause in clauses if clause[2]]
    found += [path for path, _ in own.most_common() if re.split(r"[/-]", path)[-1] in names]
    folders = {folder_of(path) for path in tree if is_compiled(path)} - {"."}
    inner = sorted({path for file in tree if is_compiled(file) for path in imports(tree.text(file))})
    found += [p[: -len(f) - 1] for p in inner for f in folders if p.endswith(f"/{f}") and "." in p]
    return next(iter(found), "project")


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _MANIFESTS and "testdata/" not in path


def required(tree: Tree, manifests: Iterable[str]) -> set[str]:
    texts = (_COMMENT.sub("", tree.text(path)) for path in manifests if path.endswith("go.mod"))
    return {
        f"{name} {version}" for text in texts for name, version in re.findall(r"(\S+)[ \t]+(v\d\S*)", text)
    }


def dependencies(tree: Tree) -> dict[str, str]:
    found = {path: " ".join(_COMMENT.sub("", tree.text(path)).split()) for path in tree if is_manifest(path)}
    vendored = tree.subtree("vendor")
    return found | ({"vendor": vendored.id} if vendored.entries else {})
