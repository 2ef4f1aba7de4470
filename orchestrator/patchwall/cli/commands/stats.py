"""`patchwall stats` and `patchwall plan`: what the stored traces add up to."""

import re
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, cast

import typer

from patchwall.cli import options
from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall.records import stats as records
    from patchwall.records.jobs import JobFilter

app = typer.Typer()

Period = StrEnum("Period", ["day", "week", "month"])
Since = Annotated[str | None, typer.Option(metavar="WHEN", help="A date, or an age such as 12h, 7d or 4w.")]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="Only patches submitted before this.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


@app.command()
def stats(
    by: Annotated[str, typer.Option(metavar="KEY", help="The label to group by.")] = "agent",
    period: Annotated[Period, typer.Option(help="The period to group by, in UTC.")] = Period["week"],
    repo: options.OnlyRepo = None,
    batch: options.OnlyBatch = None,
    tenant: options.OnlyTenant = None,
    labels: options.OnlyLabels = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Sum up finished patches.

    Shows outcomes, the cost of each stage, the models' record and refused retries.

    \b
    Examples:
      patchwall stats --since 7d --period day
      patchwall stats --batch nightly --by model --json
    """
    from patchwall.cli.figures import print_stats
    from patchwall.cli.source import Source
    from patchwall_core.text import inert_json

    wanted = _wanted(repo, batch, tenant, labels, since, until)
    with Source() as source:
        found = source.stats(wanted, by, cast("records.Period", period.value))
    if as_json:
        print(inert_json(found.model_dump_json()))
    else:
        print_stats(found)


@app.command()
def plan(
    allowance: Annotated[int, typer.Option(min=0, max=10**15, metavar="N", help="Tokens to spend.")],
    repo: options.OnlyRepo = None,
    batch: options.OnlyBatch = None,
    tenant: options.OnlyTenant = None,
    labels: options.OnlyLabels = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Say how many patches an allowance buys.

    Also says which budgets the traces support. It changes nothing.

    \b
    Example:
      patchwall plan --allowance 5000000 --repo shop --since 4w
    """
    from patchwall.cli.figures import print_plan
    from patchwall.cli.source import Source

    wanted = _wanted(repo, batch, tenant, labels, since, until)
    with Source() as source:
        found = source.plan(wanted, allowance)
    if as_json:
        print(found.model_dump_json())
    else:
        print_plan(found)


def _wanted(
    repo: str | None,
    batch: str | None,
    tenant: str | None,
    labels: list[str] | None,
    since: str | None,
    until: str | None,
) -> "JobFilter":
    from patchwall.records.jobs import JobFilter

    pairs = options.labels_from(labels)
    return JobFilter(
        repo=repo, batch=batch, tenant=tenant, labels=pairs, since=_moment(since), until=_moment(until)
    )


def _moment(text: str | None) -> datetime | None:
    if text is None:
        return None
    if age := re.fullmatch(r"(\d{1,4})([hdw])", text):
        return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"{text!r} is no time. Write a date such as 2026-03-01, or an age such as 7d."
        ) from None
