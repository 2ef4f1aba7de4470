"""`patchwall report`: traces in the formats of other tools."""

import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall.cli.source import Source
    from patchwall_core.trace import Trace

app = typer.Typer()

Format = StrEnum("Format", ["markdown", "html", "sarif", "junit", "csv", "github"])
_BY_SUFFIX = {".html": "html", ".sarif": "sarif", ".xml": "junit", ".csv": "csv"}


@app.command()
def report(
    traces: Annotated[
        list[str] | None, typer.Argument(metavar="TRACE...", help="Ids, trace files, or folders of them.")
    ] = None,
    batch: Annotated[str | None, typer.Option(metavar="NAME", help="Every patch of this batch.")] = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="By default as --output ends, else markdown.")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of standard output.")] = None,
    with_hidden: Annotated[
        bool, typer.Option("--with-hidden", help="Name hidden checks, and quote their output.")
    ] = False,
) -> None:
    """Write traces as a report.

    The formats are Markdown, HTML, SARIF, JUnit XML, CSV and GitHub annotations.

    Exit status: 0 whenever the report was written, whatever the verdicts.

    \b
    Examples:
      patchwall report 3f9c > comment.md
      patchwall report traces/ --format sarif --output patchwall.sarif
      patchwall report --batch nightly --format csv
    """
    from patchwall.cli.source import Source
    from patchwall_core.redaction import for_submitter

    if bool(traces) == bool(batch):
        raise UsageError(
            "Give ids, trace files or folders, or else --batch NAME. `patchwall list` shows ids."
        )
    chosen = form or _BY_SUFFIX.get(output.suffix.lower() if output else "", "markdown")
    with Source() as source:
        found = source.batch(batch) if batch else source.traces(traces or ())
        _write(_rendered(chosen, found if with_hidden else map(for_submitter, found), source), output)


def _rendered(form: str, traces: Iterator["Trace"], source: "Source") -> Iterable[str]:
    if form == "html":
        from patchwall.server.web import page

        return page.render(traces, source.diff)
    from patchwall.reports import github, junit, markdown, sarif, spreadsheet

    renderers = {
        "markdown": markdown.render,
        "sarif": sarif.render,
        "junit": junit.render,
        "csv": spreadsheet.render,
        "github": github.render,
    }
    return renderers[form](traces)


def _write(pieces: Iterable[str], output: Path | None) -> None:
    """Nothing is written until every trace has been read, so a failure leaves no half of a report."""
    import shutil
    import tempfile

    with tempfile.SpooledTemporaryFile(2**20) as whole:
        for piece in pieces:
            whole.write(piece.encode())
        whole.seek(0)
        if output is None:
            shutil.copyfileobj(whole, sys.stdout.buffer)
            return
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            with output.open("wb") as file:
                shutil.copyfileobj(whole, file)
        except OSError as error:
            raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from None
