"""`patchwall init`: detect a set-up, try it, and write it down."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options

if TYPE_CHECKING:
    from patchwall.cli.trial import Trial

app = typer.Typer()
SHOWN_FAILURES, SHOWN_LOG_LINES = 5, 15


@app.command()
def init(
    repo: Annotated[Path, typer.Option(metavar="PATH", help="The project's folder.")] = Path("."),
    base: options.Base = "HEAD",
    sandbox: options.Sandbox = None,
) -> None:
    """Try the detected set-up on the base, and write patchwall.toml.

    A patchwall.toml that is there already is tried, committed or not, and left as it is.

    \b
    Example:
      patchwall init
    """
    from patchwall.cli.progress import Progress
    from patchwall.cli.trial import try_base
    from patchwall.intake.configuration import FILE_NAME, read_toml
    from patchwall.repositories import Repositories
    from patchwall_core.errors import Fault
    from patchwall_core.files import write_atomically
    from patchwall_core.logging import configure_logging
    from patchwall_core.settings import Settings
    from patchwall_core.submission import Submission
    from patchwall_core.text import printable

    settings, path = Settings.load(), repo / FILE_NAME
    configure_logging(settings.log_level or "warning")
    written = read_toml(path) if path.exists() else None
    template = Submission(patch=b"", config=written, overrides=options.overrides_from(sandbox=sandbox))
    with closing(Repositories(settings.home)) as repositories, Progress(live=sys.stderr.isatty()) as progress:
        found = repositories.resolve(str(repo), base)
        progress.update("base", f"base {found.commit[:12]}", "running", "build and test")
        try:
            trial = try_base(template, found, repositories.objects(found.repo), settings.home, progress.note)
        except Fault as fault:
            for line in printable(fault.log).splitlines()[-SHOWN_LOG_LINES:]:
                print(f"  | {line}", file=sys.stderr)
            raise
    _print_findings(trial)
    if written is None:
        write_atomically(path, _configuration(trial, found.subfolder).encode())
    print(f"{'Wrote' if written is None else 'Kept'} {path}. It counts once it is part of the base commit.")


def _print_findings(trial: "Trial") -> None:
    from patchwall_core.text import one_line
    from patchwall_core.trace.evidence import RED

    run = trial.run
    counts = ", ".join(f"{count:,} {status}" for status, count in run.counts().items()) or "none found"
    red = run.unloaded | {i: result.message for i, result in run.results.items() if result.status in RED}
    rows = [
        ("Toolchain", f"{trial.config.toolchain}, in {trial.config.root or 'the root folder'}"),
        ("Manifests", ", ".join(trial.manifests) or "none"),
        ("Sandbox", trial.sandbox.backend),
        ("Tests", f"{counts}, in {run.seconds:.1f} s"),
        *(("Red", f"{test_id}: {message}") for test_id, message in list(red.items())[:SHOWN_FAILURES]),
    ]
    for label, text in rows:
        print(f"{label:<10} {one_line(text)}")


def _configuration(trial: "Trial", subfolder: str) -> str:
    import json
    import posixpath

    lines = [f'toolchain = "{trial.config.toolchain}"']
    if trial.config.root != subfolder:
        root = posixpath.relpath(f"/{trial.config.root}", f"/{subfolder}")
        lines.append(f"root = {json.dumps(root, ensure_ascii=False)}")
    test_seconds = max(60, round(trial.run.seconds * 10))
    lines += ["", "[budget]", f"test_seconds = {test_seconds}  # the base took {trial.run.seconds:.1f} s"]
    return "\n".join(lines) + "\n"
