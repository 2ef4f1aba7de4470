"""What a patch needs of its worker: a protocol, and its tenant's isolation."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tenants", sa.Column("isolation", sa.Text(), nullable=False, server_default=""))
    # The defaults also serve an orchestrator of the first release that is still running.
    for table in ("jobs", "attempts"):
        op.add_column(table, sa.Column("protocol", sa.Integer(), nullable=False, server_default="1"))
