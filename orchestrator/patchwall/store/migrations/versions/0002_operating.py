"""Cordons, the audit log, whose each cached run is, and which attempts a pause holds back."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cordons",
        sa.Column("worker", sa.Text(), primary_key=True),
        sa.Column("reason", sa.Text(), nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.add_column("attempts", sa.Column("paused_until", sa.Double()))
    op.add_column("run_cache", sa.Column("tenant", sa.Text()))
    op.add_column("run_cache", sa.Column("repo", sa.Text()))
