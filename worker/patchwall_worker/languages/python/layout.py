"""Which files are tests, and from which folders the source is imported."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.python.habits import Habits
from patchwall_worker.languages.python.import_graph import imported_by
from patchwall_worker.languages.python.package import Package
from patchwall_worker.languages.python.pytest_config import SHARED_FILES, PytestConfig

USUAL_PATTERNS = ("test_*.py", "*_test.py")
UNITTEST_PATTERNS = ("test*.py", "*_tests.py", "*Test.py", "*Tests.py")
RUNNER_FILES = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|\.coveragerc|noxfile\.py|tox\.toml|(site|user)customize\.py"
)
TEST_FOLDERS = re.compile(r"(unit_?|integration_|functional_)?tests|testdata|test_data|__snapshots__")
AMBIGUOUS_FOLDERS = re.compile(r"test|testing|_tests?|tests?[_-]\w+|e2e|specs?")
"""These hold tests in one project, and in the next a public module such as django.test."""
DEFINES_TEST = re.compile(r"^[ \t]*((async )?def test|class .*Test)", re.M)
HAS_CASES = re.compile(r"^def load_tests|^class .*Test.*\):(?s:.*)^\s+def test", re.M)
EXPECTED_OUTPUT = re.compile(r"(goldens?|snapshots|expected)/.*(?<!\.py)|.*\.(golden|snap|expected)", re.S)
NOT_IMPORTED = frozenset({"tests", "test", "conftest", "docs", "examples", "setup"})


class Layout:
    def __init__(self, base: Tree, package: Package, config: PytestConfig) -> None:
        self._base, self._package, self._config = base, package, config

    @cached_property
    def modules(self) -> list[str]:
        return [path for path in self._base if path.endswith(".py")]

    @cached_property
    def habits(self) -> Habits:
        return Habits.read(self._base, list(filter(_matcher(("test*.py",)).fullmatch, self.modules)))

    @cached_property
    def fallback_patterns(self) -> tuple[str, ...]:
        """For a unittest suite with files that pytest would not find by itself."""
        is_usual = _matcher(USUAL_PATTERNS).fullmatch
        beside = any(map(is_usual, self.modules))
        if self._config.words("python_files") or (beside and not self.habits.may_use_unittest):
            return ()
        named = _matcher(("test*.py",) if beside else UNITTEST_PATTERNS).fullmatch
        found = [p for p in self.modules if named(p) and not is_usual(p)]
        defines = HAS_CASES if beside else re.compile(r"^\s*def (load_tests|test)", re.M)
        names = {posixpath.basename(p) for p in found if defines.search(self._base.text(p))}
        packages = (p for p in self.modules if re.search(r"test[^/]*/__init__\.py$", p))
        names.update(f"*/{p}" for p in packages if "def load_tests" in self._base.text(p))
        names.update(["tests.py"] if self.habits.may_use_unittest and "tests.py" not in self._base else [])
        return (*USUAL_PATTERNS, *sorted(name for name in names if " " not in name)) if names else ()

    @cached_property
    def _test_module(self) -> re.Pattern[str]:
        return _matcher(tuple(self._config.words("python_files")) or self.fallback_patterns or USUAL_PATTERNS)

    def is_test_module(self, path: str) -> bool:
        return path.endswith(".py") and bool(self._test_module.fullmatch(f"/{path}"))

    def looks_like_tests(self, path: str, tree: Tree) -> bool:
        is_named = self.is_test_module(path) or _matcher(USUAL_PATTERNS + UNITTEST_PATTERNS).fullmatch(path)
        return bool(is_named and re.search(r"^\s*(async )?def test", tree.text(path), re.M))

    def may_hold_tests(self, path: str) -> bool:
        """pytest refuses to run at all if it is handed a data file."""
        return path.endswith(".py") or bool(self._doctests.fullmatch(path))

    def test_file_name(self, title: str) -> str:
        """A name that the project's configuration collects."""
        patterns = [p for p in (*USUAL_PATTERNS, *self._config.words("python_files")) if p.count("*") == 1]
        names = [posixpath.basename(pattern).replace("*", title) for pattern in patterns]
        return next(filter(self.is_test_module, names), names[0])

    @cached_property
    def test_modules(self) -> list[str]:
        return [path for path in self.modules if self.is_test_module(path) and self.role(path) == "test"]

    @cached_property
    def _folders_with_tests(self) -> set[str]:
        found = filter(_matcher(USUAL_PATTERNS).fullmatch, self.modules)
        return {path[:at] for path in found for at, char in enumerate(path) if char == "/"}

    @cached_property
    def _doctests(self) -> re.Pattern[str]:
        return _matcher(tuple(self._config.doctest_globs()) or ("test*.txt",))

    def role(self, path: str) -> Role:
        """What the source imports or the manifest ships is source, whatever its name."""
        role = self._role_by_name(path)
        if role != "test" or RUNNER_FILES.fullmatch(posixpath.basename(path)) or self._is_surely_test(path):
            return role
        return "source" if path in self._imported or path.startswith(self._source_folders) else "test"

    def _is_surely_test(self, path: str) -> bool:
        return self.is_test_module(path) and not {"tests", "test"}.isdisjoint(path.split("/"))

    def _imported_from(self, sources: Iterable[str], doubtful: Iterable[str], tree: Tree) -> set[str]:
        """Scripts beside the project's packages, such as one that runs the tests, do not count."""
        own = (p for p in sources if self.module_name(p).partition(".")[0] in self.own_names)
        start = [p for p in own if "/" in p or not re.search(r"test|nox|manage|tasks", p)]
        return imported_by(
            tree, start, (p for p in doubtful if not self._is_surely_test(p)), self.module_name
        )

    @cached_property
    def _imported(self) -> set[str]:
        sources = {path for path in self.modules if self._role_by_name(path) == "source"}
        return self._imported_from(sources, set(self.modules) - sources, self._base)

    @cached_property
    def _source_folders(self) -> tuple[str, ...]:
        """Folders that are named like the tests', hold no tests, and are shipped or imported from."""
        tops = {path.partition("/")[0] for path in self.modules if "/" in path}
        shipped = {top for top in tops if self._package.is_shipped(top)}
        if not any("/" in path and self._role_by_name(path) == "source" for path in self.modules):
            # Even with no manifest to say so, the only package is what the tests are about.
            shipped |= {top for top in tops if "test" not in top and f"{top}/__init__.py" in self._base}
        shipped -= {"tests", "test"}
        folders = shipped | set(map(posixpath.dirname, self._imported))
        named = [f"{f}/" for f in folders if self._role_by_name(f"{f}/data") == "test"]
        with_tests = [
            p for p in self.modules if p.startswith(tuple(named)) and self.looks_like_tests(p, self._base)
        ]
        return tuple(f for f in named if not any(path.startswith(f) for path in with_tests))

    def _role_by_name(self, path: str) -> Role:
        *folders, name = path.split("/")
        if RUNNER_FILES.fullmatch(name) or any(self._holds_tests(folders, at) for at in range(len(folders))):
            return "test"
        if name in SHARED_FILES:
            return "mixed"
        if name.endswith(".py"):
            return "test" if self._is_lone_test(path, name) else "source"
        return "test" if self._doctests.fullmatch(path) or EXPECTED_OUTPUT.fullmatch(path) else "source"

    def is_stand_in(self, path: str, tree: Tree) -> bool:
        """A new top-level module that pytest would import in place of the one in src/, which users get."""
        name = path.partition("/")[0].removesuffix(".py")
        places = (f"{root}/{name}{end}" for root in self.roots[:-1] for end in (".py", "/__init__.py"))
        return path not in self._base and any(place in tree for place in places)

    @cached_property
    def _declared_test_folders(self) -> set[str]:
        """`testpaths` may also name the package, for its doctests or the tests among its modules."""
        found = set()
        for folder in map(posixpath.normpath, self._config.words("testpaths")):
            inside = [p for p in self.modules if p.startswith(folder + "/")]
            rest = (posixpath.basename(p) for p in inside if not self.is_test_module(p))
            if inside and all(name == "conftest.py" for name in rest):
                found.add(folder)
        return found

    def new_helpers(self, changed: list[str], tree: Tree) -> list[str]:
        """New modules named like tests, which only their content or their users show to be source."""
        present = [path for path in changed if path.endswith(".py") and path in tree]
        sources = [path for path in present if self.role(path) == "source"]
        new = [p for p in present if p not in self._base and p not in sources]
        new = [path for path in new if not RUNNER_FILES.fullmatch(posixpath.basename(path))]
        lone = [path for path in new if "/" in path and self._role_by_name(f"{path[:-3]}.data") == "source"]
        helpers = [path for path in lone if not DEFINES_TEST.search(tree.text(path))]
        return [*helpers, *self._imported_from(sources, new, tree)]

    def _holds_tests(self, folders: list[str], at: int) -> bool:
        if TEST_FOLDERS.fullmatch(folders[at]) or "/".join(folders[: at + 1]) in self._declared_test_folders:
            return True
        if not AMBIGUOUS_FOLDERS.fullmatch(folders[at]):
            return False
        is_the_package = folders[at] == self._package.name.replace("-", "_")
        return not is_the_package and (at == 0 or "/".join(folders[: at + 1]) in self._folders_with_tests)

    def _is_lone_test(self, path: str, name: str) -> bool:
        """A file outside the tests' folders. `pkg/test_utils.py` without a test in it is source."""
        if not (self.is_test_module(path) or name in ("tests.py", "test.py")):
            return False
        if path not in self._base:
            return name == "tests.py" or bool(re.search(r"(^|_)tests?_|_(tests?|spec)\.py|^check_", name))
        return bool(DEFINES_TEST.search(self._base.text(path)))

    @cached_property
    def roots(self) -> list[str]:
        """Folders for the import path, the likeliest first and the project's root last."""
        declared = [posixpath.normpath(folder.strip()) for folder in self._package.folders if folder.strip()]
        usual = [f for f in ("src", "lib") if f"{f}/__init__.py" not in self._base and not declared]
        inside = [f for f in declared + usual if any(path.startswith(f + "/") for path in self.modules)]
        return [*dict.fromkeys(inside), "."]

    @cached_property
    def installed_roots(self) -> list[str]:
        """The roots from which the project's tests get only what its wheel ships."""
        reached = {"."} if self.habits.imports_from_root else set()
        return [root for root in self.roots[self.habits.is_editable :] if root not in reached]

    def module_name(self, path: str) -> str:
        root = next((root for root in self.roots if path.startswith(root + "/")), "")
        inside = path.removeprefix(root + "/") if root else path
        return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    @cached_property
    def own_names(self) -> list[str]:
        """The top-level modules and packages of the base."""
        names = (
            self.module_name(p) for p in self.modules if p.count("/") < 3 or p.startswith(tuple(self.roots))
        )
        return sorted({name for name in names if "." not in name} - NOT_IMPORTED)

    def for_import(self, changed: list[str]) -> list[object]:
        """The arguments with which a program in the sandbox opens the tree."""
        return [self.roots, self.installed_roots, self.own_names, self.new_names(changed)]

    def new_names(self, changed: list[str]) -> list[str]:
        """Every name that files new since the base could be imported by, from any folder."""
        names = set()
        for path in changed:
            if path not in self._base:
                *folders, name = path.split("/")
                names.add(name.partition(".")[0])
                names.update(folders)
        return sorted(name for name in names - NOT_IMPORTED - set(self.own_names) if name.isidentifier())


@lru_cache(maxsize=64)
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """As in pytest, a pattern without a slash is for the file's name."""
    either = "|".join(
        fnmatch.translate(pattern) if "/" in pattern else f"(?=[^/]*$){fnmatch.translate(pattern)}"
        for pattern in patterns
    )
    return re.compile(f"(?:.*/)?(?:{either})")
