"""The sample of verified patches whose whole suite is to be run, and the misses that it has shown."""

import random

from sqlalchemy import bindparam, func, select

from patchwall.store.database import Transaction
from patchwall.store.tables import rechecks
from patchwall_core.trace import Trace

_MISSED = rechecks.c.state == "missed"
_A_MISS = select(rechecks.c.patch).where(_MISSED, rechecks.c.repo == bindparam("repo")).limit(1)


def sample(db: Transaction, trace: Trace, share: float) -> None:
    if (
        _rests_on_a_map(trace)
        and trace.verdict
        and trace.verdict.outcome == "verified"
        and random.random() < share
    ):
        whose = {"patch": trace.id, "tenant": trace.tenant, "repo": trace.inputs.repo}
        db.add(rechecks, {**whose, "state": "due", "at": db.now})


def _rests_on_a_map(trace: Trace) -> bool:
    """Tests were left out, or ran in shards or only beside the base's version of the others."""
    if not (selection := trace.selection) or trace.answered_from:
        return False
    last = {run.project: sum(run.counts.values()) for run in trace.runs if run.name == "submitted"}
    return selection.ran < selection.of or 0 < sum(last.values()) < selection.of


def has_missed(db: Transaction, repo: str) -> bool:
    return db.execute(_A_MISS, {"repo": repo}).first() is not None


def misses(db: Transaction) -> dict[str, int]:
    """By repository."""
    counts = select(rechecks.c.repo, func.count().label("total")).where(_MISSED).group_by(rechecks.c.repo)
    return {row.repo: row.total for row in db.execute(counts)}


def forget_misses(db: Transaction, whose: dict[str, str]) -> int:
    return db.execute(rechecks.delete().filter_by(**whose).where(_MISSED)).rowcount
