"""`patchwall mcp`: verification as a tool for an agent."""

import sys

import typer

from patchwall.cli import options

app = typer.Typer()


@app.command()
@options.grouped
def mcp(terms: options.Terms, jobs: options.Jobs = None, sandbox: options.Sandbox = None) -> None:
    """Serve an agent over the Model Context Protocol, on stdio.

    These flags hold for every patch, and the agent can change none of them.

    \b
    Examples:
      patchwall mcp --repo ~/src/shop --label agent=v2
      patchwall mcp --base origin/main --hidden ~/checks/test_refund.py=tests/
    """
    from patchwall.agent.desk import mode_of, open_desk
    from patchwall.agent.server import serve
    from patchwall_core.settings import Settings

    settings = Settings.load_and_start_logging()
    with open_desk(settings, terms.template(sandbox), jobs) as desk:
        print(f"patchwall mcp: {mode_of(settings)}", file=sys.stderr, flush=True)
        status = serve(desk)
    raise typer.Exit(status)
