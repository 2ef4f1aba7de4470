"""Go modules and workspaces, and projects from before modules."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from patchwall_core.results import TestId, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Drafting, Role, TestSource
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.common.pruning import build_pruned
from patchwall_worker.languages.common.shipping import Shipping
from patchwall_worker.languages.conventions import in_test_folder, is_test_path
from patchwall_worker.languages.go import modules, sources
from patchwall_worker.languages.go.drafting import GoDrafting
from patchwall_worker.languages.go.modules import folder_of
from patchwall_worker.languages.go.running import Run
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.tally import Tally
from patchwall_worker.sandbox.protocol import ENV, TOOLS, Environment, Outcome

_CANARY = """package {}_test

import ("os"; "testing")

func Test{}(t *testing.T) {{
\tif {} && os.Getenv("PATCHWALL_CANARY") == "" {{ t.SkipNow() }}
\tt.Errorf("got 1, want 2")
}}
"""
_IGNORED = re.compile(r"(?m)^//\s*(go:|\+)build ignore\b")
_LACKS_DEPENDENCY = re.compile(
    r"no required module provides|missing go\.sum entry|module lookup disabled|cannot find package"
    r"|updates to go\.mod needed|requires go >="
)


class Go(Shipping):
    name = "go"

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        """A go.mod may be there for a tool or a documentation theme, so another build's manifest can win."""
        others = any(name in tree for name in ("Cargo.toml", "CMakeLists.txt", "package.json"))
        tested = sources.test_files(tree)
        if "go.mod" in tree or "go.work" in tree:
            return bool(tested) or not others
        return "." in tested or bool(tested and not others and not modules.dependencies(tree))

    @cached_property
    def _modules(self) -> dict[str, str]:
        return modules.modules(self.base)

    @cached_property
    def _import_path(self) -> str:
        return self._modules.get(".", "project")

    @cached_property
    def _go(self) -> list[str]:
        return ["sh", f"{TOOLS}/go_run.sh", self._import_path]

    @cached_property
    def _everything(self) -> list[str]:
        return [posixpath.normpath(f"{folder}/...") for folder in self._modules]

    def _compile(self, *flags: str) -> list[str]:
        """Fills the build cache, and links nothing."""
        targets = [f"./{pattern}" for pattern in self._everything]
        return [*self._go, "list", "-export", '-f={{""}}', *flags, *self.config.build.args, *targets]

    def environment(self, tree: Tree) -> Environment:
        fetch = shlex.join(["sh", f"{TOOLS}/go_fetch.sh", self._import_path])
        # With `-exec=true` no test runs, but vet's findings on the libraries enter the cache.
        vet = [
            *self._go,
            "test",
            "-exec=true",
            *self.config.build.args,
            *(f"./{p}" for p in self._everything),
        ]
        warm = f"{shlex.join(self._compile('-test', '-e'))} runtime/coverage; {shlex.join(vet)}"
        return Environment(
            toolchain_image="go",
            programs=("go",),
            setup=(fetch, f"{{ {warm}; }} || true"),
            variables={
                "GOPATH": f"{ENV}/go",
                "GOFLAGS": "-buildvcs=false -modcacherw",
                "GOTOOLCHAIN": "auto",
            },
        )

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return modules.dependencies(tree)

    def guessed_role(self, path: str) -> Role:
        if path.endswith(".go") and not path.endswith("_test.go"):
            return "test" if in_test_folder(path) else "source"
        return "test" if is_test_path(path) else "source"

    def is_surely_test(self, tree: Tree, path: str) -> bool:
        return path.endswith("_test.go")

    def references(self, tree: Tree, path: str) -> Iterator[str]:
        text = tree.text(path) if path.endswith(".go") else ""
        yield from (f"/{modules.folder_for(each, self._modules)}/" for each in modules.imports(text))
        for pattern in " ".join(re.findall(r"(?m)^\s*//go:embed (.*)", text)).split():
            yield from (pattern.strip('"`').removeprefix("all:") + end for end in ("", "/*"))

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        def with_tests() -> Outcome:
            return shell.run(self._compile("-test"))

        if not request.lenient:
            return with_tests()
        outcome = build_pruned(shell, tree, with_tests, partial(sources.cuts, tree))
        if outcome.ok or outcome.stopped_by:
            return outcome
        source_alone = shell.run(self._compile())
        return replace(source_alone, seconds=outcome.seconds + source_alone.seconds)

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        arguments = [*self.config.build.args, *self.config.test.args]
        return Run(Tally(shell, request), tree, self._go, self._modules, arguments).finish(self._everything)

    def with_canary(self, tree: Tree, canary: str) -> Tree:
        """In the external test package, so that the package itself is not compiled again."""
        files = {}
        for folder, paths in sources.test_files(tree).items():
            names = (sources.package_name(tree, p) for p in paths if not _IGNORED.search(tree.text(p)))
            if package := next(filter(None, names), None):
                waits = str(sources.has_main(tree, paths)).lower()
                text = _CANARY.format(package.removesuffix("_test"), canary.title(), waits)
                files[posixpath.normpath(f"{folder}/{canary}_test.go")] = text
        return tree.with_files(files)

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        if not all(path.endswith("_test.go") for path in changed):
            return None
        files = sources.test_files(tree)
        return tuple(
            path for folder in sorted(set(map(folder_of, changed))) for path in files.get(folder, ())
        )

    def identify(self, test_id: str) -> TestId:
        folder, _, rest = test_id.partition("::")
        name, slash, subtest = rest.partition("/")
        return TestId(text=test_id, file=folder if name else "", name=name or test_id, case=slash + subtest)

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        parts = self.identify(test_id)
        for path in sources.test_files(tree).get(parts.file, ()):
            for case in sources.cases(root_in(tree, path)):
                if case.name == parts.name:
                    return case.source(path)
        return None

    def lacks_dependency(self, message: str) -> bool:
        return bool(_LACKS_DEPENDENCY.search(message))

    def drafting(self) -> Drafting:
        return GoDrafting(self)
