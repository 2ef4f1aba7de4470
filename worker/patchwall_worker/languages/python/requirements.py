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
    parse_ini,
    string,
    strings,
    table,
    text_of,
    value_at,
)
from patchwall_worker.languages.python.package import Package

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
ITSELF = re.compile(r"(?:\.|\./|\{tox_?(?:inidir|root)\}|file:\.)(?:\[([^\]]*)\])?")
FACTORS = re.compile(r"[\w!{},.-]+:\s")


@dataclass
class Needs:
    """Requirements by the manifest that names them."""

    required: dict[str, list[str]] = field(default_factory=dict)
    wanted: dict[str, list[str]] = field(default_factory=dict)
    """For the tests. One that cannot be installed costs only the tests that use it."""
    constraints: dict[str, list[str]] = field(default_factory=dict)
    extras: set[str] = field(default_factory=set)


def name_of(requirement: str) -> str:
    return canonicalize_name(match[1]) if (match := NAMED.match(requirement)) else ""


class _Reader:
    def __init__(self, tree: Tree, package: Package) -> None:
        self.tree, self.package = tree, package
        self.pyproject = parse_toml(text_of(tree, "pyproject.toml"))
        self.manifest = next((p for p in ("pyproject.toml", "setup.cfg", "setup.py") if p in tree), "")
        self.extras: set[str] = set()
        self.constraints: dict[str, list[str]] = {}

    def expand(self, lines: Iterable[str], folder: str = "", seen: tuple[str, ...] = ()) -> Iterator[str]:
        """Plain requirements: includes are followed, and the project itself gives way to its extras."""
        for raw in lines:
            line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+|^(-e|--editable)\s*", "", raw).strip()
            named, itself = NAMED.match(line), ITSELF.fullmatch(line)
            if include := re.fullmatch(r"(-[rc]|--requirement|--constraint)[\s=]*(?:\{\w+\}/)?(.+)", line):
                path = posixpath.normpath(posixpath.join(folder, include[2]))
                if "-r" in include[1]:
                    yield from self.file(path, seen)
                else:
                    self.constraints.setdefault(path, []).extend(filter(name_of, self.file(path, seen)))
            elif itself or (named and name_of(line) == canonicalize_name(self.package.name)):
                extras = itself[1] if itself else named and named[2]
                yield from self.extra(*(extras or "").split(","))
            elif named:
                source = string(self.pyproject, "tool", "uv", "sources", name_of(line), "path")
                yield f"./{source}" if source else self.workspace_member(name_of(line)) or line
            elif re.match(r"\.\.?/|git\+|https?://|--(extra-)?index-url|--find-links", line):
                yield line

    def workspace_member(self, name: str) -> str | None:
        if not value_at(self.pyproject, "tool", "uv", "sources", name, "workspace"):
            return None
        for path in self.tree:
            manifest = parse_toml(text_of(self.tree, path)) if path.endswith("/pyproject.toml") else {}
            if canonicalize_name(string(manifest, "project", "name")) == name:
                return f"./{posixpath.dirname(path)}"
        return None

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
        """One of tox's or Hatch's. Lines for only some of tox's factors are left out."""
        lines = [
            line for key in ("deps", "dependencies", "extra-dependencies") for line in strings(settings, key)
        ]
        extras, groups = (
            [name.strip() for key in keys for line in strings(settings, key) for name in line.split(",")]
            for keys in (("extras", "features"), ("dependency_groups", "dependency-groups"))
        )
        found = list(self.expand(line for line in lines if not FACTORS.match(line)))
        found += self.extra(*(name for name in extras if ":" not in name))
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
        environments = table(tool, "hatch", "envs") | table(
            parse_toml(text_of(self.tree, "hatch.toml")), "envs"
        )
        for name in among(environments):
            found += self.environment(table(environments, name))
        matching = sorted(
            (path for path in files if pattern.search(path)), key=lambda p: (p[-1] == "n", len(p))
        )
        return {self.manifest: found} | {path: self.file(path) for path in matching[:1]}

    def tox(self) -> dict[str, list[str]]:
        in_pyproject = table(self.pyproject, "tool", "tox")
        environments = {
            "tox.ini": table(parse_ini(text_of(self.tree, "tox.ini")), "testenv"),
            "tox.toml": table(parse_toml(text_of(self.tree, "tox.toml")), "env_run_base"),
            "pyproject.toml": table(in_pyproject, "env_run_base")
            or table(parse_ini(string(in_pyproject, "legacy_tox_ini")), "testenv"),
        }
        return {path: self.environment(settings) for path, settings in environments.items()}


def may_serve_tests(requirement: str) -> bool:
    return not NOT_FOR_TESTS.fullmatch(name_of(requirement))


def read_needs(tree: Tree, package: Package) -> Needs:
    reader = _Reader(tree, package)
    needs = Needs({reader.manifest: list(reader.expand(package.requires))})
    files = [path for path in tree if "requirements" in path and REQUIREMENTS_FILE.fullmatch(path)]
    runtime = {path: reader.file(path) for path in RUNTIME_FILES if path in tree}
    if not package.name:
        needs.required |= runtime
    sources = [reader.named(TEST_NAME, files), reader.tox()]
    guesses = [runtime] if package.name and not package.requires else []
    if not any(lines for source in sources for lines in source.values()):
        guesses.append(reader.named(DEV_NAME, files))
    for guess in guesses:
        sources.append({path: list(filter(may_serve_tests, lines)) for path, lines in guess.items()})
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
    for path in LOCK_FILES:
        locked = parse_toml(text_of(tree, path)).get("package")
        entries = [e for e in locked if isinstance(e, dict)] if isinstance(locked, list) else []
        counts = Counter(string(entry, "name") for entry in entries)
        pins[path] = [
            f"{string(entry, 'name')}=={string(entry, 'version')}"
            for entry in entries
            if counts[string(entry, "name")] == 1 and set(table(entry, "source")) <= {"registry"}
            if string(entry, "version") and "git" not in entry and "path" not in entry
        ]
    return pins
