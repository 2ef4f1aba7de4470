"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("api_keys_sha256", "api_keys", ["sha256"], unique=True)
    op.create_table(
        "attempts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("token", sa.Text()),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("published_at", sa.Double()),
        sa.Column("claimed_at", sa.Double()),
        sa.Column("lease_until", sa.Double()),
        sa.Column("deadline", sa.Double()),
        sa.Column("status", sa.Text()),
        sa.Column("seconds", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("attempts_job", "attempts", ["job"])
    op.create_index("attempts_queue", "attempts", ["owner", "state", "queue", "tenant", "turn", "job"])
    op.create_table(
        "calls",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("attempt", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("chain", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("reserved", sa.BigInteger(), nullable=False),
        sa.Column("charged", sa.BigInteger(), nullable=False),
        sa.Column("settlement", sa.Text()),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index("calls_chain", "calls", ["chain"])
    op.create_index("calls_key", "calls", ["attempt", "key"], unique=True)
    op.create_table(
        "daily_tokens",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "day"),
    )
    op.create_table(
        "dismissals",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("finding_id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("finding", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "finding_id"),
    )
    op.create_index("dismissals_repo", "dismissals", ["tenant", "repo", "at"])
    op.create_table(
        "flaky_tests",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "repo", "sha256"),
    )
    op.create_table(
        "jobs",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("subfolder", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text()),
        sa.Column("outcome", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("batch", sa.Text()),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text()),
        sa.Column("chain", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("submitted_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("attention", sa.Integer(), nullable=False),
        sa.Column("review_rank", sa.Integer(), nullable=False),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("request_sha256", sa.Text()),
        sa.Column("answer_key", sa.Text()),
        sa.Column("model", sa.Text()),
        sa.Column("webhook", sa.Text()),
        sa.Column("unfiled", sa.Boolean()),
        sa.PrimaryKeyConstraint("seq"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "jobs_answer",
        "jobs",
        ["answer_key"],
        sqlite_where=sa.text("answer_key IS NOT NULL"),
        postgresql_where=sa.text("answer_key IS NOT NULL"),
    )
    op.create_index(
        "jobs_batch",
        "jobs",
        ["batch", "seq"],
        sqlite_where=sa.text("batch IS NOT NULL"),
        postgresql_where=sa.text("batch IS NOT NULL"),
    )
    op.create_index("jobs_chain", "jobs", ["chain"])
    op.create_index("jobs_counts", "jobs", ["tenant", "state", "outcome", "repo", "reason", "submitted_at"])
    op.create_index("jobs_finished", "jobs", ["finished_at"])
    op.create_index("jobs_id", "jobs", ["id"], unique=True)
    op.create_index(
        "jobs_idempotency",
        "jobs",
        ["idempotency_key"],
        unique=True,
        sqlite_where=sa.text("idempotency_key IS NOT NULL"),
        postgresql_where=sa.text("idempotency_key IS NOT NULL"),
    )
    op.create_index("jobs_outcome", "jobs", ["outcome", "seq"])
    op.create_index("jobs_outcome_review", "jobs", ["outcome", "review_rank", "seq", "tenant"])
    op.create_index("jobs_reason_review", "jobs", ["reason", "review_rank", "seq", "tenant"])
    op.create_index("jobs_repo_review", "jobs", ["repo", "review_rank", "seq", "tenant"])
    op.create_index(
        "jobs_parent",
        "jobs",
        ["parent"],
        sqlite_where=sa.text("parent IS NOT NULL"),
        postgresql_where=sa.text("parent IS NOT NULL"),
    )
    op.create_index("jobs_reason", "jobs", ["reason", "seq"])
    op.create_index("jobs_repo", "jobs", ["repo", "seq"])
    op.create_index("jobs_review", "jobs", ["review_rank", "seq"])
    op.create_index("jobs_state_review", "jobs", ["state", "review_rank", "seq", "tenant"])
    op.create_index("jobs_submitted", "jobs", ["submitted_at"])
    op.create_index("jobs_tenant", "jobs", ["tenant", "seq"])
    op.create_index("jobs_tenant_review", "jobs", ["tenant", "review_rank", "seq"])
    op.create_index(
        "jobs_unfiled",
        "jobs",
        ["unfiled"],
        sqlite_where=sa.text("unfiled IS NOT NULL"),
        postgresql_where=sa.text("unfiled IS NOT NULL"),
    )
    op.create_table(
        "labels",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job", "key"),
    )
    op.create_index("labels_value", "labels", ["key", "value", "job"])
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("outbox_due", "outbox", ["due_at"])
    op.create_table(
        "packs",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("tree", sa.Text(), nullable=False),
        sa.Column("without", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "tree", "without", "part"),
    )
    op.create_index("packs_use", "packs", ["used_at"])
    op.create_table(
        "pauses",
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("quota", sa.Boolean(), autoincrement=False, nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("endpoint", "quota"),
    )
    op.create_table(
        "repositories",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("document", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "run_cache",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("run_cache_use", "run_cache", ["used_at", "size"])
    op.create_table(
        "sessions",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("sha256"),
    )
    op.create_table(
        "submissions",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("document", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("job"),
    )
    op.create_table(
        "tenants",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("allowance", sa.BigInteger()),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("weight", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "traces",
        sa.Column("job", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("document", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("job"),
    )
    op.create_table(
        "uploads",
        sa.Column("repo", sa.Text(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("tree", sa.Text(), nullable=False),
        sa.Column("version", sa.Text()),
        sa.Column("subfolder", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "commit"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
