"""The packages of a workspace, and which of them must be built before tests can use them."""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from patchwall_core.globs import matches
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import BadYaml, read_yaml
from patchwall_worker.languages.common.manifests import Table
from patchwall_worker.languages.node import package
from patchwall_worker.runners.tally import json_object, table

_LOCAL = re.compile(r"(?:file|link|portal):(.+)")
_CODE = re.compile(r"\.[cm]?js$|^[^.]*$")
_RESOLVES_ITSELF = re.compile(r"alias|moduleNameMapper|[tT]sconfigPaths|[cC]onditions")
_RUNNER_CONFIG = re.compile(r"(^|/)(vitest|vite|jest)[.-][^/]*$")
_FOLDER_ABOVE = re.compile(r"""["']((?:\.\./?)+)["']""")
_BUILD_SCRIPTS = ("build", "compile", "prepare")


@dataclass(frozen=True)
class Package:
    folder: str
    """With a slash at its end. Empty for the root."""
    manifest: Table
    named_scripts: Sequence[str] = ()
    """Those of `test.scripts`."""

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @property
    def scripts(self) -> Table:
        return table(self.manifest.get("scripts"))

    @property
    def test_scripts(self) -> Sequence[str]:
        """A tree that lacks one of the named scripts has rearranged them, and gets the usual one."""
        if self.named_scripts and all(name in self.scripts for name in self.named_scripts):
            return self.named_scripts
        is_absent = "no test specified" in str(self.scripts.get("test", "no test specified"))
        return () if is_absent else package.USUAL_SCRIPTS

    @property
    def has_test_script(self) -> bool:
        return bool(self.test_scripts)

    @property
    def tests_build(self) -> bool:
        return package.test_builds(self.scripts, self.test_scripts)

    @property
    def build_script(self) -> str | None:
        return next((name for name in _BUILD_SCRIPTS if name in self.scripts), None)


@dataclass(frozen=True)
class Build:
    package: Package
    products: tuple[str, ...]
    """Folders that it alone fills."""
    inputs: str
    """A digest of the files that it may read."""


def _patterns(tree: Tree) -> list[str]:
    listed = package.read(tree).get("workspaces")
    try:
        own = read_yaml(tree, "pnpm-workspace.yaml")
    except BadYaml:
        own = {}
    listed = own.get("packages") or table(listed).get("packages") or listed
    return [str(each) for each in listed if isinstance(each, str)] if isinstance(listed, list) else []


class Workspace:
    """A package on its own is a workspace of one."""

    def __init__(self, tree: Tree, scripts: Sequence[str] = ()) -> None:
        self._tree = tree
        self.root = Package("", package.read(tree), scripts)

    @cached_property
    def packages(self) -> list[Package]:
        """The root, its members, and the folders that it depends on by path. Parents come first."""
        globs = [
            "!" * each.startswith("!") + posixpath.normpath(f"/{each.lstrip('!')}/package.json")
            for each in _patterns(self._tree)
        ]
        paths = {p for p in self._tree if p.endswith("/package.json") and "node_modules/" not in p}
        local = (_LOCAL.fullmatch(str(spec)) for spec in package.required(self.root.manifest).values())
        named = {posixpath.normpath(f"{found[1]}/package.json") for found in local if found}
        chosen = sorted((path for path in paths if matches(path, globs) or path in named), key=len)
        members = [Package(p.removesuffix("package.json"), json_object(self._tree.text(p))) for p in chosen]
        return [self.root, *members]

    def has_member(self, folder: str) -> bool:
        return self._is_workspace and any(each.folder == f"{folder}/" for each in self.packages)

    @cached_property
    def _is_workspace(self) -> bool:
        return bool(_patterns(self._tree))

    def outside(self) -> dict[str, tuple[str, bool]]:
        """By name, the folders beside the project that it depends on, and whether a link to each will do.

        An installer's copy finds its dependencies in the project's node_modules, and the folder would not.
        """
        found = {}
        for name, spec in package.required(self.root.manifest).items():
            if (local := _LOCAL.fullmatch(str(spec))) and (folder := posixpath.normpath(local[1])).startswith(
                ".."
            ):
                tree = self._tree.at(folder)
                if "package.json" in tree:
                    is_link = not str(spec).startswith("file:")
                    found[name] = folder, is_link or not package.read(tree).get("dependencies")
        return found

    def home(self, path: str) -> Package:
        return next(each for each in reversed(self.packages) if path.startswith(each.folder))

    def with_test_scripts(self) -> list[Package]:
        """The root's script speaks for its members."""
        own = [each for each in self.packages if each.has_test_script]
        return [self.root] if self.root.has_test_script or not own else own

    def _used_by(self, user: Package) -> list[Package]:
        names = package.required(user.manifest)
        return [each for each in self.packages if each.name in names and each != user]

    def _products(self, owner: Package) -> tuple[str, ...]:
        """The folders of those entry points that the tree lacks."""
        entries = package.entry_points(owner.manifest)
        paths = [
            posixpath.normpath(owner.folder + each) for each in entries if _CODE.search(each.lstrip("./"))
        ]
        absent = [p for p in paths if not any(p + end in self._tree for end in ("", ".js", "/index.js"))]
        inside = [PurePosixPath(p.removeprefix(owner.folder)).parts for p in absent if ".." not in p]
        return tuple(sorted({owner.folder + parts[0] for parts in inside if parts and "*" not in parts[0]}))

    def unbuilt(self) -> list[Package]:
        return [each for each in self.packages if self._products(each)]

    def needed(self, tests: Sequence[str]) -> list[Package]:
        """Those whose products a sibling or a test uses, unless the test script builds them itself."""
        configs = [self._tree.text(path) for path in self._tree if _RUNNER_CONFIG.search(path)]
        configs += [json.dumps(each.manifest.get("jest")) for each in self.packages]
        takes_sources = any(map(_RESOLVES_ITSELF.search, configs))
        used = [] if takes_sources else [each for user in self.packages for each in self._used_by(user)]
        found = [each for each in self.unbuilt() if each in used or self._is_tested_built(each, tests)]
        return [] if self.root.tests_build else found

    def _is_tested_built(self, owner: Package, tests: Sequence[str]) -> bool:
        folders = "|".join(re.escape(posixpath.basename(each)) for each in self._products(owner))
        named = re.compile(rf"""["'](?:\.\./)+(?:{folders})\b|["']{re.escape(owner.name)}["'/]""")

        def loads(path: str) -> bool:
            """`..` may as well be a folder of the source, with an index of its own."""
            text, here = self._tree.text(path), posixpath.dirname(path)
            above = (posixpath.normpath(posixpath.join("/", here, up)) for up in _FOLDER_ABOVE.findall(text))
            return bool(named.search(text)) or posixpath.normpath(f"/{owner.folder}") in above

        script = " ".join(str(owner.scripts[name]) for name in owner.test_scripts)
        own = (path for path in tests if path.startswith(owner.folder))
        is_loaded = bool(re.search(rf"\b({folders})/", script)) or any(map(loads, own))
        return is_loaded and not owner.tests_build

    def builds(self, needed: Sequence[Package], is_test: Callable[[str], bool]) -> list[Build]:
        """In an order in which each finds its siblings built."""
        found: dict[str, Build] = {}
        for each in self._in_order(needed, set()):
            if not (products := self._products(each)):
                continue
            builder = each if each.build_script else self.root
            if builder.build_script:
                earlier = found[builder.folder].products if builder.folder in found else ()
                folders = tuple(p for p in products if not self._tree.subtree(p).entries)
                found[builder.folder] = Build(builder, earlier + folders, self._inputs(builder, is_test))
        return list(found.values())

    def _in_order(self, wanted: Sequence[Package], seen: set[str]) -> Iterator[Package]:
        for each in wanted:
            if each.folder not in seen:
                seen.add(each.folder)
                yield from self._in_order(self._used_by(each), seen)
                yield each

    def _inputs(self, builder: Package, is_test: Callable[[str], bool]) -> str:
        """Everything but the packages that it does not use. Only the compiler itself also reads tests."""
        used = self._in_order([builder], set()) if builder.folder else self.packages
        folders = {"", *(each.folder for each in used)}
        reads_tests = "tsc" in str(builder.scripts.get(builder.build_script or ""))
        files = [
            (path, entry)
            for path, entry in self._tree.entries.items()
            if self.home(path).folder in folders and (reads_tests or not is_test(path))
        ]
        return hashlib.sha256(ascii(files).encode()).hexdigest()
