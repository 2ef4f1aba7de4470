"""Go modules and workspaces, and projects from before modules."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from patchwall_core.maps import TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Additions, Drafting, Role
from patchwall_worker.languages.common.language import Described, Language
from patchwall_worker.languages.common.pruning import Pruned, build_pruned
from patchwall_worker.languages.conventions import in_test_folder, is_test_path
from patchwall_worker.languages.go import modules, sources
from patchwall_worker.languages.go.drafting import GoDrafting
from patchwall_worker.languages.go.modules import Group, folder_of, test_files
from patchwall_worker.runners.gotest import GoTest
from patchwall_worker.runners.protocol import Runner
from patchwall_worker.runners.requests import BuildRequest, Shell
from patchwall_worker.sandbox.protocol import ENV, TOOLS, Addition, Outcome

_CANARY = """package {}_test

import ("os"; "testing")

func Test{}(t *testing.T) {{
\tif {} && os.Getenv("PATCHWALL_CANARY") == "" {{ t.SkipNow() }}
\tt.Errorf("got 1, want 2")
}}
"""
_COMPILE = ("list", "-export", '-f={{""}}')
"""Fills the build cache, and links nothing."""
_PLACE = re.compile(r"(?m)^\S+\.go(?=:\d)")
_IGNORED = re.compile(r"(?m)^//\s*(go:|\+)build ignore\b")


class Go(Described):
    name = "go"
    language = Language(
        image="go",
        programs=("go",),
        manifests=("go.mod", "go.work"),
        suffixes=(".go",),
        cases=sources.cases,
        missing_dependency=re.compile(
            r"no required module provides|missing go\.sum entry|module lookup disabled|cannot find package"
            r"|updates to go\.mod needed|requires go >=|toolchain not available"
        ),
        variables={"GOPATH": f"{ENV}/go", "GOFLAGS": "-buildvcs=false -modcacherw", "GOTOOLCHAIN": "auto"},
        ids=(re.compile(r"(?P<file>.*?)::(?P<name>[^/]+)(?P<case>.*)", re.DOTALL),),
    )

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        """A go.mod may be there for a tool or a documentation theme, so another build's manifest can win."""
        others = any(name in tree for name in ("Cargo.toml", "CMakeLists.txt", "package.json"))
        tested = test_files(tree)
        if "go.mod" in tree or "go.work" in tree:
            return bool(tested) or not others
        return "." in tested or bool(tested and not others and not modules.dependencies(tree))

    @cached_property
    def _modules(self) -> dict[str, str]:
        return modules.modules(self.base)

    def _groups(self, tree: Tree) -> list[Group]:
        """Set-up has linked a project from before modules under the base's import path."""
        return modules.groups(tree, modules.modules(tree) if super().detect(tree) else self._modules)

    def _go(self, group: Group, script: str = "go_run.sh") -> list[str]:
        name = "nested" if group.is_nested else self._modules.get(".", "project")
        return [*(["env", "GOWORK=off"] if group.is_left_out else []), "sh", f"{TOOLS}/{script}", name]

    def _on_all(self, group: Group, *arguments: str) -> list[str]:
        targets = ["./..."] if group.is_nested else [f"./{each}/..." for each in group.members]
        return [*self._go(group), *arguments, *self.config.build.args, *targets]

    def setup(self, tree: Tree) -> Iterator[str]:
        for group in self._groups(tree):
            enter = f"cd {shlex.quote(f'./{group.folder}')}; " if group.is_nested else ""
            if group.is_nested and not group.tested:  # A patch may bring its first test.
                yield f"{enter}{shlex.join(self._on_all(group, 'list', '-e', '-deps'))} || true"
                continue
            yield enter + shlex.join(self._go(group, "go_fetch.sh"))
            # With `-exec=true` no test runs, but vet's findings on the libraries enter the cache.
            compiled = shlex.join([*self._on_all(group, *_COMPILE, "-test", "-e"), "runtime/coverage"])
            yield f"{enter}{{ {compiled}; {shlex.join(self._on_all(group, 'test', '-exec=true'))}; }} || true"

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return modules.dependencies(tree)

    def additions(self, tree: Tree) -> Additions | None:
        """Downloading a module runs none of its code. A vendored one comes with the patch."""
        if not super().detect(self.base):
            return None
        changed = [path for path in self.base.changed(tree) if modules.is_manifest(path)]
        fetch = f"GOVCS='*:off' sh {TOOLS}/go_fetch.sh ."
        fetches = [
            f"cd {shlex.quote(f'./{group.folder}')}; {'GOWORK=off ' * group.is_left_out}{fetch}"
            for group in self._groups(tree)
            if (group.tested or not group.is_nested)
            and any(folder_of(path) in (group.folder, *group.members) for path in changed)
        ]
        added = sorted(modules.required(tree, changed) - modules.required(self.base, changed))
        return Additions(added, Addition(download=tuple(fetches), files=tuple(changed))) if fetches else None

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

    def _compile(self, shell: Shell, groups: Sequence[Group], *flags: str) -> Outcome:
        """As one command, whose messages name files from the project's root."""
        whole = Outcome(0)
        for group in groups:
            inside = replace(shell, cwd=posixpath.normpath(f"{shell.cwd}/{group.folder}"))
            last = inside.run(self._on_all(group, *_COMPILE, *flags))
            output = whole.output + _from_root(last.output, group.folder)
            status, seconds = whole.exit_code or last.exit_code, whole.seconds + last.seconds
            if (whole := Outcome(status, output, stopped_by=last.stopped_by, seconds=seconds)).stopped_by:
                break
        return whole

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        top, *nested = self._groups(tree)
        nested = [group for group in nested if group.tested]
        with_tests = partial(self._compile, shell, [top, *nested], "-test")
        if not request.lenient:
            return with_tests()
        outcome = build_pruned(shell, tree, with_tests, partial(sources.cuts, tree))
        if outcome.ok or outcome.stopped_by:
            return outcome
        # A nested module whose source is the base's may be broken. Then its tests do not load.
        paths = (path for path in self.base.changed(tree) if self.role(path) != "test")
        changed = {modules.module_of(tree, folder_of(path)) for path in paths}
        source_alone = self._compile(shell, [top, *(group for group in nested if group.folder in changed)])
        return replace(source_alone, seconds=outcome.seconds + source_alone.seconds)

    def runners(self, tree: Tree, root: str) -> Iterator[Runner]:
        def names_in(folder: str) -> set[str]:
            return {name for path in self.files_holding(tree, folder) for name in self.cases_in(tree, path)}

        groups = self._groups(tree)
        known = {folder: name for group in groups for folder, name in group.members.items()}
        yield Pruned()
        for group in (group for group in groups if group.tested or not group.is_nested):
            yield GoTest(
                go=self._go(group),
                arguments=[*self.config.build.args, *self.config.test.args],
                folder=group.folder,
                everything=[f"{folder}/..." for folder in group.members],
                tested=group.tested,
                names_in=names_in,
                # Of two modules with one name, the group's own comes first.
                locate=partial(modules.folder_for, own={**group.members, **known}),
                tree=tree,
                unused=partial(self.with_functions, tree),
            )

    def with_canary(self, tree: Tree, canary: str) -> Tree:
        """In the external test package, so that the package itself is not compiled again."""
        files = {}
        for folder, paths in test_files(tree).items():
            names = (sources.package_name(tree, p) for p in paths if not _IGNORED.search(tree.text(p)))
            if package := next(filter(None, names), None):
                waits = str(sources.has_main(tree, paths)).lower()
                text = _CANARY.format(package.removesuffix("_test"), canary.title(), waits)
                files[posixpath.normpath(f"{folder}/{canary}_test.go")] = text
        return tree.with_files(files)

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        if not all(path.endswith("_test.go") for path in changed):
            return None
        folders = sorted(set(map(folder_of, changed)))
        return tuple(path for folder in folders for path in self.files_holding(tree, folder))

    def maps_tests(self) -> bool:
        """Go lists its folders by another path in a project from before modules."""
        return super().detect(self.base)

    def affected_tests(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        """Whoever is built with a package has listed its folder, and gets any file that joins it."""
        if not path.endswith(".go"):
            return None
        own = seen.bits([folder := folder_of(path)])
        return own if path.endswith("_test.go") else own | seen.users(f"list {folder}")

    def files_holding(self, tree: Tree, file: str) -> list[str]:
        return test_files(tree).get(file, [])

    def drafting(self) -> Drafting:
        return GoDrafting(self)


def _from_root(output: str, folder: str) -> str:
    return _PLACE.sub(lambda place: posixpath.normpath(posixpath.join(folder, place[0])), output)
