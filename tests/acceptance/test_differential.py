"""Patchwall agrees with a plain install and test run. `python -m benchmarks.differential` runs more pairs."""

import pytest

from benchmarks.differential import generate
from benchmarks.differential.agreement import Comparison, compare
from benchmarks.differential.oracle import Plain
from benchmarks.differential.report import report
from benchmarks.differential.subject import Subject
from tests.support.sandboxes import BACKENDS

SEED = 4
"""Its first three projects differ in layout, backend and runner, and need no plugin."""


@pytest.mark.slow
def test_verdicts_agree_with_the_plain_run(tmp_path):
    pairs = generate.pairs(SEED, 15, per_project=5)
    found = list(compare(pairs, Subject(tmp_path, jobs=2, sandbox=BACKENDS[0])))
    assert not [c for c in found if c.disagreement or c.flaw], report(found)
    # Only a patch that holds a real fix can be verified wrongly, and refusing every patch would agree too.
    assert sum(c.turns_red and c.pair.edits[0].kind == "fix" for c in found) >= 3, report(found)
    assert sum(c.patched.green and c.outcome == "verified" for c in found) >= 3, report(found)


def test_a_pair_depends_only_on_its_seed_and_number():
    def trees(seed, numbers):
        generate.pairs_of_project.cache_clear()
        return {number: generate.pair(seed, number).patched for number in numbers}

    assert trees(SEED, range(60)) == trees(SEED, reversed(range(60))) != trees(SEED + 1, range(60))


def comparison(base, patched, verdict, *, tests=(), run="submitted", failed=0):
    outcome, reason = verdict.split("/")
    trace = {
        "verdict": {"outcome": outcome, "reason": reason},
        "tests": [{"id": "test_a", "patched": status} for status in tests],
        "runs": [{"name": run, "counts": {"failed": failed}}],
    }
    return Comparison(generate.pair(SEED, 0), Plain(base, ""), Plain(patched, ""), trace)


@pytest.mark.parametrize(
    ("base", "patched", "verdict", "details", "agrees"),
    [
        ("green", "tests fail", "verified/fail_to_pass", {}, False),
        ("green", "install fails", "unproven/docs_only", {}, False),
        ("green", "tests hang", "unproven/tests_only", {}, False),
        ("green", "tests fail", "unproven/no_evidence", {}, True),
        ("tests fail", "tests fail", "verified/fail_to_pass", {}, True),
        ("green", "green", "rejected/tests_failed", {}, False),
        ("tests fail", "green", "error/base_broken", {}, False),
        ("green", "green", "rejected/regression", {"tests": ["error"]}, False),
        ("green", "green", "verified/fail_to_pass", {"failed": 1}, False),
        ("green", "green", "rejected/tampering", {"tests": ["missing"], "run": "guard", "failed": 1}, True),
    ],
)
def test_what_counts_as_agreeing(base, patched, verdict, details, agrees):
    assert (comparison(base, patched, verdict, **details).disagreement is None) == agrees
