"""From the jobs of a pile to its record."""

from collections.abc import Sequence
from typing import Any

from patchwall_core.piles.ranking import rank
from patchwall_core.piles.records import Omission, Pile
from patchwall_core.piles.standing import contenders
from patchwall_core.text import counted
from patchwall_core.trace import Trace
from patchwall_core.trace.piles import PileWork

TEST_RUNS = ("baseline", "baseline rerun", "together", "together rerun", "rivals' tests")


def work_of(trace: Trace) -> PileWork:
    assert trace.pile, "the job is a patch"
    return trace.pile


def is_finished(work: PileWork) -> bool:
    if work.kind == "combine":
        return work.accepted is not None
    return len(work.answers) == len(contenders(work.members))


def pile_of(jobs: Sequence[Trace]) -> Pile:
    """A comparison has a job for each task, and a combination has one."""
    first, states = jobs[0], {job.state for job in jobs}
    state = states.pop() if len(states) == 1 else "running"
    failure = next((job.verdict for job in jobs if job.verdict), None)
    found = _combination(first) if work_of(first).kind == "combine" else _comparison(jobs)
    if state == "done":
        found["outcome"] = failure.outcome if failure else "completed"
    if failure:
        is_cancelled = failure.outcome == "cancelled"
        found["summary"] = "It was cancelled." if is_cancelled else f"{failure.summary} {failure.next}"
    return Pile(
        id=first.id,
        kind=work_of(first).kind,
        tenant=first.tenant,
        batch=first.batch,
        state=state,
        submitted_at=first.submitted_at,
        seconds=round(sum(job.spent.seconds for job in jobs), 3),
        test_runs=sum(run.name in TEST_RUNS and not run.cached for job in jobs for run in job.runs),
        **found,
    )


def _comparison(jobs: Sequence[Trace]) -> dict[str, Any]:
    works = list(map(work_of, jobs))
    done, due = sum(len(work.answers) for work in works), sum(len(contenders(w.members)) for w in works)
    patches = counted(sum(len(work.members) for work in works), "patch")
    summary = (
        f"{patches} for {counted(len(jobs), 'task')}. {done:,} of the {due:,} that contend have been run."
    )
    return {"tasks": tuple(rank(job.name, work_of(job)) for job in jobs), "summary": summary}


def _combination(job: Trace) -> dict[str, Any]:
    work, found = work_of(job), {"repo": job.inputs.repo, "head": job.inputs.base_commit}
    if work.accepted is None:
        return found | {"summary": f"{counted(len(work.trials), 'set')} of patches tested so far."}
    reasons = {each.id: each for each in work.left_out}
    done = {member.task for member in work.members if member.task and member.id in work.accepted}
    left_out = (
        Omission(name=m.name, is_covered=m.task in done or why.reason == "duplicate", **dict(why))
        for m in work.members
        if (why := reasons.get(m.id))
    )
    summary = f"{len(work.accepted):,} of {counted(len(work.members), 'patch')} pass together."
    return found | {"accepted": work.accepted, "left_out": tuple(left_out), "summary": summary}
