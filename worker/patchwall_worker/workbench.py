"""Builds and tests trees for one stage, each run in a reset sandbox."""

import secrets
import string
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Self

from patchwall_core.errors import AttemptLost
from patchwall_core.results import TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, RunRecord, RunStatus
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.driver import was_killed
from patchwall_worker.kept_builds import KeptBuilds
from patchwall_worker.languages.base import Additions
from patchwall_worker.products import ProductUse
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.sandbox.protocol import Environment, Outcome, Sandbox

RUN_LOG_CHARACTERS = 4000
_OF_MIXED_TREES = ("guard", "contrast")
WORTH_KEEPING_SECONDS = 0.1
"""A patch's build that took less is cheaper to repeat than to keep."""


def as_run(build: Outcome) -> TestRun:
    """A build, as a run that got no further."""
    return TestRun(
        status="completed" if build.ok else "build_failed", stopped_by=build.stopped_by, log=build.output
    )


def _passed(run: TestRun) -> int:
    return run.counts().get("passed", 0)


class Workbench:
    def __init__(self, context: StageContext) -> None:
        self.context, self.project, self.budget = context, context.project, context.trace.budget
        self.first_base_build: Outcome | None = None
        """How the base built from nothing, if this stage had to do that."""
        self.has_own_packages = context.trace.evidence.has_own_packages
        """Whether trees with the patch's manifests get the packages that those add."""
        self.products = ProductUse(context)
        self._kept = KeptBuilds(context)
        self._swapped: set[str] = set()
        """Trees that get the other environment than their manifests say."""
        self._lease = ExitStack()
        self._leased: Environment | None = None
        self._prepared: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.context.sandbox = self._leased = None
        self._lease.__exit__(*failure)  # type: ignore[arg-type]

    def test(
        self,
        name: str,
        tree: Tree,
        request: TestRequest,
        *,
        lenient: bool = False,
        seconds: float | None = None,
        test_seconds: float | None = None,
        record: bool = True,
        hidden: bool = False,
    ) -> TestRun:
        """Build and test. `seconds` bounds both together, and `test_seconds` lowers the tests' own limit."""
        started = time.monotonic()
        canary = "".join(secrets.choice(string.ascii_lowercase) for _ in range(12))
        armed = self.project.with_canary(tree, canary)
        if self.context.nearest_tests and request.files is None and request.only is None:
            files = tuple(path for path in self.context.nearest_tests if path in tree)
            request = replace(request, files=files, as_configured=True, plain=False)
        lenient = lenient or self._base_needs_lenience
        request = self.products.narrowed(tree, request)
        wanted = BuildRequest(
            lenient=lenient, coverage=bool(request.coverage), for_tests=True, from_source=request.from_source
        )

        def build_and_test() -> tuple[Outcome, TestRun]:
            if not (built := self._build_to_run(armed, wanted, seconds, hidden=hidden)).ok:
                return built, as_run(built)
            left = self.budget.test_seconds if seconds is None else seconds - (time.monotonic() - started)
            shell = self._shell(tree, min(left, test_seconds or left))
            return built, self.project.test(shell, armed, replace(request, canary=canary))

        _, run = self._again_if_killed(name, tree, build_and_test, hidden=hidden)
        if name in _OF_MIXED_TREES and self.has_own_packages and (lacks := self._lacking(run)):
            # Its tests and its source come from two trees, and either may need what the other lacks.
            self._swapped ^= {tree.id}
            other = self._again_if_killed(name, tree, build_and_test, hidden=hidden)[1]
            if (_passed(other), -self._lacking(other)) > (_passed(run), -lacks):
                run = other
            else:
                self._swapped ^= {tree.id}
        if record:
            self.record(name, tree, run, time.monotonic() - started, hidden=hidden)
        return run

    def command(
        self, name: str, tree: Tree, command: str, *, seconds: float | None = None, hidden: bool = False
    ) -> Outcome:
        """Run a shell command on the built tree. If the tree does not build, that is the outcome."""
        return self.program(
            name, tree, lambda shell: shell.run(["sh", "-c", command]), seconds, hidden=hidden
        )[0]

    def program(
        self,
        name: str,
        tree: Tree,
        start: Callable[[Shell], Outcome],
        seconds: float | None,
        *,
        hidden: bool = False,
    ) -> tuple[Outcome, TestRun]:
        def build_and_run() -> tuple[Outcome, TestRun]:
            if not (built := self._build_to_run(tree, BuildRequest(lenient=True), None, hidden=hidden)).ok:
                return built, as_run(built)
            ran = start(self.project.services.serving(self._shell(tree, seconds or self.budget.test_seconds)))
            status: RunStatus = "stopped" if ran.stopped_by else "completed"
            return ran, TestRun(
                status=status, stopped_by=ran.stopped_by, log=ran.output, killed=was_killed(ran)
            )

        outcome, run = self._again_if_killed(name, tree, build_and_run, hidden=hidden)
        self.record(name, tree, run, outcome.seconds, hidden=hidden)
        return outcome, run

    def build(
        self, tree: Tree, request: BuildRequest, seconds: float | None = None, *, hidden: bool = False
    ) -> Outcome:
        """Reset the sandbox to `tree` and build it, from the nearest kept build that may be trusted."""

        def attempt() -> tuple[Outcome, TestRun]:
            built = self._build(tree, request, seconds)
            return built, as_run(built).model_copy(update={"killed": was_killed(built)})

        return self._again_if_killed("build", tree, attempt, hidden=hidden)[0]

    def _build_to_run(
        self, tree: Tree, request: BuildRequest, seconds: float | None, *, hidden: bool
    ) -> Outcome:
        built = self.build(tree, request, seconds, hidden=hidden)
        if not built.ok:
            return built
        prepared = self.project.prepare(self._shell(tree, self.budget.build_seconds), tree)
        return built if prepared.ok else prepared

    def _again_if_killed(
        self, name: str, tree: Tree, attempt: Callable[[], tuple[Outcome, TestRun]], *, hidden: bool
    ) -> tuple[Outcome, TestRun]:
        """A kill may have come from outside, so it counts only if it recurs in another sandbox."""
        outcome, run = attempt()
        if not run.killed:
            return outcome, run
        self.record(f"{name}, killed", tree, run, run.seconds, hidden=hidden)
        self.sandbox_for(tree).kill()
        self.__exit__(None, None, None)
        return attempt()

    def _build(self, tree: Tree, request: BuildRequest, seconds: float | None) -> Outcome:
        sandbox, started = self.sandbox_for(tree), time.monotonic()
        start = self._kept.name(self.context.patched)
        is_kept = sandbox.has_kept(start)
        # An old test may lead the patched source to a product, and must then find the patch's.
        request = replace(request, from_source=request.from_source and is_kept)
        if not (is_kept and self._kept.may_start_from_patch(tree, request)):
            start = self._keep_base(tree, seconds or self._build_seconds)
        if sandbox.reset(tree, start_from=start) and start == self._kept.name(self.context.base):
            request = replace(request, over_base=True)
        limit = self._build_seconds if seconds is None else seconds - (time.monotonic() - started)
        return self.project.build(self._shell(tree, limit), tree, request)

    def build_patch(self, request: BuildRequest) -> Outcome:
        patched = self.context.patched
        outcome = self.build(patched, request)
        if outcome.ok and self._kept.is_worth_keeping(outcome, WORTH_KEEPING_SECONDS):
            self.sandbox_for(patched).keep(self._kept.name(patched))
        return outcome

    def record(
        self,
        name: str,
        tree: Tree,
        run: TestRun,
        seconds: float,
        *,
        hidden: bool = False,
        cached: bool = False,
    ) -> None:
        self.context.runs.append(
            RunRecord(
                name=name,
                tree=tree.id,
                status=run.status,
                stopped_by=run.stopped_by,
                counts=run.counts(),
                forgery=run.forgery[:10],
                seconds=round(seconds, 3),
                cached=cached,
                killed=run.killed,
                hidden=hidden,
                log=bounded(run.log, RUN_LOG_CHARACTERS),
            )
        )

    def sandbox_for(self, tree: Tree) -> Sandbox:
        context = self.context
        if context.stop.is_set():
            raise AttemptLost
        environment = (
            self._patch_environment if self._needs_patch_environment(tree) else self._base_environment
        )
        is_followed = environment is not self._base_environment and not environment.addition
        if context.sandbox is None or environment is not self._leased:
            self.__exit__(None, None, None)
            lease = context.sandboxes.lease(
                tenant=context.trace.tenant,
                job=context.trace.id,
                environment=environment,
                tree=context.patched if is_followed else context.base,
                config=context.trace.config.sandbox,
                setup_seconds=self.budget.setup_seconds,
                stop=context.stop,
                patched=context.patched,
            )
            context.sandbox, self._leased = self._lease.enter_context(lease), environment
            context.facts = context.sandbox.facts
        return context.sandbox

    @cached_property
    def settings_hash(self) -> str:
        return self.settings_hash_with(self.context.trace.inputs.base_version)

    def settings_hash_with(self, version: str | None) -> str:
        return self.context.settings_hash(version)

    @cached_property
    def changed_paths(self) -> list[str]:
        return self.context.base.changed(self.context.patched)

    @cached_property
    def guard_tree(self) -> Tree:
        """The patch's source with the base's tests."""
        return self.project.mix(self.context.patched, self.context.base)

    @cached_property
    def changed_manifests(self) -> tuple[str, ...]:
        before, after = map(self.project.dependencies, (self.context.base, self.context.patched))
        return tuple(sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p)))

    def missing_dependency(self, failures: Iterable[str]) -> str:
        """The first failure for want of a package, if the patch asks for packages that it does not get."""
        if self._needs_patch_environment(self.context.patched) or not self.changed_manifests:
            return ""
        return next(filter(self.project.toolchain.lacks_dependency, failures), "")

    def _lacking(self, run: TestRun) -> int:
        """How many of its failures are for want of a package."""
        said = [*run.unloaded.values(), *(r.message for r in run.results.values() if r.status in RED)]
        return sum(map(self.project.toolchain.lacks_dependency, said or [run.log] * (not _passed(run))))

    @cached_property
    def additions(self) -> Additions | None:
        wanted = self.project.config.environment
        if (
            wanted.follow_patch
            or wanted.setup is not None
            or not (wanted.add_packages and self.changed_manifests)
        ):
            return None
        return self.project.toolchain.additions(self.project.inner(self.context.patched))

    @cached_property
    def _base_environment(self) -> Environment:
        return self.project.environment(self.context.base)

    @cached_property
    def _patch_environment(self) -> Environment:
        if self.additions and (steps := self.additions.steps):
            return self.project.with_addition(self._base_environment, steps, self.context.patched)
        return self.project.environment(self.context.patched)

    @property
    def _base_needs_lenience(self) -> bool:
        return self.context.trace.evidence.base_tests_do_not_build

    def _needs_patch_environment(self, tree: Tree) -> bool:
        has_steps = self.has_own_packages and self.additions and self.additions.steps
        if not (self.project.config.environment.follow_patch or has_steps):
            return False
        base = self.context.base.entries
        differs = any(tree.entries.get(path) != base.get(path) for path in self.changed_manifests)
        return differs != bool(self._swapped and tree.id in self._swapped)

    def _keep_base(self, tree: Tree, seconds: float) -> str:
        """Build the base once, so that every other tree compiles only what differs."""
        sandbox, base = self.sandbox_for(tree), self.context.base
        name = self._kept.name(base)
        if name not in self._prepared and not sandbox.has_kept(name):
            self._prepared.add(name)
            self.first_base_build = self._over_last_base(tree, seconds) or self.build_base_afresh(
                tree, seconds
            )
            if self.first_base_build.ok:
                sandbox.keep(name)
                if self._kept.follows_last_base:
                    self.context.attempt.remember(self._last_base_key(tree), name.encode())
        return name

    @property
    def _build_seconds(self) -> float:
        return max(self.budget.build_seconds, self.budget.setup_seconds * self._kept.compiles_dependencies)

    def _last_base_key(self, beside: Tree) -> str:
        return self._kept.last_base_key(self.sandbox_for(beside).facts.environment)

    def _over_last_base(self, beside: Tree, seconds: float) -> Outcome | None:
        """The base's build on that of the last one, if there is such a build and that works."""
        base, only = self.context.base, self.project.toolchain.lasting_products
        last = self._kept.follows_last_base and self.context.attempt.recall(self._last_base_key(beside))
        if not (last and self.sandbox_for(beside).reset(base, start_from=last.decode(), only=only)):
            return None
        built = self.project.build(self._shell(beside, seconds), base, BuildRequest(lenient=True))
        return built if built.ok else None

    def build_base_afresh(self, beside: Tree | None = None, seconds: float | None = None) -> Outcome:
        """From nothing, in the environment of the tree `beside`."""
        base = self.context.base
        self.sandbox_for(beside or base).reset(base)
        shell = self._shell(beside or base, seconds or self._build_seconds)
        return self.project.build(shell, base, BuildRequest(lenient=True))

    def _shell(self, tree: Tree, seconds: float) -> Shell:
        return self.project.shell(self.sandbox_for(tree), time.monotonic() + seconds)
