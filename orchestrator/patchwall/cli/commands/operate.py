"""An operator's commands: taking workers out of service, clearing caches, and the audit log."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options
from patchwall_core.errors import Fault, UsageError
from patchwall_core.text import counted

if TYPE_CHECKING:
    from patchwall.client import Client

app = typer.Typer()
Cache = StrEnum("Cache", ["baselines", "answers", "flakes"])
Worker = Annotated[str, typer.Argument(metavar="WORKER", help="As `patchwall workers` lists it.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Shown with the worker.")]


@app.command()
def cordon(worker: Worker, reason: Reason = "") -> None:
    """Give a worker no more stages. Those that it runs go on. Needs an admin key.

    \b
    Example:
      patchwall cordon build-7 --reason "new kernel"
    """
    with _client() as client:
        client.cordon(worker, reason)
    print(f"Cordoned {worker}.")


@app.command()
def uncordon(worker: Worker) -> None:
    """Let a worker take stages again. Needs an admin key.

    \b
    Example:
      patchwall uncordon build-7
    """
    with _client() as client:
        client.uncordon(worker)
    print(f"Uncordoned {worker}.")


@app.command()
def drain(
    worker: Worker,
    reason: Reason = "",
    seconds: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="Stop waiting after this long.")
    ] = None,
) -> None:
    """Cordon a worker and wait for its stages. It can then be stopped. Needs an admin key.

    \b
    Example:
      patchwall drain build-7 && ssh build-7 sudo reboot
    """
    with _client() as client:
        if running := client.drain(worker, reason, seconds):
            raise Fault(f"{worker} is cordoned, and still runs {counted(running, 'stage')}.", "Wait longer.")
    print(f"{worker} is cordoned, and runs nothing.")


@app.command()
def clear(
    repo: options.OnlyRepo = None,
    tenant: options.OnlyTenant = None,
    everyone: Annotated[bool, typer.Option("--all", help="Those of every tenant and repository.")] = False,
    only: Annotated[list[Cache] | None, typer.Option(help="Only this cache. Answers always go.")] = None,
) -> None:
    """Clear baselines, answers and flakes.

    The base's tests then run afresh, no earlier verdict is reused, and no test is excused as flaky. Traces
    stay. On a cluster this needs an admin key.

    \b
    Examples:
      patchwall clear --repo shop
      patchwall clear --tenant payments --only answers
    """
    from patchwall.cli.source import Source
    from patchwall.records.accounts import CacheFilter

    if everyone == bool(repo or tenant):
        raise UsageError("Say whose caches to clear: --repo, --tenant or both, or else --all.")
    whose = {"repo": repo or None, "tenant": tenant or None}
    with Source() as source:
        cleared = source.clear(
            CacheFilter.model_validate(whose | {"only": [kind.value for kind in only or ()]})
        )
    print(f"Cleared {', '.join(counted(getattr(cleared, kind), kind.removesuffix('s')) for kind in Cache)}.")
    if cleared.misses:
        print("Selection had missed a failure there, and is now on again.")


@app.command()
def audit(
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many entries.")] = 50,
    before: Annotated[
        int | None, typer.Option(min=0, max=2**53, metavar="N", help="Older than this entry.")
    ] = None,
    as_json: options.AsRecords = False,
) -> None:
    """List admins' changes, newest first. On a cluster this needs an admin key.

    \b
    Example:
      patchwall audit --limit 1000 --json
    """
    from patchwall.cli.source import Source
    from patchwall.cli.tables import print_records

    with Source() as source:
        print_records(
            source.audit(limit, before),
            {
                "Entry": lambda entry: entry.seq,
                "Time (UTC)": lambda entry: f"{entry.at:%Y-%m-%d %H:%M:%S}",
                "By": lambda entry: entry.by,
                "Action": lambda entry: entry.action,
                "Subject": lambda entry: entry.subject,
            },
            as_json=as_json,
            empty="The audit log has no such entry.",
        )


def _client() -> "Client":
    from patchwall.client import Client
    from patchwall_core.settings import Settings

    return Client.from_settings(Settings.load())
