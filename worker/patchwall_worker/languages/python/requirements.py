"""What has to be installed for a project's tests, from wherever the project says it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python import poetry
from patchwall_worker.languages.python.files import (
    Table,
    string,
    strings,
    table,
    text_of,
    value_at,
)
from patchwall_worker.languages.python.neighbours import Neighbours, by_path, is_project, uv_settings
from patchwall_worker.languages.python.package import Package, read_package
from patchwall_worker.languages.python.sessions import hatch_environments, sessions

TEST_NAME = re.compile(r"(^|[-_./])(tests?|testing|pytest|unittests?)($|[-_./])")
DEV_NAME = re.compile(r"(^|[-_./])(dev|devel|develop|development|default)($|[-_./])")
REQUIREMENTS_FILE = re.compile(r"(tests?/)?[\w.-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.(txt|in)")
RUNTIME_FILES = (
    "requirements.txt",
    "requirements/base.txt",
    "requirements/main.txt",
    "requirements/prod.txt",
)
LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")
NOT_FOR_TESTS = re.compile(
    r"(ruff|black|isort|flake8|pylint|pyright|mypy|pyrefly|ty|pre-commit|prek|tox|nox|twine|build|bandit|sphinx"
    r"|mkdocs|mkdocstrings|furo|myst|types|codecov|coveralls|ipython|ipdb|jupyter|jupyterlab|bump2?version"
    r"|pip-tools|towncrier|pydocstyle|pycodestyle|hatch|poetry|pdm|uv|codespell|gha-update)(-.*)?"
)
NEVER_FOR_TESTS = re.compile(r"pre-commit|prek|tox|nox|twine|codecov|coveralls")
NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?=$|[<>=!~;@(])")
MOST_MEMBERS = 200


@dataclass
class Needs:
    """Requirements by the manifest that names them."""

    required: dict[str, list[str]] = field(default_factory=dict)
    wanted: dict[str, list[str]] = field(default_factory=dict)
    """For the tests. One that cannot be installed costs only the tests that use it."""
    constraints: dict[str, list[str]] = field(default_factory=dict)
    extras: set[str] = field(default_factory=set)
    members: dict[str, set[str]] = field(default_factory=dict)
    """The repository's own packages that it depends on: by folder, the extras that it asks for."""


def name_of(requirement: str) -> str:
    return canonicalize_name(match[1]) if (match := NAMED.match(requirement)) else ""


class Reader:
    def __init__(self, tree: Tree, package: Package) -> None:
        self.tree, self.package = tree, package
        self.pyproject = parse_toml(text_of(tree, "pyproject.toml"))
        self.manifest = next((p for p in ("pyproject.toml", "setup.cfg", "setup.py") if p in tree), "")
        self.extras: set[str] = set()
        self.constraints: dict[str, list[str]] = {}
        self.neighbours = Neighbours(tree)
        self.members: dict[str, set[str]] = {}

    def expand(self, lines: Iterable[str], folder: str = "", seen: tuple[str, ...] = ()) -> Iterator[str]:
        """Plain requirements: includes are followed, and the project itself gives way to its extras."""
        for raw in lines:
            line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+|^(-e|--editable)\s*", "", raw).strip()
            named = NAMED.match(line)
            if include := re.fullmatch(r"(-[rc]|--requirement|--constraint)[\s=]*(?:\{\w+\}/)?(.+)", line):
                path = posixpath.normpath(posixpath.join(folder, include[2]))
                if "-r" in include[1]:
                    yield from self.file(path, seen)
                else:
                    self.constraints.setdefault(path, []).extend(filter(name_of, self.file(path, seen)))
            elif named and name_of(line) == canonicalize_name(self.package.name):
                yield from self.extra(*(named[2] or "").split(","))
            elif local := self._local(line, named, is_editable=raw.startswith(("-e", "--editable"))):
                folder_of, extras = self.neighbours.from_here(local[0]), local[1].split(",")
                if folder_of == ".":
                    yield from self.extra(*extras)
                else:
                    self.members.setdefault(folder_of, set()).update(extras)
            elif named:
                yield self._from_source(line, named)
            elif re.match(r"\.\.?/|git\+|https?://|--(extra-)?index-url|--find-links", line):
                yield line

    def _source(self, name: str) -> Table:
        """Where uv takes a package from. Of several sources with markers, the first."""
        sources = table(uv_settings(self.tree), "sources")
        source = next((each for key, each in sources.items() if canonicalize_name(key) == name), None)
        return table(source[0] if source and isinstance(source, list) else source)

    def _local(self, line: str, named: re.Match[str] | None, *, is_editable: bool) -> tuple[str, str] | None:
        """The folder and the extras of a requirement that the repository itself holds."""
        found = by_path(line) if not named or is_editable or "@" in line else None
        if found and (found[0] == "." or is_project(self.tree.at(found[0]))):
            return found
        if not named or "git" in (source := self._source(name_of(line))) or "index" in source:
            return None
        path = string(source, "path")
        folder = (
            path if path and is_project(self.tree.at(path)) else self.neighbours.named(name_of(line), line)
        )
        return (folder, named[2] or "") if folder else None

    def _from_source(self, line: str, named: re.Match[str]) -> str:
        source = self._source(name_of(line))
        if url := string(source, "git"):
            revision = string(source, "rev") or string(source, "tag") or string(source, "branch")
            inner = string(source, "subdirectory")
            ending = f"{revision and '@' + revision}{inner and '#subdirectory=' + inner}"
            return f"{named[0].strip()} @ git+{url}{ending}"
        return f"./{path}" if (path := string(source, "path")) else line

    def file(self, path: str, seen: tuple[str, ...] = ()) -> list[str]:
        if path in seen or len(seen) > 8:
            return []
        lines = text_of(self.tree, path).replace("\\\n", " ").splitlines()
        return list(self.expand(dict.fromkeys(lines), posixpath.dirname(path), (*seen, path)))

    def extra(self, *names: str) -> list[str]:
        fresh = sorted({canonicalize_name(name.strip()) for name in names} - self.extras - {""})
        self.extras.update(fresh)
        return [line for name in fresh for line in self.expand(self.package.extras.get(name, []))]

    def group(self, name: str, seen: set[str]) -> list[str]:
        entries = value_at(self.pyproject, "dependency-groups", name)
        if name in seen or not isinstance(entries, list) or len(seen) > 100:
            return []
        seen.add(name)
        included = [line for entry in entries for line in self.group(string(entry, "include-group"), seen)]
        return [*self.expand(strings(entries)), *included]

    def environment(self, settings: Table) -> list[str]:
        """One of tox's, nox's or Hatch's."""
        lines = [
            line for key in ("deps", "dependencies", "extra-dependencies") for line in strings(settings, key)
        ]
        extras, groups = (
            [name.strip() for key in keys for line in strings(settings, key) for name in line.split(",")]
            for keys in (("extras", "features"), ("dependency_groups", "dependency-groups"))
        )
        found = list(self.expand(lines))
        found += self.extra(*extras)
        return found + [line for name in groups for line in self.group(name, set())]

    def named(self, pattern: re.Pattern[str], files: list[str]) -> dict[str, list[str]]:
        """Every extra, group, environment and requirements file with such a name."""
        tool = table(self.pyproject, "tool")

        def among(groups: Table) -> list[str]:
            exact = [name for name in groups if pattern.fullmatch(name)]
            return exact or [name for name in groups if pattern.search(name)][:1]

        found = self.extra(*among({name: lines for name, lines in self.package.extras.items() if lines}))
        for name in among(table(self.pyproject, "dependency-groups")):
            found += self.group(name, set())
        groups: Table = {"dev": {"dependencies": table(tool, "poetry", "dev-dependencies")}}
        groups |= table(tool, "poetry", "group")
        for name in among(groups):
            found += self.expand(poetry.requirements(table(groups, name, "dependencies")))
        groups = {"dev": strings(tool, "uv", "dev-dependencies")} | table(tool, "pdm", "dev-dependencies")
        for name in among(groups):
            found += self.expand(strings(groups, name))
        environments = hatch_environments(self.tree)
        for name in among(environments):
            found += self.environment(table(environments, name))
        matching = sorted(
            (path for path in files if pattern.search(path)), key=lambda p: (p[-1] == "n", len(p))
        )
        return {self.manifest: found} | {path: self.file(path) for path in matching[:1]}

    def for_tests(self) -> list[dict[str, list[str]]]:
        files = [path for path in self.tree if "requirements" in path and REQUIREMENTS_FILE.fullmatch(path)]
        environments = {path: self.environment(settings) for path, settings in sessions(self.tree).items()}
        sources = [self.named(TEST_NAME, files), environments]
        if not any(lines for source in sources for lines in source.values()):
            sources.append(_without_tools(self.named(DEV_NAME, files)))
        return [*sources, _without_tools({self.manifest: self._default_groups()})]

    def _default_groups(self) -> list[str]:
        """What `uv run` installs, where the project says so."""
        names = strings(self.pyproject, "tool", "uv", "default-groups")
        names = list(table(self.pyproject, "dependency-groups")) if names == ["all"] else names
        return [line for name in names for line in self.group(name, set())]


def may_serve_tests(requirement: str) -> bool:
    return not NOT_FOR_TESTS.fullmatch(name_of(requirement))


def declared_lists(tree: Tree, package: Package) -> list[list[str]]:
    """Each extra, group and requirements file, whatever its name."""
    reader = Reader(tree, package)
    groups = table(reader.pyproject, "tool", "poetry", "group")
    return [
        *(Reader(tree, package).extra(name) for name in package.extras),
        *(reader.group(name, set()) for name in table(reader.pyproject, "dependency-groups")),
        *(list(reader.expand(poetry.requirements(table(groups, name, "dependencies")))) for name in groups),
        *(reader.file(path) for path in tree if "requirements" in path and REQUIREMENTS_FILE.fullmatch(path)),
    ]


def _without_tools(guess: dict[str, list[str]]) -> dict[str, list[str]]:
    return {path: list(filter(may_serve_tests, lines)) for path, lines in guess.items()}


def _of_members(project: Reader) -> Iterator[dict[str, list[str]]]:
    """What the members need, and their members in turn, all of which join the project's.

    In a uv workspace, the top's tests include every member's, and a member's get the top's tools.
    """
    top, members = project.neighbours.top, project.members
    with_tests = project.neighbours.workspace if top == "." else [top] if top else []
    members |= {folder: set() for folder in with_tests if top == "." and folder not in members}
    read: set[tuple[str, str]] = set()
    while len(members) <= MOST_MEMBERS:
        asked = {
            (folder, extra) for folder in (*members, *with_tests) for extra in {"", *members.get(folder, ())}
        }
        if not (fresh := sorted(asked - read)):
            return
        read |= asked
        for folder, extra in fresh:
            tree = project.tree.at(folder)
            reader = Reader(tree, read_package(tree))
            lines = (
                reader.extra(extra) if extra else reader.expand(reader.package.requires * (folder in members))
            )
            sources = [{reader.manifest: list(lines)}, *(reader.for_tests() if folder in with_tests else ())]
            yield from ({f"{folder}/{path}": lines for path, lines in each.items()} for each in sources)
            for other, extras in reader.members.items():
                if (place := project.neighbours.from_here(f"{folder}/{other}")) != ".":
                    members.setdefault(place, set()).update(extras)


def read_needs(tree: Tree, package: Package) -> Needs:
    reader = Reader(tree, package)
    needs = Needs({reader.manifest: list(reader.expand(package.requires))})
    runtime = {path: reader.file(path) for path in RUNTIME_FILES if path in tree}
    if not package.name:
        needs.required |= runtime
    sources = reader.for_tests()
    if package.name and not package.requires:
        sources.append(_without_tools(runtime))
    sources += _of_members(reader)
    needs.members = reader.members
    for path, lines in (entry for source in sources for entry in source.items()):
        needs.wanted.setdefault(path, []).extend(
            line for line in lines if not NEVER_FOR_TESTS.fullmatch(name_of(line))
        )
    needs.constraints = reader.constraints
    needs.extras = reader.extras | ({"test", "tests", "testing"} if package.computed else set())
    return needs


def read_pins(tree: Tree) -> dict[str, list[str]]:
    """The versions that a lock file settles. A package locked in several versions is left free."""
    pins = {}
    top = Neighbours(tree).top or "."
    for name in LOCK_FILES:
        path, home = (name, tree) if name in tree else (posixpath.normpath(f"{top}/{name}"), tree.at(top))
        locked = parse_toml(text_of(home, name)).get("package")
        entries = [e for e in locked if isinstance(e, dict)] if isinstance(locked, list) else []
        counts = Counter(string(entry, "name") for entry in entries)
        pins[path] = [
            f"{string(entry, 'name')}=={string(entry, 'version')}"
            for entry in entries
            if counts[string(entry, "name")] == 1 and set(table(entry, "source")) <= {"registry"}
            if string(entry, "version") and "git" not in entry and "path" not in entry
        ]
    return pins
