"""Tries a set-up on the base commit alone. Nothing is stored but the environment."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from patchwall.intake import admit
from patchwall.repositories import Base
from patchwall_core.config import Config
from patchwall_core.errors import BaseBroken
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations
from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.objects import ObjectStore
from patchwall_core.orders import Order, StageResult
from patchwall_core.results import TestRun
from patchwall_core.submission import Submission
from patchwall_core.trace.calls import Denial, Settlement, TokenRequest
from patchwall_core.trace.stages import SandboxFacts
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.observing.baseline import baseline_run
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.workbench import Workbench


@dataclass(frozen=True)
class Trial:
    config: Config
    manifests: tuple[str, ...]
    sandbox: SandboxFacts
    run: TestRun


def try_base(
    template: Submission, base: Base, objects: ObjectStore, home: Path, on_note: Callable[[str], None]
) -> Trial:
    trace = admit(template, base, objects, id="trial", now=datetime.now(UTC))
    order = Order(
        attempt_id="trial", attempt=1, stage="verify", trace=trace, seconds_left=trace.budget.job_seconds
    )
    with SandboxPool(home, progress=on_note) as pool:
        context = StageContext(_Unrecorded(order, objects), pool, time.monotonic() + order.seconds_left)
        with Workbench(context) as bench:
            run = baseline_run(bench)
    if run.status == "build_failed":
        raise BaseBroken(
            f"The base does not build: {decisive_line(run.log)}",
            "Add what it lacks to environment.packages, or set build.args or build.command.",
            run.log,
        )
    seen = replace(Observations.of(trace), runs={"baseline": run, "submitted": run})
    if stop := judge(seen).stop:
        raise BaseBroken(stop.summary, stop.advice, stop.log)
    assert context.facts is not None
    return Trial(trace.config, tuple(context.project.dependencies(context.base)), context.facts, run)


@dataclass(frozen=True)
class _Unrecorded:
    """An attempt with no job behind it, and so with no tokens."""

    order: Order
    objects: ObjectStore

    def renew(self) -> bool:
        return True

    def tree(self, tree_id: str) -> Tree:
        return self.objects.tree(tree_id)

    def reserve(self, request: TokenRequest) -> Denial:
        return Denial(limit="tokens", next_call=request.tokens)

    def settle(self, key: str, settlement: Settlement) -> None: ...

    def pause(self, endpoint: str, seconds: float, *, quota: bool = False) -> None: ...

    def recall(self, key: str) -> None: ...

    def remember(self, key: str, value: bytes) -> None: ...

    def finish(self, result: StageResult) -> bool:
        return False
