"""The figures of `patchwall stats`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC

from patchwall.records.stats import Group, ModelStats, Period, StageCost, Stats
from patchwall.stats.histogram import Histogram
from patchwall.stats.history import Past
from patchwall_core.trace import Trace
from patchwall_core.trace.review import Review

MAX_GROUPS = 1000
OTHER, UNLABELLED = "(other)", "(none)"
_PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_STAGE_OF = {"generate": "generate", "review": "review", "repair": "draft"}


def stats_of(history: Iterable[Past], label: str = "agent", period: Period = "week") -> Stats:
    total, work, answered = _Tally(), _Work(), 0
    repos, labels, periods = (defaultdict[str, _Tally](_Tally) for _ in range(3))
    rulings: Counter[str] = Counter()
    allowed = 0
    for trace, _ in history:
        total.add(trace)
        for groups, name in (
            (repos, trace.inputs.repo),
            (labels, trace.labels.get(label, UNLABELLED)),
            (periods, trace.submitted_at.astimezone(UTC).strftime(_PERIODS[period])),
        ):
            groups[_admitted(name, groups)].add(trace)
        for ruling in trace.rulings:
            allowed += ruling.allowed
            if not ruling.allowed:
                rulings[_admitted(ruling.failure_class, rulings)] += 1
        if trace.answered_from:  # it repeats the other's stages and review
            answered += 1
        else:
            work.add(trace)
    return Stats(
        total=total.group(),
        by_repo=_largest_first(repos),
        label=label,
        by_label=_largest_first(labels),
        by_period={name: periods[name].group() for name in sorted(periods, reverse=True)},
        answered_from_earlier=answered,
        stages=work.stages(),
        models=work.models(),
        retries_allowed=allowed,
        retries_refused=dict(rulings.most_common()),
    )


def _admitted(name: str, known: Collection[str]) -> str:
    """Submitters choose these names, and may give each patch its own."""
    return name if name in known or len(known) < MAX_GROUPS else OTHER


@dataclass
class _Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    tokens: int = 0

    def add(self, trace: Trace) -> None:
        assert trace.verdict is not None
        self.outcomes[trace.verdict.outcome] += 1
        self.reasons[trace.verdict.reason] += 1
        self.seconds += trace.spent.seconds
        self.tokens += trace.spent.tokens

    def group(self) -> Group:
        return Group(
            patches=self.outcomes.total(),
            outcomes=dict(self.outcomes.most_common()),
            reasons=dict(self.reasons.most_common()),
            seconds=round(self.seconds, 3),
            tokens=self.tokens,
        )


def _largest_first(tallies: dict[str, _Tally]) -> dict[str, Group]:
    names = sorted(tallies, key=lambda name: (-tallies[name].outcomes.total(), name))
    return {name: tallies[name].group() for name in names}


class _Work:
    """What the stages cost, and how well the models did."""

    def __init__(self) -> None:
        self._seconds: defaultdict[str, Histogram] = defaultdict(Histogram)
        self._tokens: defaultdict[str, Histogram] = defaultdict(Histogram)
        self._models: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, trace: Trace) -> None:
        seconds, tokens = defaultdict[str, float](float), defaultdict[str, float](float)
        for stage in trace.stages:
            if stage.status != "skipped":
                seconds[stage.name] += stage.seconds
        for call in trace.calls:
            tokens[_STAGE_OF[call.purpose]] += call.charged
            self._model(call.model).update(calls=1, tokens=call.charged)
        for histograms, totals in ((self._seconds, seconds), (self._tokens, tokens)):
            for name, amount in totals.items():
                histograms[name].add(amount)
        if trace.review:
            self._add_review(trace.review)

    def _add_review(self, review: Review) -> None:
        answered = [run for run in review.lenses if run.status in ("ok", "unparsed")]
        for run in answered:
            self._model(run.model).update(replies=1, unparsed=int(run.status == "unparsed"))
        model_of = {run.lens: run.model for run in answered}
        for finding in (*review.findings, *review.rejected):
            counts = self._model(model_of.get(finding.lens, UNLABELLED))
            # The cap on a file's findings comes after the anchor check.
            counts.update(findings=1, anchored=int(finding.reject_reason in (None, "over_file_cap")))

    def _model(self, name: str) -> Counter[str]:
        return self._models[_admitted(name, self._models)]

    def stages(self) -> dict[str, StageCost]:
        tokens = {name: histogram.summary() for name, histogram in self._tokens.items()}
        return {
            name: StageCost(seconds=histogram.summary(), tokens=tokens.get(name))
            for name, histogram in self._seconds.items()
        }

    def models(self) -> dict[str, ModelStats]:
        return {
            name: ModelStats(
                calls=counts["calls"],
                tokens=counts["tokens"],
                findings=counts["findings"],
                anchor_survival=counts["anchored"] / counts["findings"] if counts["findings"] else None,
                replies=counts["replies"],
                parse_failure_rate=counts["unparsed"] / counts["replies"] if counts["replies"] else None,
            )
            for name, counts in sorted(self._models.items())
        }
