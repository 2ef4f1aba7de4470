"""`patchwall solve`: the repair loop, from a task."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options
from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall_core.trace import Trace

app = typer.Typer()


@app.command()
def solve(
    task: Annotated[str, typer.Argument(help="What the patch should do.")],
    checks: options.Checks = None,
    hidden: options.Hidden = None,
    files: Annotated[
        list[str] | None,
        typer.Option("--file", metavar="PATH", help="A file to show the model, from the repository's root."),
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="The model may edit only these paths.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(min=1, max=3, metavar="N", help="3; 1 is one shot.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the last attempt's diff here."),
    ] = None,
    repo: options.Repo = ".",
    base: options.Base = "HEAD",
    config: options.ConfigFile = None,
    tokens: options.Tokens = None,
    quick: options.Quick = False,
    sandbox: options.Sandbox = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Have the model write a patch. It is verified against a check that no model sees.

    Your files are left as they are. Exit status: 0 solved, 1 not solved, 2 bad usage, 3 error.

    \b
    Examples:
      patchwall solve "Count a last page that is not full" --hidden test_pages.py -o fix.diff
      patchwall solve "Accept an empty name" --check "python -m app ''" --file src/app.py --rounds 1
    """
    from patchwall.cli.batch import Batch

    _require_what_it_needs(bool(checks or hidden), output)
    terms = options.Terms(repo, base, config, tokens, quick=quick, hidden=hidden, checks=checks)
    submission = terms.template(sandbox, repair=True, rounds=rounds, name="solve", claim=task)
    if allow:
        submission.overrides["scope"] = {"allowed": allow}
    traces: list[Trace] = []
    batch = Batch(as_json=as_json, out=out, on_trace=traces.append, solving=files or ())
    status = batch.run([submission])
    if traces:
        _hand_over(traces, status, output, as_json)
    raise typer.Exit(status)


def _require_what_it_needs(has_check: bool, output: Path | None) -> None:
    from patchwall_core.config import Config
    from patchwall_core.settings import Settings
    from patchwall_worker.model.endpoints import why_no_model

    on_cluster = Settings.load().server_url
    if not (has_check or on_cluster):  # there, the repository's registration can hold the checks
        raise UsageError("Nothing would tell when the task is solved. Pass --check COMMAND or --hidden FILE.")
    if output and output.is_dir():
        raise UsageError(f"{output} is a folder. Give --output the name of a file.")
    if not on_cluster and (why := why_no_model(Config())):
        raise UsageError(f"{why} Set both, since a model writes the patch.")


def _hand_over(traces: "list[Trace]", status: int, output: Path | None, as_json: bool) -> None:
    from patchwall_core.files import write_atomically
    from patchwall_core.text import counted, inert

    patch = next((t.repair.patch for t in reversed(traces) if t.repair and t.repair.patch), b"")
    tokens = counted(sum(trace.spent.tokens for trace in traces), "token")
    summary = f"{'Not solved' if status else 'Solved'} after {counted(len(traces), 'round')} and {tokens}."
    if patch and output:
        write_atomically(output, patch)
        summary += f" The {'last attempt' if status else 'patch'} is in {output}."
    elif patch and not as_json:
        print("\n" + inert(patch.decode(errors="replace")))
    print(inert(summary), file=sys.stderr if as_json else sys.stdout)
