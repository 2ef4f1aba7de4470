"""`patchwall replay`: is a verdict repeatable?"""

from typing import TYPE_CHECKING

import typer

from patchwall.cli import options

if TYPE_CHECKING:
    from patchwall_core.trace import Trace

app = typer.Typer()


@app.command()
def replay(trace_id: options.TraceId, as_json: options.AsJson = False) -> None:
    """Run a trace's inputs again, and report any difference.

    No model is asked: tests that one drafted run as recorded. Exit status: 0 the same, 1 different, 3 error.

    \b
    Example:
      patchwall replay 3f9c
    """
    import json

    from patchwall.cli.differences import differences
    from patchwall.cli.source import read_trace
    from patchwall_core.errors import UsageError
    from patchwall_core.text import counted, inert_json, one_line

    recorded = read_trace(trace_id)
    if not recorded.verdict:
        raise UsageError(f"{recorded.id} has no verdict yet. Wait for it, then replay it.")
    replayed = _run_again(recorded.id)
    found = list(differences(recorded, replayed))
    if as_json:
        print(
            inert_json(json.dumps({"recorded": recorded.id, "replayed": replayed.id, "differences": found}))
        )
    else:
        print(f"The replay {replayed.id} of {recorded.id} shows {counted(len(found), 'difference')}.")
        for difference in found:
            print(f"  - {one_line(difference, 500)}")
    failed = replayed.verdict and replayed.verdict.outcome == "error"
    raise typer.Exit(3 if failed else int(bool(found)))


def _run_again(trace_id: str) -> "Trace":
    from patchwall_core.settings import Settings

    settings = Settings.load_and_start_logging()
    if settings.server_url:
        from patchwall.client import Client

        with Client.from_settings(settings) as client:
            return client.wait(client.replay(trace_id).id)
    from patchwall.service.embedded import Embedded

    with Embedded(settings) as embedded:
        return embedded.replay(trace_id)
