"""Statistics and plans for people."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from rich.table import Table
from rich.text import Text

from patchwall.cli.display import COLOURS, terminal
from patchwall.records.stats import BudgetPlan, Group, ModelStats, Percentiles, Plan, Stats
from patchwall_core.text import counted, one_line

_ROWS, _REASONS = 15, 3
_NOTHING = "No finished patch matches. Verify some, or give fewer filters."
_BASES = {
    "patches_with_calls": "patches that call a model",
    "all_patches": "patches of the same mix as these",
    "verified_patches": "verified patches, the others' cost included",
    "full_budget": "patches that each spend their whole budget",
}


def print_stats(stats: Stats) -> None:
    total = stats.total
    if not total.patches:
        print(_NOTHING)
        return
    print(f"{counted(total.patches, 'patch')}: {_counts(total.outcomes)}.")
    print(f"Reasons: {_counts(total.reasons)}.")
    print(
        f"Spent {total.seconds:,.0f} s and {counted(total.tokens, 'token')}; "
        f"{stats.answered_from_earlier:,} answered from an earlier trace."
    )
    _groups("Repository", stats.by_repo)
    _groups(f"Label {stats.label}", stats.by_label)
    _groups("Period", stats.by_period)
    _table(
        ("Stage", "Patches", "Seconds p50", "p90", "p99", "max", "Tokens p50", "p90", "p99", "max"),
        (
            (name, cost.seconds.count, *_spread(cost.seconds, 2), *_spread(cost.tokens, 0))
            for name, cost in stats.stages.items()
        ),
    )
    _table(
        ("Model", "Calls", "Tokens", "Findings", "Anchored", "Review replies", "Unparsed"),
        ((name, *_record_of(model)) for name, model in stats.models.items()),
    )
    refused = stats.retries_refused
    classes = f" ({_counts(refused)})" if refused else ""
    print(f"\nRetries: {stats.retries_allowed:,} allowed, {sum(refused.values()):,} refused{classes}.")


def print_plan(plan: Plan) -> None:
    if not plan.patches:
        print(_NOTHING)
        return
    measured = counted(plan.patches, "patch")
    if plan.buys:
        print(f"At the cost measured on {measured}, {counted(plan.allowance, 'token')} buy:")
    else:
        print(
            f"No token was spent on the {measured} measured, so an allowance sets no limit to such patches."
        )
    for purchase in plan.buys:
        print(f"{purchase.patches:>12,} {_BASES[purchase.basis]} ({purchase.tokens_each:,.0f} tokens each)")
    _table(
        ("Budget", "Value", "Basis", "Patches cut short", "Verdicts changed"),
        (
            (name, choice.value, choice.basis, choice.cut_short, choice.verdicts_changed)
            for name, budget in plan.budgets.items()
            for choice in budget.choices
        ),
    )
    if plan.budgets:
        print("\nThese suffice for every past verdict. In patchwall.toml they apply to later submissions:\n")
        print("[budget]", *(_setting(name, budget) for name, budget in plan.budgets.items()), sep="\n")


def _setting(name: str, budget: BudgetPlan) -> str:
    stopped = (
        f"; {budget.stopped:,} more met their limit, and may need a higher one" if budget.stopped else ""
    )
    basis = f"now {budget.current}; from {counted(budget.measured, 'patch')}{stopped}"
    return f"{name} = {budget.suggested or budget.current}  # {basis}"


def _groups(heading: str, groups: Mapping[str, Group]) -> None:
    outcomes = [outcome for outcome in COLOURS if any(outcome in group.outcomes for group in groups.values())]
    rows: list[Sequence[int | str]] = []
    for name, group in islice(groups.items(), _ROWS):
        counts = (group.outcomes.get(outcome, 0) for outcome in outcomes)
        rows.append((name, group.patches, *counts, group.tokens, _counts(group.reasons, _REASONS)))
    _table((heading, "Patches", *map(str.title, outcomes), "Tokens", "Main reasons"), rows)
    if len(groups) > _ROWS:
        print(f"And {len(groups) - _ROWS:,} more, which --json lists.")


def _table(headings: Sequence[str], rows: Iterable[Sequence[int | str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        words = place == 0 or heading == "Main reasons"
        table.add_column(Text(one_line(heading)), justify="left" if words else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(cell) if isinstance(cell, str) else f"{cell:,}") for cell in row))
    if table.rows:
        terminal().print("", table)


def _counts(counts: Mapping[str, int], most: int = 40) -> str:
    return ", ".join(f"{count:,} {one_line(name)}" for name, count in islice(counts.items(), most))


def _spread(spread: Percentiles | None, digits: int) -> list[str]:
    if spread is None:
        return [""] * 4
    return [f"{value:,.{digits}f}" for value in (spread.p50, spread.p90, spread.p99, spread.max)]


def _record_of(model: ModelStats) -> Sequence[int | str]:
    anchored, unparsed = _share(model.anchor_survival), _share(model.parse_failure_rate)
    return model.calls, model.tokens, model.findings, anchored, model.replies, unparsed


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
