"""What earlier patches taught about a tenant's repository: flaky tests, and dismissed findings."""

from sqlalchemy import bindparam, select

from patchwall.records.jobs import Dismissal, Flake, FlakeFilter
from patchwall.store.database import Transaction
from patchwall.store.documents import digest
from patchwall.store.tables import dismissals, flaky_tests, jobs
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.projects import in_project

FLAKY_SECONDS = 30 * 86_400
"""A flake is forgotten after this long, so that a mended test counts again."""
_DISMISSALS_IN_A_PROMPT = 20
_FLAKY = select(flaky_tests.c.test).where(
    flaky_tests.c.tenant == bindparam("tenant"),
    flaky_tests.c.repo == bindparam("repo"),
    flaky_tests.c.seen_at > bindparam("since"),
)


def known_flaky(db: Transaction, trace: Trace) -> tuple[str, ...]:
    wanted = {"tenant": trace.tenant, "repo": trace.inputs.repo, "since": db.now - FLAKY_SECONDS}
    return tuple(sorted(db.execute(_FLAKY, wanted).scalars()))


def remember_flaky(db: Transaction, trace: Trace, tests: tuple[TestRecord, ...]) -> None:
    if varied := {in_project(test.project, test.id) for test in tests if _varies_on_the_base(test)}:
        for test in sorted(varied.difference(known_flaky(db, trace))):
            place = {"tenant": trace.tenant, "repo": trace.inputs.repo}
            db.put(flaky_tests, **place, sha256=digest(test), test=test, seen_at=db.now)


def flakes(db: Transaction, wanted: FlakeFilter) -> list[Flake]:
    given = wanted.model_dump(include={"tenant", "repo"}, exclude_none=True)
    fresh = select(flaky_tests).filter_by(**given).where(flaky_tests.c.seen_at > db.now - FLAKY_SECONDS)
    rows = db.execute(fresh.order_by("tenant", "repo", "test"))
    return [Flake.model_validate(row._asdict()) for row in rows if not wanted.test or row.test in wanted.test]


def forget_flakes(db: Transaction, wanted: FlakeFilter) -> list[Flake]:
    for flake in (found := flakes(db, wanted)):
        db.execute(flaky_tests.delete().filter_by(tenant=flake.tenant, repo=flake.repo, test=flake.test))
    # A trace need not list a test that was excused, so no verdict on the repository may answer for another.
    for tenant, repo in sorted({(flake.tenant, flake.repo) for flake in found}):
        answering = jobs.update().filter_by(tenant=tenant, repo=repo).where(jobs.c.answer_key.is_not(None))
        db.execute(answering.values(answer_key=None))
    return found


def _varies_on_the_base(test: TestRecord) -> bool:
    # Only the base's own version counts, or one patch could make a test flaky for the next to break.
    if test.baseline:
        return test.baseline == "flaky"
    return test.origin == "base" and test.base == "flaky"


def dismiss(db: Transaction, trace: Trace, dismissal: Dismissal) -> None:
    row = dismissal.model_dump() | {"at": dismissal.at.timestamp()}
    db.put(dismissals, tenant=trace.tenant, repo=trace.inputs.repo, **row)


def dismissed_in(db: Transaction, job_id: str) -> list[Dismissal]:
    rows = db.execute(select(dismissals).where(dismissals.c.job_id == job_id).order_by(dismissals.c.at))
    return [Dismissal.model_validate(row._asdict()) for row in rows]


def dismissal_notes(db: Transaction, trace: Trace) -> tuple[str, ...]:
    """The latest reasons, for a reviewer's prompt."""
    here = (dismissals.c.tenant == trace.tenant) & (dismissals.c.repo == trace.inputs.repo)
    latest = select(dismissals).where(here).order_by(dismissals.c.at.desc()).limit(_DISMISSALS_IN_A_PROMPT)
    return tuple(f"{one_line(r.finding)} -- dismissed: {one_line(r.reason, 300)}" for r in db.execute(latest))
