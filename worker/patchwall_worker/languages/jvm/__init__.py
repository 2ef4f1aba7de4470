"""Java and Kotlin, under any build tool of BUILD_TOOLS."""

import hashlib
import posixpath
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from patchwall_core.errors import EnvironmentFailed
from patchwall_core.maps import TestMap
from patchwall_core.results import TestId, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.driver import drive
from patchwall_worker.languages.base import Additions, Drafting, Role, TestSource
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.common.language import Described, Language
from patchwall_worker.languages.common.pruning import Cut, Pruned, Sources, build_pruned, write
from patchwall_worker.languages.conventions import is_test_path
from patchwall_worker.languages.jvm import impact, sources
from patchwall_worker.languages.jvm.build_tool import BuildTool
from patchwall_worker.languages.jvm.drafting import JvmDrafting
from patchwall_worker.languages.jvm.gradle import Gradle
from patchwall_worker.languages.jvm.maven import Maven
from patchwall_worker.runners import jvm
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.tally import json_object
from patchwall_worker.sandbox import shipment
from patchwall_worker.sandbox.protocol import Environment, Outcome
from patchwall_worker.syntax import shape_of

BUILD_TOOLS: tuple[type[BuildTool], ...] = (Maven, Gradle)
"""The first whose manifest lies at the root is used."""
_DEFERRED = "/tmp/patchwall-deferred-build.json"
_SOURCE_SET = re.compile(r"(?:^|/)src/(?:(main)|tests?|it|test[A-Z]\w*|\w+Test)/")
_TEST_LIBRARY = re.compile(r"/org/(junit|assertj|hamcrest|opentest4j|mockito|testng)/")
_RUNNER_SETTINGS = re.compile(r"(^|/)(junit-platform\.properties|META-INF/services/org\.junit\.[^/]*)$")


class Jvm(Described):
    name = "jvm"
    maps_in_passing = embeds_files = True
    language = Language(
        image="jvm",
        programs=("java", "javac"),
        manifests=tuple(name for tool in BUILD_TOOLS for name in tool.manifests),
        suffixes=sources.SUFFIXES,
        cases=sources.cases,
        missing_dependency=re.compile("|".join(tool.missing_dependency.pattern for tool in BUILD_TOOLS)),
        variables={"LC_ALL": "C.UTF-8"},
    )

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        """A JavaScript library may have a pom only to be published as a jar."""
        has_code = "package.json" not in tree or any(path.endswith(sources.SUFFIXES) for path in tree)
        return super().detect(tree) and has_code

    @classmethod
    def marks_project(cls, tree: Tree, path: str) -> bool:
        """A module is built with its siblings, which it would otherwise take from a repository."""
        tools = [tool for tool in BUILD_TOOLS if posixpath.basename(path) in tool.manifests]
        return bool(tools) and not tools[0].is_module(tree, path)

    def includes(self, folder: str) -> bool:
        """Its modules mark no project, so any that is asked about has a build of its own."""
        return False

    @cached_property
    def tool(self) -> BuildTool:
        found = (tool for tool in BUILD_TOOLS if any(name in self.base for name in tool.manifests))
        return next(found, BUILD_TOOLS[0])(self.base, self.config.build.args)

    def setup(self, tree: Tree) -> Sequence[str]:
        if not super().detect(self.base):
            raise EnvironmentFailed(
                f"The build is unknown: the root has no {', '.join(self.language.manifests)}.",
                'Set `root` in patchwall.toml, or `toolchain = "command"` and `test.command`.',
            )
        return self.tool.setup(tree)

    def environment(self, tree: Tree) -> Environment:
        programs = (*self.language.programs, *self.tool.programs)
        # Set-up compiles our hooks into /env, so it is stale when they change.
        ours = b"".join(data for path, data in shipment.tools().items() if "/patchwall_jvm/" in path)
        update = {"programs": programs, "manifests_sha256": hashlib.sha256(ours).hexdigest()}
        return super().environment(tree).model_copy(update=update)

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return self.tool.dependencies(tree)

    def additions(self, tree: Tree) -> Additions | None:
        return self.tool.additions(tree)

    def guessed_role(self, path: str) -> Role:
        # The project's classes come before any jar, so one in a test library's package would replace it.
        library = _TEST_LIBRARY.search(path)
        if _RUNNER_SETTINGS.search(path) or (library and not any(library[0] in old for old in self.base)):
            return "test"
        if role := self.tool.role(path):
            return role
        source_set = _SOURCE_SET.search(path)
        return "test" if (not source_set[1] if source_set else is_test_path(path)) else "source"

    def detected_role(self, path: str) -> Role:
        """The build keeps the source from seeing the tests, so no import can overrule the layout."""
        return self.guessed_role(path)

    def references(self, tree: Tree, path: str) -> Iterable[str]:
        return ()

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return self.tool.mix_file(path, source, tests)

    def _test_files(self, tree: Tree) -> list[str]:
        return [path for path in tree if path.endswith(sources.SUFFIXES) and self.role(path) == "test"]

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        if self.config.test.command and self.config.environment.setup is not None:
            return Outcome(0)  # Nothing of ours is installed, and the command builds what it needs.
        if request.for_tests and not self.config.test.command:
            # A build tool is slow to start, so the start that tests also builds.
            seconds = shell.deadline - time.monotonic()
            return write(shell, _DEFERRED, b'{"lenient": %d, "seconds": %d}' % (request.lenient, seconds))
        variables = {} if request.lenient else jvm.WITH_GATES

        def build() -> Outcome:
            return shell.run(jvm.watched(self.tool.build_command()), variables=variables)

        return self._pruned(shell, tree, build) if request.lenient else build()

    def _pruned(self, shell: Shell, tree: Tree, build: Callable[[], Outcome]) -> Outcome:
        def cuts(outcome: Outcome, texts: Sources) -> Iterable[Cut]:
            log = b"".join(shell.sandbox.read(jvm.LOG).values()).decode(errors="replace")
            return sources.cuts(set(self._test_files(tree)), log, shell.cwd, texts)

        return build_pruned(shell, tree, build, cuts)

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        deferred = json_object(b"".join(shell.sandbox.read(_DEFERRED).values()))
        suite = self._suite(tree, request, shell.deadline - time.monotonic())
        shell = replace(shell, deadline=shell.deadline + deferred.get("seconds", 0))
        runs: list[TestRun] = []

        def attempt() -> Outcome:
            # Blanking breaks a project's rules of style, so a second try is made without its gates.
            wanted = replace(request, plain=request.plain and not runs)
            runs.append(drive([Pruned(), suite], shell, wanted))
            return Outcome(runs[-1].status == "build_failed")

        if deferred.get("lenient"):
            self._pruned(shell, tree, attempt)
            if request.plain and len(runs) == 1 and runs[0].status == "build_failed":
                self._pruned(shell, tree, attempt)  # A gate may need git or a network.
        else:
            attempt()
        seen = None if request.mapped is None else impact.map_of(self.tool, tree, runs[-1])
        return runs[-1].model_copy(update={"map": seen})

    def _suite(self, tree: Tree, request: TestRequest, seconds: float) -> jvm.Suite:
        measured = [p for p in request.coverage if p in tree and p.endswith(sources.SUFFIXES)]
        return jvm.Suite(
            tool=self.tool.name,
            argv=jvm.watched([*self.tool.test_command(), *self.config.test.args], seconds),
            crash=self.tool.crash,
            classes={path: sources.class_names(tree, path) for path in self._test_files(tree)},
            methods=lambda path: list(self.cases_in(tree, path)),
            measured={
                path: (
                    sources.package_of(tree.text(path)),
                    posixpath.join(self.tool.module_of(tree, path), self.tool.products),
                )
                for path in measured
            },
        )

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        """The changed classes and those that name them. Data, and Kotlin's loose functions, may reach any."""
        if not all(self._holds_only_classes(each, path) for path in changed for each in (self.base, tree)):
            return None
        words = {path: set(re.findall(r"\w+", tree.text(path))) for path in self._test_files(tree)}
        affected, added = set[str](), set(changed)
        while added:
            affected |= added
            names = {
                n.rpartition(".")[2]
                for p in added
                for t in (self.base, tree)
                for n in sources.class_names(t, p)
            }
            added = {path for path in words.keys() - affected if not names.isdisjoint(words[path])}
        return tuple(sorted(affected & words.keys()))

    def maps_tests(self) -> bool:
        return not self.config.test.args and len(self.tool.needs(self.base)) > 1

    def affected_tests(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        return impact.affected_tests(self.tool, path, old, new, seen)

    def process_mates(self, files: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        if not self.tool.keeps_modules_apart(tree, self.config.test.args):
            return None
        modules = {self.tool.module_of(tree, path) for path in files}
        mates = (path for path in self._test_files(tree) if self.tool.module_of(tree, path) in modules)
        # A test whose file is unknown has its module in that place of its id.
        return (*files, *mates, *(module or "." for module in modules))

    def _holds_only_classes(self, tree: Tree, path: str) -> bool:
        if not path.endswith(sources.SUFFIXES):
            return False
        loose = ("function_declaration", "property_declaration", "type_alias")
        return not any(node.type in loose for node in root_in(tree, path).named_children)

    def untouched_tests(self, changed: Sequence[str], tree: Tree, ids: Iterable[str]) -> tuple[str, ...]:
        """Where nothing but whole tests was added or edited, the other tests of those files."""
        same = set[str]()
        for path in changed:
            if not path.endswith(sources.SUFFIXES):
                return ()
            (before, old_rest), (after, new_rest) = _parts(self.base, path), _parts(tree, path)
            if path in self.base and old_rest != new_rest:
                return ()
            same |= {f"{path}::{name}" for name, shape in after.items() if before.get(name) == shape}
        return tuple(test_id for test_id in ids if self.identify(test_id).function in same)

    def identify(self, test_id: str) -> TestId:
        return jvm.identify(test_id)

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        wanted = self.identify(test_id)
        if wanted.file not in tree or not wanted.file.endswith(sources.SUFFIXES):
            return None
        if own := self.cases_in(tree, wanted.file).get(wanted.function.partition("::")[2]):
            return own.source(wanted.file)
        files = {posixpath.splitext(posixpath.basename(path))[0]: path for path in self._test_files(tree)}
        paths = [wanted.file]
        for path in paths:  # It is inherited.
            for case in self.cases_in(tree, path).values():
                if case.name.endswith(f"#{wanted.name}"):
                    return case.source(path)
            above = re.findall(r"(?:\bextends|\bimplements|:)\s+(\w+)", tree.text(path))
            paths += sorted({files[each] for each in above if each in files} - set(paths))
        return None

    def drafting(self) -> Drafting:
        return JvmDrafting(self)


def _parts(tree: Tree, path: str) -> tuple[dict[str, str], list[str]]:
    """The shape of each test of a file, and the words of all else but its imports."""
    root = root_in(tree, path)
    shapes = {case.name: shape_of(case.nodes[0]) for case in sources.cases(root)}
    rest = " ".join(shape_of(node) for node in root.named_children if node.type not in sources.IMPORTS)
    for shape in shapes.values():
        rest = rest.replace(shape, "", 1)
    return shapes, rest.split()
