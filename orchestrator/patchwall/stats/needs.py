"""How much of each budget one past patch needed, and how much of that its verdict rested on."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from patchwall.stats.history import Past
from patchwall_core.judging.verdict import decide
from patchwall_core.shares import sub_budget
from patchwall_core.trace import Trace


class Need(NamedTuple):
    budget: str
    whole: float
    """With less, some of its work is cut."""
    decisive: float
    """With less, its verdict may change."""
    stopped: bool = False
    """It met the limit, so it needed more than this."""


def needs(past: Past) -> Iterator[Need]:
    trace = past.trace
    assert trace.verdict is not None
    reason = trace.verdict.reason
    if tokens := _tokens(past):
        yield tokens
    # A trace times stages and runs. Each includes more than the limit is on, so these err on the high side.
    if (build := trace.stage("build")) and build.status in ("passed", "failed"):
        yield _limit("build_seconds", build.seconds, reason == "build_timeout")
    if runs := [run for run in trace.runs if not run.cached]:
        yield _limit("test_seconds", max(run.seconds for run in runs), reason == "test_timeout")
    if strength := trace.strength:
        decisive = strength.seconds if _changes(trace, strength=None) else 0
        yield Need("strength_seconds", strength.seconds, decisive, not strength.completed)
    if build:
        yield _limit("job_seconds", trace.spent.seconds, reason == "deadline_exceeded")


def _limit(budget: str, seconds: float, stopped: bool) -> Need:
    return Need(budget, seconds, 0 if stopped else seconds, stopped)


def _tokens(past: Past) -> Need | None:
    """A call must find room for its worst case in its purpose's share, and not only for what it used."""
    trace = past.trace
    used, least = Counter(past.inherited), Counter[str]()
    for call in trace.calls:
        if share := sub_budget(trace.config, call.purpose):
            wanted = math.ceil((used[call.purpose] + call.reserved) * trace.config.budget.tokens / share)
            least[call.purpose] = max(least[call.purpose], wanted)
        used[call.purpose] += call.charged
    denials = (part.stopped_by for part in (trace.generation, trace.repair) if part)
    stopped = any(denial and denial.limit == "tokens" for denial in denials) or bool(
        trace.review and any(lens.status == "not_asked" for lens in trace.review.lenses)
    )
    if not (least or stopped):
        return None
    others = tuple(test for test in trace.tests if test.origin != "generated")
    mattered = len(others) < len(trace.tests) and _changes(trace, tests=others)
    decisive = max(least["repair"], least["generate"] if mattered else 0)
    return Need("tokens", max(least.values(), default=0), decisive, stopped)


def _changes(trace: Trace, **without: object) -> bool:
    assert trace.verdict is not None
    verdict = decide(trace.model_copy(update=without))
    return (verdict.outcome, verdict.reason) != (trace.verdict.outcome, trace.verdict.reason)
