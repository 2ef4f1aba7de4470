"""`patchwall referee`: the retry rules, for any agent's own loop."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

STOP = 2
_BYTES_AT_EACH_END = 200_000


@app.command()
def referee(
    kind: Annotated[
        str | None, typer.Argument(help="The class of the failure, such as flake or new_compiler_fact.")
    ] = None,
    attempts: Annotated[int, typer.Option(min=0, help="How many retries were made already.")] = 0,
    changed: Annotated[bool, typer.Option("--changed", help="The evidence differs from last time.")] = False,
    log: Annotated[
        Path | None, typer.Option(help="Find the class in this log (- for standard input).")
    ] = None,
    previous: Annotated[
        Path | None, typer.Option(help="The log of the try before. The two logs decide --changed.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A patchwall.toml with more [referee.classes].")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the ruling as JSON.")] = False,
) -> None:
    """Say whether a failure is worth another try.

    The answer is stop, once or allow. Exits 2 on stop.

    \b
    Examples:
      patchwall referee flake --attempts 0
      patchwall referee new_compiler_fact --attempts 1 --changed
      patchwall referee --log build.log --previous build.old.log --attempts 1
    """
    from patchwall_core.errors import UsageError
    from patchwall_core.referee import classify, fingerprint, rule
    from patchwall_core.text import one_line

    if kind is None and log is None:
        raise UsageError("No failure was given. Name its class, such as `flake`, or pass --log FILE.")
    if previous and log is None:
        raise UsageError("--previous has no log to be compared with. Pass --log FILE too.")
    rows = None
    if config:
        from patchwall.intake.configuration import read_toml, validate

        rows = validate(read_toml(config), str(config)).referee
    text = _read_log(log) if log else ""
    ruling = rule(
        kind.lower().replace("-", "_") if kind else classify(text, rows),
        attempts=attempts,
        changed=changed or (fingerprint(_read_log(previous)) != fingerprint(text) if previous else False),
        config=rows,
        fingerprint=fingerprint(text) if log else None,
    )
    line = one_line(f"{ruling.decision} ({ruling.failure_class}): {ruling.reason}", 400)
    print(ruling.model_dump_json(exclude={"subject"}) if as_json else line)
    raise typer.Exit(0 if ruling.allowed else STOP)


def _read_log(path: Path) -> str:
    """Its start and its end, in flat memory."""
    from contextlib import nullcontext

    import webencodings

    from patchwall_core.errors import UsageError

    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            head, tail = file.read(_BYTES_AT_EACH_END), b""
            while chunk := file.read(_BYTES_AT_EACH_END):
                tail = (tail + chunk)[-_BYTES_AT_EACH_END:]
    except OSError as error:
        raise UsageError(f"The log {path} cannot be read: {error.strerror}. Check its path.") from None
    return str(webencodings.decode(head + tail, "utf-8")[0])
