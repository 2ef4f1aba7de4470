"""The Python toolchain. Its other half, patchwall_python, runs in the sandbox."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from patchwall_core.config import Config
from patchwall_core.judging.observations import Edit
from patchwall_core.maps import SHARED, TestMap
from patchwall_core.orders import cache_key
from patchwall_core.results import TestId, TestRun
from patchwall_core.tree import LINK, Tree
from patchwall_worker.languages.base import Additions, Drafting, Role, TestSource, Toolchain
from patchwall_worker.languages.common.prose import is_build_file
from patchwall_worker.languages.python import detection, django, impact, imported, plan
from patchwall_worker.languages.python.additions import additions
from patchwall_worker.languages.python.calling import PythonCalling
from patchwall_worker.languages.python.compiled import Compiled
from patchwall_worker.languages.python.doctests import mix_docstrings
from patchwall_worker.languages.python.drafting import PythonDrafting
from patchwall_worker.languages.python.edited_parts import affected_parts
from patchwall_worker.languages.python.edited_tests import borrows, edited_tests
from patchwall_worker.languages.python.examples import PythonExamples
from patchwall_worker.languages.python.habits import speaks_of_pytest
from patchwall_worker.languages.python.layout import RUNNER_FILES, Layout
from patchwall_worker.languages.python.members import Member
from patchwall_worker.languages.python.package import Package, read_package
from patchwall_worker.languages.python.pytest_config import PytestConfig, mix_shared_file
from patchwall_worker.languages.python.requirements import Needs, read_needs
from patchwall_worker.languages.python.sources import changed_names, find_test
from patchwall_worker.runners.pytest import PRELOAD, START, Pytest
from patchwall_worker.runners.requests import BuildRequest, Shell
from patchwall_worker.sandbox.protocol import BUILD, ENV, TOOLS, Environment, Outcome

LACKS_DEPENDENCY = re.compile(
    r"No module named|PackageNotFoundError|DistributionNotFound|Missing required plugins"
    r"|unrecognized arguments|cannot import name .*-packages/|fixture '\w+' not found|unknown hook 'pytest_"
)
DOCTEST_OPTION = re.compile(r"--doctest-(modules|plus)|--xdoc|-m doctest")
MOST_PRECOMPILED = 2000
BUILDER, SCRATCH = f"{ENV}/builder/bin/python", "/tmp/patchwall-wheel"
BACKEND_IMPORTS = {
    "setuptools.build_meta": "setuptools.build_meta",
    "hatchling.build": "hatchling.builders.wheel",
    "flit_core.buildapi": "flit_core.buildapi",
    "poetry.core.masonry.api": "poetry.core.masonry.api",
    "pdm.backend": "pdm.backend",
}
"""What each backend imports before it looks at the project. A build is forked from a Python that has it."""


def _is_unedited(name: str, edited: set[str]) -> bool:
    """A doctest or a plugin's item has no function of its own to compare."""
    return name.startswith("test") and "." not in name and name not in edited


class Python(Toolchain):
    name = "python"
    watches_build = shares_one_process = True
    lasting_products = (f"{BUILD}/bytecode", f"{BUILD}/wheel")
    manifests = ("pyproject.toml", "setup.py")
    _compiled = Compiled()
    """Of the latest build's environment, since a patch's own may have another Python."""

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        return detection.is_python(tree)

    @classmethod
    def marks_project(cls, tree: Tree, path: str) -> bool:
        return super().marks_project(tree, path) or detection.marks_application(tree, path)

    @classmethod
    def settled(cls, tree: Tree, config: Config) -> Config:
        """pytest cannot be both our runner and the code under test, so it runs its own suite."""
        if config.test.command or "src/_pytest/__init__.py" not in tree:
            return config
        own = {"command": "python -m pytest --junitxml=/tmp/report.xml", "report": "/tmp/report.xml"}
        return config.model_copy(update={"test": config.test.model_copy(update=own)})

    @cached_property
    def _package(self) -> Package:
        return read_package(self.base)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.base, self._package, PytestConfig.read(self.base))

    @cached_property
    def _needs(self) -> Needs:
        return read_needs(self.base, self._package)

    @cached_property
    def _members(self) -> list[Member]:
        return plan.members(self.base, self._needs)

    @property
    def _import_path(self) -> list[str]:
        return [*self.layout.roots, *(root for member in self._members for root in member.import_path)]

    @cached_property
    def _own_names(self) -> list[str]:
        layouts = (self.layout, *(member.layout for member in self._members))
        return sorted({name for layout in layouts for name in layout.own_names})

    @cached_property
    def _django(self) -> list[str] | None:
        return django.command(self.base, plan.requirement_names(self.base, self._needs, self.config))

    def includes(self, folder: str) -> bool:
        return detection.includes(self.base, folder, self.layout, self._needs.members)

    def leaving_out(self, folders: Sequence[str]) -> list[str]:
        return [] if not folders or self._django else [f"--ignore={folder}" for folder in folders]

    def local_dependencies(self) -> list[str]:
        return list(self._needs.members)

    def copied_at_setup(self, path: str) -> str | None:
        for member in self._members:
            inner = path.removeprefix(f"{member.folder}/")
            is_input = inner != path and (not inner.endswith(".py") or is_build_file(inner, member.tree))
            if is_input and plan.is_made_by_its_build(member) and member.layout.role(inner) != "test":
                return member.folder
        return None

    def environment(self, tree: Tree) -> Environment:
        return plan.environment(self.base, tree, self.layout, self.config, self.version)

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return plan.dependencies(tree, self.config.environment.requirements)

    def additions(self, tree: Tree) -> Additions | None:
        return additions(self.base, tree, self.layout, self.config)

    def detected_role(self, path: str) -> Role:
        return self.layout.role(path)

    def mix(self, source: Tree, tests: Tree) -> Tree:
        changed, layout = source.changed(tests), self.layout
        helpers = layout.new_helpers(changed, source)
        stand_ins = [p for p in changed if layout.is_stand_in(p, source if p in source else tests)]
        mixed = super().mix(source, tests).taking(source, helpers).taking(tests, stand_ins)
        edited = [p for p in changed if p in source and p in tests and self._may_hold_doctests(p)]
        return mixed.with_files({p: mix_docstrings(source.read(p), tests.read(p)) for p in edited})

    def _may_hold_doctests(self, path: str) -> bool:
        is_module = path.endswith(".py") and path in self.base and self.role(path) == "source"
        if not is_module or self._collects_doctests:
            return is_module
        return b">>>" in self.base.read(path) and self._tests_call_doctest

    @cached_property
    def _collects_doctests(self) -> bool:
        options = [*PytestConfig.read(self.base).words("addopts"), *self.config.test.args]
        return bool(DOCTEST_OPTION.search(" ".join([*options, self.config.test.command or ""])))

    @cached_property
    def _tests_call_doctest(self) -> bool:
        return any(b"doctest" in self.base.read(path) for path in self.layout.test_modules)

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return mix_shared_file(path, source, tests)

    @property
    def _roots(self) -> dict[str, Any]:
        return {"roots": self.layout.roots, "installed_roots": self.layout.installed_roots}

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        if self._compiled.environment != (environment := shell.sandbox.facts.environment):
            self._compiled = Compiled(environment)
        changed, compiled = self.base.changed(tree), self._compiled
        package = read_package(tree)
        recipe = plan.recipe(self.base, tree, package, self.version)
        changes = {path: self._change(path, tree, recipe) for path in changed} if recipe else {}
        kinds = {(path, when) for path, (_, when) in changes.items()}
        unseen = [
            p for p in changed if p in tree and tree.entries[p].mode != LINK and not compiled.has(tree, p)
        ]
        checked = [path for path in unseen if self._must_compile(path, request)]
        if request.over_base and not checked and (changed or not recipe) and kinds <= compiled.harmless:
            return Outcome(0)
        tests = [path for path in unseen if self._is_rewritten(path)]
        modules = [path for path in checked if path not in tests]
        order: dict[str, Any] = {
            "check": {p: self.base.read(p).decode("latin-1") if p in self.base else None for p in checked},
            "send_compiled": [tests, modules] if request.for_tests and not self.config.test.command else None,
            "recipe": recipe,
            "changes": changes,
            "listing": self._listing(recipe) if recipe and not changed else "",
            "metadata": package.metadata_files(recipe["version"]) if recipe else {},
            "ships_by_git": plan.is_tied_to_git(tree),
            "precompile": None if changed or request.over_base else self._worth_precompiling(),
        }
        outcome = self._run_build(shell, order)
        if outcome.ok and order["send_compiled"]:
            compiled.learn(tree, outcome.report)
        if outcome.ok and outcome.report.endswith(b"as the base\n"):
            compiled.harmless |= kinds
        if outcome.ok and recipe and outcome.report.endswith(b"the backend must run\n"):
            pack = outcome.report.splitlines()[-1].partition(b":")[0].decode()
            order |= {"check": {}, "send_compiled": None, "trusted_pack": pack}
            return self._build_wheel(shell, order, outcome)
        return outcome

    def _run_build(self, shell: Shell, order: dict[str, Any]) -> Outcome:
        return shell.run([*START, "build"], stdin=json.dumps(order | self._roots).encode(), preload=PRELOAD)

    def _build_wheel(self, shell: Shell, order: dict[str, Any], checks: Outcome) -> Outcome:
        recipe, script = order["recipe"], f"{TOOLS}/patchwall_python/backend.py"
        # The project's own modules, or its variables, could change what importing the backend does.
        is_usual = not (recipe["backend_path"] or self.config.environment.variables)
        module = BACKEND_IMPORTS.get(recipe["backend"].partition(":")[0]) if is_usual else None
        argv = [
            BUILDER,
            "-I",
            "-B",
            f"-Xbackend={module}",
            script,
            json.dumps([recipe, "build_wheel", SCRATCH]),
        ]
        steps = [checks, backend := shell.run(argv, preload=module and script)]
        if not backend.stopped_by:
            steps.append(self._run_build(shell, order | {"backend": [SCRATCH, backend.exit_code]}))
        return replace(
            steps[-1], output="".join(s.output for s in steps), seconds=sum(s.seconds for s in steps)
        )

    def _change(self, path: str, tree: Tree, recipe: dict[str, Any]) -> tuple[str, str]:
        """The file's new content, and when that calls for a new wheel."""
        blob, folder = tree.entries[path].blob if path in tree else "", posixpath.dirname(path) + "/"
        is_test, is_module = self.role(path) == "test", path.endswith(".py")
        # Backends look for files. Compiling every extension again is too much to pay for a new module.
        if (path in tree) != (path in self.base) and not (is_module and recipe["tree"]):
            is_among_tests = is_test and all(any(p.startswith(folder) for p in t) for t in (tree, self.base))
            if not is_among_tests:
                return blob, "always"
        return blob, "if read" if is_test or is_module or path.endswith((".md", ".rst")) else "if unseen"

    def _listing(self, recipe: dict[str, Any]) -> str:
        """What the base's wheel depends on, besides the files that its backend reads."""
        names = {posixpath.dirname(path) if self.role(path) == "test" else path for path in self.base}
        links = {path: entry.blob for path, entry in self.base.entries.items() if entry.mode == LINK}
        return cache_key(json.dumps([recipe, sorted(names), links]))

    def _is_rewritten(self, path: str) -> bool:
        return self.layout.is_test_module(path) or path.endswith("conftest.py")

    def _must_compile(self, path: str, request: BuildRequest) -> bool:
        """Templates and the tests' data may hold anything under a name that ends in .py."""
        if not path.endswith(".py"):
            return False
        if self.role(path) == "test":
            return not request.lenient and self._is_rewritten(path)
        parts = self.layout.module_name(path).split(".")
        return all(map(str.isidentifier, parts)) and not {"templates", "fixtures"} & set(parts[:-1])

    def _worth_precompiling(self) -> list[list[str]]:
        layout = self.layout
        tests = layout.test_modules + [path for path in layout.modules if path.endswith("conftest.py")]
        imported = {*layout.own_names, "tests", "test"}
        others = {p for p in layout.modules if layout.module_name(p).partition(".")[0] in imported} - set(
            tests
        )
        # pytest rewrites the assertions of every module in a package that is one of its plugins.
        tests += sorted(others) if "pytest11" in read_package(self.base).entry_points else ()
        return [tests[:MOST_PRECOMPILED], sorted(others)[:MOST_PRECOMPILED]]

    def runners(self, tree: Tree, root: str) -> list[Pytest]:
        changed, layout, arguments = self.base.changed(tree), self.layout, list(self.config.test.args)
        own_command, arguments = ([*self._django, *arguments], []) if self._django else (None, arguments)
        new_names = set(layout.new_names(changed))
        for member in self._members:
            new_names.update(member.layout.new_names(member.tree.changed(tree.at(member.folder))))
        if patterns := layout.fallback_patterns:
            arguments.append(f"--override-ini=python_files={' '.join(patterns)}")
        project = self._roots | {
            "arguments": arguments,
            "cores": round(self.config.sandbox.cpus),
            "map_bytes": self.config.sandbox.output_mb * 2**19,  # It counts as output, and may take half.
            "load_tests": layout.habits.may_use_unittest,
            "only_unittest": layout.habits.only_unittest and not speaks_of_pytest(tree, changed),
            "compiled": self._compiled.of(tree, changed),
            "django": own_command,
            "roots": self._import_path,
            "own_names": self._own_names,
            "new_names": sorted(new_names.difference(self._own_names)),
            "changed_source": [path for path in changed if self.role(path) == "source"],
        }
        changed_names = partial(self._changed_names, changed, tree)
        return [Pytest(tree, self.role, layout.may_hold_tests, changed_names, project)]

    def _changed_names(self, changed: list[str], tree: Tree) -> list[str]:
        edited = [p for p in changed if p.endswith(".py") and p in tree and p in self.base]
        sources = [path for path in edited if self.role(path) == "source"][:20]
        return sorted({name for p in sources for name in changed_names(self.base.read(p), tree.read(p))})[:50]

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        doctested = set(filter(self._may_hold_doctests, changed)) if self._collects_doctests else set()
        affected, fresh = set(changed), set(changed) - doctested
        if not all(map(self.layout.is_test_module, fresh)):
            return None
        others = [path for path in tree if path.endswith(".py") and self.role(path) == "test"]
        while fresh:
            stems = {posixpath.basename(path)[:-3] for path in fresh}
            fresh = {path for path in others if path not in affected and borrows(tree.read(path), stems)}
            if not all(map(self.layout.is_test_module, fresh)):
                return None
            affected |= fresh
        return tuple(sorted(path for path in affected if path in tree))

    def untouched_tests(self, changed: Sequence[str], tree: Tree, ids: Iterable[str]) -> tuple[str, ...]:
        paths, edited = {path for path in changed if path in self.base}, set()
        for path in paths:
            is_there = path in tree and self.layout.is_test_module(path)
            names = edited_tests(self.base.read(path), tree.read(path)) if is_there else None
            if names is None:
                return ()
            edited |= names
        named = map(self.identify, ids)
        return tuple(each.text for each in named if each.file in paths and _is_unedited(each.name, edited))

    def takes_version_from_tags(self) -> bool:
        return plan.is_tied_to_git(self.base) or bool(self._members)

    def maps_tests(self) -> bool:
        return not self._django

    def affected_tests(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        if path not in old and not path.endswith(".py") and self.role(path) == "test":
            return (
                SHARED
                if RUNNER_FILES.fullmatch(posixpath.basename(path))
                else impact.neighbours(path, old, seen)
            )
        return impact.affected_tests(path, old, new, seen, is_test_module=self.layout.is_test_module(path))

    def _test_module(self, path: str, old: Tree, new: Tree) -> tuple[bytes, bytes] | None:
        """Its text before and after, if both trees have it."""
        is_in_both = path in old and path in new and self.layout.is_test_module(path)
        return (old.read(path), new.read(path)) if is_in_both else None

    def affected_parts(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        return affected_parts(path, *texts, seen) if (texts := self._test_module(path, old, new)) else None

    def likely_affected(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        return None if self.layout.is_test_module(path) else imported.likely_affected(path, old, new, seen)

    def likely_affected_unopened(self, seen: TestMap) -> int:
        return imported.likely_affected_unopened(seen)

    def affected_by_imports(self, old: TestMap, new: TestMap) -> int:
        return imported.affected_by_imports(old, new)

    def edited_code(self, path: str, old: Tree, new: Tree) -> set[str] | None:
        return impact.edited_code(path, *texts) if (texts := self._test_module(path, old, new)) else None

    def loads_alike(self, path: str, old: Tree, new: Tree) -> bool:
        return impact.edits_only_tests(*texts) if (texts := self._test_module(path, old, new)) else False

    def uncollected(self, tree: Tree, run: TestRun) -> list[str]:
        seen = {test_id.partition("::")[0] for test_id in (*run.results, *run.left_out)}
        silent = (
            p for p in tree if p.endswith(".py") and p not in seen and not p.startswith(tuple(run.unloaded))
        )
        unloaded = {prefix.partition("::")[0] for prefix in run.unloaded}
        return sorted(p for p in silent if p not in unloaded and self.layout.looks_like_tests(p, tree))

    def identify(self, test_id: str) -> TestId:
        file, _, rest = test_id.partition("::")
        names, bracket, case = rest.partition("[")
        return TestId(
            text=test_id, file=file, name=re.split(r"::|\.", names)[-1] or file, case=bracket + case
        )

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        return find_test(tree, test_id)

    def lacks_dependency(self, message: str) -> bool:
        missing = re.search(r"No module named '(\w+)", message)
        return missing[1] not in self._own_names if missing else bool(LACKS_DEPENDENCY.search(message))

    def examples(self) -> PythonExamples:
        return PythonExamples(self.base, self.layout)

    def calling(self, patched: Tree, edits: Sequence[Edit]) -> PythonCalling:
        return PythonCalling(self.base, patched, edits, self.layout)

    def drafting(self) -> Drafting:
        return PythonDrafting(self.base, self.layout, self.role)
