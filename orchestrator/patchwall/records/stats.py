"""What `stats` and `plan` answer."""

from typing import Literal

from patchwall_core.records import Record, Text

Period = Literal["day", "week", "month"]


class Percentiles(Record):
    """Rounded up to three digits, but never past the largest."""

    count: int
    p50: float
    p90: float
    p99: float
    max: float


class Group(Record):
    patches: int
    outcomes: dict[str, int]
    reasons: dict[str, int]
    seconds: float
    tokens: int


class StageCost(Record):
    seconds: Percentiles
    tokens: Percentiles | None = None
    """Of the patches for which the stage called a model."""


class ModelStats(Record):
    calls: int
    tokens: int
    findings: int
    anchor_survival: float | None
    """The share of its findings that passed the anchor check."""
    replies: int
    """To review prompts."""
    parse_failure_rate: float | None


class Stats(Record):
    total: Group
    by_repo: dict[Text, Group]
    label: Text
    by_label: dict[Text, Group]
    by_period: dict[str, Group]
    answered_from_earlier: int
    stages: dict[str, StageCost]
    models: dict[Text, ModelStats]
    retries_allowed: int
    retries_refused: dict[Text, int]
    """By the class of the failure."""


class Purchase(Record):
    basis: Literal["patches_with_calls", "all_patches", "verified_patches", "full_budget"]
    tokens_each: float
    patches: int


class Choice(Record):
    value: int
    basis: Literal["p50", "p90", "p99", "max"]
    cut_short: int
    """Past patches that needed more."""
    verdicts_changed: int
    """Those of them whose verdict rested on the work that would have been cut. An upper bound."""


class BudgetPlan(Record):
    current: int
    """The newest trace's."""
    measured: int
    stopped: int
    """Patches that met their limit. What they would have needed is unknown."""
    choices: tuple[Choice, ...]
    suggested: int | None
    """None if no patch stayed within its limit."""


class Plan(Record):
    allowance: int
    patches: int
    buys: tuple[Purchase, ...]
    """Empty if no patch spent a token."""
    budgets: dict[str, BudgetPlan]
    """By their keys in [budget]. One that no patch drew on is left out."""
