"""`patchwall init`: detect a set-up, try it, and write it down."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from patchwall.cli import options

app = typer.Typer()
SHOWN_FAILURES, SHOWN_LOG_LINES = 5, 15


@app.command()
def init(
    repo: Annotated[Path, typer.Option(metavar="PATH", help="The project's folder.")] = Path("."),
    base: options.Base = "HEAD",
    sandbox: options.Sandbox = None,
) -> None:
    """Try the set-up on the base, and write patchwall.toml.

    Each line names its source. A file that is there already is tried, committed or not, and left as it is.

    \b
    Example:
      patchwall init
    """
    from patchwall.cli.progress import Progress
    from patchwall.cli.trial import try_base
    from patchwall.intake.configuration import FILE_NAME
    from patchwall.repositories import Repositories
    from patchwall_core.errors import Fault
    from patchwall_core.files import write_atomically
    from patchwall_core.settings import Settings
    from patchwall_core.text import printable

    settings, path = Settings.load_and_start_logging(), repo / FILE_NAME
    template = options.Terms(config=path if path.exists() else None).template(sandbox)
    with closing(Repositories(settings.home)) as repositories, Progress(live=sys.stderr.isatty()) as progress:
        found = repositories.resolve(str(repo), base)
        progress.update("base", f"base {found.commit[:12]}", "running", "build and test")
        try:
            trial = try_base(template, found, repositories.objects(found.repo), settings.home, progress.note)
        except Fault as fault:
            for line in printable(fault.log).splitlines()[-SHOWN_LOG_LINES:]:
                print(f"  | {line}", file=sys.stderr)
            raise
    print(trial.findings(SHOWN_FAILURES))
    if is_new := template.config is None:
        write_atomically(path, trial.as_toml(found.subfolder).encode())
    print(f"{'Wrote' if is_new else 'Kept'} {path}. It counts once it is part of the base commit.")
