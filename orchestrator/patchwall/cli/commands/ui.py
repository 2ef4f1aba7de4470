"""The dashboard for local runs."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8751,
) -> None:
    """Show this machine's runs in a browser.

    Listens on 127.0.0.1 only, and prints a link that signs one browser in.
    A cluster has the same pages at the address of `patchwall serve`.

    \b
    Examples:
      patchwall ui
      patchwall ui --port 0
    """
    from patchwall.server.local import serve_locally
    from patchwall_core.settings import Settings

    def announce(link: str) -> None:
        typer.echo(link)
        typer.echo("The link works once. Press Enter for another, or Ctrl-C to stop.", err=True)

    settings = Settings.load_and_start_logging()
    serve_locally(settings, port, announce)
