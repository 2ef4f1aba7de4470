"""`patchwall stats` and `patchwall plan`: what the stored traces add up to."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options
from patchwall.cli.options import Period
from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall.records.jobs import JobFilter

Repo = options.OnlyRepo
Batch = options.OnlyBatch
Tenant = options.OnlyTenant
Labels = options.OnlyLabels
app = typer.Typer()

Since = Annotated[str | None, typer.Option(metavar="WHEN", help="A date, or an age such as 12h, 7d or 4w.")]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="Only patches submitted before this.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


@dataclass
class Chosen:
    repo: Repo = None
    batch: Batch = None
    tenant: Tenant = None
    labels: Labels = None
    since: Since = None
    until: Until = None

    def filter(self) -> "JobFilter":
        from patchwall.records.jobs import JobFilter

        labels, since, until = options.labels_from(self.labels), _moment(self.since), _moment(self.until)
        return JobFilter(
            repo=self.repo, batch=self.batch, tenant=self.tenant, labels=labels, since=since, until=until
        )


@app.command()
@options.grouped
def stats(
    chosen: Chosen,
    by: Annotated[str, typer.Option(metavar="KEY", help="The label to group by.")] = "agent",
    period: Annotated[Period, typer.Option(help="The period to group by, in UTC.")] = Period.week,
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

    with Source() as source:
        found = source.stats(chosen.filter(), by, period.value)
    if as_json:
        print(inert_json(found.model_dump_json()))
    else:
        print_stats(found)


@app.command()
@options.grouped
def plan(
    chosen: Chosen,
    allowance: Annotated[int, typer.Option(min=0, max=10**15, metavar="N", help="Tokens to spend.")],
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

    with Source() as source:
        found = source.plan(chosen.filter(), allowance)
    if as_json:
        print(found.model_dump_json())
    else:
        print_plan(found)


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
