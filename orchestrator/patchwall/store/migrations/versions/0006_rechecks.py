"""Verified patches whose whole suite is run afterwards."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "rechecks",
        sa.Column("patch", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("recheck", sa.Text()),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_index("rechecks_state", "rechecks", ["state", "repo"])
