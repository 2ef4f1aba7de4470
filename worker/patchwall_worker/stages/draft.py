"""One round of a repair: the critic reads what failed, and the generator edits. The loop is the tester."""

from functools import partial

from patchwall_core.diff import unified
from patchwall_core.errors import ModelFailed
from patchwall_core.orders import StageResult
from patchwall_core.text import bounded, counted, one_line
from patchwall_core.trace.repair import Repair
from patchwall_worker.context import StageContext
from patchwall_worker.model.endpoints import why_no_model
from patchwall_worker.model.prompts import visible_diff
from patchwall_worker.model.wall import UNUSABLE, OutOfTokens, Wall
from patchwall_worker.repair.edits import Edited, UnusableReply, apply_edits
from patchwall_worker.repair.files import Files
from patchwall_worker.repair.prompts import GeneratorPrompt, critic_prompt


def run(context: StageContext) -> StageResult:
    repair = context.trace.repair
    if repair is None:
        raise ValueError("a draft stage needs a repair round")
    if why := why_no_model(context.trace.config):
        raise ModelFailed(f"A repair needs a model. {why}", "Set one up, or verify without repairing.")
    wall = Wall(context, "repair")
    start = context.attempt.tree(repair.start_tree) if repair.start_tree else context.base
    files = Files(context.project, start)
    if closed := tuple(path for path in repair.paths if not files.may_edit(path)):
        summary = f"A repair may neither see nor edit {one_line(', '.join(closed))}."
        advice = (
            "Name source files within the scope, by their paths from the repository's root. "
            "A script that a check runs is source only if test.source_files lists it."
        )
        return _no_draft(repair.model_copy(update={"refused_paths": closed}), summary, advice)
    if repair.round > 1 and (feedback := repair.feedback):
        notes = feedback.notes or _criticise(context, wall, repair, files)
        repair = repair.model_copy(update={"notes": notes})
    try:
        edited = _generate(context, wall, repair, files)
    except OutOfTokens as refusal:
        stopped = repair.model_copy(update={"stopped_by": refusal.denial})
        return _no_draft(stopped, str(refusal), "Raise the budget with --tokens.")
    except UnusableReply as unusable:
        return _no_draft(repair, str(unusable), "Name the files to edit, or use a stronger model.")
    repair = repair.model_copy(update={"refused_paths": edited.refused_paths})
    if edited.tree.id in (start.id, context.base.id):
        if edited.refused_paths:
            summary = f"The model edited only what it may not: {one_line(', '.join(edited.refused_paths))}."
            return _no_draft(repair, summary, "Name the files to edit, or widen the scope.")
        return _no_draft(repair, "The reply left the code as it was.", "Describe the task more exactly.")
    changed = context.base.changed(edited.tree)
    return StageResult(
        status="passed",
        summary=f"Round {repair.round} changes {counted(len(changed), 'file')}.",
        repair=repair.model_copy(update={"patch": unified(context.base, edited.tree)}),
    )


def _generate(context: StageContext, wall: Wall, repair: Repair, files: Files) -> Edited:
    config = context.trace.config
    prompt = GeneratorPrompt(repair, config, context.base, files)
    reply = wall.ask(prompt, label=f"generator {repair.round}", output_tokens=config.repair.output_tokens)
    if reply.failure:
        raise UnusableReply(UNUSABLE[reply.failure])
    return apply_edits(
        reply.text, files.tree, shown=prompt.shown, whole=prompt.whole, may_edit=files.may_edit
    )


def _criticise(context: StageContext, wall: Wall, repair: Repair, files: Files) -> str:
    """The notes only help, so the generator still gets its turn without them."""
    config, tree = context.trace.config, files.tree
    if not (paths := [path for path in context.base.changed(tree) if files.may_edit(path)]):
        return ""
    diff = visible_diff(context.base, tree, paths, config, context=20)
    prompt = partial(
        critic_prompt, repair.task, diff, differences=repair.feedback.differences if repair.feedback else ()
    )
    try:
        cap = max(config.repair.output_tokens // 4, 1)
        reply = wall.ask(prompt, label=f"critic {repair.round}", output_tokens=cap)
    except OutOfTokens:
        return ""
    return bounded(reply.text.strip(), 1000)


def _no_draft(repair: Repair, summary: str, advice: str) -> StageResult:
    return StageResult(status="failed", reason="no_draft", summary=summary, advice=advice, repair=repair)
