"""`patchwall submit`: hand patches to a cluster, and do not wait."""

import sys
from itertools import tee
from typing import Annotated

import typer

from patchwall.cli import options

app = typer.Typer()


@app.command()
@options.grouped
def submit(
    terms: options.Terms,
    patches: Annotated[
        list[str],
        typer.Argument(metavar="PATCH...", help="Patch files, folders of them, or - for standard input."),
    ],
    claim: options.Claim = None,
    refactoring: options.Refactoring = False,
    repair: options.Repair = False,
    parent: options.Parent = None,
    priority: Annotated[int, typer.Option(min=-100, max=100, metavar="N", help="Higher runs first.")] = 0,
    batch: options.BatchName = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="Told when each patch ends.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The same command with this key submits nothing twice.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Submit patches to a cluster, and print their ids. The cluster is at PATCHWALL_SERVER_URL.

    Exit status: 0 all accepted, 2 some refused. `patchwall verify` also waits for the verdicts.

    \b
    Examples:
      patchwall submit fix.diff --repo shop --claim "Totals round half up"
      patchwall submit patches/ --repo shop --batch nightly --label agent=v2
    """
    from patchwall.client import Client, Trace
    from patchwall.intake import inputs
    from patchwall_core.settings import Settings
    from patchwall_core.text import inert_json, one_line

    settings = Settings.load_and_start_logging()
    template = terms.template(
        repair=repair, claim=claim, refactoring=refactoring, priority=priority, batch=batch, parent=parent
    )
    submissions, copies = tee(
        submission.model_copy(update={"idempotency_key": idempotency_key and f"{idempotency_key}/{place}"})
        for place, submission in enumerate(inputs.from_paths(patches, template))
    )
    refused = False
    with Client.from_settings(settings) as client:
        for result, submission in zip(client.submit_many(submissions, webhook=webhook), copies, strict=True):
            if isinstance(result, Trace):
                print(
                    inert_json(result.model_dump_json())
                    if as_json
                    else f"{result.id}  {one_line(result.name)}",
                    flush=True,
                )
            else:
                refused = True
                print(
                    f"patchwall: {one_line(submission.name)}: {one_line(str(result), 1000)}", file=sys.stderr
                )
    raise typer.Exit(2 if refused else 0)
