"""The projects of a repository that are tested apart from each other, and which files each one uses."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from patchwall.intake import projects
from patchwall_core.config import Config
from patchwall_core.tree import LINK, Tree
from patchwall_worker.languages.base import Toolchain
from patchwall_worker.languages.common.prose import CODE, is_build_file
from patchwall_worker.languages.conventions import is_test_path
from patchwall_worker.languages.registry import detect_toolchain, toolchain_named

_JAVASCRIPT = re.compile(
    r".*(\.([cm]?[jt]sx?|vue|svelte|snap)|package(-lock)?\.json|tsconfig[^/]*|yarn\.lock)", re.S
)
_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".vue", ".svelte", "go.work")
_UPWARDS = re.compile(r"(?<![\w.])(?:\.\./)+[\w@][\w@./-]*")
_ALL_ABOVE = re.compile(r"""(?:path\s*=\s*"|=>\s*|file:|link:)((?:\.\./)*\.\.)/?["\s]""")


@dataclass(eq=False)
class Found:
    root: str
    toolchain: Toolchain
    inside: "Found | None" = None
    """The project around it, or in the same folder."""

    @property
    def is_second(self) -> bool:
        return self.inside is not None and self.inside.root == self.root

    @property
    def name(self) -> str:
        return (self.root or ".") + f" ({self.toolchain.name})" * self.is_second


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _leads_to(used: object, path: str) -> bool:
    return isinstance(used, str) and (
        (bool(used) and is_within(path, used)) or path.rpartition(".")[0] == used != ""
    )


def _holds_tests(path: str, tree: Tree) -> bool:
    is_named = bool(CODE.fullmatch(path)) and is_test_path(path)
    return is_named or (path.endswith(".rs") and b"#[test]" in tree.read(path))


class Survey:
    """Of one base. A workspace's members belong to it, as does a folder whose project has no tests."""

    def __init__(self, base: Tree, config: Config) -> None:
        self._base, self._config = base, config
        self.main = self._found(config.root, config.toolchain, config)
        self.projects = [self.main]
        for folder in sorted(projects.marked(base, config.root), key=lambda f: (len(f), f)):
            around = self.home(posixpath.join(folder, "-"))
            if around and not self._stands_apart(folder, around):
                continue
            if name := detect_toolchain(base.subtree(folder)):
                self.projects.append(self._found(folder, name, Config(root=folder), around))
        self.projects += filter(None, map(self._second, list(self.projects)))

    def _found(self, root: str, name: str | None, config: Config, inside: Found | None = None) -> Found:
        return Found(root, toolchain_named(name)(self._base.subtree(root), config), inside)

    def _stands_apart(self, folder: str, around: Found) -> bool:
        inner = posixpath.relpath(f"/{folder}", f"/{around.root}")
        if around.toolchain.includes(inner):
            return False
        tree = self._base.subtree(folder)
        # What a command runs is not known. It is taken to cover its own language.
        has_command = around is self.main and self._config.test.command
        if has_command and self._config.toolchain in ("command", detect_toolchain(tree)):
            return False
        return any(_holds_tests(path, tree) for path in tree)

    def _second(self, first: Found) -> Found | None:
        """JavaScript with tests of its own, beside a server in another language."""
        tree = first.toolchain.base
        if first.toolchain.name in ("node", "command") or not re.search(
            r'"test"\s*:', tree.text("package.json")
        ):
            return None
        tests = (
            p for p in self._own_files(first) if _JAVASCRIPT.fullmatch(p) and _holds_tests(p, self._base)
        )
        if first.toolchain.config.test.command or not any(tests):
            return None
        return self._found(first.root, "node", Config(root=first.root), first)

    def home(self, path: str) -> Found | None:
        around = [p for p in self.projects if is_within(path, p.root)]
        fitting = (p for p in around if not p.is_second or _JAVASCRIPT.fullmatch(path))
        return max(fitting, key=lambda p: (len(p.root), p.is_second), default=None)

    def _own_files(self, project: Found) -> Iterator[str]:
        nested = tuple(
            f"{p.root}/" for p in self.projects if p.root != project.root and is_within(p.root, project.root)
        )
        prefix = posixpath.join(project.root, "")
        return (path for path in self._base if path.startswith(prefix) and not path.startswith(nested))

    @cached_property
    def with_tests(self) -> list[Found]:
        def has_tests(project: Found) -> bool:
            own = (path.removeprefix(posixpath.join(project.root, "")) for path in self._own_files(project))
            return any(_holds_tests(path, project.toolchain.base) for path in own)

        return list(filter(has_tests, self.projects))

    def is_shared(self, home: Found | None) -> bool:
        """Whether its files are common ground: it is no project, or one that only stands above others."""
        return not home or (home not in self.with_tests and any(p.inside is home for p in self.with_tests))

    def users(self, path: str) -> set[Found]:
        """To use one file of a project is to use all of it, and all that it uses."""
        home = self.home(path)
        users = {p for p, used in self._uses.items() if any(_leads_to(each, path) for each in used)}
        fresh = {*users, home} if home else set(users)
        while fresh := {p for p, used in self._uses.items() if not used.isdisjoint(fresh)} - users:
            users |= fresh
        # The project around another may reach into it in any way, unless the inner one is the root.
        if home and home.inside and home is not self.main:
            users.add(home.inside)
        return users - {home}

    @cached_property
    def _uses(self) -> dict[Found, set[Found | str | None]]:
        """The projects, and the shared files and folders, to which each one's manifests and code lead."""

        def used(user: Found, target: str) -> Found | str | None:
            # JavaScript that reads a template of the server beside it does not run that server's code.
            is_beside = (home := self.home(target)) is user.inside and user.is_second
            return target if is_beside or self.is_shared(home) else home

        return {project: {used(project, t) for t in self._targets(project)} for project in self.projects}

    def _targets(self, project: Found) -> Iterator[str]:
        base, places = self._base, [(project.root, way) for way in project.toolchain.local_dependencies()]
        for path in self._own_files(project):
            is_manifest = is_build_file(path, base)
            if (
                is_manifest
                or CODE.fullmatch(path)
                or path.endswith(_SETTINGS)
                or base.entries[path].mode == LINK
            ):
                text = base.text(path)
                ways = _UPWARDS.findall(text) + (_ALL_ABOVE.findall(text) if is_manifest else [])
                # Code may also start from the folder in which it runs.
                places += [(start, way) for way in ways for start in (posixpath.dirname(path), project.root)]
        for target in {posixpath.normpath(posixpath.join(start, way)) for start, way in places}:
            target = "" if target == "." else target
            if not target.startswith("..") and self.home(target) is not project and self._exists(target):
                yield target

    def _exists(self, target: str) -> bool:
        """An import may leave the suffix out."""
        return not target or target in self._places

    @cached_property
    def _places(self) -> set[str]:
        return {place for path in self._base for place in (*projects.upwards(path), path.rpartition(".")[0])}
