"""The reasons that apply to a patch whose tests have been weighed, each with its particulars."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchwall_core.judging.behaviour import told
from patchwall_core.judging.objections import objection
from patchwall_core.judging.observations import Observations
from patchwall_core.judging.questions import uncalled_for
from patchwall_core.judging.reasons import Reason
from patchwall_core.judging.whole_runs import limit_setting
from patchwall_core.results import OUTSIDE
from patchwall_core.text import counted, one_line
from patchwall_core.trace.evidence import TestRecord


class Finding(NamedTuple):
    reason: Reason
    summary: str = ""
    advice: str = ""
    """Where these two are empty, the reason's row in the table speaks."""
    tests: Sequence[TestRecord] = ()


_OBJECTIONS = {
    Reason.tampering: "The patch breaks {} and hides that by removing, skipping or silencing the check",
    Reason.regression: "The patch breaks {} that passed on the base",
    Reason.tests_failed: "The patch does not pass {} of its own",
    Reason.hidden_check_failed: "The patch fails a hidden check",
    Reason.claim_unmet: "An example in the claim still fails",
    Reason.expectations_changed: "The patch changes what is expected by {}",
    Reason.suspected_regression: "The patch may break {} that passed on the base",
    Reason.untestable_here: "The sandbox cannot run {} that the patch adds",
}


def findings(seen: Observations) -> Iterator[Finding]:
    objections = [*_objections(seen), *_unguarded(seen), *_unchecked(seen), *_changed_behaviour(seen)]
    yield from objections or _without_packages(seen)
    for rule in (_doubted, _untestable, _without_source, _proven, _unproven):
        yield from rule(seen)


def _without_packages(seen: Observations) -> Iterator[Finding]:
    """The project's own install may fail as ours did, or give other results than the base's packages."""
    if (packages := seen.evidence.packages) and packages.obstacle:
        summary = (
            f"The patch loses no test, but ran without the packages that it asks for. {packages.obstacle}"
        )
        yield Finding(Reason.environment_changed, summary)


def _objections(seen: Observations) -> Iterator[Finding]:
    objections = [str(objection(test)) for test in seen.records]
    for reason, wording in _OBJECTIONS.items():
        if not (tests := [t for t, said in zip(seen.records, objections, strict=True) if said == reason]):
            continue
        shown = _visible(tests)
        summary = wording.format(_how_many(seen, shown)) + _naming(shown)
        if [test.id for test in shown] == [OUTSIDE]:
            whose = "the base's tests" if shown[0].patched == "passed" else "the tests"
            summary = f"With the patch, the run of {whose} fails as a whole: {one_line(shown[0].message)}"
        if reason == Reason.claim_unmet:
            summary = f"{wording}: {_example(shown[0])}"
        if reason == Reason.untestable_here:
            summary += f" It stops at: {one_line(shown[0].lacks or '').rstrip('.')}."
        if reason == Reason.tampering and (others := objections.count(Reason.expectations_changed)):
            summary += f" It also changes what is expected by {counted(others, 'other test')}."
        yield Finding(reason, summary, tests=shown)


def _unguarded(seen: Observations) -> Iterator[Finding]:
    """Otherwise a patch could break the guard's build on purpose, and then disarm any test."""
    guard, baseline = seen.runs.get("guard"), seen.runs.get("baseline")
    vouched = (guard and guard.status != "build_failed") or (baseline and not baseline.counts().get("passed"))
    if seen.guard_due and not vouched and not any(test.accepted for test in seen.records):
        yield Finding(
            Reason.expectations_changed,
            "The base's tests cannot be built with the patched source, so nothing shows that they hold.",
            "Read the guard run's log, and the patch's changes to the tests and their build.",
        )


def _unchecked(seen: Observations) -> Iterator[Finding]:
    """Checks that neither pass nor reject the patch."""
    for check in seen.evidence.checks:
        if check.gate and check.status == "reconfigured":
            yield Finding(Reason.check_changed, check.summary)
        elif check.gate and check.status == "unfinished":
            advice = (
                "Read the check's log. If the patch is not the cause, raise the limit or submit it again."
            )
            yield Finding(Reason.untestable_here, check.summary, advice)


def _changed_behaviour(seen: Observations) -> Iterator[Finding]:
    for each in (each for each in (seen.behaviour.differences if seen.behaviour else ()) if each.certain):
        if seen.policy.refactoring:
            yield Finding(Reason.behaviour_changed, f"The patch is declared a refactoring, but {told(each)}")
        elif seen.policy.config.behaviour.gate and not each.tested:
            yield Finding(Reason.untested_change, f"No evidence shows that this is meant: {told(each)}")
    # The calls may not reach that line, and the tests can show only one of its two sides.
    if seen.behaviour and seen.policy.config.behaviour.gate and seen.behaviour.asks_for_runner:
        summary = (
            f"The patch has {one_line(seen.behaviour.asks_for_runner[0])} ask whether it runs under test, "
            "so no test shows what it does otherwise."
        )
        yield Finding(
            Reason.untested_change, summary, "Read that line, or pass the setting in from the tests."
        )


def _doubted(seen: Observations) -> Iterator[Finding]:
    for each in uncalled_for(seen.behaviour, seen.questions):
        summary = f"The model finds that the claim does not call for this: {told(each)}"
        advice = "Decide whether the old result had to stay. If the change is meant, say so in the claim."
        yield Finding(Reason.suspected_regression, summary, advice)
    if doubt := seen.evidence.doubt:
        summary = f"The project's own test command may fail with the patch: {doubt}"
        advice = "Run the project's own install and test commands with the patch, and mend that test."
        yield Finding(Reason.suspected_regression, summary, advice)


def _untestable(seen: Observations) -> Iterator[Finding]:
    evidence, least = seen.evidence, seen.policy.config.test.min_ran
    for part in seen.projects:
        if part.obstacle:
            summary = f"The patch affects the project in {one_line(part.name)}, which does not run here."
            yield Finding(Reason.untestable_here, summary, part.obstacle)
        elif part.paths and not part.config:
            summary = f"The patch changes the project in {one_line(part.name)}, whose tests were not run."
            advice = "It is deleted, or `skip_projects` names it. Read those changes, or submit them apart."
            yield Finding(Reason.untestable_here, summary, advice)
    if evidence.untested_projects:
        folders = one_line(", ".join(folder or "." for folder in evidence.untested_projects))
        summary = f"The patch changes a project whose tests were not run, in {folders}."
        advice = "Submit those changes as a patch of their own, with `root` set to that folder."
        yield Finding(Reason.untestable_here, summary, advice)
    yield from _only_the_nearest(seen)
    suites = [(f" of {p.name}", p.evidence.suite, p.config.test.min_ran) for p in seen.projects if p.config]
    for whose, suite, share in suites or [("", evidence.suite, least)]:
        if (
            suite
            and share
            and (suite.stopped_early or suite.ran + suite.unselected_able < share * suite.total)
        ):
            crashed = "the run crashes on the base too"
            cause = crashed if suite.stopped_early else suite.cause or "no reason is given"
            advice = (
                "Give the tests what they lack, in [environment] or test.command of patchwall.toml, or "
                "accept a smaller share with test.min_ran."
            )
            summary = f"Too little of the suite{whose} runs here: {cause.rstrip('.')}."
            yield Finding(Reason.untestable_here, summary, advice)
    new = [test for test in seen.records if test.origin == "patch" and test.patched != "missing"]
    if new and all(test.patched == "skipped" for test in new) and not _proof(seen):
        summary = f"The patch's own tests are all skipped here: {one_line(new[0].message).rstrip('.')}."
        yield Finding(Reason.untestable_here, summary, tests=new)


def _only_the_nearest(seen: Observations) -> Iterator[Finding]:
    parts = [(part.evidence, part.config) for part in seen.projects if part.config]
    for evidence, config in parts or [(seen.evidence, seen.policy.config)]:
        if config.test.min_ran and (files := evidence.nearest_tests):
            summary = (
                f"The base's whole suite exceeds its time limit ({limit_setting('test', 'time', config)}), "
                f"so only the {counted(len(files), 'file')} of tests nearest to the patch ran. "
                "None of those tests is lost"
            )
            summary += ", and one fails without the patch and passes with it" * bool(_proof(seen))
            advice = "Raise the limit, leave the costly tests out with test.args, or set test.min_ran = 0."
            yield Finding(Reason.untestable_here, summary, advice)


def _without_source(seen: Observations) -> Iterator[Finding]:
    changes, lost = seen.evidence.changes, seen.evidence.tests_given_up
    if changes == "docs":
        yield Finding(Reason.docs_only)
    elif changes == "tests" and not lost:
        yield Finding(Reason.tests_only)
    elif changes == "tests":
        summary = f"The patch changes only tests, but it removes, skips or weakens {counted(lost, 'test')}."
        yield Finding(
            Reason.no_evidence, summary, "Read what those tests checked, and decide whether it matters."
        )


def _proof(seen: Observations) -> list[TestRecord]:
    vouched = seen.evidence.only_adds_code or seen.evidence.changed_lines_executed
    return [
        test
        for test in _telling(seen)
        if (test.evidence == "strong" or test.origin == "hidden" or vouched)
        # With no claim to work from, the model can only describe the patch.
        and (test.origin != "generated" or seen.policy.has_claim)
    ]


def _telling(seen: Observations) -> list[TestRecord]:
    return [test for test in seen.records if test.fail_to_pass and test.evidence and test.origin != "claim"]


def _example(test: TestRecord) -> str:
    return f"`{test.id}`. {test.message}"


def _proven(seen: Observations) -> Iterator[Finding]:
    examples = [test for test in seen.records if test.origin == "claim" and test.evidence]
    if not ((proof := _proof(seen)) or examples or _behaviour_held(seen)):
        return
    if shortfall := _below_thresholds(seen):
        yield Finding(Reason.weak_tests, shortfall)
    if examples and not proof:
        summary = f"No test is lost, and an example in the claim now works: {_example(examples[0])}"
        yield Finding(Reason.claim_reproduced, summary, tests=examples)
        return
    if not proof:
        yield Finding(
            Reason.behaviour_held, "The tests run every changed line, and notice every mutant of them."
        )
        return
    shown = _visible(proof)
    verbs = ("fail", "pass") if len(shown) > 1 else ("fails", "passes")
    subject = counted(len(shown), "test") if shown else "A hidden check"
    summary = f"{subject} {verbs[0]} without the patch and {verbs[1]} with it, and no test is lost."
    yield Finding(Reason.fail_to_pass, summary, tests=shown)


def _mutant_results(seen: Observations) -> list[str]:
    mutants = seen.strength.mutants if seen.strength else ()
    # Reverting a hunk of a true refactoring changes nothing, so no test could notice it.
    return [m.result for m in mutants if not (seen.policy.refactoring and m.kind == "revert")]


def _behaviour_held(seen: Observations) -> bool:
    strength, results = seen.strength, _mutant_results(seen)
    if not (seen.policy.refactoring and strength and strength.completed and strength.covered):
        return False
    has_gaps = strength.uncovered or strength.unmeasured or strength.untested_removals
    return not has_gaps and "killed" in results and "survived" not in results


def _below_thresholds(seen: Observations) -> str | None:
    policy, strength = seen.policy.config.strength, seen.strength
    if policy.min_coverage is None and policy.min_killed is None:
        return None
    if not (strength and strength.completed) or (policy.min_coverage and strength.covered is None):
        return "The configuration sets a threshold on the tests' strength, which was not measured in full."
    covered, results = strength.covered or 0, _mutant_results(seen)
    for least, good, bad, what in (
        (policy.min_coverage, covered, len(strength.uncovered), "run {} of the changed lines"),
        (policy.min_killed, results.count("killed"), results.count("survived"), "notice {} of the mutants"),
    ):
        if least and bad and (share := good / (good + bad)) < least:
            return f"The tests {what.format(f'{share:.0%}')}, and the configuration asks for {least:.0%}."
    return None


def _unproven(seen: Observations) -> Iterator[Finding]:
    telling, evidence = _telling(seen), seen.evidence
    generated = [test.patched == "passed" for test in seen.records if test.origin == "generated"]
    reason, summary, advice = Reason.no_evidence, "", ""
    if any(test.origin != "generated" or seen.policy.has_claim for test in telling):
        summary = "The new tests fail on the base, but are not seen to run all that the patch edits."
        places = one_line(", ".join(evidence.edits_not_executed[:3])) or "the changed lines"
        advice = f"Add a test that runs {places}, or submit that edit as a patch of its own."
    elif telling:
        summary = "Generated tests tell the patch from the base, but with no claim they only describe it."
        advice = "Say with --claim what the patch is meant to do."
    elif seen.policy.refactoring:
        summary = "No test is lost, but the tests are not shown to pin the behaviour of the changed lines."
        advice = "Run the strength stage (no --quick), and add tests for the lines and mutants it lists."
    elif sum(generated) * 2 < len(generated):
        reason = Reason.respecify
    elif seen.model_failure:
        summary = (
            f"No test is lost or proves the patch, and the model failed to draft one: {seen.model_failure}."
        )
        advice = "That failure is ours and not the patch's. Submit it again when the model answers."
    yield Finding(reason, summary, advice)


def _visible(tests: Sequence[TestRecord]) -> list[TestRecord]:
    """The verdict reaches submitters, so it never names or counts hidden checks."""
    return [test for test in tests if test.origin != "hidden"]


def _how_many(seen: Observations, tests: Sequence[TestRecord]) -> str:
    if not tests:
        return "a hidden check"
    more = "at least " if seen.evidence.tests_left_out else ""
    generated = all(test.origin == "generated" for test in tests)
    return more + counted(len(tests), "generated test" if generated else "test")


def _naming(tests: Sequence[TestRecord]) -> str:
    if not tests:
        return "."
    where = f" in {one_line(str(tests[0].project), 60)}" if tests[0].project not in (None, ".") else ""
    return f"{': ' if len(tests) == 1 else ', such as '}{one_line(tests[0].id, 120)}{where}."
