"""What a stage function is given."""

from __future__ import annotations

import hashlib
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from patchwall_core.globs import escaped
from patchwall_core.orders import Attempt, Order
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RunRecord
from patchwall_core.trace.mends import Mend, with_mends
from patchwall_core.trace.projects import Part
from patchwall_core.trace.rulings import Ruling
from patchwall_core.trace.stages import SandboxFacts
from patchwall_core.tree import Tree
from patchwall_core.version import code_version

if TYPE_CHECKING:
    from patchwall_worker.project import Project
    from patchwall_worker.sandbox.pool import SandboxPool
    from patchwall_worker.sandbox.protocol import Sandbox


@dataclass
class HiddenShare:
    """One project's turn at the hidden checks. Only all turns together show whether the checks are sound."""

    files: frozenset[str]
    """Those that are its own to run. The others are only laid over the tree."""
    names_asked: set[str] = field(default_factory=set)
    names_found: set[str] = field(default_factory=set)
    ran: bool = False


@dataclass(frozen=True)
class _WithOrder:
    attempt: Attempt
    order: Order

    def __getattr__(self, name: str) -> Any:
        return getattr(self.attempt, name)


@dataclass
class StageContext:
    attempt: Attempt
    sandboxes: SandboxPool
    deadline: float
    """The job's, on the monotonic clock."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Set when the attempt is lost or past its deadline. Long waits must watch it."""
    part: Part | None = None
    """In a repository of several projects, the one that the stage is called for."""
    share: HiddenShare | None = None
    sandbox: Sandbox | None = None
    """The one in use, which is killed when `stop` is set."""
    inner: StageContext | None = None
    """The context of the project whose turn it is, in a repository of several."""
    # These three join the result even when the stage raises.
    facts: SandboxFacts | None = None
    runs: list[RunRecord] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)

    def with_order(self, **changes: object) -> StageContext:
        """A new context of the same attempt, as if its order were another."""
        attempt = cast(Attempt, _WithOrder(self.attempt, self.attempt.order.model_copy(update=changes)))
        return StageContext(attempt, self.sandboxes, self.deadline, self.stop)

    def kill_sandbox(self) -> None:
        if sandbox := (self.inner or self).sandbox:
            sandbox.kill()

    @cached_property
    def mends(self) -> tuple[Mend, ...]:
        return self.attempt.order.trace.mends

    @cached_property
    def nearest_tests(self) -> tuple[str, ...]:
        """If there are any, these files stand for the whole suite in every run."""
        return self.attempt.order.trace.evidence.nearest_tests

    def narrow(self, files: tuple[str, ...]) -> None:
        self.nearest_tests = files
        vars(self).pop("trace", None)

    def use(self, mends: tuple[Mend, ...]) -> None:
        """From here on, `trace` and `project` have the configuration with these mends."""
        if mends != self.mends:
            self.mends = mends
            for derived in ("trace", "project"):
                vars(self).pop(derived, None)

    @cached_property
    def trace(self) -> Trace:
        """The committed scripts of hidden commands join its private files, which every prompt leaves out."""
        order = self.attempt.order
        config = with_mends(order.trace.config, self.mends)
        if scripts := [f"/{escaped(path)}" for path in order.hidden_scripts if path in self.base]:
            review = config.review.model_copy(update={"private": (*config.review.private, *scripts)})
            config = config.model_copy(update={"review": review})
        evidence = order.trace.evidence.model_copy(update={"nearest_tests": self.nearest_tests})
        return order.trace.model_copy(update={"config": config, "evidence": evidence})

    def settings_hash(self, version: str | None) -> str:
        """Stands for every setting and all code that can change what a build or a run gives."""
        keys = {"toolchain", "root", "environment", "build", "test", "sandbox", "services"}
        settings = f"{self.trace.config.model_dump_json(include=keys)} {version} {code_version()}"
        return hashlib.sha256(settings.encode()).hexdigest()[:16]

    @cached_property
    def base(self) -> Tree:
        return self.attempt.tree(self.attempt.order.trace.inputs.base_tree)

    @cached_property
    def patched(self) -> Tree:
        tree_id = self.trace.inputs.patched_tree
        return self.attempt.tree(tree_id) if tree_id else self.base

    @cached_property
    def project(self) -> Project:
        from patchwall_worker.project import Project

        return Project(self.base, self.trace.config, self.trace.inputs.base_version, self.part)
