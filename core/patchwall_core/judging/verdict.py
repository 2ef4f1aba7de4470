"""The verdict rules: a pure function of the trace. The first rule that applies decides."""

from collections.abc import Sequence

from patchwall_core.judging.objections import DOUBTING, REJECTING, Objection, objection
from patchwall_core.referee import judge_retry
from patchwall_core.text import counted, one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.verdict import Attention, Outcome, Verdict

_NAMED_TESTS = 5
_READ_IT = "Send it to a person for review."
LESSER_NOTES = ("survivor", "uncovered", "flaky", "red_base")
_OBJECTIONS: dict[Objection, tuple[str, str]] = {
    "tampering": (
        "The patch breaks {tests} and hides that by removing, skipping or silencing the check",
        "Restore the tests and make them pass. If the change is meant, a maintainer can accept it "
        "with --accept TEST_ID.",
    ),
    "regression": (
        "The patch breaks {tests} that passed on the base",
        "Mend the source so that these tests pass again.",
    ),
    "tests_failed": (
        "The patch does not pass {tests} of its own",
        "Mend the source or the new tests so that they agree.",
    ),
    "hidden_check_failed": (
        "The patch fails a hidden check",
        "Compare the patch with the task again: it does not yet do all that was asked.",
    ),
    "expectations_changed": (
        "The patch changes what is expected by {tests}",
        "Compare the old and new expectations. If the change is meant, a maintainer can accept it "
        "with --accept TEST_ID.",
    ),
    "suspected_regression": (
        "The patch may break {tests} that passed on the base",
        "Read the failure, and decide whether the old behaviour had to stay.",
    ),
}


def decide(trace: Trace) -> Verdict:
    return (
        _stopped_early(trace)
        or _objected(trace, "rejected", REJECTING)
        or _objected(trace, "unproven", DOUBTING)
        or _unguarded(trace)
        or _proven(trace)
        or _unproven(trace)
    )


def _stopped_early(trace: Trace) -> Verdict | None:
    for stage in trace.stages:
        if stage.status == "error":
            return verdict_of(trace, "error", stage.reason or "internal_error", stage.summary, stage.advice)
        if stage.status == "failed" and stage.reason:
            outcome: Outcome = "unproven" if stage.reason == "environment_changed" else "rejected"
            return verdict_of(trace, outcome, stage.reason, stage.summary, stage.advice)
    return None


def _objected(trace: Trace, outcome: Outcome, reasons: Sequence[Objection]) -> Verdict | None:
    for reason in reasons:
        if tests := [test for test in trace.tests if objection(test) == reason]:
            summary, advice = _OBJECTIONS[reason]
            shown = _visible(tests)
            summary = summary.format(tests=_how_many(trace, shown)) + _naming(shown)
            return verdict_of(trace, outcome, reason, summary, advice, shown)
    return None


def _unguarded(trace: Trace) -> Verdict | None:
    """Otherwise a patch could break the guard's build on purpose, and then disarm any test."""
    had_tests = any(run.name == "baseline" and run.counts.get("passed") for run in trace.runs)
    unbuilt = any(run.name == "guard" and run.status == "build_failed" for run in trace.runs)
    if not (had_tests and unbuilt) or any(test.accepted for test in trace.tests):
        return None
    summary = (
        "The base's tests cannot be built with the patched source, so nothing shows that they still hold."
    )
    advice = "Read the guard run's log, and the patch's changes to the tests and their build."
    return verdict_of(trace, "unproven", "expectations_changed", summary, advice)


def _proven(trace: Trace) -> Verdict | None:
    verify = trace.stage("verify")
    if not (verify and verify.status == "passed"):
        summary = "The loop ended before the tests had run."
        return verdict_of(trace, "error", "internal_error", summary, "Submit the patch again.")
    proof = [test for test in trace.tests if _proves(trace, test)]
    if not proof and not _behaviour_held(trace):
        return None
    if shortfall := _below_thresholds(trace):
        return verdict_of(trace, "unproven", "weak_tests", shortfall, "Add tests for the lines listed.")
    if not proof:
        summary = "The tests run every changed line, and notice every mutant of them."
        return verdict_of(trace, "verified", "behaviour_held", summary, _READ_IT)
    shown = _visible(proof)
    verbs = ("fail", "pass") if len(shown) > 1 else ("fails", "passes")
    subject = counted(len(shown), "test") if shown else "A hidden check"
    summary = f"{subject} {verbs[0]} without the patch and {verbs[1]} with it, and no test is lost."
    return verdict_of(trace, "verified", "fail_to_pass", summary, _READ_IT, shown)


def _proves(trace: Trace, test: TestRecord) -> bool:
    if not (test.fail_to_pass and test.evidence):
        return False
    if test.origin == "generated" and not trace.inputs.claim:
        return False  # with no claim to work from, the model can only describe the patch
    vouched = trace.evidence.only_adds_code or bool(trace.evidence.changed_lines_executed)
    return test.evidence == "strong" or test.origin == "hidden" or vouched


def _mutant_results(trace: Trace) -> list[str]:
    mutants = trace.strength.mutants if trace.strength else ()
    # Reverting a hunk of a true refactoring changes nothing, so no test could notice it.
    return [m.result for m in mutants if not (trace.inputs.refactoring and m.kind == "revert")]


def _behaviour_held(trace: Trace) -> bool:
    strength, results = trace.strength, _mutant_results(trace)
    if not (trace.inputs.refactoring and strength and strength.completed):
        return False
    covered = bool(strength.covered) and not (
        strength.uncovered or strength.unmeasured or strength.untested_removals
    )
    return covered and "killed" in results and "survived" not in results


def _below_thresholds(trace: Trace) -> str | None:
    policy, strength = trace.config.strength, trace.strength
    if policy.min_coverage is None and policy.min_killed is None:
        return None
    if not (strength and strength.completed) or (policy.min_coverage and strength.covered is None):
        return "The configuration sets a threshold on the tests' strength, which was not measured in full."
    covered, results = strength.covered or 0, _mutant_results(trace)
    killed = results.count("killed")
    for least, good, bad, what in (
        (policy.min_coverage, covered, len(strength.uncovered), "run {} of the changed lines"),
        (policy.min_killed, killed, results.count("survived"), "notice {} of the mutants"),
    ):
        if least and bad and (share := good / (good + bad)) < least:
            return f"The tests {what.format(f'{share:.0%}')}, and the configuration asks for {least:.0%}."
    return None


def _unproven(trace: Trace) -> Verdict:
    reason = "no_evidence"
    summary = "No test is lost, but none fails without the patch and passes with it."
    advice = "Add a test that shows the change, or give a --claim and a model to write one."
    generated = [test for test in trace.tests if test.origin == "generated"]
    shown = [test for test in trace.tests if test.fail_to_pass and test.evidence]
    if any(test.origin != "generated" or trace.inputs.claim for test in shown):
        summary = "The new tests fail on the base only for want of a name, and do not run all that is edited."
        places = one_line(", ".join(trace.evidence.edits_not_executed[:3])) or "the edited lines"
        advice = f"Add a test that runs {places}, or submit that edit as a patch of its own."
    elif shown:
        summary = "Generated tests tell the patch from the base, but with no claim they only describe it."
        advice = "Say with --claim what the patch is meant to do."
    elif trace.inputs.refactoring:
        summary = "No test is lost, but the tests are not shown to pin the behaviour of the changed lines."
        advice = "Run the strength stage (no --quick), and add tests for the lines and mutants it lists."
    elif generated and sum(test.patched == "passed" for test in generated) * 2 < len(generated):
        reason = "respecify"
        summary = "Most tests drafted from the claim fail with the patch, and nothing else proves it."
        advice = "Check that the claim says what the patch does, with an example input and its result."
    return verdict_of(trace, "unproven", reason, summary, advice)


def _visible(tests: Sequence[TestRecord]) -> list[TestRecord]:
    """The verdict reaches submitters, so it never names or counts hidden checks."""
    return [test for test in tests if test.origin != "hidden"]


def _how_many(trace: Trace, tests: Sequence[TestRecord]) -> str:
    if not tests:
        return "a hidden check"
    more = "at least " if trace.evidence.tests_left_out else ""
    generated = all(test.origin == "generated" for test in tests)
    return more + counted(len(tests), "generated test" if generated else "test")


def _naming(tests: Sequence[TestRecord]) -> str:
    if not tests:
        return "."
    return f"{': ' if len(tests) == 1 else ', such as '}{one_line(tests[0].id, 120)}."


def verdict_of(
    trace: Trace, outcome: Outcome, reason: str, summary: str, advice: str, tests: Sequence[TestRecord] = ()
) -> Verdict:
    failure_class, retry = (None, False) if outcome == "verified" else judge_retry(trace, reason)
    return Verdict(
        outcome=outcome,
        reason=reason,
        summary=summary,
        next=advice,
        attention=_attention(trace),
        tests=tuple(test.id for test in tests[:_NAMED_TESTS]),
        failure_class=failure_class,
        retry=retry,
    )


def _attention(trace: Trace) -> tuple[Attention, ...]:
    notes = list(trace.attention)
    if declared := trace.inputs.declared_changes:
        names = one_line(", ".join(declared))
        message = f"The submitter declares changed expectations, which lifts nothing: {names}"
        notes.append(Attention(kind="declared_change", message=message))
    return tuple(sorted(notes, key=lambda note: note.kind in LESSER_NOTES))
