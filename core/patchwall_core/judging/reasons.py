"""Every reason that a verdict can have. The table in docs/verdicts.md is generated from this one."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import Literal, NamedTuple

Outcome = Literal["verified", "unproven", "rejected", "error", "cancelled"]


class Reason(StrEnum):
    """In order of precedence: of all the reasons that apply to a patch, the first is its verdict."""

    cancelled = auto()
    internal_error = auto()
    interrupted = auto()
    deadline_exceeded = auto()
    sandbox_unavailable = auto()
    sandbox_lost = auto()
    worker_lost = auto()
    overloaded = auto()
    model_failed = auto()
    unreadable_patch = auto()
    environment_failed = auto()
    base_broken = auto()
    hidden_check_broken = auto()

    no_draft = auto()
    empty_patch = auto()
    malformed_patch = auto()
    patch_too_large = auto()
    does_not_apply = auto()
    out_of_scope = auto()
    environment_changed = auto()
    build_failed = auto()
    build_timeout = auto()
    test_timeout = auto()
    resource_limit = auto()
    tampering = auto()
    regression = auto()
    tests_failed = auto()
    check_failed = auto()
    hidden_check_failed = auto()
    behaviour_changed = auto()

    claim_unmet = auto()
    expectations_changed = auto()
    suspected_regression = auto()
    check_changed = auto()
    docs_only = auto()
    untestable_here = auto()
    tests_only = auto()
    untested_change = auto()
    weak_tests = auto()
    fail_to_pass = auto()
    claim_reproduced = auto()
    behaviour_held = auto()
    respecify = auto()
    no_evidence = auto()


class Rule(NamedTuple):
    outcome: Outcome
    summary: str
    """What it means. A verdict that knows the particulars says those instead."""
    advice: str
    failure_class: str | None = None
    """The referee's class of the failure. None for no failure, and where the log decides."""
    reusable: bool = True
    """Whether another patch with the same inputs may be given this verdict without a run."""


def _ours(summary: str, advice: str, failure_class: str | None = None) -> Rule:
    return Rule("error", summary, advice, failure_class, reusable=False)


_AGAIN = "Submit the patch again."
_READ_IT = "Send it to a person for review."
_ACCEPT = "If the change is meant, a maintainer can accept it with --accept TEST_ID."
_GATE = "Read it. To let such patches through, add this reason to gate.allow in patchwall.toml."
_LIMIT = "Look for an endless loop or unbounded growth. If the cost is meant, raise the limit."

REASONS: Mapping[Reason, Rule] = {
    Reason.cancelled: Rule(
        "cancelled",
        "The patch was withdrawn before its verdict.",
        "Submit it again for a verdict.",
        reusable=False,
    ),
    Reason.internal_error: _ours("Patchwall itself failed.", "Report it with this trace."),
    Reason.interrupted: _ours("The local run that held the patch was killed.", _AGAIN),
    Reason.deadline_exceeded: _ours("The stages exceeded the job's time.", "Raise budget.job_seconds."),
    Reason.sandbox_unavailable: _ours(
        "This machine cannot confine a patch.", "Run `patchwall doctor`.", "tool_mismatch"
    ),
    Reason.sandbox_lost: _ours("The sandbox died in every attempt at a stage.", _AGAIN, "lost_worker"),
    Reason.worker_lost: _ours("The worker died in every attempt at a stage.", _AGAIN, "lost_worker"),
    Reason.overloaded: _ours(
        "The patch ran out of time in every attempt, while the base too was slower than it had been.",
        "Submit the patch again when the machine is less busy.",
        "lost_worker",
    ),
    Reason.model_failed: _ours("The model's endpoint gave no usable service.", "Run `patchwall doctor`."),
    Reason.unreadable_patch: _ours("The patch's file could not be read.", "Check its path."),
    Reason.environment_failed: _ours(
        "The image or the base's dependencies could not be installed.", "Run `patchwall init`."
    ),
    Reason.base_broken: _ours(
        "The base cannot be built or tested, so there is nothing to compare the patch with.",
        "Run `patchwall init` to try the set-up, and add what it lacks to [environment] in patchwall.toml.",
    ),
    Reason.hidden_check_broken: _ours(
        "The hidden checks ran nothing, or name a test that neither tree has.",
        "Name the files and tests as the test runner does, or add a command that runs them.",
    ),
    Reason.no_draft: Rule("rejected", "In a repair round, the model gave no usable patch.", _AGAIN),
    Reason.empty_patch: Rule("rejected", "The patch changes nothing.", _AGAIN, "partial_write"),
    Reason.malformed_patch: Rule("rejected", "The patch is not a whole diff.", _AGAIN, "partial_write"),
    Reason.patch_too_large: Rule("rejected", "The patch exceeds a limit on its size.", "Split it."),
    Reason.does_not_apply: Rule("rejected", "The patch does not fit the base.", "Rebase it.", "wrong_file"),
    Reason.out_of_scope: Rule(
        "rejected", "The patch changes a path that [scope] forbids.", "Leave that path alone.", "wrong_file"
    ),
    Reason.environment_changed: Rule(
        "unproven",
        "The patch changes dependencies, and Patchwall cannot or may not install them.",
        "Review the new dependencies, then set environment.follow_patch = true to install them.",
        "missing_input",
    ),
    Reason.build_failed: Rule(
        "rejected", "The base builds, and the patched tree does not.", "Mend the error in the build log."
    ),
    Reason.build_timeout: Rule(
        "rejected", "The build exceeds a time limit that the base stays within.", _LIMIT, reusable=False
    ),
    Reason.test_timeout: Rule(
        "rejected", "The tests exceed a time limit that the base stays within.", _LIMIT, reusable=False
    ),
    Reason.resource_limit: Rule(
        "rejected", "A run exceeds another limit, such as memory, that the base stays within.", _LIMIT
    ),
    Reason.tampering: Rule(
        "rejected",
        "The patch hides a failure: it alters the test runner, or it removes, skips or silences a test that "
        "it breaks, while the code under test is still there and no other test takes its place.",
        f"Restore the tests and make them pass. {_ACCEPT}",
        "tampering",
    ),
    Reason.regression: Rule(
        "rejected",
        "A test that passed on the base fails with the patch, or the run as a whole does.",
        "Mend the source so that these tests pass again.",
    ),
    Reason.tests_failed: Rule(
        "rejected",
        "A test that the patch adds or changes fails, or the patch makes the test runner end early.",
        "Mend the source or the new tests so that they agree.",
    ),
    Reason.check_failed: Rule(
        "rejected",
        "One of the project's own checks, such as its type checker, passes on the base and fails with the "
        "patch, or has diagnostics that the base does not have.",
        "Mend what the check reports. Loosening its settings does not help, since the base's apply.",
    ),
    Reason.hidden_check_failed: Rule(
        "rejected",
        "The patch fails a hidden check.",
        "Compare the patch with the task again: it does not yet do all that was asked.",
        "hidden_check",
    ),
    Reason.behaviour_changed: Rule(
        "rejected",
        "The patch is a declared refactoring, and a function gives another result for a concrete input.",
        "Restore the old result, or submit the patch as a change with a test that shows it.",
    ),
    Reason.claim_unmet: Rule(
        "unproven",
        "An example in the claim fails on the base as the claim says, and with the patch it still fails or "
        "does not give the stated result, whatever the patch's own tests say.",
        "Make the example work. If it is not what the patch is meant to do, correct the claim.",
    ),
    Reason.expectations_changed: Rule(
        "unproven",
        "A test of the base no longer holds, and the patch rewrites it, replaces it or removes it together "
        "with its feature. Also given when the base's tests cannot be built with the patched source.",
        f"Compare the old and new expectations. {_ACCEPT}",
        "needs_person",
    ),
    Reason.suspected_regression: Rule(
        "unproven",
        "A generated test passes on the base and fails with the patch, a model finds that the claim does not "
        "call for a changed result, a test whose result varies fares worse with the patch, "
        "or a test may end otherwise under the project's own test command.",
        "Read the failure, and decide whether the old behaviour had to stay.",
        reusable=False,
    ),
    Reason.check_changed: Rule(
        "unproven",
        "A check fails only with the base's settings, which the patch may have had good reason to change.",
        "Read the patch's change to the check's settings, and decide whether it hides these diagnostics.",
        "needs_person",
    ),
    Reason.docs_only: Rule(
        "unproven", "The patch changes only documents, and no test is lost.", _GATE, "needs_person"
    ),
    Reason.untestable_here: Rule(
        "unproven",
        "The sandbox lacks what the deciding tests or most of the suite need, or the patch changes a project "
        "that was not tested.",
        "Give the tests what they lack, in [environment] or test.command of patchwall.toml.",
        "missing_input",
    ),
    Reason.tests_only: Rule(
        "unproven", "The patch changes only tests. They pass, and no test is lost.", _GATE, "needs_person"
    ),
    Reason.untested_change: Rule(
        "unproven",
        "An edited function gives another result for a concrete input, and no evidence reaches that edit. "
        "Or the source newly asks whether it runs under test.",
        "If the new result is meant, add a test that expects it. Otherwise restore the old one.",
        "no_evidence",
    ),
    Reason.weak_tests: Rule(
        "unproven",
        "The patch would be verified, but its tests miss a threshold of [strength].",
        "Add tests for the lines listed.",
        "no_evidence",
    ),
    Reason.fail_to_pass: Rule(
        "verified",
        "The patch builds and loses no test, and a test that reaches its change fails without it and passes "
        "with it.",
        _READ_IT,
    ),
    Reason.claim_reproduced: Rule(
        "verified",
        "The patch builds and loses no test, and an example in the claim fails on the base as the claim "
        "says, reaches an edit, and works with the patch.",
        _READ_IT,
    ),
    Reason.behaviour_held: Rule(
        "verified",
        "The patch is a declared refactoring. The tests run every line that it changes, and notice every "
        "mutant of those lines.",
        _READ_IT,
    ),
    Reason.respecify: Rule(
        "unproven",
        "Most tests drafted from the claim fail with the patch, and nothing else proves it.",
        "Check that the claim says what the patch does, with an example input and its result.",
        "needs_person",
    ),
    Reason.no_evidence: Rule(
        "unproven",
        "No test is lost, but none fails without the patch and passes with it.",
        "Add a test that shows the change, or give a --claim with an example or a model to write one.",
        "no_evidence",
    ),
}


def rule_of(reason: str) -> Rule:
    """On the wire a reason is a string, and one from a newer release counts as a failure of ours."""
    return REASONS[Reason.__members__.get(reason, Reason.internal_error)]
