"""Creates and upgrades the schema. Alembic takes long to import, so only an upgrade does that."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from patchwall.store.tables import metadata
from patchwall_core.errors import UsageError

REVISION = "0006"
"""The newest migration. Revisions are numbers, so that an older program knows a newer schema."""

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    found: str | None = connection.scalar(select(_version.c.version_num))
    return found


def is_current(connection: Connection, name: str) -> bool:
    found = _revision(connection)
    if found and found > REVISION:
        raise UsageError(
            f"The database {name} has schema {found}, and this Patchwall knows schemas up to {REVISION}. "
            "Upgrade Patchwall, or set PATCHWALL_HOME or PATCHWALL_DATABASE_URL to another store."
        )
    return found == REVISION


def bring_up_to_date(connection: Connection) -> None:
    if inspect(connection).has_table(_version.name):
        migrate(connection)
    else:
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=REVISION))


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
