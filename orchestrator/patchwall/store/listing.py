"""Lists and counts of jobs, from their summary columns alone."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select, tuple_
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from patchwall.records.jobs import JobFilter, JobSummary, Ordering, Page
from patchwall.store.database import Transaction
from patchwall.store.tables import Words, jobs, labels
from patchwall_core.errors import UsageError

MAX_PAGE = 1000
Conditions = list[ColumnElement[bool]]


def summary_of(job: Row[Any]) -> JobSummary:
    return JobSummary.model_validate(job._asdict() | {"labels": json.loads(job.labels)})


class _Unindexed(FunctionElement[str]):
    """A column by which SQLite may not choose an index. It has no statistics, and often guesses wrong."""

    type = Words()
    inherit_cache = True


@compiles(_Unindexed)
def _spell_unindexed(element: _Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return "+" * (compiler.dialect.name == "sqlite") + compiler.process(element.clauses, **options)


def conditions(wanted: JobFilter | None, tenant: str | None, *, counting: bool = False) -> Conditions:
    """`tenant` is the only one whose jobs the caller may see; None for all."""
    wanted = wanted or JobFilter()
    equal = wanted.model_dump(exclude={"state", "labels", "since", "until"}, exclude_none=True)
    unindexed = _unindexed(wanted, counting)
    found = [
        (_Unindexed(jobs.c[name]) if name in unindexed else jobs.c[name]) == value
        for name, value in (*equal.items(), ("tenant", tenant))
        if value is not None
    ]
    found.append(jobs.c.pile.is_(None))
    if wanted.state == "done":  # nearly all are, so this is spelt to keep SQLite off the index of states
        found.append(jobs.c.state.not_in(["queued", "running"]))
    elif wanted.state:
        found.append(jobs.c.state == wanted.state)
    for key, value in wanted.labels.items():
        found.append(jobs.c.seq.in_(select(labels.c.job).where(labels.c.key == key, labels.c.value == value)))
    if wanted.since:
        found.append(jobs.c.submitted_at >= _seconds(wanted.since))
    if wanted.until:
        found.append(jobs.c.submitted_at < _seconds(wanted.until))
    return found


def _unindexed(wanted: JobFilter, counting: bool) -> tuple[str, ...]:
    if wanted.batch or wanted.parent:  # few jobs share either
        return ("tenant", "repo", "reason", "outcome")
    if counting:  # `jobs_counts` has these too, and spares reading the rows
        return ("repo", "reason")
    # The review index of each of these ends with the tenant.
    narrowed = wanted.repo or wanted.reason or wanted.outcome or wanted.state in ("queued", "running")
    return ("tenant",) if narrowed else ()


def page(db: Transaction, wanted: Conditions, order: Ordering, limit: int, cursor: str | None) -> Page:
    """Pages by key, so a page costs the same anywhere in the list and new jobs do not shift it."""
    if not 1 <= limit <= MAX_PAGE:
        raise UsageError(f"A page holds 1 to {MAX_PAGE:,} patches, not {limit:,}. Follow `next` for more.")
    key = [jobs.c.review_rank, jobs.c.seq] if order == "review" else [jobs.c.seq]
    query = select(jobs).where(*wanted).order_by(*(column.desc() for column in key))
    if cursor:
        query = query.where(tuple_(*key) < tuple_(*_position(cursor, len(key))))
    rows = db.execute(query.limit(limit + 1)).all()
    following = ".".join(str(rows[limit - 1]._mapping[c]) for c in key) if len(rows) > limit else None
    return Page(items=tuple(summary_of(row) for row in rows[:limit]), next=following)


def counts(db: Transaction, wanted: Conditions) -> dict[str, int]:
    """By outcome, or by state for the unfinished."""
    query = select(jobs.c.state, jobs.c.outcome, func.count().label("total")).where(*wanted)
    found: Counter[str] = Counter()
    # Grouped by tenant too, since that is the order of the index and so needs no sorting.
    for row in db.execute(query.group_by(jobs.c.tenant, jobs.c.state, jobs.c.outcome)):
        found[row.outcome or row.state] += row.total
    return dict(found)


def whole_repo(db: Transaction, name: str, tenant: str | None) -> str:
    """The path or URL that ends in `name`, unless a repository has just that name."""
    repos = select(jobs.c.repo).where(*conditions(None, tenant))
    if db.execute(repos.where(jobs.c.repo == name).limit(1)).first():
        return name
    ending = repos.where(jobs.c.repo.endswith(f"/{name}", autoescape=True))
    found = db.execute(ending.distinct().limit(5)).scalars().all()
    if len(found) > 1:
        raise UsageError(f"Several repositories are named {name!r}: {', '.join(found)}. Give one in full.")
    return found[0] if found else name


def _position(cursor: str, length: int) -> list[Any]:
    parts = cursor.split(".")
    if len(parts) != length or not all(re.fullmatch("[0-9]{1,18}", part) for part in parts):
        raise UsageError(f"{cursor[:40]!r} is no cursor of this list. Pass the `next` of its last page.")
    return [int(part) for part in parts]


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
