"""Flags that several commands share, and the configuration keys that they stand for."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from patchwall.records.labels import labels_from as labels_from


class Backend(StrEnum):
    docker = "docker"
    bubblewrap = "bubblewrap"


Repo = Annotated[str, typer.Option(metavar="PATH_OR_URL", help="The repository, or its name on a cluster.")]
Base = Annotated[str, typer.Option(metavar="REV", help="The revision that the patches apply to.")]
Claim = Annotated[str | None, typer.Option(metavar="TEXT", help="What the patch says it does.")]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="In place of the base's patchwall.toml.")
]
Tokens = Annotated[int | None, typer.Option(min=0, metavar="N", help="The token budget of each patch.")]
BuildSeconds = Annotated[int | None, typer.Option(min=1, metavar="N", help="The limit on each build.")]
TestSeconds = Annotated[int | None, typer.Option(min=1, metavar="N", help="The limit on each test run.")]
NoModel = Annotated[bool, typer.Option("--no-model", help="Ask no model.")]
Quick = Annotated[bool, typer.Option("--quick", help="No strength or review stage.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, max=256, metavar="N", help="Sandboxes at once (one a core).")
]
Sandbox = Annotated[Backend | None, typer.Option(help="By default Docker, where an engine answers.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write one <id>.json trace per patch here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one trace per line, and nothing else.")]
Labels = Annotated[list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Kept in the trace.")]
BatchName = Annotated[
    str | None, typer.Option("--batch", metavar="NAME", help="Groups the patches in lists and reports.")
]
Hidden = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="A hidden check: a file, a folder to lay over the tree, or SRC=DEST."),
]
Checks = Annotated[
    list[str] | None, typer.Option("--check", metavar="COMMAND", help="A hidden command that must exit 0.")
]
AsRecords = Annotated[bool, typer.Option("--json", help="Print one record per line.")]
OnlyRepo = Annotated[str | None, typer.Option(metavar="NAME", help="Only this repository: its name or path.")]
OnlyBatch = Annotated[str | None, typer.Option(metavar="NAME", help="Only this batch.")]
OnlyTenant = Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant.")]
OnlyLabels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only with this label.")
]
TraceId = Annotated[str, typer.Argument(metavar="ID", help="A patch's id, or the start of it.")]


def overrides_from(
    *,
    tokens: int | None = None,
    build_seconds: int | None = None,
    test_seconds: int | None = None,
    no_model: bool = False,
    quick: bool = False,
    sandbox: Backend | None = None,
    repair: bool = False,
    rounds: int | None = None,
) -> dict[str, Any]:
    sections: dict[str, dict[str, Any]] = {
        "budget": {"tokens": tokens, "build_seconds": build_seconds, "test_seconds": test_seconds},
        "model": {"enabled": False if no_model else None},
        "strength": {"enabled": False if quick else None},
        "review": {"enabled": False if quick else None},
        "sandbox": {"backend": sandbox and sandbox.value},
        "repair": {"enabled": repair or None, "rounds": rounds},
    }
    given = {name: {k: v for k, v in keys.items() if v is not None} for name, keys in sections.items()}
    return {name: keys for name, keys in given.items() if keys}
