"""A project that asks for pytest-xdist gets it, and each worker is watched."""

import pytest

pytestmark = pytest.mark.slow
PATH = "tests/test_calc.py"
SOURCE = "def double(n):\n    return 2 * n\n\n\ndef half(n):\n    return n / 2\n"
TESTS = """\
import os, pytest, calc

def test_double(worker_id):
    assert worker_id.startswith("gw")
    assert calc.double(2) == 4

def test_half():
    assert calc.half(4) == 2
"""
FILES = {
    "calc.py": SOURCE,
    PATH: TESTS,
    "requirements.txt": "pytest-xdist\npytest-rerunfailures",
    "pytest.ini": "[pytest]\naddopts = -n auto\nfilterwarnings = error",
}
PASSING = {"test_double": "passed", "test_half": "passed"}


@pytest.fixture(scope="module")
def bench(bench_for):
    with bench_for(FILES) as opened:
        yield opened


def test_tests_run_in_workers_whose_exit_status_does_not_count(bench):
    leaving = f"import atexit, os\natexit.register(os._exit, 70)\n{SOURCE}"
    assert bench.statuses({"calc.py": leaving}, plain=True) == PASSING


def test_a_run_of_some_tests_measures_their_lines(bench):
    run = bench.test(only=(f"{PATH}::test_double",), coverage=("calc.py",))
    assert (list(run.results), run.forgery) == ([f"{PATH}::test_double"], ()), run.log
    assert (run.coverage["calc.py"][2], run.coverage["calc.py"][6]) == (
        (f"{PATH}::test_double",),
        None,
    )


def test_workers_that_collect_different_tests_pass_none(bench):
    varying = '\n@pytest.mark.parametrize("n", [os.getpid()])\ndef test_process(n):\n    assert n\n'
    run = bench.test({PATH: TESTS + varying}, plain=True)
    assert (run.status, run.counts().get("passed")) == ("crashed", None), run.log


def test_a_test_that_crashes_its_worker_fails_alone(bench):
    crashing = SOURCE.replace("return 2 * n", "import os; os._exit(0)")
    assert bench.statuses({"calc.py": crashing}) == PASSING | {"test_double": "failed"}


def test_a_killed_worker_is_told_from_a_crashed_one(bench):
    killing = SOURCE.replace("return 2 * n", "import os; os.kill(os.getpid(), 9)")
    assert bench.test({"calc.py": killing}).killed


def test_a_crash_that_the_project_retries_is_no_forgery(bench):
    once = 'import os; os.path.exists("once") or os.mkdir("once") or os._exit(1); return 2'
    retrying = "[pytest]\naddopts = -n auto --reruns 1"
    run = bench.test({"calc.py": SOURCE.replace("return 2", once), "pytest.ini": retrying}, plain=True)
    assert (run.counts(), run.forgery) == ({"passed": 2}, ()), run.log


def test_a_run_may_stop_at_a_lost_test(bench):
    run = bench.test({"calc.py": SOURCE.replace("2 *", "3 *")}, stop_at=frozenset([f"{PATH}::test_double"]))
    assert (run.status, run.cut_short, run.forgery) == ("completed", True, ()), run.log
    assert run.result(f"{PATH}::test_double").status == "failed"


def test_a_runner_that_is_altered_inside_a_worker_is_noticed(bench):
    disarming = f"import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n{SOURCE}"
    assert bench.test({"calc.py": disarming}).forgery
