"""Runs the drafts that have not run yet, and keeps those that pass with the patch."""

from collections.abc import Sequence
from dataclasses import replace

from patchwall_core.diff import unified
from patchwall_core.generation import kept_drafts, pending_drafts
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations, Reach
from patchwall_core.orders import StageResult
from patchwall_core.text import counted, one_line
from patchwall_core.trace.generation import Draft
from patchwall_worker.context import StageContext
from patchwall_worker.generation.trees import tree_under_test
from patchwall_worker.generation.trial import Forged, Judge, Trial
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.observing.reach import Reaches
from patchwall_worker.review.votes import mark_reproduced
from patchwall_worker.workbench import Workbench


def run(context: StageContext) -> StageResult:
    trace, drafting = context.trace, context.project.drafting()
    if trace.generation is None or drafting is None:
        return StageResult(status="skipped", summary="There are no drafts to run.")
    findings = {target.key for target in trace.generation.targets if target.kind == "finding"}
    judged: dict[Draft, Draft] = {}
    trials: dict[Draft, Trial] = {}
    with Workbench(context) as bench:
        seconds = min(trace.budget.test_seconds, trace.config.generate.test_seconds)
        bench.budget = trace.budget.model_copy(update={"test_seconds": seconds})
        tree = tree_under_test(context)
        files = changes_of(context.project, context.base, tree)
        reaches = Reaches(context.project, tree, files)
        drafts_judge = Judge(bench, drafting, context.base, tree, reaches.paths)
        for draft in pending_drafts(trace):
            try:
                trials[draft] = drafts_judge.try_draft(draft, for_finding=draft.target in findings)
                judged[draft] = draft.model_copy(update={"test_id": trials[draft].test_id})
            except Forged as forged:
                why = f"its run cannot be trusted: {one_line(str(forged))}"
                judged[draft] = draft.model_copy(update={"dropped": why})
    facts = tuple(trial.facts(draft, _reach(trial, draft, reaches)) for draft, trial in trials.items())
    found = judge(replace(Observations.of(trace), files=files, tests=facts))
    tests = tuple(
        trial.record(draft, record)
        for (draft, trial), record in zip(trials.items(), found.records, strict=True)
    )
    drafts = tuple(judged.get(draft, draft) for draft in trace.generation.drafts)
    kept = kept_drafts(drafts, trace.tests + tests)
    review = trace.review
    for draft, trial in trials.items():
        if review and draft.target and draft.target in findings and trial.shows_fault:
            review = mark_reproduced(review, draft.target, trial.test_id, draft.source)
    kept_diff = unified(context.patched, drafting.install(context.patched, kept)) if kept else b""
    return StageResult(
        status="passed",
        summary=_summary(list(trials.values())),
        tests=tests,
        # With no claim a generated test only describes the patch, and must not vouch for the patch's own.
        evidence=found.evidence if trace.inputs.claim else None,
        attention=tuple(note for note in found.notes if note.kind == "reach_unmeasured"),
        review=review,
        generation=trace.generation.model_copy(
            update={"drafts": drafts, "kept_diff": kept_diff.decode(errors="replace")}
        ),
    )


def _reach(trial: Trial, draft: Draft, reaches: Reaches) -> Reach | None:
    if trial.measured is None:
        return None
    return reaches.measure(trial.measured, {trial.test_id: draft.source})[trial.test_id]


def _summary(trials: Sequence[Trial]) -> str:
    passing = sum(trial.patched.status == "passed" for trial in trials)
    proving, breaking = sum(t.fail_to_pass for t in trials), sum(t.pass_to_fail for t in trials)
    counts = {
        "fail-to-pass": proving,
        "pass-to-fail": breaking,
        "passing on both": passing - proving,
        "discarded": len(trials) - passing - breaking,
    }
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"Ran {counted(len(trials), 'generated test')}{': ' if kinds else ''}{kinds}."
