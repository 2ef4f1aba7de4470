"""`patchwall doctor`: finds what would make every patch fail."""

import json
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def doctor(
    sandbox: Annotated[
        Literal["docker", "bubblewrap"] | None,
        typer.Option(help="The backend to check; by default the one that `verify` would choose."),
    ] = None,
    repo: Annotated[
        str | None,
        typer.Option(metavar="PATH_OR_URL", help="The project to explain; by default the one here."),
    ] = None,
    base: Annotated[str, typer.Option(metavar="REV", help="Its revision.")] = "HEAD",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per check.")] = False,
) -> None:
    """Check this machine, and say how to mend each fault.

    Covers git, the disk, the sandbox, its images and limits, and the model. In a repository, it also says
    what is taken from the project's CI, and from which line. Exits with 1 if a check failed.

    \b
      patchwall doctor
      patchwall doctor --sandbox bubblewrap
    """
    from patchwall.cli.checkup import check_all
    from patchwall.cli.recipes import explain
    from patchwall_core.settings import Settings
    from patchwall_core.text import printable

    failed = False
    for check in chain(check_all(sandbox), explain(repo, base, Settings.load().home)):
        failed |= check.status == "failed"
        advice = f"\n{'':<17}{check.advice}" if check.advice else ""
        line = f"{check.status:<8}{check.name:<9}{check.found}{advice}"
        print(json.dumps(asdict(check)) if as_json else printable(line), flush=True)
    raise typer.Exit(int(failed))
