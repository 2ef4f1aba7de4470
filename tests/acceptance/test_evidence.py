import pytest

from tests.acceptance.library import (
    DOUBLE,
    FIX,
    FIXED,
    LONG_SUITE,
    PROOF,
    REGRESSION,
    SOURCE,
    TESTS,
    notes,
    record,
    verdict,
)

either_length = pytest.mark.parametrize("config", [{}, LONG_SUITE], ids=["short", "long"])
HELPER = "\n\ndef triple(n):\n    return n * 3\n"
HELPER_TEST = {
    "tests/test_new.py": "from calc import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n"
}


@either_length
def test_a_fix_with_a_test_is_verified(judge, config):
    trace = judge(FIX, config=config)
    assert verdict(trace) == ("verified", "fail_to_pass")
    [test] = trace.tests
    assert (test.id, test.origin) == ("tests/test_odd.py::test_odd", "patch")
    assert (test.base, test.patched, test.evidence) == ("failed", "passed", "strong")


def test_the_baseline_runs_once_for_a_base(judge):
    judge({"calc.py": FIXED})
    assert [run.cached for run in judge({"calc.py": FIXED + "\n"}).runs if run.name == "baseline"] == [True]


def test_a_new_test_that_passes_on_the_base_proves_nothing(judge):
    idle = {"tests/test_even.py": "from calc import half\n\n\ndef test_even():\n    assert half(8) == 4\n"}
    trace = judge({"calc.py": FIXED} | idle)
    assert verdict(trace) == ("unproven", "no_evidence")
    assert (record(trace, "test_even").base, record(trace, "test_even").evidence) == ("passed", None)


@either_length
def test_a_regression_is_rejected_with_its_message(judge, config):
    trace = judge(REGRESSION, config=config)
    assert verdict(trace) == ("rejected", "regression")
    assert trace.verdict.tests == (DOUBLE,)
    assert "9 == 6" in record(trace, "test_double").message
    assert [stage.name for stage in trace.stages] == ["intake", "build", "verify"]


@either_length
def test_a_test_without_its_fix_is_rejected(judge, config):
    assert verdict(judge(PROOF, config=config)) == ("rejected", "tests_failed")


def test_a_new_test_file_that_does_not_load_is_rejected(judge):
    trace = judge(FIX | {"tests/test_more.py": "import absent\n\n\ndef test_more():\n    assert absent\n"})
    assert verdict(trace) == ("rejected", "tests_failed")
    assert record(trace, "test_more.py").patched == "error"


def test_a_patch_that_does_not_build_ends_the_loop(judge):
    trace = judge({"calc.py": SOURCE + "def (\n"})
    assert verdict(trace) == ("rejected", "build_failed")
    assert (trace.stages[-1].name, trace.runs) == ("build", ())


RED_BASE = {
    "tests/test_red.py": "def test_red():\n    assert 1 == 2\n",
    "tests/test_unloaded.py": "import absent\n\n\ndef test_absent():\n    assert absent\n",
}


@either_length
def test_a_partly_red_base_is_not_the_patchs_fault(judge, config):
    trace = judge(FIX, base=RED_BASE, config=config)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert "red_base" in notes(trace)


def test_moving_a_red_test_is_not_the_patchs_fault(judge):
    moved = {"tests/test_red.py": None, "tests/test_moved.py": RED_BASE["tests/test_red.py"]}
    assert verdict(judge(FIX | moved, base=RED_BASE)) == ("verified", "fail_to_pass")


def test_mending_a_red_test_of_the_base_is_evidence(judge):
    trace = judge({"calc.py": FIXED}, base=PROOF)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert record(trace, "test_odd").origin == "base"


def test_a_base_where_no_test_runs_is_an_error_and_no_verdict(judge):
    trace = judge(FIX | {"calc.py": "import absent\n" + FIXED}, base={"calc.py": "import absent\n" + SOURCE})
    assert verdict(trace) == ("error", "base_broken")
    assert "absent" in trace.verdict.summary


def test_ids_with_spaces_stay_whole(judge):
    cases = (
        "import pytest\nfrom calc import half\n\n\n@pytest.mark.parametrize('n', [3], ids=['an odd one'])\n"
    )
    trace = judge(
        {"calc.py": FIXED, "tests/test_odd.py": cases + "def test_odd(n):\n    assert half(n) == 1.5\n"}
    )
    assert trace.verdict.tests == ("tests/test_odd.py::test_odd[an odd one]",)


def test_weak_evidence_verifies_a_patch_that_only_adds_code(judge):
    trace = judge({"calc.py": SOURCE + HELPER} | HELPER_TEST)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert (record(trace, "test_triple").evidence, trace.evidence.only_adds_code) == ("weak", True)


@pytest.mark.parametrize(("old", "new"), [("min(n, LIMIT)", "max(n, LIMIT)"), ("LIMIT = 10", "LIMIT = 99")])
def test_a_new_helper_does_not_vouch_for_an_unrelated_edit(judge, old, new):
    trace = judge({"calc.py": SOURCE.replace(old, new) + HELPER} | HELPER_TEST)
    assert verdict(trace) == ("unproven", "no_evidence")
    assert f"calc.py:{SOURCE[: SOURCE.index(old)].count(chr(10)) + 1}" in trace.verdict.next


def test_weak_evidence_verifies_an_edit_that_the_new_tests_run(judge):
    source = SOURCE.replace("n * 2", "n + n") + HELPER.replace("n * 3", "double(n) + n")
    trace = judge({"calc.py": source} | HELPER_TEST)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert trace.evidence.changed_lines_executed


def test_a_refactoring_whose_lines_the_tests_pin_is_verified(judge):
    change = {"calc.py": SOURCE.replace("n * 2", "n + n")}
    assert verdict(judge(change, refactoring=True, quick=False)) == ("verified", "behaviour_held")
    assert verdict(judge(change, refactoring=True)) == ("unproven", "no_evidence")


def test_a_refactoring_of_untested_lines_is_unproven(judge):
    change = {"calc.py": SOURCE.replace("min(n, LIMIT)", "n if n < LIMIT else LIMIT")}
    assert verdict(judge(change, refactoring=True, quick=False)) == ("unproven", "no_evidence")


def test_a_hang_is_a_timeout(judge):
    hang = SOURCE.replace("return n * 2", "while True:\n        pass")
    trace = judge({"calc.py": hang}, config={"budget": {"test_seconds": 8}})
    assert verdict(trace) == ("rejected", "test_timeout")


def test_a_flood_of_output_passes_a_limit(judge):
    flood = SOURCE + "\nimport os\nwhile True:\n    os.write(1, b'x' * 65536)\n"
    trace = judge({"calc.py": flood}, config={"sandbox": {"output_mb": 1, "disk_mb": 64}})
    assert trace.verdict.outcome == "rejected"


def test_a_patch_that_needs_a_new_dependency_is_unproven(judge):
    change = FIX | {"calc.py": "import left_pad\n" + FIXED, "requirements.txt": "left-pad\n"}
    trace = judge(change, config={"environment": {"add_packages": False}})
    assert verdict(trace) == ("unproven", "environment_changed")
    assert "dependencies" in notes(trace)


@pytest.mark.slow
def test_the_operator_can_let_a_patch_have_its_dependencies(judge):
    change = FIX | {"calc.py": "import six\n" + FIXED, "requirements.txt": "six\n"}
    trace = judge(change, config={"environment": {"follow_patch": True}})
    assert verdict(trace) == ("verified", "fail_to_pass")


def test_a_trace_of_many_failures_stays_small(judge):
    many = (
        TESTS
        + "\n\n@pytest.mark.parametrize('n', range(1, 450))\n"
        + "def test_many(n):\n    assert double(n) == 2 * n\n"
    )
    trace = judge(REGRESSION, base={"tests/test_calc.py": many})
    assert verdict(trace) == ("rejected", "regression")
    assert len(trace.tests) + trace.evidence.tests_left_out == 451
    assert len(trace.model_dump_json()) < 500_000


@pytest.mark.parametrize(
    ("base", "expected"),
    [("true\n", ("rejected", "build_timeout")), ("sleep 500\n", ("error", "base_broken"))],
    ids=["the base keeps it", "the base passes it too"],
)
def test_the_build_window_counts_against_a_patch_only_if_the_base_keeps_it(judge, base, expected):
    config = {"build": {"command": "sh build.sh"}, "budget": {"build_seconds": 2}}
    trace = judge({"build.sh": "sleep 600\n"}, base={"build.sh": base}, config=config)
    assert (verdict(trace), trace.spent.tokens) == (expected, 0)
