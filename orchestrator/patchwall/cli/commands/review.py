"""`patchwall review`: the lenses alone, on one diff."""

import json
from typing import Annotated

import typer

from patchwall.cli.options import Base, Claim, ConfigFile, Terms, Tokens

app = typer.Typer()


@app.command()
def review(
    diff: Annotated[str, typer.Argument(help="A unified diff, or - for standard input.")],
    repo: Annotated[
        str | None,
        typer.Option(metavar="PATH_OR_URL", help="Apply the diff here first, for more context and commands."),
    ] = None,
    base: Base = "HEAD",
    claim: Claim = None,
    contract: Annotated[
        str | None, typer.Option(metavar="FILE", help="claim, reproduce, invariants and out_of_scope.")
    ] = None,
    config: ConfigFile = None,
    tokens: Tokens = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the review as JSON.")] = False,
) -> None:
    """Have a model review a diff. Keeps the findings that cite real lines, and runs no tests.

    Exits 1 if a finding is escalated or a lens failed, and 3 if no lens answered at all.

    \b
    Examples:
      git diff -U6 main | patchwall review -
      patchwall review fix.diff --repo . --contract contract.toml --json
    """
    from patchwall.cli.display import terminal
    from patchwall.cli.findings import print_review
    from patchwall.cli.lone_review import REVIEW_ONLY, config_here, review_diff, review_in_repository
    from patchwall.cli.review_inputs import read_argument, read_contract
    from patchwall_core.errors import BadPatch, UsageError
    from patchwall_core.settings import Settings
    from patchwall_core.text import counted, inert_json, one_line

    if not (config or repo):
        config = config_here()
    told, patch = read_contract(contract), read_argument(diff)
    asked = Terms(repo or ".", base, config, tokens).template(
        claim=claim or told.claim, contract=told.contract
    )
    submission = asked.model_copy(update={"patch": patch, "overrides": asked.overrides | REVIEW_ONLY})
    try:
        result, spent = (review_in_repository if repo else review_diff)(submission, Settings.load())
    except BadPatch as bad:
        raise UsageError(f"{diff}: {bad}") from None
    assert result.review is not None
    if as_json:
        notes = [note.model_dump(mode="json") for note in result.attention]
        whole = {"summary": result.summary, "tokens": spent, "attention": notes}
        print(inert_json(json.dumps(result.review.model_dump(mode="json") | whole)))
    else:
        print_review(terminal(), result.review)
        for note in (note for note in result.attention if note.kind != "finding"):
            print(one_line(f"! {f'{note.path}:{note.line}: ' if note.path else ''}{note.message}", 600))
        print(f"{result.summary} Spent {counted(spent, 'token')}.")
    statuses = {run.status for run in result.review.lenses}
    if statuses and "ok" not in statuses:
        raise typer.Exit(3)
    raise typer.Exit(int(any(note.kind in ("finding", "lens_failed") for note in result.attention)))
