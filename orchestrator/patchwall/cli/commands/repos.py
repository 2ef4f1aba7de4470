"""`patchwall repos` and `patchwall workers`: what a cluster has, through its API."""

from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options
from patchwall.cli.options import AsRecords

if TYPE_CHECKING:
    from patchwall.client import Client

AsJson = options.AsRecords
app = typer.Typer()
repos = typer.Typer(
    no_args_is_help=True, help="Register the repositories that a cluster verifies patches of."
)
app.add_typer(repos, name="repos")


@repos.command()
def add(
    name: str,
    url: Annotated[
        str | None, typer.Argument(help="Fetched by the orchestrator. Without one, upload bases.")
    ] = None,
    refs: Annotated[
        list[str] | None,
        typer.Option("--ref", metavar="PATTERN", help="Bases must be on such a branch (HEAD)."),
    ] = None,
    tenants: Annotated[
        list[str] | None, typer.Option("--tenant", metavar="NAME", help="Who may use it (everyone).")
    ] = None,
    config: options.ConfigFile = None,
    hidden: options.Hidden = None,
    checks: options.Checks = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="Keep its code from every model.")] = False,
) -> None:
    """Register a repository, or replace its whole registration. Needs an admin key.

    \b
    Examples:
      patchwall repos add shop git@git.example.com:team/shop.git --ref main --ref 'release/*'
      patchwall repos add shop --hidden checks/ && patchwall repos upload shop
    """
    import os

    from patchwall.intake.configuration import read_toml
    from patchwall.intake.inputs import read_hidden
    from patchwall.records.accounts import Registration
    from patchwall_core.wire import checked_name

    registration = Registration(
        name=checked_name(name, "repository"),
        source=os.path.abspath(url) if url and os.path.exists(url) else url,
        trusted_refs=tuple(refs or ["HEAD"]),
        tenants=tuple(checked_name(tenant, "tenant") for tenant in tenants or ()),
        config=read_toml(config) if config else None,
        hidden=read_hidden(hidden or (), checks or ()),
        model_forbidden=no_model,
    )
    with _client() as client:
        client.register(registration)
    print(f"Registered {name}." + ("" if url else f" Give it a base: patchwall repos upload {name}"))


@repos.command()
def upload(
    name: str,
    repo: Annotated[str, typer.Option(metavar="PATH_OR_URL", help="Where to read it from.")] = ".",
    base: options.Base = "HEAD",
) -> None:
    """Upload a commit's files, which become the repository's HEAD. Needs an admin key.

    \b
    Example:
      patchwall repos upload shop --repo ~/src/shop --base main
    """
    with _client() as client:
        print(f"Uploaded {client.upload(name, repo, base)} as a base of {name}.")


@repos.command("list")
def list_repos(as_json: AsRecords = False) -> None:
    """List the repositories that this key may use.

    \b
    Example:
      patchwall repos list --json
    """
    from patchwall.cli.tables import print_records

    with _client() as client:
        print_records(
            client.repositories(),
            {
                "Name": lambda repo: repo.name,
                "Source": lambda repo: repo.source or "uploads",
                "Trusted refs": lambda repo: ", ".join(repo.trusted_refs) if repo.source else "",
                "Model": lambda repo: "forbidden" if repo.model_forbidden else "allowed",
                "Hidden checks": lambda repo: "yes" if repo.hidden_checks else "no",
            },
            as_json=as_json,
            empty="No repository is registered. `patchwall repos add` registers one.",
        )


@repos.command()
def remove(name: str) -> None:
    """Take no more patches for a repository. Its traces stay. Needs an admin key.

    \b
    Example:
      patchwall repos remove shop
    """
    with _client() as client:
        client.unregister(name)
    print(f"Removed {name}.")


@app.command()
def workers(as_json: AsRecords = False) -> None:
    """List a cluster's workers. Needs an admin key.

    \b
    Example:
      patchwall workers --json
    """
    from patchwall.cli.tables import ago, print_records

    with _client() as client:
        print_records(
            client.workers(),
            {
                "Worker": lambda worker: worker.name,
                "State": lambda worker: worker.state,
                "Running": lambda worker: worker.running,
                "Slots": lambda worker: ", ".join(f"{n} {queue}" for queue, n in worker.slots.items()),
                "Model": lambda worker: "yes" if worker.model else "none",
                "Version": lambda worker: worker.version,
                "Seen": lambda worker: ago(worker.seen_at),
                "Free": lambda worker: "" if worker.free_mb is None else f"{worker.free_mb:,} MB",
                "Caches": lambda worker: "" if worker.cache_mb is None else f"{worker.cache_mb:,} MB",
                "Isolation": lambda worker: ", ".join(worker.isolation),
                "Why": lambda worker: worker.why,
            },
            as_json=as_json,
            empty="No worker has checked in. Start one with `patchwall worker`.",
        )


def _client() -> "Client":
    from patchwall.client import Client
    from patchwall_core.settings import Settings

    return Client.from_settings(Settings.load())
