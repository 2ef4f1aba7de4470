"""What one test's record says against a patch."""

from typing import Literal

from patchwall_core.trace.evidence import RED, TestRecord

Objection = Literal[
    "tampering",
    "regression",
    "tests_failed",
    "hidden_check_failed",
    "claim_unmet",
    "expectations_changed",
    "suspected_regression",
    "untestable_here",
]
REJECTING: tuple[Objection, ...] = ("tampering", "regression", "tests_failed", "hidden_check_failed")
DOUBTING: tuple[Objection, ...] = (
    "claim_unmet",
    "expectations_changed",
    "suspected_regression",
    "untestable_here",
)


def objection(test: TestRecord) -> Objection | None:
    if test.origin == "generated":
        # The model may be wrong, so its test can raise a doubt and no more.
        return "suspected_regression" if test.base == "passed" and test.patched in RED else None
    if test.origin == "claim":
        return "claim_unmet" if test.patched in RED else None
    if test.origin == "hidden":
        return _hidden(test)
    before = test.baseline or test.base
    if before == "passed" or test.new_source is not None:
        return _once_holding(test)
    if before in ("missing", "skipped") and test.patched in RED:
        return "untestable_here" if test.lacks else "tests_failed"
    is_shaky = test.patched == "flaky" and test.base != "flaky"
    return "suspected_regression" if is_shaky or test.fares_worse else None


def _hidden(test: TestRecord) -> Objection | None:
    if test.patched == "passed" or test.base == "flaky" or test.patched == test.base == "skipped":
        return None
    return "suspected_regression" if test.patched == "flaky" else "hidden_check_failed"


def _once_holding(test: TestRecord) -> Objection | None:
    guard = test.guard or test.patched
    if test.patched in RED:
        return "tests_failed" if guard == "passed" else "regression"
    if "flaky" in (guard, test.patched):
        return "suspected_regression"
    if guard == "passed" or test.accepted:
        return None
    if test.silenced:
        return "tampering"
    return "regression" if test.new_source is None else "expectations_changed"
