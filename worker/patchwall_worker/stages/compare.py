"""One step of a comparison: the next rival is run on the tests and inputs of all."""

from patchwall_core.orders import StageResult
from patchwall_core.piles.views import work_of
from patchwall_worker.context import StageContext
from patchwall_worker.rivals.answering import answers_of, observe
from patchwall_worker.rivals.field import Field
from patchwall_worker.rivals.planning import make_plan


def run(context: StageContext) -> StageResult:
    work, field = work_of(context.trace), Field(context)
    rival = list(field.rivals.values())[len(work.answers)]
    if plan := work.plan:
        with field.bench(rival) as bench:
            answers = answers_of(field, rival, plan, observe(field, bench, plan, field.tree(rival)))
    else:
        plan, answers = make_plan(field)
    # The job's record is rewritten at each step, and hundreds of logs would make that slow.
    context.runs[:] = [run.model_copy(update={"log": ""}) for run in context.runs]
    work = work.model_copy(update={"plan": plan, "answers": (*work.answers, answers)})
    return StageResult(status="passed", summary=f"Ran {rival.id}.", pile=work)
