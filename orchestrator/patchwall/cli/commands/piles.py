"""`patchwall compare`, `combine` and `pile`."""

from pathlib import Path
from typing import Annotated

import typer

from patchwall.cli import options

app = typer.Typer()

Ids = Annotated[
    list[str] | None, typer.Argument(metavar="ID...", help="Finished patches, or the start of each id.")
]
Batch = Annotated[str | None, typer.Option(metavar="NAME", help="Every patch of this batch.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the record as one line of JSON.")]
Best = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the best of each task as SWE-bench predictions.")
]
Branch = Annotated[
    str | None, typer.Option(metavar="NAME", help="Write the accepted patches as a new branch.")
]
Mbox = Annotated[Path | None, typer.Option(metavar="FILE", help="Write them for `git am --keep-cr`.")]
Checkout = Annotated[str, typer.Option(metavar="PATH", help="The checkout that gets the branch.")]


@app.command()
def compare(
    ids: Ids = None,
    batch: Batch = None,
    tenant: options.OnlyTenant = None,
    best_predictions: Best = None,
    jobs: options.Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Rank the rival patches of each task.

    They are run on each other's tests and inputs. Rivals share the label task or instance_id.
    Exit status: 0 ranked, 2 bad usage, 3 error.

    \b
    Example:
      patchwall compare --batch nightly
    """
    from patchwall.cli.pile_output import Output
    from patchwall.cli.piles import run_pile
    from patchwall.records.piles import PileRequest

    output = Output(as_json, best_predictions=best_predictions)
    raise typer.Exit(
        output.deliver(run_pile(PileRequest(ids=tuple(ids or ()), batch=batch, tenant=tenant), jobs))
    )


@app.command()
def combine(
    ids: Ids = None,
    batch: Batch = None,
    tenant: options.OnlyTenant = None,
    base: Annotated[str, typer.Option(metavar="REV", help="The revision to combine them on.")] = "HEAD",
    branch: Branch = None,
    mbox: Mbox = None,
    repo: Checkout = ".",
    as_json: AsJson = False,
) -> None:
    """Find the verified patches that pass together.

    Exit status: 0 only duplicates and other tries at accepted tasks are left out, 1 more is,
    2 bad usage, 3 error.

    \b
    Example:
      patchwall combine --batch nightly --branch agents/nightly
    """
    from patchwall.cli.pile_output import Output
    from patchwall.cli.piles import run_pile
    from patchwall.records.piles import CombineRequest

    output = Output(as_json, branch=branch, mbox=mbox, repo=repo)
    request = CombineRequest(ids=tuple(ids or ()), batch=batch, tenant=tenant, base=base)
    raise typer.Exit(output.deliver(run_pile(request, 1, repo)))


@app.command()
def pile(
    pile_id: Annotated[str, typer.Argument(metavar="ID", help="What compare or combine printed.")],
    best_predictions: Best = None,
    branch: Branch = None,
    mbox: Mbox = None,
    repo: Checkout = ".",
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the record of a comparison or a combination.

    \b
    Example:
      patchwall pile 3f9c --mbox accepted.mbox
    """
    from patchwall.cli.pile_output import Output
    from patchwall.cli.source import Source

    output = Output(as_json, best_predictions, branch, mbox, repo)
    with Source() as source:
        found = source.pile(pile_id, cancel=cancel)
    status = output.deliver(found)
    raise typer.Exit(0 if cancel else status)
