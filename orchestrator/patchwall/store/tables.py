"""The schema. A change here needs a migration and a new `schema.REVISION`. Times are Unix seconds."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from patchwall_core.text import storable


class Words(TypeDecorator[str]):
    """Text from anywhere: NUL and lone surrogates would make the drivers raise."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


def _required(name: str, kind: Any = Words, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _key(name: str, kind: Any = Words) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _serial(name: str) -> Column[int]:
    return Column(name, BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    _serial("seq"),
    _required("id"),
    _required("tenant"),
    _required("owner"),  # the embedded run that does its work; empty for the cluster
    _required("name"),
    _required("repo"),
    _required("subfolder", default=""),  # where in the repository the submitter stood
    _required("state"),
    Column("stage", Words),
    Column("outcome", Words),
    Column("reason", Words),
    _required("summary", default=""),
    Column("batch", Words),
    _required("labels"),  # JSON, for showing; the table of that name is for filtering
    Column("parent", Words),
    _required("chain"),  # the first of the resubmissions that share a budget
    _required("priority", Integer),
    _required("submitted_at", Double),
    Column("finished_at", Double),
    _required("seconds", Double, default=0),
    _required("tokens", BigInteger, default=0),
    _required("attention", Integer, default=0),
    _required("review_rank", Integer, default=0),
    Column("idempotency_key", Words),
    Column("request_sha256", Words),
    Column("answer_key", Words),
    Column("model", Words),  # the model set-up that its model stages met
    Column("webhook", Words),
    Column("unfiled", Boolean),  # done, and its trace file is not yet known to exist
    Column("pile", Words),  # compare or combine; NULL for a patch. The jobs of one pile share a chain.
    Column("twin_key", Words),  # equal for rivals that differ only in layout and comments
    _required("protocol", Integer, server_default="1"),  # the oldest that its next worker may speak
    Index("jobs_id", "id", unique=True),
    Index("jobs_tenant", "tenant", "seq"),
    Index("jobs_counts", "tenant", "state", "outcome", "repo", "reason", "submitted_at", "pile"),
    Index("jobs_state_review", "state", "review_rank", "seq", "tenant"),
    Index("jobs_outcome_review", "outcome", "review_rank", "seq", "tenant"),
    Index("jobs_reason_review", "reason", "review_rank", "seq", "tenant"),
    Index("jobs_repo_review", "repo", "review_rank", "seq", "tenant"),
    Index("jobs_outcome", "outcome", "seq"),
    Index("jobs_reason", "reason", "seq"),
    Index("jobs_repo", "repo", "seq"),
    Index("jobs_review", "review_rank", "seq"),
    Index("jobs_tenant_review", "tenant", "review_rank", "seq"),
    Index("jobs_submitted", "submitted_at"),
    Index("jobs_finished", "finished_at"),
    Index("jobs_chain", "chain"),
    _partial("jobs_batch", "batch", "seq", where="batch IS NOT NULL"),
    _partial("jobs_parent", "parent", where="parent IS NOT NULL"),
    _partial("jobs_answer", "answer_key", where="answer_key IS NOT NULL"),
    _partial("jobs_twin", "twin_key", where="twin_key IS NOT NULL"),
    _partial("jobs_unfiled", "unfiled", where="unfiled IS NOT NULL"),
    _partial("jobs_idempotency", "idempotency_key", where="idempotency_key IS NOT NULL", unique=True),
    sqlite_autoincrement=True,
)

# Compressed JSON, apart from `jobs` so that lists and counts read small rows.
traces = Table("traces", metadata, _key("job", BigInteger), _required("document", LargeBinary))
submissions = Table("submissions", metadata, _key("job", BigInteger), _required("document", LargeBinary))

labels = Table(
    "labels",
    metadata,
    _key("job", BigInteger),
    _key("key"),
    _required("value"),
    Index("labels_value", "key", "value", "job"),
)

attempts = Table(
    "attempts",
    metadata,
    _key("id"),
    _required("job", BigInteger),
    _required("owner"),
    _required("tenant"),
    _required("stage"),
    _required("queue"),
    _required("number", Integer),
    _required("state"),  # (held,) waiting, published, claimed, then finished or revoked
    _required("turn", Integer),  # the lowest goes first
    Column("worker", Words),  # the preferred one until it is claimed
    Column("token", Words),
    _required("queued_at", Double),
    Column("published_at", Double),
    Column("claimed_at", Double),
    Column("lease_until", Double),
    Column("deadline", Double),
    Column("status", Words),
    Column("seconds", Double),
    Column("paused_until", Double),  # its model endpoint holds it back
    _required("protocol", Integer, server_default="1"),  # its job's, and once claimed its worker's
    Index("attempts_queue", "owner", "state", "queue", "tenant", "turn", "job"),
    Index("attempts_job", "job"),
)

calls = Table(
    "calls",
    metadata,
    _serial("seq"),
    _required("attempt"),
    _required("key"),
    _required("job", BigInteger),
    _required("chain"),
    _required("tenant"),
    _required("day", Integer),
    _required("purpose"),
    _required("label"),
    _required("endpoint"),
    _required("model"),
    _required("reserved", BigInteger),
    _required("charged", BigInteger),
    Column("settlement", Words),
    Index("calls_key", "attempt", "key", unique=True),
    Index("calls_chain", "chain"),
)

daily_tokens = Table(
    "daily_tokens", metadata, _key("tenant"), _key("day", Integer), _required("tokens", BigInteger)
)

pauses = Table("pauses", metadata, _key("endpoint"), _key("quota", Boolean), _required("until", Double))

tenants = Table(
    "tenants",
    metadata,
    _key("name"),
    Column("allowance", BigInteger),
    _required("period", default="month"),
    _required("weight", Integer, default=1),
    _required("isolation", server_default=""),  # guarantees, with spaces between
)

api_keys = Table(
    "api_keys",
    metadata,
    _key("id"),
    _required("sha256"),
    _required("name"),
    _required("role"),
    _required("tenant"),
    _required("created_at", Double),
    Column("revoked_at", Double),
    Index("api_keys_sha256", "sha256", unique=True),
)

# The dashboard's sign-ins. `key` is the id of an API key.
sessions = Table("sessions", metadata, _key("sha256"), _required("key"), _required("expires_at", Double))

repositories = Table("repositories", metadata, _key("name"), _required("document", LargeBinary))

# Git packs in parts: a base whole, and a patched tree without what its base has.
packs = Table(
    "packs",
    metadata,
    _key("repo"),
    _key("tree"),
    _key("without"),
    _key("part", Integer),
    _required("used_at", Double),
    _required("content", LargeBinary),
    Index("packs_use", "used_at"),
)

uploads = Table(
    "uploads",
    metadata,
    _key("repo"),
    _key("commit"),
    _required("tree"),
    Column("version", Words),
    _required("subfolder"),
    _required("at", Double),
    Column("day", Date),
)

workers = Table("workers", metadata, _key("name"), _required("report"), _required("seen_at", Double))

# Apart from `workers`, so that a cordon outlasts its worker's restart.
cordons = Table("cordons", metadata, _key("worker"), _required("reason"))

audit = Table(
    "audit",
    metadata,
    _serial("seq"),
    _required("at", Double),
    _required("by"),
    _required("action"),
    _required("subject"),
    sqlite_autoincrement=True,
)

run_cache = Table(
    "run_cache",
    metadata,
    _key("key"),
    _required("used_at", Double),
    _required("size", BigInteger),
    _required("value", LargeBinary),
    Column("tenant", Words),  # with `repo`, NULL in rows of the first schema
    Column("repo", Words),
    Index("run_cache_use", "used_at", "size"),
)

flaky_tests = Table(
    "flaky_tests",
    metadata,
    _key("tenant"),
    _key("repo"),
    _key("sha256"),
    _required("test"),
    _required("seen_at", Double),
)

# Verified patches whose whole suite is to be run. A row that showed a miss stays until it is cleared.
rechecks = Table(
    "rechecks",
    metadata,
    _key("patch"),
    _required("tenant"),
    _required("repo"),
    _required("state"),  # due, started, then missed or gone
    Column("recheck", Words),  # the id of the job that runs it
    _required("at", Double),
    Index("rechecks_state", "state", "repo"),
)

dismissals = Table(
    "dismissals",
    metadata,
    _key("job_id"),
    _key("finding_id"),
    _required("tenant"),
    _required("repo"),
    _required("finding"),
    _required("reason"),
    _required("by"),
    _required("at", Double),
    Index("dismissals_repo", "tenant", "repo", "at"),
)

outbox = Table(
    "outbox",
    metadata,
    _serial("id"),
    _required("url"),
    _required("job_id"),
    _required("tenant"),
    _required("body", LargeBinary),
    _required("tries", Integer, default=0),
    Column("due_at", Double),  # NULL once given up
    Column("error", Words),
    Index("outbox_due", "due_at"),
    sqlite_autoincrement=True,
)
