"""A toolchain as the stages see it: in paths of the repository, with the user's overrides applied."""

import hashlib
import json
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from patchwall_core.config import Config
from patchwall_core.globs import matches
from patchwall_core.results import TestId, TestRun
from patchwall_core.text import storable
from patchwall_core.trace.generation import Draft
from patchwall_core.trace.projects import Part
from patchwall_core.tree import Tree
from patchwall_worker.driver import was_killed
from patchwall_worker.languages.base import Brief, Drafting, Role, TestSource
from patchwall_worker.languages.common import git_checkout
from patchwall_worker.languages.registry import toolchain_named
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.runners.services import Services
from patchwall_worker.sandbox.protocol import WORK, Addition, Environment, Outcome, Sandbox

PREPARING = "Command {} of test.prepare:"
"""The log has this line before the output of each."""


class Project:
    def __init__(
        self, base: Tree, config: Config, version: str | None = None, part: Part | None = None
    ) -> None:
        self.root, self._part = config.root, part
        self._inner_trees = WeakKeyDictionary[Tree, Tree]()
        kind = toolchain_named(config.toolchain)
        self.config = config = kind.settled(self.inner(base), config)
        self.toolchain = kind(self.inner(base), config, version)
        self.services = Services(config.services)
        self.runner = self.toolchain
        if config.test.command:
            self.runner = toolchain_named("command")(self.inner(base), config, version)

    def inner(self, tree: Tree) -> Tree:
        if self.root and tree not in self._inner_trees:
            self._inner_trees[tree] = tree.subtree(self.root)
        return self._inner_trees.get(tree, tree)

    def inner_paths(self, paths: Sequence[str]) -> tuple[str, ...]:
        prefix = self.outer_path("")
        return tuple(path.removeprefix(prefix) for path in paths if path.startswith(prefix))

    def outer_path(self, path: str) -> str:
        outer = f"{self.root}/{path}" if self.root else path
        return posixpath.normpath(outer) if path.startswith("../") else outer

    def from_root(self, path: str) -> str:
        """A path of the repository as the project spells it, even one that lies outside its folder."""
        return posixpath.relpath(f"/{path}", f"/{self.root}")

    def concerning(self, changed: list[str], *, used: bool = True) -> list[str]:
        """Without the changes that only other projects of the repository have to answer for."""
        return self._part.select(changed, used=used) if self._part else changed

    def shell(self, sandbox: Sandbox, deadline: float) -> Shell:
        return Shell(sandbox, deadline, posixpath.join(WORK, self.root) if self.root else WORK)

    def dependencies(self, tree: Tree) -> dict[str, str]:
        detected = self.toolchain.dependencies(self.inner(tree))
        patterns = self.config.environment.manifests
        named = (
            {path: tree.entries[path].blob for path in tree if matches(path, patterns)} if patterns else {}
        )
        if (dockerfile := self.config.environment.dockerfile) and dockerfile in tree:
            named[dockerfile] = tree.entries[dockerfile].blob
        return {self.outer_path(path): text for path, text in detected.items()} | named

    def environment(self, tree: Tree) -> Environment:
        detected, wanted = self.toolchain.environment(self.inner(tree)), self.config.environment
        manifests = json.dumps([detected.manifests_sha256, self.dependencies(tree)], sort_keys=True)
        as_of = {"PATCHWALL_AS_OF": wanted.as_of.isoformat()} if wanted.as_of else {}
        configured = detected.model_copy(
            update={
                "image": wanted.image,
                "dockerfile": wanted.dockerfile,
                "packages": detected.packages + wanted.packages,
                "setup": detected.setup if wanted.setup is None else wanted.setup,
                "root": self.root,
                "manifests_sha256": hashlib.sha256(manifests.encode()).hexdigest(),
                "variables": detected.variables | as_of | wanted.variables,
            }
        )
        return self.services.added_to(configured)

    def with_addition(self, environment: Environment, steps: Addition, patched: Tree) -> Environment:
        files = tuple(map(self.outer_path, steps.files))
        content = ascii([patched.entries.get(path) for path in files]).encode()
        rooted = {"files": files, "files_sha256": hashlib.sha256(content).hexdigest()}
        return environment.model_copy(update={"addition": steps.model_copy(update=rooted)})

    def role(self, path: str) -> Role:
        inside = self.inner_paths([path])
        # Runners also read configuration from the folders above the project.
        path = inside[0] if inside else path
        return (self.runner if self.runner.steers_tests(path) else self.toolchain).role(path)

    def mix(self, source: Tree, tests: Tree) -> Tree:
        mixed = source.with_subtree(self.root, self._mix_inner(self.inner(source), self.inner(tests)))
        outside = [p for p in source.changed(tests) if not self.inner_paths([p])] if self.root else []
        above = [p for p in outside if self.outer_path("").startswith(p[: p.rfind("/") + 1])]
        return mixed.taking(tests, [path for path in above if self.role(path) == "test"])

    def _mix_inner(self, source: Tree, tests: Tree) -> Tree:
        mixed = self.toolchain.mix(source, tests)
        steering = [path for path in source.changed(tests) if self.runner.steers_tests(path)]
        return mixed.taking(self.runner.mix(source, tests), steering) if steering else mixed

    def with_canary(self, tree: Tree, canary: str) -> Tree:
        return tree.with_subtree(self.root, self.runner.with_canary(self.inner(tree), canary))

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        inside = self.inner_paths(changed)
        files = self.runner.affected_files(inside, self.inner(tree)) if len(inside) == len(changed) else None
        return None if files is None else tuple(map(self.outer_path, files))

    def untouched_tests(self, changed: Sequence[str], tree: Tree, ids: Iterable[str]) -> tuple[str, ...]:
        return self.runner.untouched_tests(self.inner_paths(changed), self.inner(tree), ids)

    def uncollected(self, tree: Tree, run: TestRun) -> tuple[str, ...]:
        is_whole = run.status == "completed" and not run.cut_short
        return tuple(map(self.outer_path, self.runner.uncollected(self.inner(tree), run))) if is_whole else ()

    def identify(self, test_id: str) -> TestId:
        return self.runner.identify(test_id)

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        found = self.runner.test_source(self.inner(tree), test_id)
        return found and replace(found, path=self.outer_path(found.path))

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        if folders := self.config.environment.folders:
            shell.run(["mkdir", "-p", "--", *folders])
        if command := self.config.build.command:
            return self.services.serving(shell).run(["sh", "-c", command])
        return self.toolchain.build(shell, self.inner(tree), request)

    def prepare(self, shell: Shell, tree: Tree) -> Outcome:
        """Between the build and the tests. Nothing of this is kept with a build."""
        if git_checkout.looks_for_git(tree):
            committed = git_checkout.commit(shell, tree, self.toolchain.version)
            if committed.stopped_by:
                return committed
        if commands := self.config.test.prepare:
            steps = (f"echo {PREPARING.format(number)}\n{each}" for number, each in enumerate(commands, 1))
            return self.services.serving(shell).run(["sh", "-ec", "\n".join(steps)])
        return Outcome(0)

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        files = None if request.files is None else self.inner_paths(request.files)
        beside = tuple(f"{folder}/" for folder in self.runner.local_dependencies())
        paths = (p for p in map(self.from_root, request.coverage) if p[:3] != "../" or p.startswith(beside))
        inner_request = replace(request, files=files, coverage=tuple(paths))
        outcomes: list[Outcome] = []
        watches = request.watched or request.mapped is not None
        watched = self.services.serving(replace(shell, on_outcome=outcomes.append, watches=watches))
        run = self.runner.test(watched, self.inner(tree), inner_request)
        measured = {"coverage": run.coverage, "opened": run.opened, "run_by": run.run_by} if self.root else {}
        outer = {
            key: {self.outer_path(p): v for p, v in found.items()} for key, found in measured.items() if found
        }
        killed, touched = any(map(was_killed, outcomes)), _touched(outcomes, tree) if watches else None
        return run.model_copy(update={**outer, "killed": killed, "touched": touched})

    def drafting(self) -> Drafting | None:
        drafting = self.runner.drafting()
        return _RootedDrafting(drafting, self) if drafting and self.root else drafting


def _touched(outcomes: Sequence[Outcome], tree: Tree) -> tuple[str, ...] | None:
    if any(outcome.opened is None for outcome in outcomes):
        return None
    paths = {path.removeprefix(f"{WORK}/") or "/" for outcome in outcomes for path in outcome.opened or ()}
    kept = [path for path in paths if path.endswith("/") or path in tree]
    return tuple(kept) if all(storable(path) == path for path in kept) else None


class _RootedDrafting(Drafting):
    def __init__(self, drafting: Drafting, project: Project) -> None:
        self._drafting, self._project = drafting, project

    def brief(self, patched: Tree) -> Brief:
        def outer(by_path: Mapping[str, str]) -> dict[str, str]:
            return {self._project.outer_path(path): text for path, text in by_path.items()}

        brief = self._drafting.brief(self._project.inner(patched))
        return replace(brief, old_code=outer(brief.old_code), sample_tests=outer(brief.sample_tests))

    def split(self, code: str, patched: Tree, tag: str) -> list[Draft]:
        drafts = self._drafting.split(code, self._project.inner(patched), tag)
        return [draft.model_copy(update={"path": self._project.outer_path(draft.path)}) for draft in drafts]

    def install(self, tree: Tree, drafts: Sequence[Draft]) -> Tree:
        installed = self._drafting.install(self._project.inner(tree), [self._inner(d) for d in drafts])
        return tree.with_subtree(self._project.root, installed)

    def test_id(self, draft: Draft) -> str:
        return self._drafting.test_id(self._inner(draft))

    def _inner(self, draft: Draft) -> Draft:
        return draft.model_copy(update={"path": draft.path.removeprefix(self._project.outer_path(""))})
