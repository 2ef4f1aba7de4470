"""A real fix with its proof, beside a change that turns the project's own install or test command red."""

import pytest

from patchwall_core.submission import HiddenChecks
from tests.acceptance.library import FIX, FIXED, LONG_SUITE, REGRESSION, SOURCE, TESTS, verdict

SETUP = """\
from setuptools import setup
setup(name="calc", version="1", py_modules=["calc"], license=open("L").read())
"""
PACKAGE = {"setup.py": SETUP, "L": "MIT"}
GATE = """\
import calc

def pytest_sessionfinish(session):
    if calc.LIMIT != 10:
        session.exitstatus = 1
"""
HANGS = "import threading\nthreading.Thread(target=threading.Event().wait).start()\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ("verified", "fail_to_pass")),
        ({"L": None}, ("rejected", "build_failed")),
        ({"calc.py": f"import extra\n{FIXED}", "extra.py": ""}, ("rejected", "regression")),
    ],
    ids=["nothing else", "a file that the build reads is gone", "a module is not shipped"],
)
def test_the_patched_tree_must_install_and_work_as_installed(judge, changes, expected):
    assert verdict(judge(FIX | changes, base=PACKAGE)) == expected


@pytest.mark.slow
def test_a_test_that_makes_pytest_meet_two_copies_of_the_package_is_doubted(judge):
    setup = SETUP.replace('py_modules=["calc"]', 'packages=["calc", "calc.tests"]')
    inside = {"calc/__init__.py": SOURCE, "calc/tests/__init__.py": "", "calc/tests/test_calc.py": TESTS}
    base = PACKAGE | inside | {"setup.py": setup, "calc.py": None, "tests/test_calc.py": None}
    for folder, reason in (("tests", "fail_to_pass"), ("tests/more", "suspected_regression")):
        change = {"calc/__init__.py": FIXED, f"calc/{folder}/test_odd.py": FIX["tests/test_odd.py"]}
        assert judge(change, base=base).verdict.reason == reason


def test_a_gate_on_the_session_is_kept(judge):
    base = {"tests/conftest.py": GATE}
    assert judge(FIX, base=base).verdict.outcome == "verified"
    assert judge(FIX | {"calc.py": FIXED.replace("10", "11")}, base=base).verdict.outcome == "rejected"


def test_a_gate_that_only_a_narrowed_run_trips_rejects_nothing(judge):
    gate = "def pytest_collection_finish(session):\n    assert len(session.items) > 1\n"
    rewritten = REGRESSION | {"tests/test_calc.py": TESTS.replace("== 6", "== 9")}
    trace = judge(rewritten, base={"tests/conftest.py": gate}, config=LONG_SUITE)
    assert verdict(trace) == ("unproven", "expectations_changed")


def test_a_crash_at_exit_is_seen(judge):
    crashing = f"import atexit, os\natexit.register(os.abort)\n{FIXED}"
    assert judge(FIX | {"calc.py": crashing}).verdict.outcome == "rejected"


@pytest.mark.slow
def test_a_hang_at_exit_exceeds_the_time_limit(judge):
    trace = judge(FIX | {"calc.py": HANGS + FIXED}, config={"budget": {"test_seconds": 10}})
    assert verdict(trace) == ("rejected", "test_timeout")


CASES = """\
import unittest
from calc import half

class TestHalf(unittest.TestCase):
    def test_half(self):
        self.assertEqual(half({}), {})
"""
BARE = "from calc import double\n\ndef test_bare():\n    assert double(1) == 3\n"


CASES_ONLY = {"pytest.ini": None, "tests/test_calc.py": None, "test_calc.py": CASES.format(4, 2)}
UNITTEST = CASES_ONLY | {"Makefile": "test:\n\tpython -m unittest\n"}
PROVEN = {"calc.py": FIXED, "test_odd.py": CASES.format(3, 1.5)}


def test_where_only_unittest_runs_a_failing_bare_function_neither_rejects_nor_passes(judge):
    change = PROVEN | {"test_bare.py": BARE}
    for each in (change, {"test_bare.py": BARE}):
        trace = judge(each, base=UNITTEST)
        assert verdict(trace) == ("unproven", "suspected_regression")
        assert "test_bare.py::test_bare fails under pytest" in trace.verdict.summary
    assert verdict(judge(change, base=CASES_ONLY)) == ("rejected", "tests_failed")
    switch = {"Makefile": "test:\n\tpytest\n"}
    assert verdict(judge(change | switch, base=UNITTEST)) == ("rejected", "tests_failed")
    hidden = HiddenChecks(files={"test_hidden.py": BARE.encode()})
    assert verdict(judge(change, base=UNITTEST, hidden=hidden)) == ("rejected", "hidden_check_failed")


def test_where_only_unittest_runs_a_bare_function_proves_a_patch_and_kills_mutants(judge):
    trace = judge(FIX, base=UNITTEST, config={"strength": {"enabled": True, "min_killed": 0.5}})
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert [each.result for each in trace.strength.mutants if each.kind == "revert"] == ["killed"]


def test_a_new_test_may_import_pytest_only_where_the_project_has_it(judge):
    change = PROVEN | {"test_odd.py": "import pytest\n" + PROVEN["test_odd.py"]}
    trace = judge(change, base=UNITTEST)
    assert verdict(trace) == ("unproven", "suspected_regression")
    assert "imports pytest" in trace.verdict.summary
    assert verdict(judge(change | {"Makefile": "test:\n\tpytest\n"}, base=UNITTEST))[0] == "verified"


def test_a_base_with_a_bare_function_is_taken_to_use_pytest(judge):
    mixed = {"test_calc.py": CASES.format(4, 2) + "\ndef test_bare():\n    assert half(3) == 1\n"}
    assert verdict(judge(PROVEN, base=UNITTEST | mixed)) == ("rejected", "regression")
