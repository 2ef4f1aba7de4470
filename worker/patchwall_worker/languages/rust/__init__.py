"""Cargo packages and workspaces."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Additions, Drafting, Role, TestSource
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.common.language import Described, Language
from patchwall_worker.languages.common.manifests import Table, parse_toml
from patchwall_worker.languages.common.packages import dependents
from patchwall_worker.languages.common.pruning import Pruned, build_pruned
from patchwall_worker.languages.conventions import is_test_path
from patchwall_worker.languages.rust import building, cargo, items
from patchwall_worker.languages.rust.drafting import RustDrafting
from patchwall_worker.languages.rust.mixing import mix_source
from patchwall_worker.runners.formats.cargo import Messages
from patchwall_worker.runners.libtest import DOCTEST_ID, Libtest
from patchwall_worker.runners.protocol import Known, Report, Runner
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.tally import table
from patchwall_worker.sandbox.protocol import ENV, TOOLS, Addition, Outcome
from patchwall_worker.syntax import text_of, walk

_CANARY = "\n#[test]\nfn {}() {{\n    assert_eq!(1, 2);\n}}\n"
_OWN_ASSERT = re.compile(r"(?:macro_rules\s*!|\bas)\s*(?:r#)?(assert|assert_eq|assert_ne|panic)\b")
_STARTS_PROGRAMS = re.compile(r"\b(cargo_bin|Command::new|escargot|libloading|trybuild|trycmd)")
"""It may be another package's program, which no manifest can say."""
_INCLUDES = re.compile(r'(?:\binclude\w*!\s*\(|#\[path\s*=)\s*r?#*"([^"\n]+)"')


class Rust(Described):
    name = "rust"
    compiles_dependencies = maps_in_passing = embeds_files = True
    language = Language(
        image="rust",
        programs=("cargo", "rustc", "rustdoc", "cc"),
        manifests=("Cargo.toml",),
        suffixes=(".rs",),
        cases=items.cases,
        missing_dependency=re.compile(
            r"no matching package|failed to select a version|failed to load source"
            r"|offline mode|requires rustc"
        ),
        variables={"CARGO_HOME": f"{ENV}/cargo", "CARGO_PROFILE_DEV_DEBUG": "0"},
        # Macros such as rstest's make a module of the test, with a function for each case.
        ids=(DOCTEST_ID, re.compile(r"(?P<file>.*?)::(?:\w+::(?!case_\d))*(?P<name>.*)", re.DOTALL)),
    )

    @cached_property
    def _manifests(self) -> dict[str, Table]:
        return cargo.manifests(self.base)

    def setup(self, tree: Tree) -> list[str]:
        return [f"sh {TOOLS}/rust_fetch.sh"] if cargo.dependencies(tree) else []

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return cargo.dependencies(tree)

    def additions(self, tree: Tree) -> Additions | None:
        """Vendoring a crate runs none of its code. Build scripts run in the build, with no network."""
        added = sorted(cargo.crates(tree) - cargo.crates(self.base))
        if foreign := sorted(cargo.sources(tree) - cargo.sources(self.base)):
            return Additions(added, obstacle=f"`{one_line(foreign[0])}` is a new source of crates.")
        # Cargo refuses a manifest whose targets have no files.
        files = [p for p in self.base.changed(tree) if p.endswith((".rs", "Cargo.toml", "Cargo.lock"))]
        files = [p for p in files if not (p.endswith(".rs") and p in self.base)]
        return Additions(added, Addition(download=tuple(self.setup(tree)), files=tuple(files)))

    def includes(self, folder: str) -> bool:
        top, own = (parse_toml(self.base.text(f"{each}Cargo.toml")) for each in ("", f"{folder}/"))
        is_excluded = folder in str(table(top.get("workspace")).get("exclude", ""))
        is_crate = f"{folder}/Cargo.toml" in self.base
        return is_crate and "workspace" in top and "workspace" not in own and not is_excluded

    def guessed_role(self, path: str) -> Role:
        inside = path.removeprefix(cargo.package_of(path, self._manifests))
        if inside.startswith(("tests/", "benches/")) or re.search(r"(^|/)\.cargo/config(\.toml)?$", path):
            return "test"
        if path.endswith(".rs"):
            return "test" if items.is_test_module(self.base, path) else "mixed"
        if posixpath.basename(path) == "Cargo.toml":
            return "mixed"
        return "test" if is_test_path(inside) or path.endswith(".snap") else "source"

    def detected_role(self, path: str) -> Role:
        role = super().detected_role(path)
        return "mixed" if role == "source" and path.endswith(".rs") else role

    def references(self, tree: Tree, path: str) -> list[str]:
        if posixpath.basename(path) == "Cargo.toml":
            return [str(target.get("path")) for target in cargo.products(parse_toml(tree.text(path)))]
        if not (path.endswith(".rs") and _INCLUDES.search(tree.text(path))):
            return []
        without_tests = mix_source(path, tree, Tree.of({})) or b""
        return _INCLUDES.findall(without_tests.decode(errors="replace"))

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return (mix_source if path.endswith(".rs") else cargo.mix)(path, source, tests)

    def _cargo(self, *arguments: str, coverage: bool) -> list[str]:
        chosen = "--manifest-path" in arguments
        chosen |= "default-members" in table(self._manifests.get("", {}).get("workspace"))
        chosen |= any(re.match(r"-p|--package|--workspace", each) for each in self.config.build.args)
        command = ["sh", f"{TOOLS}/rust_cargo.sh", "coverage" if coverage else "plain", *arguments]
        return [*command, "--offline", *([] if chosen else ["--workspace"]), *self.config.build.args]

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        def compile_all() -> Outcome:
            outcome = building.compile_all(shell, [*command, "--lib"])
            lacks_library = "no library targets found" in outcome.output and not outcome.stopped_by
            return building.compile_all(shell, command) if lacks_library else outcome

        targets = ("--profile=test", "--bins", "--tests", "--examples")
        command = self._cargo("build", *targets, coverage=request.coverage)
        if not request.lenient:
            return compile_all()
        outcome = build_pruned(shell, tree, compile_all, partial(building.cuts, tree, shell.cwd, self.role))
        tests_alone_fail = Messages(outcome.report, shell.cwd).source_is_built
        return replace(outcome, exit_code=0) if tests_alone_fail else outcome

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        if self.config.build.command:  # It leaves no list of the test programs.
            outcome = self.build(shell, tree, BuildRequest(lenient=True, coverage=bool(request.coverage)))
            if not outcome.ok:
                return TestRun(status="build_failed", stopped_by=outcome.stopped_by, log=outcome.output)
        return super().test(shell, tree, request)

    def runners(self, tree: Tree, root: str) -> Iterator[Runner]:
        yield from (Pruned(), Known(Report(forgery=self._own_assertions(tree))))
        yield Libtest(
            cargo=self._cargo,
            arguments=self.config.test.args,
            tree=tree,
            root=root,
            has_harness=partial(cargo.has_harness, tree, root),
            holds=lambda crate, path: items.module_path(crate, path) is not None,
            unused=partial(self.with_functions, tree),
        )

    def _own_assertions(self, tree: Tree) -> list[str]:
        """A macro in the source reaches the tests below it, which no canary elsewhere notices."""
        paths = [p for p in self.base.changed(tree) if p.endswith(".rs") and self.role(p) != "test"]
        new = {path: _assertions_defined(tree, path) - _assertions_defined(self.base, path) for path in paths}
        return [f"{path} defines its own {name}!." for path in paths for name in sorted(new[path])]

    def with_canary(self, tree: Tree, canary: str) -> Tree:
        """Only in packages that differ from the base: the others need not be compiled again."""
        folders = cargo.manifests(tree)
        changed = {cargo.package_of(path, folders) for path in self.base.changed(tree)}
        roots = [root for root in cargo.crate_roots(tree) if cargo.package_of(root, folders) in changed]
        return tree.with_files({root: tree.read(root) + _CANARY.format(canary).encode() for root in roots})

    def maps_tests(self) -> bool:
        return not self.config.test.args

    def affected_tests(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        if not path.endswith(".rs"):
            return None
        needs, texts = cargo.local_needs(new), {each: new.text(each) for each in new if each.endswith(".rs")}
        homes = {cargo.package_of(path, needs)}
        if not homes <= needs.keys():
            return SHARED
        for user, text in texts.items():
            included = (posixpath.join(posixpath.dirname(user), each) for each in _INCLUDES.findall(text))
            # A module brings those beside it along.
            folders = (
                posixpath.dirname(posixpath.normpath(each)) for each in included if each.endswith(".rs")
            )
            if any(f"/{path}".startswith(f"/{folder}/".replace("//", "/")) for folder in folders):
                homes.add(cargo.package_of(user, needs))
        starters = {
            cargo.package_of(user, needs) for user, text in texts.items() if _STARTS_PROGRAMS.search(text)
        }
        reached = dependents(needs, homes | starters)
        beside = (
            each for each in old if path not in old and posixpath.dirname(each) == posixpath.dirname(path)
        )
        finders = seen.users(*(f"read {each}" for each in beside))
        return finders | seen.bits(file for file in seen.files if cargo.package_of(file, needs) in reached)

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        if doctest := DOCTEST_ID.fullmatch(test_id):
            return _doctest_source(tree, doctest[1], doctest[2], int(doctest[5] or 1))
        root, *names = test_id.split("::")
        for depth in range(len(names)):
            module = posixpath.join(posixpath.dirname(root), *names[:depth])
            for path in (f"{module}.rs", f"{module}/mod.rs") if depth else (root,):
                for end in range(depth + 1, len(names) + 1):
                    if case := self.cases_in(tree, path).get("::".join(names[depth:end])):
                        return case.source(path)
        return None

    def drafting(self) -> Drafting:
        return RustDrafting(self)


def _assertions_defined(tree: Tree, path: str) -> set[str]:
    nodes = walk(root_in(tree, path), skip=("line_comment", "block_comment", "string_content"))
    return set(_OWN_ASSERT.findall(" ".join(text_of(node) for node in nodes if not node.children)))


def _doctest_source(tree: Tree, path: str, name: str, number: int) -> TestSource | None:
    """`name` starts with the modules above the file, so the longest match of its end is the item."""
    whole = "::" + re.sub(r"<.*>", "", name)
    found = items.documented(root_in(tree, path)) if path.endswith(".rs") else ()
    for inner, docs in sorted(found, key=lambda each: -len(each[0])):
        if (not inner or whole.endswith(f"::{inner}")) and (examples := items.examples(docs)):
            text = examples[min(number, len(examples)) - 1]
            checks = len(re.findall(r"assert|should_panic|compile_fail|unwrap|expect\(|\?;", text))
            return TestSource(path, docs[0].start_point.row + 1, text, checks, "".join(text.split()))
    return None
