"""`patchwall show` and `patchwall schema`: reading traces."""

import sys
from typing import Annotated

import typer

from patchwall.cli import options
from patchwall_core.errors import UsageError

app = typer.Typer()


@app.command()
def show(
    trace_id: options.TraceId,
    as_json: options.AsJson = False,
    logs: Annotated[bool, typer.Option("--logs", help="Print the logs of its stages and runs.")] = False,
    generated_tests: Annotated[
        bool, typer.Option("--generated-tests", help="Print the kept tests, as a diff for after the patch.")
    ] = False,
    difference: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Print its Nth difference in behaviour as a test.")
    ] = None,
) -> None:
    """Print one patch's verdict and evidence. ID may also be the path of a trace file.

    \b
    Examples:
      patchwall show 3f9c
      patchwall show 3f9c --generated-tests | git apply
      patchwall show 3f9c --difference 1 > tests/test_initials.py
    """
    from patchwall.cli.display import print_logs, print_trace, terminal
    from patchwall.cli.source import Source, read_trace
    from patchwall_core.text import counted, inert_json, printable

    trace = read_trace(trace_id)
    if as_json:
        sys.stdout.buffer.write(inert_json(trace.model_dump_json()).encode() + b"\n")
    elif generated_tests:
        if not (diff := trace.generation and trace.generation.kept_diff):
            raise UsageError(f"No generated test was kept for {trace.id}. `patchwall show` says why.")
        sys.stdout.buffer.write((printable(diff) if sys.stdout.isatty() else diff).encode())
    elif difference:
        found = trace.behaviour.differences if trace.behaviour else ()
        if difference > len(found):
            raise UsageError(
                f"{trace.id} has {counted(len(found), 'difference')}. `patchwall show` lists them."
            )
        if not (test := found[difference - 1].test):
            raise UsageError("The base's result of that call is no short literal. Write its test by hand.")
        print(printable(test), end="")
    elif logs:
        print_logs(terminal(), trace)
    else:
        print_trace(terminal(), trace, full=True)
        if trace.state != "done":
            with Source() as source:
                if why := source.why_waiting(trace.id):
                    print(f"Waiting: {printable(why)}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a trace.

    \b
    Example:
      patchwall schema > trace.schema.json
    """
    import json

    from patchwall_core.trace import Trace

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | Trace.model_json_schema(mode="serialization"), indent=1))
