"""Tries a set-up on the base commit alone. Nothing is stored but the environment."""

import posixpath
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from patchwall.cli import recipes
from patchwall.intake import admit
from patchwall.intake.ci import Ci
from patchwall.intake.ci.recipe import Recipe, Value
from patchwall.intake.configuration import configure
from patchwall.repositories import Base
from patchwall_core.config import Config
from patchwall_core.errors import BaseBroken, EnvironmentFailed
from patchwall_core.fallback import mostly_red
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations
from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.objects import ObjectStore
from patchwall_core.orders import Order
from patchwall_core.results import TestRun
from patchwall_core.submission import Submission
from patchwall_core.tables import leaves
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.mends import Mend, settings_of
from patchwall_core.trace.stages import SandboxFacts
from patchwall_worker.context import StageContext
from patchwall_worker.mending import Mender
from patchwall_worker.review.alone import LoneAttempt
from patchwall_worker.sandbox.pool import SandboxPool


@dataclass(frozen=True)
class Trial:
    config: Config
    manifests: tuple[str, ...]
    sandbox: SandboxFacts
    run: TestRun
    recipe: Recipe = field(default_factory=Recipe)
    mends: tuple[Mend, ...] = ()

    def findings(self, most_failures: int) -> str:
        run = self.run
        counts = ", ".join(f"{count:,} {status}" for status, count in run.counts().items()) or "none found"
        red = run.unloaded | {i: result.message for i, result in run.results.items() if result.status in RED}
        rows = [
            ("Toolchain", f"{self.config.toolchain}, in {self.config.root or 'the root folder'}"),
            ("Manifests", ", ".join(self.manifests) or "none"),
            *(("CI", said) for said in (self.recipe.job, self.recipe.why_not) if said),
            *(("Skipped", str(omission)) for omission in self.recipe.skipped),
            *(("Mended", f"{', '.join(mend.lines)}, for {mend.cause}") for mend in self.mends),
            ("Sandbox", self.sandbox.backend),
            ("Tests", f"{counts}, in {run.seconds:.1f} s"),
            *(("Red", f"{test_id}: {message}") for test_id, message in list(red.items())[:most_failures]),
        ]
        return "\n".join(f"{label:<10} {one_line(text, 400)}" for label, text in rows)

    def as_toml(self, subfolder: str) -> str:
        values = [Value(("toolchain",), self.config.toolchain, "detected")]
        if self.config.root != subfolder:
            values.append(
                Value(("root",), posixpath.relpath(f"/{self.config.root}", f"/{subfolder}"), "detected")
            )
        if self.recipe.values or self.recipe.why_not:
            why = self.recipe.why_not or f"this file holds what the job {self.recipe.job} says"
            values.append(Value(("ci",), False, why))
        test_seconds = max(60, round(self.run.seconds * 10))
        budget = Value(("budget", "test_seconds"), test_seconds, f"the base took {self.run.seconds:.1f} s")
        mended = (
            Value(keys, value, f"the base failed with: {mend.cause}")
            for mend in self.mends
            for keys, value in leaves(settings_of([mend]))
        )
        return recipes.as_toml([*values, *self.recipe.values, *mended, budget], self.recipe)


def try_base(
    template: Submission, base: Base, objects: ObjectStore, home: Path, on_note: Callable[[str], None]
) -> Trial:
    trace = admit(template, base, objects, id="trial", now=datetime.now(UTC))
    tree = objects.tree(base.tree)
    recipe = Ci(tree).recipe(configure(tree, template, subfolder=base.subfolder))
    try:
        trial = _tried(trace, base, objects, home, on_note)
        if not (trace.fallback and (cause := mostly_red(trial.run.counts()))):
            return replace(trial, recipe=recipe)
    except (EnvironmentFailed, BaseBroken) as fault:
        if not trace.fallback:
            raise
        cause = fault.message
    on_note(why_not := f"The base does not run as its CI says. {one_line(cause, 200)}")
    detected = trace.model_copy(update={"config": trace.fallback})
    return replace(_tried(detected, base, objects, home, on_note), recipe=Recipe(why_not=why_not))


def _tried(
    trace: Trace, base: Base, objects: ObjectStore, home: Path, on_note: Callable[[str], None]
) -> Trial:
    order = Order(
        attempt_id="trial", attempt=1, stage="verify", trace=trace, seconds_left=trace.budget.job_seconds
    )
    attempt = LoneAttempt(order, {base.tree: objects.tree(base.tree)})
    with SandboxPool(home, progress=on_note) as pool:
        context = StageContext(attempt, pool, time.monotonic() + order.seconds_left)
        with Mender(context).bench() as (_, run):
            pass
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
    manifests = tuple(context.project.dependencies(context.base))
    return Trial(trace.config, manifests, context.facts, run, mends=context.mends)
