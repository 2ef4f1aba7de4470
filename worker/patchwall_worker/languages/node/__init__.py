"""JavaScript and TypeScript packages."""

import json
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from patchwall_core.judging.observations import Edit
from patchwall_core.maps import TestMap
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.driver import drive
from patchwall_worker.languages.base import Additions, Check, Drafting, Role
from patchwall_worker.languages.common import makefile
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.common.language import Described, Language
from patchwall_worker.languages.conventions import in_test_folder, is_test_path
from patchwall_worker.languages.node import impact, installers, package, releases, sources
from patchwall_worker.languages.node.additions import additions
from patchwall_worker.languages.node.building import RUN, run_builds
from patchwall_worker.languages.node.calling import NodeCalling
from patchwall_worker.languages.node.checks import type_checks
from patchwall_worker.languages.node.drafting import NodeDrafting
from patchwall_worker.languages.node.examples import NodeExamples
from patchwall_worker.languages.node.probes import Probes
from patchwall_worker.languages.node.workspace import Package, Workspace
from patchwall_worker.runners.command import OwnCommand
from patchwall_worker.runners.javascript import RUNNERS
from patchwall_worker.runners.package_script import PackageScript
from patchwall_worker.runners.protocol import Runner
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.tally import json_object
from patchwall_worker.sandbox.protocol import Outcome

_RUNNER_FILE = re.compile(
    r"(^|/)(__(mocks|snapshots|fixtures)__/|(jest|vitest|ava)\b[^/]*(config|setup|workspace|projects)[^/]*$"
    r"|\.(mocharc|taprc|nycrc|c8rc)[^/]*$|(mocha\.opts|bunfig\.toml)$)|\.snap(shot)?$",
    re.IGNORECASE,
)
_NAMED_FOR_RUNNER = re.compile(r"(^|/)(jest|vitest|ava)[.-][^/]*$")
_DECLARES_TESTS = re.compile(r"(?m)(^|[\s;{])((it|test|describe|suite)(\.\w+)*[(`<]|\w*[tT]ester\.run\()")
_STRICT_NAME = re.compile(r"\.(\w+-)?(test|spec)(-d)?\.[cm]?[jt]sx?$")
_NAMED_AS_TEST = re.compile(r"\.(test|spec)\.[cm]?[jt]sx?$")
_LOOSE_NAME = re.compile(r"([-_](test|spec)|[a-z](Test|Spec))s?\.[cm]?[jt]sx?$")
_EXPORTS = re.compile(r"(?m)^\s*(export\s|(module\.)?exports\b)")
_TOOLING = re.compile(r"(^|/)node_modules/|\.(conf|config|stories)\.\w+$")
_STEERS = re.compile(r"\.(ba)?sh$|(?i:config|setup|register|opts|rc\b)[^/]*$")
"""A file like this that the test script names belongs to the tests."""
_SHARES_MODULES = re.compile(r"\bisolate\b(?!\W+true)|test-isolation\W+none")
_NAMES_RUNNER = {
    "vitest": r"\bvitest\b",
    "jest": r"\bjest\b|\breact-scripts\b",
    "mocha": r"\b_?mocha\b",
    "bun": r"\bbun(:| )test\b",
    "node": r"node:test|\s--test\b",
}


class Node(Described):
    name = "node"
    maps_in_passing = sees_products = True
    language = Language(
        image="node",
        programs=("node", "npm", "npx"),
        manifests=("package.json", "pnpm-workspace.yaml"),
        suffixes=sources.SUFFIXES,
        cases=sources.cases,
        missing_dependency=re.compile(
            r"Cannot find (module|package) ['\"][^./]|Failed to resolve import \"[^./]|\bsh: .*: not found"
        ),
        variables=installers.VARIABLES,
    )

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        """A package.json with no tests is usually there for a linter or a web site."""
        tests = any(path.endswith(sources.SUFFIXES) and is_test_path(path) for path in tree)
        has_script = Workspace(tree).root.has_test_script
        return super().detect(tree) and (has_script or tests or not makefile.test_target(tree))

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace(self.base, self.config.test.scripts)

    def _tests_and_helpers(self, tree: Tree) -> list[str]:
        paths = [
            p
            for p in tree
            if p.endswith(sources.SUFFIXES) and not re.search(r"node_modules/|fixtures_*/|__mocks__/", p)
        ]
        return [path for path in paths if self.role(path) == "test"]

    def _test_files(self, tree: Tree) -> list[str]:
        """A file named as a test may declare its tests through a helper or under another name."""
        paths = self._tests_and_helpers(tree)
        return [p for p in paths if _NAMED_AS_TEST.search(p) or _DECLARES_TESTS.search(tree.text(p))]

    @cached_property
    def _runner_names(self) -> list[str]:
        """Those that scripts name, else those that tests import or packages require. Empty for any other."""
        packages = self._workspace.packages
        tests = (path for path in self.base if path.endswith(sources.SUFFIXES) and is_test_path(path))
        for text in (
            " ".join(str(script) for each in packages for script in each.scripts.values()),
            " ".join(re.findall(r"\w+:test\b", "".join(map(self.base.text, tests)))),
            " ".join(
                name for each in packages for name in package.required(each.manifest) if "/" not in name
            ),
        ):
            if found := [name for name, pattern in _NAMES_RUNNER.items() if re.search(pattern, text)]:
                return found
        return [] if self._workspace.root.has_test_script else ["node"]

    def _run_script(self, name: str, arguments: Sequence[str] = ()) -> list[str]:
        """The user's own set-up may have installed no other package manager."""
        wanted = self.config.environment
        program = installers.chosen(self.base, wanted)[0].program if wanted.setup is None else "npm"
        return [program, "run", name, *["--"] * (program == "npm" and bool(arguments)), *arguments]

    def _run_tests(self, owner: Package, arguments: Sequence[str] = ()) -> list[str]:
        """Empty if it has no test script."""
        calls = [self._run_script(name, arguments) for name in owner.test_scripts]
        return ["sh", "-c", " && ".join(map(shlex.join, calls))] if calls[1:] else next(iter(calls), [])

    def setup(self, tree: Tree) -> list[str]:
        if self.config.environment.setup is not None:
            return []
        return installers.setup(tree, self.config.environment, needs_bun="bun" in self._runner_names)

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return package.dependencies(tree)

    def additions(self, tree: Tree) -> Additions | None:
        return additions(self.base, tree, self.config.environment)

    def includes(self, folder: str) -> bool:
        """A package with no test script leaves its tests to the one around it."""
        if self._workspace.has_member(folder):
            return True
        return super().includes(folder) and not Workspace(self.base.subtree(folder)).root.has_test_script

    def copied_at_setup(self, path: str) -> str | None:
        copied = (folder for folder, is_linked in self._workspace.outside().values() if not is_linked)
        found = next((folder for folder in copied if path.startswith(f"{folder}/")), None)
        is_copy = found and installers.chosen(self.base, self.config.environment)[0].program != "npm"
        return found if is_copy and not is_test_path(path) else None

    def outdated_lock(self, tree: Tree) -> str | None:
        wanted = self.config.environment
        locks = (
            installers.chosen(self.base, wanted)[0].locks if wanted.frozen and wanted.setup is None else ()
        )
        before, after = (
            [package.locked(p.manifest) for p in Workspace(t).packages] for t in (self.base, tree)
        )
        untouched = (name for name in locks if name in tree and name not in self.base.changed(tree))
        return next(untouched, None) if list(filter(None, before)) != list(filter(None, after)) else None

    def guessed_role(self, path: str) -> Role:
        if posixpath.basename(path) == "package.json" and not is_test_path(path):
            return "mixed"
        home = self._workspace.home(path)
        is_named = path.removeprefix(home.folder) in self._script_words[home.folder]
        steers = is_named and bool(_STEERS.search(path))
        steers |= "vitest" in self._runner_names and "vite.config." in path
        if steers or any(name.search(path) for name in (_RUNNER_FILE, _NAMED_FOR_RUNNER, _STRICT_NAME)):
            return "test"
        text = self.base.text(path) if _LOOSE_NAME.search(path) and not in_test_folder(path) else ""
        is_test = _DECLARES_TESTS.search(text) or (is_test_path(path) and not _EXPORTS.search(text))
        return "test" if is_test else "source"

    @cached_property
    def _script_words(self) -> dict[str, set[str]]:
        return {
            each.folder: package.script_words(self.base, f"{each.folder}package.json", self._script_names)
            for each in self._workspace.packages
        }

    @property
    def _script_names(self) -> tuple[str, ...]:
        return (*package.USUAL_SCRIPTS, *self.config.test.scripts)

    def is_surely_test(self, tree: Tree, path: str) -> bool:
        declares = path.endswith(sources.SUFFIXES) and any(sources.cases(root_in(tree, path)))
        return declares or bool(_RUNNER_FILE.search(path) or _STRICT_NAME.search(path))

    def references(self, tree: Tree, path: str) -> list[str]:
        if posixpath.basename(path) == "package.json":
            return package.shipped(json_object(tree.text(path)))
        is_code = path.endswith((*sources.SUFFIXES, ".vue", ".svelte")) and not _TOOLING.search(path)
        return (
            [re.sub(r"^[@~#]/", "", name) for name in sources.IMPORT.findall(tree.text(path))]
            if is_code
            else []
        )

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return package.mix(path, source, tests, self._script_names)

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        commands = [
            [*installers.MODULES, "link"],
            *(["node", "--check", f"./{p}"] for p in self._suspects(tree)),
        ]
        ready = shell.run(["sh", "-c", " && ".join(map(shlex.join, commands))])
        is_put_off = request.coverage and request.for_tests  # `test` builds, once the probes are in.
        if not ready.ok or is_put_off or request.from_source:
            return ready
        return self._build_packages(shell, tree, self._needed, lenient=request.lenient)

    @cached_property
    def _needed(self) -> list[Package]:
        # A runner's configuration names a package in order to alias it, and not to load it.
        return self._workspace.needed(
            [p for p in self._tests_and_helpers(self.base) if not _RUNNER_FILE.search(p)]
        )

    def _build_packages(self, shell: Shell, tree: Tree, needed: list[Package], *, lenient: bool) -> Outcome:
        def is_test(path: str) -> bool:
            return self.role(path) == "test"

        workspace, folders = Workspace(tree), {each.folder for each in needed}
        builds = workspace.builds([each for each in workspace.packages if each.folder in folders], is_test)
        arguments = self.config.build.args
        return run_builds(
            shell, builds, lambda n: self._run_script(n, arguments), lambda p: lenient and is_test(p)
        )

    def _suspects(self, tree: Tree) -> list[str]:
        """Changed JavaScript that no longer parses. Node alone would also refuse JSX, which Babel takes."""
        paths = [p for p in self.base.changed(tree) if p.endswith((".js", ".mjs", ".cjs")) and p in tree]
        broken = [p for p in paths if self.role(p) == "source" and root_in(tree, p).has_error]
        return [path for path in broken if not root_in(self.base, path).has_error]

    def runners(self, tree: Tree, root: str) -> Iterator[PackageScript]:
        tests, workspace = self._test_files(tree), Workspace(tree, self.config.test.scripts)
        layout = {
            "root": root,
            "packages": [each.folder for each in workspace.packages],
            "scripts": [path for path in tree if path.endswith("js") and is_test_path(path)],
            "args": self.config.test.args,
        }
        for each in workspace.with_test_scripts():
            own = [n for n in self._runner_names if re.search(_NAMES_RUNNER[n], json.dumps(each.manifest))]
            script = self._run_tests(each)
            runner = [*own, *self._runner_names][0]
            yield PackageScript(
                folder=each.folder, script=script, runner=runner, tests=tests, layout=layout, tree=tree
            )

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        measured = request.coverage if self._runner_names else ()
        files = self._test_files(tree) if measured and self._isolates_test_files else ()
        apart = {f"{shell.cwd}/{file}": file for file in files}
        probes = Probes(tree, measured, recorded=request.recorded, witnessed=request.witnessed, apart=apart)
        builds = bool(request.coverage) and not request.from_source
        if not (ready := self._prepare(shell, probes, builds=builds)).ok:
            return TestRun(status="build_failed", stopped_by=ready.stopped_by, log=ready.output)
        if not self._runner_names:
            root, arguments = Workspace(tree, self.config.test.scripts).root, self.config.test.args
            script = shlex.join([*RUN, *(self._run_tests(root, arguments) or self._run_script("test"))])
            return drive([OwnCommand(script, self.config.test)], shell, request)
        runners: list[Runner] = [*self.runners(tree, shell.cwd), *[probes] * bool(request.coverage)]
        run = drive(runners, shell, request)
        # The runner's configuration had seemed to take these siblings from their source.
        errors = "".join(run.unloaded.values()) if not run.stopped_by else ""
        lacking = [p for p in self._workspace.unbuilt() if p.folder and p.name and p.name in errors]
        if all(each in self._needed for each in lacking):
            return run
        built = self._build_packages(shell, probes.tree, lacking, lenient=True)
        if built.stopped_by:
            return TestRun(status="build_failed", stopped_by=built.stopped_by, log=built.output)
        return drive(runners, shell, request) if built.ok else run

    def _prepare(self, shell: Shell, probes: Probes, *, builds: bool) -> Outcome:
        steps = [(["sh", "-c", 'cat > "$1"', "sh", f"./{path}"], data) for path, data in probes.files.items()]
        if own := self.config.build.command:
            steps += [([*installers.MODULES, "link"], b""), *[(["sh", "-c", own], b"")] * bool(probes.files)]
        for argv, data in steps:
            if not (outcome := shell.run(argv, stdin=data)).ok:
                return outcome
        needed = self._needed if builds and not own else []
        return self._build_packages(shell, probes.tree, needed, lenient=True)

    @cached_property
    def _isolates_test_files(self) -> bool:
        settings = [self.base.text(p) for p in self.base if re.search(r"vite[^/]*$|package\.json$", p)]
        settings.append(" ".join(self.config.test.args))
        # Another script may run the same tests under another runtime, and we never start that one.
        called = " ".join(
            package.called(each.scripts, each.test_scripts) for each in self._workspace.packages
        )
        names = [name for name in self._runner_names if re.search(_NAMES_RUNNER[name], called)]
        names = names or self._runner_names
        is_known = names and all(RUNNERS[name].isolates_files for name in names)
        return bool(is_known) and not any(map(_SHARES_MODULES.search, settings))

    def maps_tests(self) -> bool:
        return self._isolates_test_files

    def affected_tests(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        return impact.affected_tests(path, old, new, seen, is_test=self.role(path) == "test")

    def affected_by_build_file(
        self, path: str, old: Tree, new: Tree, seen: TestMap, opened: Collection[str]
    ) -> int:
        return releases.affected_tests(path, old, new, seen, opened)

    def process_mates(self, files: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        return tuple(files) if self._isolates_test_files else None

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        """Where each file of tests runs apart, a change to it or to its snapshots reaches no other."""
        files = {
            sources.SNAPSHOT.sub(r"\1\2", path) if sources.SNAPSHOT.fullmatch(path) else path
            for path in changed
        }
        is_apart = self._isolates_test_files and files <= set(self._test_files(tree))
        return tuple(sorted(files)) if is_apart and not self._is_any_shared(files, tree) else None

    def _is_any_shared(self, files: set[str], tree: Tree) -> bool:
        """A file that exports nothing may still be imported, for its mocks or its tests."""
        imported = {
            sources.module_of(posixpath.join(posixpath.dirname(user), name) if name.startswith(".") else name)
            for user in self._tests_and_helpers(tree)
            for name in self.references(tree, user)
        }
        return any(
            _EXPORTS.search(tree.text(path))
            or any(f"/{sources.module_of(path)}".endswith(f"/{name}") for name in imported)
            for path in files
        )

    def checks(self, tree: Tree) -> list[Check]:
        return type_checks(tree)

    def examples(self) -> NodeExamples:
        return NodeExamples(self)

    def calling(self, patched: Tree, edits: Sequence[Edit]) -> NodeCalling:
        return NodeCalling(self.base, patched, edits, self._test_files(patched))

    def drafting(self) -> Drafting | None:
        return NodeDrafting(self, self._runner_names[0]) if self._runner_names else None
