"""The figures of `patchwall plan`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from patchwall.records.stats import BudgetPlan, Choice, Plan, Purchase
from patchwall.stats.histogram import Histogram
from patchwall.stats.history import Past
from patchwall.stats.needs import Need, needs
from patchwall_core.config import Budget

_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
_ORDER = ("tokens", "build_seconds", "test_seconds", "strength_seconds", "job_seconds")
# The same work takes longer on a busy machine, and a limit that cuts it rejects a good patch.
_TIME_HEADROOM, _LEAST_SECONDS, _MOST_SECONDS = 2, 30, 86_400


def plan_of(history: Iterable[Past], allowance: int) -> Plan:
    counts: Counter[str] = Counter()
    demands: dict[str, _Demand] = {}
    for past in history:
        trace = past.trace
        assert trace.verdict is not None
        outcome = trace.verdict.outcome
        counts.update(
            tokens=trace.spent.tokens,
            all_patches=1,
            patches_with_calls=int(trace.spent.tokens > 0),
            verified_patches=int(outcome == "verified"),
        )
        if trace.answered_from or outcome == "cancelled":
            continue
        for need in needs(past):
            if outcome == "error" and not need.stopped:
                continue  # what failed on our side says nothing of a patch's needs
            if need.budget not in demands:
                demands[need.budget] = _Demand(trace.budget)
            demands[need.budget].add(need)
    budgets = {name: demands[name].plan(name) for name in _ORDER if name in demands}
    wall = budgets["tokens"].current if "tokens" in budgets else 0
    buys = tuple(_purchases(counts, allowance, wall))
    return Plan(allowance=allowance, patches=counts["all_patches"], buys=buys, budgets=budgets)


def _purchases(counts: Counter[str], allowance: int, wall: int) -> Iterator[Purchase]:
    if not (tokens := counts["tokens"]):
        return
    for basis in ("patches_with_calls", "all_patches", "verified_patches"):
        if patches := counts[basis]:
            each = round(tokens / patches, 1)
            yield Purchase(basis=basis, tokens_each=each, patches=allowance * patches // tokens)
    if wall:
        yield Purchase(basis="full_budget", tokens_each=wall, patches=allowance // wall)


class _Demand:
    def __init__(self, current: Budget) -> None:
        self._current, self._stopped = current, 0
        self._whole, self._decisive = Histogram(), Histogram()

    def add(self, need: Need) -> None:
        self._stopped += need.stopped
        self._decisive.add(need.decisive)
        if not need.stopped:
            self._whole.add(need.whole)

    def plan(self, name: str) -> BudgetPlan:
        measured = self._whole.count
        values = {max(1, math.ceil(self._whole.percentile(p))): basis for basis, p in _PERCENTILES.items()}
        choices = (
            Choice(
                value=value,
                basis=basis,
                cut_short=self._whole.above(value) + self._stopped,
                verdicts_changed=self._decisive.above(value),
            )
            for value, basis in values.items()
        )
        return BudgetPlan(
            current=getattr(self._current, name),
            measured=measured,
            stopped=self._stopped,
            choices=tuple(choices) if measured else (),
            suggested=self._suggested(name) if measured else None,
        )

    def _suggested(self, name: str) -> int:
        """Enough for every past verdict, and for all the work of 99 patches in 100."""
        enough = max(self._decisive.percentile(100), self._whole.percentile(99))
        if name == "tokens":
            return math.ceil(enough)
        seconds = max(math.ceil(enough * _TIME_HEADROOM), _LEAST_SECONDS)
        if name == "job_seconds":  # the patch that meets a new environment waits for its set-up
            seconds += self._current.setup_seconds
        return min(seconds, _MOST_SECONDS)
