"""The loop and the verdict rules are pure, so these need no sandbox."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchwall import loop
from patchwall_core.config import Config
from patchwall_core.orders import StageResult
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import Evidence, TestRecord
from patchwall_core.trace.inputs import Inputs
from patchwall_core.trace.stages import StageRecord
from patchwall_core.trace.strength import Line, Mutant, Strength

NOW = datetime(2026, 1, 1, tzinfo=UTC)
PROOF = TestRecord(id="t", origin="patch", base="failed", patched="passed", evidence="strong")


def run(config=None, inputs=None, **results):
    """Drive the loop to its end. A stage that `results` does not name passes with nothing to say."""
    hashes = dict.fromkeys(["repo", "base_commit", "base_tree", "patch_sha256", "config_sha256"], "x")
    trace = Trace(
        id="p",
        submitted_at=NOW,
        inputs=Inputs(patch_bytes=1, **hashes, **(inputs or {})),
        config=Config.model_validate(config or {}),
        stages=(StageRecord(name="intake", status="passed"),),
    )
    asked = []
    while True:
        trace, stage = loop.advance(trace, NOW)
        if stage is None:
            return trace, asked
        asked.append(stage)
        default = {"status": "skipped" if stage == "generate" else "passed"}
        trace = loop.fold(trace, stage, StageResult(**default | results.get(stage, {})))


def outcome(tests=(), evidence=None, strength=None, **arguments):
    trace, _ = run(
        verify={"tests": tests, "evidence": evidence}, strength={"strength": strength}, **arguments
    )
    return trace.verdict.outcome, trace.verdict.reason


def generated(base, patched, **fields):
    return TestRecord(id=f"g-{base}-{patched}", origin="generated", base=base, patched=patched, **fields)


def mutant(result, kind="operator"):
    return Mutant(path="a.py", line=1, kind=kind, before="+", after="-", result=result)


def test_stages_run_cheap_before_costly():
    assert run()[1] == ["build", "verify", "generate", "strength", "review"]


def test_stages_that_are_off_are_recorded_as_skipped():
    trace, asked = run({"model": {"enabled": False}, "strength": {"enabled": False}})
    assert asked == ["build", "verify"]
    assert [stage.name for stage in trace.stages if stage.status == "skipped"] == [
        "generate",
        "strength",
        "review",
    ]


def test_a_rejection_ends_the_loop_before_any_model():
    trace, asked = run(build={"status": "failed", "reason": "build_timeout"})
    assert (asked, trace.verdict.outcome, trace.verdict.reason) == (["build"], "rejected", "build_timeout")


@given(st.sampled_from(["build", "verify", "generate", "strength", "review"]))
def test_our_own_failure_is_never_a_pass_and_ends_all_spending(stage):
    trace, asked = run(
        **{"verify": {"tests": (PROOF,)}, stage: {"status": "error", "reason": "sandbox_lost"}}
    )
    assert (trace.verdict.outcome, trace.verdict.reason, asked[-1]) == ("error", "sandbox_lost", stage)


def test_a_generated_test_proves_a_patch_only_with_a_claim():
    tests = [generated("failed", "passed", evidence="strong")]
    assert outcome(tests, inputs={"claim": "It rounds up"}) == ("verified", "fail_to_pass")
    assert outcome(tests) == ("unproven", "no_evidence")


def test_a_generated_pass_to_fail_outranks_proof_and_never_rejects():
    assert outcome([PROOF, generated("passed", "failed")]) == ("unproven", "suspected_regression")


def test_drafts_that_fail_on_both_trees_ask_for_a_better_claim_only_without_proof():
    assert outcome([generated("failed", "failed")]) == ("unproven", "respecify")
    assert outcome([generated("failed", "failed"), PROOF]) == ("verified", "fail_to_pass")


def test_weak_evidence_needs_added_code_or_executed_lines():
    weak = [PROOF.model_copy(update={"evidence": "weak"})]
    assert outcome(weak, Evidence(changed_lines_executed=False))[0] == "unproven"
    assert outcome(weak, Evidence(changed_lines_executed=True))[0] == "verified"
    assert outcome(weak, Evidence(only_adds_code=True))[0] == "verified"


@pytest.mark.parametrize(
    ("strength", "held"),
    [
        ({"mutants": [mutant("killed"), mutant("survived", "revert")]}, True),
        ({"mutants": [mutant("killed", "revert")]}, False),
        ({"mutants": [mutant("killed"), mutant("survived")]}, False),
        ({"mutants": [mutant("killed")], "completed": False}, False),
        ({"mutants": [mutant("killed")], "covered": None}, False),
        ({"mutants": [mutant("killed")], "uncovered": [Line(path="a.py", line=2)]}, False),
    ],
)
def test_behaviour_is_held_only_when_the_tests_pin_it(strength, held):
    measured = Strength(**{"completed": True, "covered": 1} | strength)
    assert (outcome(strength=measured, inputs={"refactoring": True})[1] == "behaviour_held") == held


def test_thresholds_are_optional_policy():
    half = Strength(completed=True, covered=1, mutants=[mutant("killed"), mutant("survived")])
    assert outcome([PROOF], strength=half)[0] == "verified"
    assert outcome([PROOF], strength=half, config={"strength": {"min_killed": 0.5}})[0] == "verified"
    assert outcome([PROOF], strength=half, config={"strength": {"min_killed": 0.6}}) == (
        "unproven",
        "weak_tests",
    )
    assert outcome([PROOF], config={"strength": {"min_coverage": 0.1}}) == ("unproven", "weak_tests")


@given(st.sampled_from(["failed", "error", "skipped", "missing", "flaky"]), st.booleans(), st.booleans())
def test_no_proof_outweighs_a_lost_test(status, silenced, in_guard):
    lost = TestRecord(
        id="old",
        origin="base",
        base="passed",
        patched="passed" if in_guard else status,
        guard=status if in_guard else None,
        silenced=silenced,
    )
    assert outcome([PROOF, lost])[0] in ("rejected", "unproven")
