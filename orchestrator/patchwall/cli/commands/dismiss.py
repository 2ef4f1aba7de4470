"""`patchwall dismiss`: tell later reviews why a finding was wrong."""

from typing import Annotated

import typer

from patchwall.cli.options import TraceId

app = typer.Typer()


@app.command()
def dismiss(
    patch_id: TraceId,
    finding: Annotated[str, typer.Argument(help="The finding's id, as `patchwall show` prints it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is no fault.")],
) -> None:
    """Dismiss a review finding. Later reviews of the repository are told the reason.

    \b
    Example:
      patchwall dismiss 3f9c 8d1e04b7aa --reason "The caller has already checked the path."
    """
    from patchwall.cli.source import Source
    from patchwall_core.text import one_line

    with Source() as source:
        source.dismiss(patch_id, finding, reason)
    print(f"Dismissed {one_line(finding)}. Later reviews of this repository are told why.")
