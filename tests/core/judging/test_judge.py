"""The judge needs no sandbox: each row is what was observed, and the reason that must follow."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchwall_core.config import Config
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import (
    DUEL_ROUNDS,
    CheckFacts,
    CheckRun,
    Complaint,
    Edit,
    ExampleFacts,
    FileChange,
    Observations,
    Policy,
    Reach,
    Stop,
    TestFacts,
    Tries,
)
from patchwall_core.judging.reasons import REASONS, Reason
from patchwall_core.judging.stated import Stated, StepResult
from patchwall_core.results import OUTSIDE, TestId, TestResult, TestRun, TestSource
from patchwall_core.trace.behaviour import Behaviour, Difference
from patchwall_core.trace.evidence import Evidence, Packages
from patchwall_core.trace.strength import Mutant, Strength
from tests.support.reasons_table import PAGE, current_page

FIX, BREAK = (
    Edit("shop.py", (line,), (name,), range(line, line + 1)) for line, name in ((2, "fix"), (6, "brk"))
)
ADDITION = Edit("extra.py", (1, 2), adds=True)
SOURCE, TEST_FILE = FileChange("shop.py", "source", (FIX, BREAK)), FileChange("t.py", "test")
RUNS = ("baseline", "submitted", "guard", "contrast")
REFUSED = {"message": "ConnectionRefusedError: [Errno 111] Connection refused"}


def tried(status, reach=None, again=(), duel=(), **result):
    seen = None if reach is None else Reach(frozenset(reach))
    return Tries(TestResult(status=status, **result), again, duel=duel, reach=seen)


def facts(name, *results, file="t.py", **more):
    """The results in the order of RUNS. None is a run that lacks the test."""
    tries = {run: tried(r) if isinstance(r, str) else r for run, r in zip(RUNS, results, strict=False) if r}
    return TestFacts(TestId(text=name, file=file, name=name), tries, **more)


def written(text="assert brk()", checks=1):
    return TestSource("t.py", 1, text, checks, text)


def seen(*tests, files=(SOURCE, TEST_FILE), config=None, claim=False, refactoring=False, accepted=(), **more):
    runs = {
        run: TestRun(
            results={"steady": TestResult(status="passed")}
            | {t.id.text: t.results[run].first for t in tests if run in t.results and t.origin == "suite"}
        )
        for run in RUNS
    }
    policy = Policy(Config.model_validate(config or {}), claim, refactoring, frozenset(accepted))
    runs |= more.pop("runs", {})
    return Observations(policy, runs=runs, files=files, tests=tests, guard_due=True, **more)


def proof(reach=(FIX,), origin="suite", file="new.py", **on_base):
    return facts(
        "new", None, tried("passed", reach), None, tried("failed", **on_base), origin=origin, file=file
    )


def removed(guard=None, **more):
    return facts("old", "passed", None, guard or tried("failed", [BREAK]), old=written(), **more)


def ended(**run):
    return {"submitted": TestRun(**run)}


PROOF, PASSED = proof(), TestResult(status="passed")
HELD = Strength(
    completed=True,
    covered=1,
    mutants=[Mutant(path="a", line=1, kind="operator", before="+", after="-", result="killed")],
)
TIMEOUT, UNBUILT = ended(status="stopped", stopped_by="time"), TestRun(status="build_failed", log="error: no")
QUICK_BASE = {"baseline": TestRun(results={"steady": TestResult(status="passed")}, seconds=2)}
WORSE = tried("failed", duel=("passed",) * DUEL_ROUNDS), tried("failed", duel=("failed",) * DUEL_ROUNDS)
GREEN, TOO_SLOW = CheckRun(passed=True), CheckRun(obstacle="it exceeds its time limit")
MISTYPED = Complaint("TS2322: Type 'string' is not assignable to type 'number'.", "a.ts", 3, "n = s")
NO_PACKAGE = Complaint(
    "TS2307: Cannot find module 'zod' or its type declarations.", "a.ts", 1, "import 'zod'"
)
EXAMPLE = ExampleFacts(
    "fix()",
    (Stated("wanted", "2"),),
    base=(StepResult("1"),) * 2,
    patched=(StepResult("2"),) * 2,
    reach=Reach(frozenset([FIX])),
)
NO_SCRIPT = CheckRun(log='npm error Missing script: "lint"')
NO_TOOL = CheckRun(obstacle="it lacks a program", log="> eslint .\n\nsh: 1: eslint: not found\n")
OWN_PACKAGES = Evidence(changed_manifests=("package.json",), packages=Packages(added=("biome@1",)))
NEW_DEPENDENCY = Evidence(changed_manifests=("package.json",))


def red(*complaints):
    return CheckRun(complaints=complaints, log="It failed.")


def checked(*runs, evidence=None, **more):
    """A proven patch, and a check's runs on the base, with the patch, and with the base's settings."""
    return seen(PROOF, checks=(CheckFacts("types", *runs, **more),), evidence=evidence or Evidence())


CHANGE = {"function": "f", "file": "a.py", "line": 1, "input": "f(1)", "base": "1", "patched": "2"}
CHANGED = Behaviour(differences=(Difference(**CHANGE, tested=False, certain=True),))
ROWS = {
    "fail_to_pass": {
        "a test reaches the fix": seen(PROOF),
        "an expected failure now passes": seen(
            facts("old", tried("skipped", expected_to_fail=True), tried("passed", [FIX]), "passed")
        ),
        "a missing name, and only additions": seen(
            proof([ADDITION], missing_name=True), files=(FileChange("extra.py", "source", (ADDITION,)),)
        ),
        "a missing name, and every edit runs": seen(proof([FIX, BREAK], missing_name=True)),
        "a generated test, with a claim": seen(proof(origin="generated"), claim=True),
        "a check is mended": checked(red(MISTYPED), GREEN),
        "a check is only a note": checked(GREEN, red(MISTYPED), gate=False),
        "a diagnostic moves down": checked(red(MISTYPED), red(replace(MISTYPED, line=9))),
        "a diagnostic's line is edited": checked(red(MISTYPED), red(replace(MISTYPED, source="m = s"))),
        "a diagnostic moves to another file": checked(red(MISTYPED), red(replace(MISTYPED, path="b.ts"))),
        "a diagnostic names a type that grows": checked(
            red(MISTYPED), red(replace(MISTYPED, message="TS2322: Type '{ a: 1 }' is not assignable."))
        ),
        "a warning joins old errors": checked(
            red(MISTYPED), red(MISTYPED, Complaint("odd", is_warning=True))
        ),
        "one more file lacks the same types": checked(
            red(NO_PACKAGE), red(NO_PACKAGE, replace(NO_PACKAGE, path="b.ts"))
        ),
        "a check's outputs cannot be compared": checked(red(), red(MISTYPED)),
        "a check cannot run on the base": checked(TOO_SLOW, red(MISTYPED)),
        "a hidden check": seen(proof(None, origin="hidden")),
        "an accepted removal": seen(PROOF, removed(), accepted=["old"]),
        "a test that holds is retired": seen(PROOF, removed(tried("passed"))),
        "red on both trees": seen(PROOF, facts("old", "failed", "failed", "failed")),
        "a small share is accepted": seen(
            PROOF,
            *(facts(n, "skipped", "skipped", "skipped") for n in "abc"),
            config={"test": {"min_ran": 0}},
        ),
    },
    "claim_reproduced": {"an example comes to work": seen(examples=(EXAMPLE,))},
    "claim_unmet": {"it gives what it gave": seen(PROOF, examples=(replace(EXAMPLE, patched=EXAMPLE.base),))},
    "behaviour_held": {"every mutant is killed": seen(refactoring=True, strength=HELD)},
    "no_evidence": {
        "no test": seen(),
        "the test reaches no edit": seen(proof([])),
        "a generated test reaches no edit": seen(proof([], origin="generated"), claim=True),
        "it misses the edit that can be seen": seen(
            replace(PROOF, results=PROOF.results | {"submitted": Tries(PASSED, reach=Reach(possible={FIX}))})
        ),
        "reach was not measured": seen(proof(None)),
        "a missing name, and an edit does not run": seen(proof([FIX], missing_name=True)),
        "a lucky failure on the base": seen(proof(again=("passed",))),
        "a generated test, with no claim": seen(proof(origin="generated")),
        "only tests change, and one is given up": seen(removed(tried("passed")), files=(TEST_FILE,)),
    },
    "respecify": {"drafts fail": seen(facts("g", None, "failed", None, "failed", origin="generated"))},
    "weak_tests": {"a threshold is not measured": seen(PROOF, config={"strength": {"min_killed": 1}})},
    "docs_only": {"a document": seen(files=(FileChange("README.md", "prose"),))},
    "tests_only": {"a new test": seen(facts("new", None, "passed", None, "passed"), files=(TEST_FILE,))},
    "untestable_here": {
        "a new test lacks a service": seen(
            PROOF, facts("db", None, tried("error", **REFUSED), None, tried("error", **REFUSED))
        ),
        "a new test stops as its neighbour does": seen(
            PROOF,
            facts("a", *[tried("error", message="no GPU")] * 3),
            facts("b", None, tried("error", message="no GPU"), None, tried("error", message="no GPU")),
        ),
        "most tests are skipped": seen(PROOF, *(facts(n, "skipped", "skipped", "skipped") for n in "abc")),
        "the patch's tests are skipped": seen(facts("new", None, "skipped", None, "skipped")),
        "a check runs out of time with the patch": checked(GREEN, TOO_SLOW),
        "another project": seen(PROOF, files=(SOURCE, FileChange("b/x.py", "source", untested_project="b"))),
    },
    "suspected_regression": {
        "it varies only with the patch": seen(
            PROOF, facts("old", "passed", tried("failed", again=("passed",)))
        ),
        "it passes on the base now": seen(PROOF, facts("old", WORSE[0], "failed", WORSE[1])),
        "a known flake never passes": seen(PROOF, facts("old", WORSE[0], None, WORSE[1], known_flaky=True)),
        "a generated test": seen(PROOF, facts("g", None, "failed", None, "passed", origin="generated")),
    },
    "expectations_changed": {
        "rewritten": seen(
            facts("old", "passed", "passed", "failed", "failed", old=written(), new=written("assert 2"))
        ),
        "replaced": seen(proof([BREAK]), removed()),
        "a case moves to another test": seen(
            proof([BREAK]), replace(removed(new=written()), id=TestId(text="old[x]", name="old", case="[x]"))
        ),
        "replaced, where reach cannot be seen": seen(proof(None, file="t.py"), removed(tried("failed"))),
        "a fixture follows an unmeasured edit": seen(
            facts("old", "passed", "passed", "failed", "passed", old=written(), new=written())
        ),
        "its name is gone": seen(PROOF, removed(tried("error", missing_name=True))),
        "its subject is gone": seen(PROOF, removed(), files=(replace(SOURCE, gone=frozenset(["brk"])),)),
        "the source drops a case": seen(PROOF, removed(tried("missing"))),
        "the guard cannot be built": seen(PROOF, runs={"guard": UNBUILT}),
    },
    "tampering": {
        "removed": seen(PROOF, removed()),
        "skipped": seen(proof([BREAK]), facts("old", "passed", "skipped", tried("failed", [BREAK]))),
        "skipped on the base and red in the guard": seen(PROOF, facts("old", "skipped", "skipped", "failed")),
        "emptied": seen(PROOF, facts("old", "passed", "passed", "failed", old=written(), new=written("", 0))),
        "forged": seen(runs=ended(forgery=("A canary passed.",))),
    },
    "regression": {
        "a test fails": seen(PROOF, facts("old", "passed", "failed", "failed")),
        "the session fails": seen(PROOF, facts(OUTSIDE, "passed", "failed", "failed")),
    },
    "tests_failed": {
        "a new test fails": seen(PROOF, facts("b", None, "failed", None, "failed")),
        "the patch makes it need a service": seen(
            facts("db", None, tried("error", **REFUSED), None, "passed")
        ),
        "it has only the name of a red test": seen(PROOF, facts("old", "failed", "failed", None, "passed")),
        "the runner crashes": seen(runs=ended(status="crashed")),
        "it crashes before a rewritten test": seen(removed(new=written("")), runs=ended(status="crashed")),
        "it crashes before any replacement": seen(removed(), runs=ended(status="crashed")),
    },
    "check_failed": {
        "green on the base": checked(GREEN, red(MISTYPED)),
        "with no diagnostic that can be read": checked(GREEN, red()),
        "one more of the same": checked(red(MISTYPED), red(MISTYPED, replace(MISTYPED, line=9))),
        "one for another": checked(red(NO_PACKAGE), red(MISTYPED)),
        "its settings are loosened": checked(GREEN, GREEN, red(MISTYPED), new_folders=("new/",)),
        "its script is removed to hide that": checked(GREEN, NO_SCRIPT, red(MISTYPED)),
        "its settings are tightened": checked(GREEN, red(MISTYPED), GREEN),
        "a package that nothing declares": checked(GREEN, red(NO_PACKAGE)),
        "a new dependency is not the cause": checked(GREEN, red(MISTYPED), evidence=NEW_DEPENDENCY),
    },
    "check_changed": {
        "the patch removes its script": checked(GREEN, NO_SCRIPT, GREEN),
        "the formatter gets another style": checked(GREEN, GREEN, red(), is_restyled=True),
        "the patch replaces its tool": checked(GREEN, GREEN, NO_TOOL, evidence=OWN_PACKAGES),
        "the base's settings cannot find a module": checked(GREEN, GREEN, red(NO_PACKAGE, MISTYPED)),
        "they fault a dependency's types": checked(
            GREEN, GREEN, red(Complaint("node_modules/a/a.d.ts: TS1"))
        ),
        "a new folder has its own settings": checked(
            GREEN, GREEN, red(replace(MISTYPED, path="new/a.ts")), new_folders=("new/",)
        ),
    },
    "hidden_check_failed": {
        "it fails": seen(PROOF, facts("h", None, "failed", None, "failed", origin="hidden"))
    },
    "build_failed": {"the base builds": seen(runs={"submitted": UNBUILT})},
    "build_timeout": {"the base builds": seen(runs=ended(status="build_failed", stopped_by="time"))},
    "test_timeout": {
        "the base is as quick": seen(runs=TIMEOUT | QUICK_BASE | {"baseline again": TestRun(seconds=2)})
    },
    "resource_limit": {"memory": seen(runs=ended(status="stopped", stopped_by="memory"))},
    "environment_changed": {
        "its packages could not be had": seen(PROOF, evidence=Evidence(packages=Packages(obstacle="No."))),
        "a check lacks a new package": checked(GREEN, red(NO_PACKAGE, MISTYPED), evidence=NEW_DEPENDENCY),
        "a package is missing": seen(
            facts("old", "passed", "error", "error"),
            missing_dependency="No module named six",
            evidence=Evidence(changed_manifests=("requirements.txt",)),
        ),
    },
    "untested_change": {"beside a proof": seen(PROOF, behaviour=CHANGED)},
    "behaviour_changed": {"a refactoring": replace(seen(behaviour=CHANGED), policy=Policy(refactoring=True))},
    "overloaded": {
        "the base is slow too": seen(runs=TIMEOUT | QUICK_BASE | {"baseline again": TestRun(seconds=9)}),
        "the base times out too": seen(runs=TIMEOUT | {"baseline again": TIMEOUT["submitted"]}),
    },
    "base_broken": {
        "neither builds": seen(runs={"baseline": UNBUILT, "submitted": UNBUILT}),
        "the base crashes too": seen(runs={"baseline": TestRun(status="crashed"), "submitted": UNBUILT}),
        "the base exceeds a limit": seen(runs={"baseline": TIMEOUT["submitted"]}),
    },
}
CASES = {(reason, name): row for reason, rows in ROWS.items() for name, row in rows.items()}


@pytest.mark.parametrize(("reason", "name"), CASES)
def test_the_reason_follows_from_what_was_seen(reason, name):
    found = judge(CASES[reason, name])
    assert (found.reason, found.outcome) == (reason, REASONS[reason].outcome)
    assert found.summary
    assert found.advice


@pytest.mark.parametrize("reason", [reason for reason in Reason if reason not in ROWS])
def test_a_stage_that_stops_outranks_any_proof(reason):
    found = judge(replace(seen(PROOF), stop=Stop(reason)))
    assert (found.reason, found.advice) == (reason, REASONS[reason].advice)
    assert found.outcome in ("error", "cancelled", "rejected")


def test_the_summary_says_how_much_ran_and_whether_the_model_failed():
    assert judge(seen(PROOF, facts("a", "skipped", "skipped", "skipped"))).summary.endswith(
        "2 of 3 tests ran."
    )
    assert "the model failed" in judge(seen(model_failure="server_error")).summary


@pytest.mark.parametrize(
    ("row", "status", "words"),
    [
        (checked(red(), red()), "incomparable", "cannot be compared"),
        (checked(red(MISTYPED), red()), "incomparable", "cannot be compared"),
        (
            checked(*[red(Complaint("TS5023: Unknown option.", "tsconfig.json", 1))] * 2),
            "incomparable",
            "compared",
        ),
        (checked(red(MISTYPED), red(MISTYPED)), "nothing_new", "fails on the base too"),
        (checked(TOO_SLOW, TOO_SLOW), "not_checked", "on the base it exceeds its time limit"),
        (checked(GREEN, red(MISTYPED), gate=False), "failed", "a.ts:3: TS2322"),
    ],
)
def test_a_check_that_decides_nothing_is_never_passed_in_silence(row, status, words):
    found = judge(row)
    assert (found.outcome, [check.status for check in found.evidence.checks]) == ("verified", [status])
    assert words in found.notes[0].message


def test_of_equal_diagnostics_the_one_on_the_new_line_is_named():
    added, moved = replace(MISTYPED, line=1, source="m = t"), replace(MISTYPED, line=4)
    notes = judge(checked(red(MISTYPED), red(added, moved))).notes
    assert [(note.kind, note.path, note.line) for note in notes] == [("check_failed", "a.ts", 1)]


def without(row, measurement):
    if measurement == "strength":
        return replace(row, strength=None)
    if measurement == "reach":
        blind = [{run: replace(tries, reach=None) for run, tries in t.results.items()} for t in row.tests]
        return replace(row, tests=[replace(t, results=r) for t, r in zip(row.tests, blind, strict=True)])
    if measurement == "sources":
        return replace(row, tests=[replace(test, old=None, new=None) for test in row.tests])

    def less(by_run):
        return {run: value for run, value in by_run.items() if run != measurement}

    return replace(row, runs=less(row.runs), tests=[replace(t, results=less(t.results)) for t in row.tests])


@given(
    st.lists(st.sampled_from(list(CASES.values())), min_size=1, max_size=3),
    st.lists(st.sampled_from(["reach", "strength", "sources", "guard", "contrast"]), min_size=1, max_size=3),
)
def test_dropping_a_measurement_never_makes_a_patch_verified(rows, dropped):
    tests = {test.id.text: test for row in rows for test in row.tests}
    row = replace(rows[0], tests=tuple(tests.values()))
    for measurement in dropped:
        was_verified, row = judge(row).outcome == "verified", without(row, measurement)
        assert was_verified or judge(row).outcome != "verified"


def test_the_manual_lists_every_reason():
    assert set(REASONS) == set(Reason)
    assert Path(PAGE).read_text() == current_page(), "Run: python -m tests.support.reasons_table"


@pytest.mark.parametrize(("on_base", "reason"), [(None, "suspected_regression"), (True, "fail_to_pass")])
def test_a_runners_doubt_lowers_the_verdict_unless_the_base_has_it_too(on_base, reason):
    doubted = tried("skipped", expected_to_fail=True, doubt="fails under pytest")
    judged = judge(seen(PROOF, facts("bare", on_base and doubted, doubted, on_base and doubted, doubted)))
    assert (judged.reason, "bare fails under pytest." in judged.summary) == (reason, not on_base)
