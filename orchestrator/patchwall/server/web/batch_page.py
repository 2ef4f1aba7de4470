"""A batch by task: the rivals in their order, and two of them side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from starlette.responses import RedirectResponse, Response

from patchwall.intake.replaying import changed_expectations
from patchwall.records.piles import MAX_RIVALS, PileRequest
from patchwall.server.web.diff_sources import hunks_for
from patchwall.server.web.diff_view import diff_view
from patchwall.server.web.rendering import ROOT
from patchwall.server.web.visit import Visit
from patchwall.service.reading import tenant_of
from patchwall.store import pile_rows
from patchwall.store.job_rows import Job
from patchwall_core.errors import Fault, UsageError
from patchwall_core.piles.records import Ranking
from patchwall_core.piles.views import pile_of, work_of
from patchwall_core.piles.votes import Votes
from patchwall_core.trace.evidence import TestRecord

_TASKS, _DISPUTES = 10, 10


@dataclass
class TaskView:
    name: str
    unfinished: Sequence[Job]
    ranking: Ranking | None = None
    remark: str = ""
    changes: dict[str, list[TestRecord]] = field(default_factory=dict)
    """The changed expectations that await a reviewer, by the patch's id."""


def batch_page(visit: Visit) -> Response:
    tasks = _tasks(visit)
    start = int(cursor) if (cursor := visit.asked("cursor")).isdecimal() and len(cursor) < 6 else 0
    views = [_task_view(visit, name, rivals) for name, rivals in list(tasks.items())[start : start + _TASKS]]
    return visit.page(
        "batch.html",
        batch=visit.asked("batch"),
        tasks=views,
        total=len(tasks),
        is_open=any(job.state != "done" for rivals in tasks.values() for job in rivals),
        following=str(start + _TASKS) if start + _TASKS < len(tasks) else None,
    )


def pair_page(visit: Visit) -> Response:
    traces = [visit.service.get(visit.caller, visit.asked(name)) for name in ("one", "other")]
    rivals = _tasks(visit).get(task := visit.asked("task"))
    job = visit.service.piles.tasks.compared(task, rivals) if rivals else None
    disputes = []
    if job and (work := work_of(job)).plan:
        votes, ids = Votes(work.members, work.plan, work.answers), [trace.id for trace in traces]
        disputes = [
            (work.plan.probes[at], [votes.result(name, at) for name in ids])
            for at in votes.disputes(*ids)[:_DISPUTES]
        ]
    sides = [(trace, diff_view(trace, hunks_for(visit.service, visit.caller, trace))) for trace in traces]
    return visit.page("pair.html", batch=visit.asked("batch"), task=task, sides=sides, disputes=disputes)


def compare(visit: Visit) -> Response:
    visit.service.piles.compare(visit.caller, _request(visit))
    return _back(visit)


def accept(visit: Visit) -> Response:
    visit.service.accept(visit.caller, visit.form.get("patch", ""), [visit.form.get("test", "")])
    return _back(visit)


def _back(visit: Visit) -> Response:
    return RedirectResponse(f"{ROOT}/batch?{urlencode(dict(visit.request.query_params))}", 303)


def _request(visit: Visit) -> PileRequest:
    if not visit.asked("batch"):
        raise UsageError("The address names no batch. Choose one in the queue.")
    return PileRequest(batch=visit.asked("batch"), tenant=visit.asked("tenant") or None)


def _tasks(visit: Visit) -> dict[str, list[Job]]:
    with visit.service.database.read() as db:
        patches = pile_rows.patches_of(db, _request(visit), tenant_of(visit.caller))
    return visit.service.piles.tasks.grouped(patches, by_claim=True)


def _task_view(visit: Visit, name: str, rivals: Sequence[Job]) -> TaskView:
    tasks, done = visit.service.piles.tasks, [job for job in rivals if job.state == "done"]
    view = TaskView(name, [job for job in rivals if job.state != "done"])
    if len(done) > MAX_RIVALS:
        view.remark = f"It has more than {MAX_RIVALS} rivals, which is too many to rank."
    elif done:
        try:
            job = tasks.compared(name, done)
            view.ranking = tasks.ranking(name, done, job)
            view.remark = pile_of([job]).summary if job and not view.ranking.complete else ""
        except (UsageError, Fault) as refusal:
            view.remark = str(refusal)
    tried_again = {job.parent for job in view.unfinished}
    for place in view.ranking.ranked if view.ranking else ():
        if place.reason == "expectations_changed" and place.id not in tried_again:
            trace = visit.service.get(visit.caller, place.id)
            awaiting = changed_expectations(trace)
            view.changes[place.id] = [test for test in trace.tests if test.id in awaiting]
    return view
