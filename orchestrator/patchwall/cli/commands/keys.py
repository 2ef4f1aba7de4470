"""`patchwall keys` and `patchwall tenants`. They open the database, so no key can make another."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli.options import AsRecords, Period
from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall.service import Service

AsJson = AsRecords
app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Make and revoke API keys, on the orchestrator's machine.")
tenants = typer.Typer(
    no_args_is_help=True, help="Set tenants' allowances, shares of the workers and isolation."
)
app.add_typer(keys, name="keys")
app.add_typer(tenants, name="tenants")


class Role(StrEnum):
    submit = "submit"
    read = "read"
    admin = "admin"
    worker = "worker"


class Isolation(StrEnum):
    limits = "limits"
    rootless = "rootless"
    gvisor = "gvisor"
    any = "any"


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose key it is.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = Role.submit,
    tenant: Annotated[str, typer.Option(metavar="NAME", help="Whose patches it sees.")] = "default",
) -> None:
    """Make a key and print it, once. Only its hash is stored.

    \b
    Example:
      patchwall keys create nightly-agent --role submit --tenant payments
    """
    if not (name.strip() and name.isprintable() and len(name) <= 100):
        raise UsageError("A key's name must be one line of up to 100 characters. Choose another.")
    with _store() as service:
        info, secret = service.keys.create(name, role.value, tenant)
        _audit(service, "key.create", f"{info.id} {name} ({role}, tenant {tenant})")
    print(f"Key {info.id} ({role}, tenant {tenant}). It is not shown again:", file=sys.stderr)
    print(secret)


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, without their secrets.

    \b
    Example:
      patchwall keys list --json
    """
    from patchwall.cli.tables import ago, print_records

    with _store() as service:
        print_records(
            service.keys.list(),
            {
                "Id": lambda key: key.id,
                "Name": lambda key: key.name,
                "Role": lambda key: key.role,
                "Tenant": lambda key: key.tenant,
                "Made": lambda key: ago(key.created_at),
                "Revoked": lambda key: ago(key.revoked_at) if key.revoked_at else "",
            },
            as_json=as_json,
            empty="There are no keys. `patchwall keys create NAME` makes one.",
        )


@keys.command()
def revoke(key: Annotated[str, typer.Argument(metavar="ID_OR_NAME")]) -> None:
    """Revoke a key. Its patches go on.

    \b
    Example:
      patchwall keys revoke nightly-agent
    """
    with _store() as service:
        info = service.keys.revoke(key)
        _audit(service, "key.revoke", f"{info.id} {info.name}")
    print(f"Revoked key {info.id}.")


@tenants.command("set")
def set_tenant(
    name: str,
    allowance: Annotated[
        int | None, typer.Option(min=0, max=10**15, metavar="N", help="Tokens a period.")
    ] = None,
    no_allowance: Annotated[bool, typer.Option("--no-allowance", help="Lift the limit on tokens.")] = False,
    period: Annotated[Period | None, typer.Option(help="In UTC (a month).")] = None,
    weight: Annotated[int | None, typer.Option(min=1, max=1000, metavar="N", help="Its share (1).")] = None,
    isolation: Annotated[
        list[Isolation] | None,
        typer.Option(
            help="A guarantee that its sandboxes must give. Repeat it for several; `any` lifts them."
        ),
    ] = None,
) -> None:
    """Change a tenant's settings. Those not given stay.

    \b
    Example:
      patchwall tenants set payments --allowance 50000000 --period week --weight 3
      patchwall tenants set payments --isolation rootless --isolation limits
    """
    from patchwall.records.accounts import Tenant
    from patchwall_core.wire import checked_name

    given: dict[str, object] = {"allowance": allowance, "period": period and period.value, "weight": weight}
    given["isolation"] = [each.value for each in isolation if each != "any"] if isolation else None
    changes = {key: value for key, value in given.items() if value is not None}
    with _store() as service:
        known = (t.model_dump(exclude={"used"}) for t in service.tenants.list() if t.name == name)
        fields = next(known, {"name": checked_name(name, "tenant")}) | changes
        tenant = Tenant.model_validate(fields | ({"allowance": None} if no_allowance else {}))
        service.tenants.set(tenant)
        _audit(service, "tenant.set", tenant.model_dump_json())
    list_tenants()


@tenants.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    """List the tenants. Each has the tokens that it has used in its present period.

    \b
    Example:
      patchwall tenants list --json
    """
    from patchwall.cli.tables import print_records

    with _store() as service:
        print_records(
            service.tenants.list(),
            {
                "Tenant": lambda tenant: tenant.name,
                "Used": lambda tenant: f"{tenant.used:,}",
                "Allowance": lambda t: "no limit" if t.allowance is None else f"{t.allowance:,} a {t.period}",
                "Weight": lambda tenant: tenant.weight,
                "Isolation": lambda tenant: ", ".join(tenant.isolation) or "any",
            },
            as_json=as_json,
            empty="There are no tenants yet. A key's first patch makes its tenant.",
        )


def _audit(service: "Service", action: str, subject: str) -> None:
    from patchwall.records.jobs import LOCAL

    service.operating.record(LOCAL, action, subject)


def _store() -> "Service":
    from patchwall.service import Service
    from patchwall_core.settings import Settings

    return Service.open(Settings.load())
