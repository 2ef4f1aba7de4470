"""JavaScript and TypeScript packages."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.driver import drive
from patchwall_worker.languages.base import Check, Drafting, Role, TestSource
from patchwall_worker.languages.common import makefile
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.common.shipping import Shipping
from patchwall_worker.languages.conventions import in_test_folder, is_test_path
from patchwall_worker.languages.node import package, sources
from patchwall_worker.languages.node.checks import type_checks
from patchwall_worker.languages.node.drafting import NodeDrafting
from patchwall_worker.languages.node.running import RUN, Run
from patchwall_worker.runners.command import OwnCommand
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.tally import Tally, json_object, table
from patchwall_worker.sandbox.protocol import TOOLS, Environment, Outcome

_MODULES = ("python3", "-I", f"{TOOLS}/node_modules.py")
_RUNNER_FILE = re.compile(
    r"(^|/)(__(mocks|snapshots|fixtures)__/|(jest|vitest|ava)[.-][^/]*$|\.(mocharc|taprc)[^/]*$|mocha\.opts$)"
)
_DECLARES_TESTS = re.compile(r"(?m)(^|[\s;{])(it|test|describe|suite)(\.\w+)*[(`]")
_STRICT_NAME = re.compile(r"\.(test|spec)\.[cm]?[jt]sx?$")
_LOOSE_NAME = re.compile(r"([-_](test|spec)|[a-z]Test)s?\.[cm]?[jt]sx?$")
_EXPORTS = re.compile(r"(?m)^\s*(export\s|(module\.)?exports\b)")
_IMPORT = re.compile(r"""\b(?:from|import|require|URL)[\s(]*["'`]((?:[.@~#]|\w+/)[^"'`\n*]*)""")
_TOOLING = re.compile(r"(^|/)node_modules/|\.(conf|config|stories)\.\w+$")
_TYPE_ERROR = re.compile(r"(?m)^(\S.*?)\(\d+,\d+\): error TS")
_LACKS_DEPENDENCY = re.compile(r"Cannot find (module|package) '[^./]|Failed to resolve import \"[^./]")


class Node(Shipping):
    name = "node"
    manifests = ("package.json", "pnpm-workspace.yaml")

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        """A package.json with no tests is usually there for a linter or a web site."""
        script = str(table(package.read(tree).get("scripts")).get("test", "no test specified"))
        tests = any(path.endswith(sources.SUFFIXES) and is_test_path(path) for path in tree)
        return "package.json" in tree and (
            "no test specified" not in script or tests or not makefile.test_target(tree)
        )

    def _test_files(self, tree: Tree) -> list[str]:
        """Those that declare tests, and not their helpers or data."""
        paths = [
            p for p in tree if p.endswith(sources.SUFFIXES) and not re.search("node_modules/|fixtures", p)
        ]
        found = [p for p in paths if self.role(p) == "test" and _DECLARES_TESTS.search(tree.text(p))]
        return [path for path in found if any(sources.cases(root_in(tree, path)))]

    @cached_property
    def _plan(self) -> package.Plan:
        tests = (path for path in self.base if path.endswith(sources.SUFFIXES) and is_test_path(path))
        imports = any("node:test" in self.base.text(path) for path in tests)
        plan = package.plan(self.base, imports_node_test=imports)
        return replace(plan, options=[*plan.options, *self.config.test.args])

    @cached_property
    def _builds(self) -> bool:
        return package.needs_build(self.base)

    def environment(self, tree: Tree) -> Environment:
        install = shlex.join([*_MODULES, "install", package.install_command(tree)])
        return Environment(
            toolchain_image="node",
            programs=("node", "npm", "npx"),
            setup=(install,) if package.dependencies(tree) or "workspaces" in package.read(tree) else (),
            variables={"npm_config_update_notifier": "false"},
        )

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return package.dependencies(tree)

    def guessed_role(self, path: str) -> Role:
        if posixpath.basename(path) == "package.json" and not is_test_path(path):
            return "mixed"
        is_option = path in (each.removeprefix("./") for each in self._plan.options)
        steers = is_option or (self._plan.runner == "vitest" and "vite.config." in path)
        steers |= path.endswith((".sh", ".bash")) and path in package.script_words(self.base)
        text = self.base.text(path) if _LOOSE_NAME.search(path) and not in_test_folder(path) else ""
        is_module = _EXPORTS.search(text) and not _DECLARES_TESTS.search(text)
        return (
            "test"
            if steers or _RUNNER_FILE.search(path) or (is_test_path(path) and not is_module)
            else "source"
        )

    def is_surely_test(self, tree: Tree, path: str) -> bool:
        declares = path.endswith(sources.SUFFIXES) and any(sources.cases(root_in(tree, path)))
        return declares or bool(_RUNNER_FILE.search(path) or _STRICT_NAME.search(path))

    def references(self, tree: Tree, path: str) -> list[str]:
        if posixpath.basename(path) == "package.json":
            return package.shipped(json_object(tree.text(path)))
        is_code = path.endswith((*sources.SUFFIXES, ".vue", ".svelte")) and not _TOOLING.search(path)
        return [re.sub(r"^[@~#]/", "", name) for name in _IMPORT.findall(tree.text(path))] if is_code else []

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return package.mix(path, source, tests)

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        commands = [[*_MODULES, "link"], *(["node", "--check", f"./{path}"] for path in self._suspects(tree))]
        if self._builds:
            commands.append([*RUN, "npm", "run", "--silent", "build", "--", *self.config.build.args])
        outcome = shell.run(["sh", "-c", " && ".join(map(shlex.join, commands))])
        # tsc writes its output in spite of type errors.
        roles = {self.role(path) for path in _TYPE_ERROR.findall(outcome.output)}
        return replace(outcome, exit_code=0) if request.lenient and roles == {"test"} else outcome

    def _suspects(self, tree: Tree) -> list[str]:
        """Changed JavaScript that no longer parses. Node alone would also refuse JSX, which Babel takes."""
        paths = [p for p in self.base.changed(tree) if p.endswith((".js", ".mjs", ".cjs")) and p in tree]
        broken = [p for p in paths if self.role(p) == "source" and root_in(tree, p).has_error]
        return [path for path in broken if not root_in(self.base, path).has_error]

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        if self.config.build.command and (linked := shell.run([*_MODULES, "link"])).stopped_by:
            return TestRun(status="stopped", stopped_by=linked.stopped_by, log=linked.output)
        if self._plan.runner == "script":
            script = shlex.join([*RUN, "npm", "test", "--", *self.config.test.args])
            return drive([OwnCommand(script, self.config.test)], shell, request)
        if self._builds and self._plan.runner == "node":  # Its tests may be products of the build.
            request = replace(request, files=None, only=None if request.files else request.only)
        return Run(Tally(shell, request), tree, self._plan, self._test_files(tree)).finish()

    def with_canary(self, tree: Tree, canary: str) -> Tree:
        """In every file of tests, since each may have a process or a module cache of its own."""
        paths = self._test_files(tree) if self._plan.runner != "script" else []
        return tree.with_files(
            {p: tree.read(p) + sources.canary(tree, p, self._plan.runner, canary) for p in paths}
        )

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        isolated = self._plan.runner in ("node", "jest", "vitest") and not self._builds
        return tuple(changed) if isolated and set(changed) <= set(self._test_files(tree)) else None

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        path, _, name = test_id.partition("::")
        found = sources.cases(root_in(tree, path)) if path.endswith(sources.SUFFIXES) else ()
        return next((case.source(path) for case in found if case.name == name), None)

    def lacks_dependency(self, message: str) -> bool:
        return bool(_LACKS_DEPENDENCY.search(message))

    def checks(self, tree: Tree) -> Sequence[Check]:
        return type_checks(tree)

    def drafting(self) -> Drafting | None:
        return None if self._plan.runner == "script" else NodeDrafting(self, self._plan.runner)
