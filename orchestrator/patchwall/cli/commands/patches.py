"""`patchwall list` and `patchwall cancel`, on the cluster if one is named and else on this machine."""

from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from patchwall.cli import options

app = typer.Typer()

State = StrEnum("State", ["queued", "running", "done"])
Outcome = StrEnum("Outcome", ["verified", "unproven", "rejected", "error", "cancelled"])


@app.command("list")
def list_patches(
    state: Annotated[State | None, typer.Option(help="Only in this state.")] = None,
    outcome: Annotated[Outcome | None, typer.Option(help="Only with this outcome.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Such as regression.")] = None,
    repo: options.OnlyRepo = None,
    batch: options.OnlyBatch = None,
    labels: options.OnlyLabels = None,
    for_review: Annotated[bool, typer.Option("--for-review", help="Verified patches first.")] = False,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="0 lists all.")] = 30,
    as_json: Annotated[bool, typer.Option("--json", help="Print one summary per line.")] = False,
) -> None:
    """List patches, newest first.

    \b
    Examples:
      patchwall list --outcome verified --label agent=v2
      patchwall list --batch nightly --limit 0 --json
    """
    from patchwall.cli.source import Source
    from patchwall.cli.tables import ago, print_records
    from patchwall.records.jobs import JobFilter

    given = {"state": state, "outcome": outcome, "reason": reason, "repo": repo, "batch": batch}
    wanted = JobFilter.model_validate(
        {name: str(value) for name, value in given.items() if value} | {"labels": options.labels_from(labels)}
    )
    with Source() as source:
        print_records(
            islice(source.patches(wanted, "review" if for_review else "newest"), limit or None),
            {
                "Id": lambda patch: patch.id,
                "Patch": lambda patch: patch.name,
                "Outcome": lambda patch: patch.outcome or patch.state,
                "Reason": lambda patch: patch.reason or patch.stage or "",
                "Submitted": lambda patch: ago(patch.submitted_at),
                "Summary": lambda patch: patch.waiting or patch.summary,
            },
            as_json=as_json,
            empty="No patch matches.",
        )


@app.command()
def cancel(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or the start of each.")],
) -> None:
    """Withdraw patches and kill their sandboxes. One that has ended keeps its verdict.

    \b
    Example:
      patchwall cancel 3f9c
    """
    from patchwall.cli.source import Source
    from patchwall_core.summary import outcome_of

    with Source() as source:
        for trace in map(source.cancel, ids):
            outcome = outcome_of(trace)
            print(f"{trace.id}  {outcome if outcome == 'cancelled' else f'had already ended as {outcome}'}")
