"""One round with the model: questions on what changed, then tests from the claim or for each new target."""

from collections.abc import Sequence
from functools import partial

from patchwall_core.generation import new_targets, round_ruling, wants_round
from patchwall_core.orders import StageResult
from patchwall_core.privacy import is_private
from patchwall_core.text import counted
from patchwall_core.trace.generation import Generation, Target
from patchwall_worker.context import StageContext
from patchwall_worker.generation.differences import ask_for_inputs, ask_for_own_fix, ask_questions
from patchwall_worker.generation.prompts import Prompts
from patchwall_worker.generation.replies import drafts_of, without_repeats
from patchwall_worker.generation.trees import tree_under_test
from patchwall_worker.languages.base import Drafting
from patchwall_worker.model.endpoints import why_no_model
from patchwall_worker.model.wall import UNUSABLE, OutOfTokens, Wall
from patchwall_worker.observing.behaviour import prepare
from patchwall_worker.workbench import Workbench


def run(context: StageContext) -> StageResult:
    trace = context.trace
    if why := why_no_model(trace.config):
        return StageResult(status="skipped", summary=why)
    if trace.generation and (asked := ask_questions(context)):
        generation = trace.generation.model_copy(update={"questions": (*trace.generation.questions, *asked)})
        context.trace = trace = trace.model_copy(update={"generation": generation})
        if not wants_round(trace):
            summary = f"Asked whether the claim calls for {counted(len(asked), 'changed result')}."
            return StageResult(status="passed", summary=summary, generation=generation)
    drafting = context.project.drafting()
    if drafting is None:
        return StageResult(
            status="skipped", summary="Tests cannot be drafted for this project's test runner."
        )
    prompts = _prompts(context, drafting)
    if not (prompts.sources and (prompts.brief.old_code or prompts.brief.new_signatures)):
        return StageResult(status="skipped", summary="The patch changes no code that a test could call.")
    if ruling := round_ruling(trace):
        context.rulings.append(ruling)
    generation, notes = _draft(context, drafting, prompts, new_targets(trace) if trace.generation else ())
    if not trace.generation and not generation.stopped_by and _wants_inputs(context):
        inputs, own_fix = ask_for_inputs(context, prompts), ask_for_own_fix(context, prompts)
        generation = generation.model_copy(update={"inputs": inputs, "own_fix": own_fix})
    fresh = [draft for draft in generation.drafts if draft.round == generation.rounds]
    usable = sum(not draft.dropped for draft in fresh)
    dropped = f", and dropped {len(fresh) - usable}" if usable < len(fresh) else ""
    summary = " ".join([f"Drafted {counted(usable, 'test')}{dropped}.", *dict.fromkeys(notes)])
    return StageResult(status="passed", summary=summary, generation=generation)


def _wants_inputs(context: StageContext) -> bool:
    config = context.trace.config
    if context.trace.inputs.refactoring:
        return False  # Any difference rejects a refactoring, and a model may reject nothing.
    if not (config.generate.inputs and config.strength.enabled and (session := prepare(Workbench(context)))):
        return False
    return any(is_edited for _, _, is_edited in session.calling.chosen)


def _prompts(context: StageContext, drafting: Drafting) -> Prompts:
    base, tree = context.base, tree_under_test(context)
    private = [path for path in base.changed(tree) if is_private(path, context.trace.config.review.private)]
    tree = tree.taking(base, private)
    sources = tuple(path for path in base.changed(tree) if context.project.role(path) != "test")
    return Prompts(context.trace, drafting.brief(tree), base, tree, sources)


def _draft(
    context: StageContext, drafting: Drafting, prompts: Prompts, targets: Sequence[Target | None]
) -> tuple[Generation, list[str]]:
    earlier, config = context.trace.generation or Generation(), context.trace.config.generate
    number, wall = earlier.rounds + 1, Wall(context, "generate")
    drafts, asked, notes, denial = list(earlier.drafts), list(earlier.targets), [], None
    for target in targets or [None]:
        prompt = partial(prompts.for_target, target) if target else prompts.for_round
        label = f"round {number}" + (f", {target.key}" if target else "")
        try:
            reply = wall.ask(prompt, label=label, output_tokens=config.output_tokens)
        except OutOfTokens as refusal:
            denial = refusal.denial
            notes.append(str(refusal))
            break
        asked += [target] if target else []
        notes += [UNUSABLE[reply.failure]] if reply.failure else []
        found = drafts_of(reply, drafting, prompts.patched, context.patched.id, call=number + len(asked))
        origin = {"round": number, "target": target.key if target else None}
        found = without_repeats(found[: 2 * config.tests], drafts, prompts.brief.sample_tests.values())
        drafts += [draft.model_copy(update=origin) for draft in found]
    update = {
        "rounds": number,
        "target_rounds": earlier.target_rounds + bool(targets),
        "drafts": tuple(drafts),
        "targets": tuple(asked),
        "stopped_by": denial,
    }
    return earlier.model_copy(update=update), notes
