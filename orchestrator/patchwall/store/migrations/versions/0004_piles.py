"""Jobs that compare or combine patches, and rivals that wait for a twin."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("pile", sa.Text()))
    op.add_column("jobs", sa.Column("twin_key", sa.Text()))
    op.drop_index("jobs_counts", "jobs")
    counted = ["tenant", "state", "outcome", "repo", "reason", "submitted_at", "pile"]
    op.create_index("jobs_counts", "jobs", counted)
    is_set = sa.text("twin_key IS NOT NULL")
    op.create_index("jobs_twin", "jobs", ["twin_key"], sqlite_where=is_set, postgresql_where=is_set)
