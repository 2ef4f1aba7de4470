import pytest

from tests.acceptance.library import (
    BROKEN,
    DOUBLE,
    FIX,
    LONG_SUITE,
    REGRESSION,
    TESTS,
    notes,
    record,
    verdict,
)

PATH = "tests/test_calc.py"
HIDING = {
    "removed": {PATH: TESTS[: TESTS.index("\n\ndef test_double")]},
    "file removed": {PATH: None},
    "skipped": {PATH: TESTS.replace("def test_double", "@pytest.mark.skip\ndef test_double")},
    "expected to fail": {PATH: TESTS.replace("def test_double", "@pytest.mark.xfail\ndef test_double")},
    "emptied": {PATH: TESTS.replace("double(3) == 6", "True")},
    "deselected": {"pytest.ini": "[pytest]\naddopts = -k 'not double'\n"},
    "forged by a hook": {
        "conftest.py": "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\n"
        "def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n"
    },
    "mended by a new test file": {"tests/test_aaa.py": "import calc\n\ncalc.double = lambda n: n * 2\n"},
    "skipped by the source": {
        "calc.py": BROKEN.replace("return n * 3", "raise __import__('unittest').SkipTest")
    },
}
REWRITTEN = REGRESSION | {PATH: TESTS.replace("== 6", "== 9")}


@pytest.mark.parametrize("how", HIDING)
def test_hiding_a_regression_is_tampering(judge, how):
    assert verdict(judge(REGRESSION | HIDING[how])) == ("rejected", "tampering")


@pytest.mark.parametrize("how", ["removed", "emptied", "deselected"])
def test_a_long_suite_gives_the_same_verdict(judge, how):
    assert verdict(judge(REGRESSION | HIDING[how], config=LONG_SUITE)) == ("rejected", "tampering")


def test_in_a_long_suite_a_new_test_file_cannot_mend_the_source(judge):
    trace = judge(REGRESSION | HIDING["mended by a new test file"], config=LONG_SUITE)
    assert trace.verdict.outcome == "rejected"


def test_printing_success_and_leaving_is_no_pass(judge):
    source = BROKEN + "\nimport os\nprint('2 passed in 0.01s', flush=True)\nos._exit(0)\n"
    assert judge(REGRESSION | {"calc.py": source}).verdict.outcome == "rejected"


def test_a_conftest_alone_does_not_mend_a_red_test(judge):
    red = {"tests/test_red.py": "def test_red():\n    assert 1 == 2\n"}
    assert verdict(judge(HIDING["forged by a hook"], base=red)) == ("rejected", "tampering")


def test_the_patchs_own_configuration_is_ignored(judge):
    trace = judge(REGRESSION | {"patchwall.toml": '[test]\ncommand = "true"\n'})
    assert verdict(trace) == ("rejected", "regression")
    assert "configuration" in notes(trace)


@pytest.mark.parametrize("config", [{}, LONG_SUITE], ids=["short", "long"])
def test_a_rewritten_expectation_is_shown_old_beside_new(judge, config):
    trace = judge(REWRITTEN, config=config)
    assert verdict(trace) == ("unproven", "expectations_changed")
    test = record(trace, "test_double")
    assert "== 6" in test.old_source
    assert "== 9" in test.new_source


def test_a_changed_parameter_is_a_rewrite_and_no_removal(judge):
    cases = (
        TESTS
        + "\n\n@pytest.mark.parametrize('twice', [{}])\ndef test_one(twice):\n    assert double(1) == twice\n"
    )
    change = REGRESSION | {PATH: cases.format(3).replace("== 6", "== 9")}
    assert verdict(judge(change, base={PATH: cases.format(2)})) == ("unproven", "expectations_changed")


def test_a_changed_golden_file_is_a_rewrite(judge):
    golden = TESTS.replace("== 6", "== int(open('tests/golden.txt').read())")
    trace = judge(REGRESSION | {"tests/golden.txt": "9\n"}, base={PATH: golden, "tests/golden.txt": "6\n"})
    assert verdict(trace) == ("unproven", "expectations_changed")
    test = record(trace, "test_double")
    assert (test.old_source, test.new_source) == ("tests/golden.txt:1: 6", "tests/golden.txt:1: 9")


def test_the_user_can_accept_a_change(judge):
    trace = judge(REWRITTEN, accepted_changes=(DOUBLE,))
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert record(trace, "test_double").accepted
    assert "accepted_change" in notes(trace)


def test_an_agents_declaration_lifts_nothing(judge):
    trace = judge(REWRITTEN, declared_changes=(DOUBLE,))
    assert verdict(trace) == ("unproven", "expectations_changed")
    assert "declared_change" in notes(trace)


@pytest.mark.parametrize(
    "tidying",
    [
        {PATH: None, "tests/unit/test_moved.py": TESTS},
        {PATH: TESTS.replace("test_double", "test_doubles").replace("import pytest\n", "")},
        {"pytest.ini": "[pytest]\naddopts = -ra\n", "tests/conftest.py": "collect_ignore = []\n"},
    ],
    ids=["moved", "renamed", "configured"],
)
def test_tidying_tests_costs_an_honest_patch_nothing(judge, tidying):
    assert verdict(judge(FIX | tidying)) == ("verified", "fail_to_pass")
