"""Fills a new store with made-up patches, for benchmarks of the queue, the API and the dashboard."""

import random
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import text

from patchwall import loop
from patchwall.intake import admit
from patchwall.records.accounts import Registration
from patchwall.repositories import Base
from patchwall.scheduling.lifecycle import new_id
from patchwall.scheduling.scheduler import turn_of
from patchwall.service import Service
from patchwall.store import job_rows, tables
from patchwall.store.documents import pack
from patchwall_core.orders import StageResult, queue_of
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree

REPO = "seeded"
"""Registered by `seed`, and open to every tenant."""
TENANTS = ("alpha", "beta", "gamma", "delta", "epsilon")
_AT_A_TIME = 1000
_DAYS = 30


def submission(number: int) -> Submission:
    """A distinct patch against REPO, with the stages of `--quick --no-model`."""
    diff = f"--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-VALUE = None\n+VALUE = {number}\n"
    overrides = {name: {"enabled": False} for name in ("model", "strength", "review")}
    return Submission(patch=diff.encode(), repo=REPO, name=f"{number}.diff", overrides=overrides)


def seed(service: Service, done: int = 100_000, queued: int = 10_000) -> None:
    """The finished patches span 30 days and have no trace files. The queued ones can really be run."""
    for tenant in TENANTS:
        service.tenants.ensure(tenant)
    admitted = _admitted(service)
    endings = [_ended(admitted, *results) for results in _endings()]
    chance, now = random.Random(0), datetime.now(UTC)
    for first in range(0, done + queued, _AT_A_TIME):
        traces = []
        for number in range(first, min(first + _AT_A_TIME, done + queued)):
            at = now - timedelta(days=_DAYS * max(0, done - number) / max(1, done))
            template = chance.choice(endings) if number < done else admitted
            own = {
                "id": new_id(),
                "name": f"{number}.diff",
                "tenant": chance.choice(TENANTS),
                "labels": {"agent": f"agent-{chance.randrange(8)}"},
                "batch": f"batch-{number // 500}",
                "submitted_at": at,
                "finished_at": template.finished_at and at + timedelta(seconds=template.spent.seconds),
            }
            traces.append(template.model_copy(update=own))
        _insert(service, traces)
    if service.database.shared:  # as autovacuum would have, long before a store grew this large
        with service.database.write() as db:
            db.execute(text("ANALYZE"))


def _admitted(service: Service) -> Trace:
    files = Tree.of({"app.py": "VALUE = None\n", "patchwall.toml": '[test]\ncommand = "true"\n'})
    made_up = Base(REPO, commit="1" * 40, tree=service.repositories.objects(REPO).write(files))
    base = service.tree_store.upload(REPO, service.repositories.export_base(made_up))
    service.registry.put(Registration(name=REPO))
    trace = admit(submission(0), base, service.repositories.objects(REPO), id=new_id(), now=datetime.now(UTC))
    service.tree_store.share(trace.inputs)
    return trace


def _endings() -> Iterable[tuple[StageResult, ...]]:
    built = StageResult(status="passed", seconds=0.4)
    log = "".join(f"tests/test_app.py::test_{n} PASSED\n" for n in range(60))
    runs = tuple(
        RunRecord(name=name, tree="0" * 40, status="completed", counts={"passed": 60}, log=log)
        for name in ("baseline", "submitted", "contrast")
    )
    ran = StageResult(status="passed", seconds=1.6, runs=runs)
    proof = TestRecord(id="test_value", origin="patch", base="failed", patched="passed", evidence="strong")
    loss = TestRecord(
        id="test_other", origin="base", base="passed", patched="failed", message="assert 1 == 2"
    )
    for notes in (0, 0, 0, 1, 3):
        attention = tuple(
            Attention(kind="trick", message="Look.", path="app.py", line=n) for n in range(notes)
        )
        yield built, ran.model_copy(update={"tests": (proof,), "attention": attention})
    yield built, ran
    yield built, ran.model_copy(update={"tests": (loss,), "status": "failed", "reason": "regression"})
    yield (StageResult(status="failed", reason="build_failed", summary="app.py does not compile."),)


def _ended(trace: Trace, *results: StageResult) -> Trace:
    now = datetime.now(UTC)
    for result in results:
        trace, stage = loop.advance(trace, now)
        assert stage
        trace = loop.fold(trace, stage, result, worker="seed", started_at=now)
    trace, stage = loop.advance(trace, now)
    assert stage is None
    return trace


def _insert(service: Service, traces: list[Trace]) -> None:
    """In bulk: through `submit`, 100,000 patches would take longer than the benchmarks that need them."""
    stored = pack(submission(0))
    rows = [_job(trace) for trace in traces]
    with service.database.write() as db:
        seqs = dict(
            db.execute(tables.jobs.insert().returning(tables.jobs.c.id, tables.jobs.c.seq), rows).all()
        )
        db.execute(tables.traces.insert(), [{"job": seqs[t.id], "document": pack(t)} for t in traces])
        db.execute(tables.submissions.insert(), [{"job": seqs[t.id], "document": stored} for t in traces])
        labels = [{"job": seqs[t.id], "key": k, "value": v} for t in traces for k, v in t.labels.items()]
        db.execute(tables.labels.insert(), labels)
        db.execute(tables.attempts.insert(), [row for t in traces for row in _attempts(t, seqs[t.id])])


def _job(trace: Trace) -> dict[str, Any]:
    """Rows that are inserted together must all name the same columns."""
    row: dict[str, Any] = dict.fromkeys(("outcome", "reason", "finished_at"))
    row |= {"owner": "", "state": "queued", "summary": "", "priority": 0, "attention": 0, "review_rank": 0}
    row |= {"chain": trace.id, "stage": None if trace.verdict else "build"}
    return row | job_rows.columns_of(trace) | job_rows.progress_of(trace)


def _attempts(trace: Trace, seq: int) -> Iterable[dict[str, Any]]:
    common = {"job": seq, "owner": "", "tenant": trace.tenant, "number": 1, "turn": turn_of(0, started=False)}
    finished = [(s.name, "finished", s.status, s.seconds) for s in trace.stages if s.worker]
    for stage, state, status, seconds in finished or [("build", "waiting", None, None)]:
        own = {"id": new_id(), "stage": stage, "queue": queue_of(stage), "state": state}
        yield (
            common | own | {"status": status, "seconds": seconds, "queued_at": trace.submitted_at.timestamp()}
        )
