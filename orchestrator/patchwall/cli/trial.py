"""Tries a set-up on the base commit alone. Nothing is stored but the environment."""

import json
import posixpath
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
from patchwall_core.orders import Order
from patchwall_core.results import TestRun
from patchwall_core.submission import Submission
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.stages import SandboxFacts
from patchwall_worker.context import StageContext
from patchwall_worker.observing.baseline import baseline_run
from patchwall_worker.review.alone import LoneAttempt
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.workbench import Workbench


@dataclass(frozen=True)
class Trial:
    config: Config
    manifests: tuple[str, ...]
    sandbox: SandboxFacts
    run: TestRun

    def findings(self, most_failures: int) -> str:
        run = self.run
        counts = ", ".join(f"{count:,} {status}" for status, count in run.counts().items()) or "none found"
        red = run.unloaded | {i: result.message for i, result in run.results.items() if result.status in RED}
        rows = [
            ("Toolchain", f"{self.config.toolchain}, in {self.config.root or 'the root folder'}"),
            ("Manifests", ", ".join(self.manifests) or "none"),
            ("Sandbox", self.sandbox.backend),
            ("Tests", f"{counts}, in {run.seconds:.1f} s"),
            *(("Red", f"{test_id}: {message}") for test_id, message in list(red.items())[:most_failures]),
        ]
        return "\n".join(f"{label:<10} {one_line(text)}" for label, text in rows)

    def as_toml(self, subfolder: str) -> str:
        lines = [f'toolchain = "{self.config.toolchain}"']
        if self.config.root != subfolder:
            root = posixpath.relpath(f"/{self.config.root}", f"/{subfolder}")
            lines.append(f"root = {json.dumps(root, ensure_ascii=False)}")
        test_seconds = max(60, round(self.run.seconds * 10))
        lines += ["", "[budget]", f"test_seconds = {test_seconds}  # the base took {self.run.seconds:.1f} s"]
        return "\n".join(lines) + "\n"


def try_base(
    template: Submission, base: Base, objects: ObjectStore, home: Path, on_note: Callable[[str], None]
) -> Trial:
    trace = admit(template, base, objects, id="trial", now=datetime.now(UTC))
    order = Order(
        attempt_id="trial", attempt=1, stage="verify", trace=trace, seconds_left=trace.budget.job_seconds
    )
    attempt = LoneAttempt(order, {base.tree: objects.tree(base.tree)})
    with SandboxPool(home, progress=on_note) as pool:
        context = StageContext(attempt, pool, time.monotonic() + order.seconds_left)
        with Workbench(context) as bench:
            run = baseline_run(bench)
    if run.status == "build_failed":
        raise BaseBroken(
            f"The base does not build: {decisive_line(run.log)}",
            "Add what it lacks to environment.packages, or set build.args or build.command.",
            run.log,
        )
    # Intake refused the trial's empty patch, which says nothing of the base.
    seen = replace(Observations.of(trace), stop=None, runs={"baseline": run, "submitted": run})
    if stop := judge(seen).stop:
        raise BaseBroken(stop.summary, stop.advice, stop.log)
    assert context.facts is not None
    return Trial(trace.config, tuple(context.project.dependencies(context.base)), context.facts, run)
