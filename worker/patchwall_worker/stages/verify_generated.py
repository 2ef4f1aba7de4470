"""Runs the drafts that have not run yet, and keeps those that pass with the patch."""

from collections.abc import Sequence

from patchwall_core.diff import unified
from patchwall_core.generation import kept_drafts, pending_drafts
from patchwall_core.orders import StageResult
from patchwall_core.text import counted, one_line
from patchwall_core.trace.evidence import Evidence, TestRecord
from patchwall_core.trace.generation import Draft
from patchwall_worker.context import StageContext
from patchwall_worker.generation.trees import tree_under_test
from patchwall_worker.generation.trial import Forged, Judge, Trial
from patchwall_worker.observing.weak import weigh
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
        judge = Judge(bench, drafting, context.base, tree_under_test(context))
        for draft in pending_drafts(trace):
            try:
                trials[draft] = judge.try_draft(draft, for_finding=draft.target in findings)
                judged[draft] = draft.model_copy(update={"test_id": trials[draft].test_id})
            except Forged as forged:
                why = f"its run cannot be trusted: {one_line(str(forged))}"
                judged[draft] = draft.model_copy(update={"dropped": why})
        drafts = tuple(judged.get(draft, draft) for draft in trace.generation.drafts)
        tests = tuple(trial.record(draft) for draft, trial in trials.items())
        kept = kept_drafts(drafts, trace.tests + tests)
        bench.budget = trace.budget
        evidence = _weigh_weak_evidence(judge, kept, tests)
    review = trace.review
    for draft, trial in trials.items():
        if review and draft.target and draft.target in findings and trial.shows_fault:
            review = mark_reproduced(review, draft.target, trial.test_id, draft.source)
    kept_diff = unified(context.patched, drafting.install(context.patched, kept)) if kept else b""
    return StageResult(
        status="passed",
        summary=_summary(list(trials.values())),
        tests=tests,
        evidence=evidence,
        review=review,
        generation=trace.generation.model_copy(
            update={"drafts": drafts, "kept_diff": kept_diff.decode(errors="replace")}
        ),
    )


def _weigh_weak_evidence(judge: Judge, kept: Sequence[Draft], tests: Sequence[TestRecord]) -> Evidence | None:
    """Tests that fail on the base only for want of a name count if they run the edited lines."""
    trace = judge.bench.context.trace
    known, every = trace.evidence, (*trace.tests, *tests)
    proven = (
        known.only_adds_code or known.changed_lines_executed or any(t.evidence == "strong" for t in every)
    )
    if proven or not (trace.inputs.claim and any(test.evidence for test in tests)):
        return None
    ids = [test.id for test in every if test.origin == "generated" and test.evidence]
    return weigh(judge.bench, judge.drafting.install(judge.patched, kept), ids, known)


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
