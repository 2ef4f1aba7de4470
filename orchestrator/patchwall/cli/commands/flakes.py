"""`patchwall flakes`: the tests whose failures are excused."""

from typing import Annotated

import typer

from patchwall.cli import options
from patchwall_core.errors import UsageError

app = typer.Typer()


@app.command()
def flakes(
    repo: options.OnlyRepo = None,
    tenant: options.OnlyTenant = None,
    forget: Annotated[list[str] | None, typer.Option(metavar="TEST_ID", help="Forget this test.")] = None,
    forget_all: Annotated[bool, typer.Option("--forget-all", help="Forget all that match.")] = False,
    as_json: options.AsRecords = False,
) -> None:
    """List or forget the tests remembered as flaky.

    A test whose result varied on a base is excused for 30 days. Forget it once it is mended, and it counts
    again. On a cluster, forgetting needs an admin key.

    \b
    Examples:
      patchwall flakes --repo shop
      patchwall flakes --repo shop --forget tests/test_cart.py::test_expiry
    """
    from patchwall.cli.source import Source
    from patchwall.cli.tables import ago, print_records
    from patchwall.records.jobs import FlakeFilter

    wanted = FlakeFilter(repo=repo, tenant=tenant, test=tuple(forget or ()))
    with Source() as source:
        found = source.flakes(wanted, forget=forget_all or bool(forget))
    print_records(
        found,
        {
            "Forgotten" if forget or forget_all else "Test": lambda flake: flake.test,
            "Repository": lambda flake: flake.repo,
            "Tenant": lambda flake: flake.tenant,
            "Seen": lambda flake: ago(flake.seen_at),
        },
        as_json=as_json,
        empty="No remembered flaky test matches.",
    )
    if unknown := set(wanted.test).difference(flake.test for flake in found):
        raise UsageError(f"{min(unknown)!r} is not remembered as flaky. `patchwall flakes` lists the ids.")
