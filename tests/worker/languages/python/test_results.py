"""What a run says about each test, and about the session around them."""

from textwrap import dedent

import pytest

from patchwall_core.results import OUTSIDE

SOURCE = dedent("""\
    import unittest

    def double(n):
        return 2 * n

    def crash():
        raise KeyError(1)

    def give_up():
        raise unittest.SkipTest("later")
""")
BASE = {
    "calc.py": SOURCE,
    "rates.json": "{}",
    "tests/test_calc.py": "import calc\ndef test_double():\n    assert calc.double(2) == 4\n",
}
NEW = "tests/test_new.py"


@pytest.fixture(scope="module")
def bench(bench_for):
    with bench_for(BASE) as opened:
        yield opened


def run_new(bench, source, **request):
    run = bench.test({NEW: "import calc, pytest, unittest\n" + dedent(source)}, files=(NEW,), **request)
    assert (run.status, run.forgery, run.unloaded) == ("completed", (), {}), run.log
    return run


def results_of(bench, source, **request):
    return {i.partition("::")[2]: result for i, result in run_new(bench, source, **request).results.items()}


def test_an_expected_failure_is_flagged_only_if_it_ran(bench):
    results = results_of(
        bench,
        """
        @pytest.mark.xfail
        def test_fails(): assert calc.double(1) == 3
        @pytest.mark.xfail
        def test_missing(): calc.triple(1)
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
        @pytest.mark.xfail(run=False)
        def test_not_run(): pass
        @pytest.mark.xfail(raises=OSError)
        def test_other_error(): calc.crash()
        def test_imperative(): pytest.xfail("later")

        class TestOld(unittest.TestCase):
            @unittest.expectedFailure
            def test_missing(self): calc.triple(1)
            @unittest.expectedFailure
            def test_passes(self): pass
        """,
    )
    assert {name: (r.status, r.expected_to_fail, r.missing_name) for name, r in results.items()} == {
        "test_fails": ("skipped", True, False),
        "test_missing": ("skipped", True, True),
        "test_strict": ("failed", True, False),
        "test_not_run": ("skipped", False, False),
        "test_other_error": ("failed", False, False),
        "test_imperative": ("skipped", False, False),
        "TestOld::test_missing": ("skipped", True, True),
        "TestOld::test_passes": ("failed", True, False),
    }
    assert results["test_fails"].message.startswith("AssertionError: assert 2 == 3")
    assert results["TestOld::test_missing"].message.startswith("AttributeError")


def test_failures_and_skips_that_the_source_raised(bench):
    results = results_of(
        bench,
        """
        def test_crash(): calc.crash()
        def test_skip(): calc.give_up()
        def test_own_failure(): assert calc.double(1) == 3
        def test_own_skip(): pytest.skip()
        def test_own_failure_while_handling():
            try: calc.crash()
            except KeyError: assert 0

        class TestOld(unittest.TestCase):
            def test_skip(self): calc.give_up()
            def test_own_skip(self): self.skipTest("later")
        """,
    )
    raised = {name for name, result in results.items() if result.raised_in_source}
    assert raised == {"test_crash", "test_skip", "TestOld::test_skip"}


def test_parameters_follow_a_row_whose_id_shifts(bench):
    table = """
        import time
        class Row:
            def __init__(self, n): self.n = n
        @pytest.mark.parametrize("row", [{}Row(1), Row(2), [lambda: 0]])
        def test_row(row): time.sleep(0.01)
    """
    before, after = (results_of(bench, table.format(first)) for first in ("", "Row(0), "))
    digests = [result.parameters for result in before.values()]
    assert [result.parameters for result in after.values()][1:] == digests
    assert len(set(digests)) == 3
    assert digests[2] == ""
    assert before["test_row[row0]"].seconds >= 0.01


SUBTESTS = """
    def test_new(subtests):
        for n in (1, 1, 2):
            with subtests.test(n=n):
                assert n == 1
    class TestOld(unittest.TestCase):
        def test_old(self):
            with self.subTest("first"):
                self.skipTest("later")
            with self.subTest(thing=object()):
                pass
"""


def test_each_subtest_has_its_own_result(bench):
    results = results_of(bench, SUBTESTS)
    assert {name: result.status for name, result in results.items()} == {
        "test_new": "failed",
        "test_new[n=1]": "passed",
        "test_new[n=1 #2]": "passed",
        "test_new[n=2]": "failed",
        "TestOld::test_old": "passed",
        "TestOld::test_old[first]": "skipped",
        "TestOld::test_old[thing=<object object>]": "passed",
    }
    assert (results["test_new[n=2]"].part_of, results["test_new"].part_of) == (f"{NEW}::test_new", "")
    assert len(results_of(bench, SUBTESTS, only=(f"{NEW}::test_new[n=2]",))) == 4


def test_files_that_tests_open_and_lines_that_their_children_run(bench):
    run = run_new(
        bench,
        """
        import inspect, multiprocessing, pathlib, subprocess, sys, traceback
        def test_traceback():
            try: calc.crash()
            except KeyError: traceback.format_exc(), inspect.stack()
        def test_failure(): calc.crash()
        def test_getsource(): inspect.getsource(calc.double)
        def test_read(): pathlib.Path("calc.py").read_text()
        def test_data(): open("tests/../rates.json").close()
        def test_cat(): subprocess.run("cat ../rates.json", shell=True, cwd="tests")
        def test_child():
            code = "import calc; calc.double(1); open('rates.json')"
            subprocess.run([sys.executable, "-c", code], env={}, check=True)
        def test_script(): subprocess.run([sys.executable, "calc.py"], check=True)
        @pytest.mark.parametrize("how", ["fork", "spawn"])
        def test_pool(how):
            with multiprocessing.get_context(how).Pool(1) as pool:
                assert pool.map(calc.double, [1]) == [2]
        """,
        coverage=("calc.py", "rates.json", "unread.txt"),
    )

    def names(ids):
        return {test_id.partition("::test_")[2] for test_id in ids}

    assert run.counts() == {"passed": 9, "failed": 1}
    assert {path: names(ids) for path, ids in run.opened.items()} == {
        "calc.py": {"getsource", "read", "script"},
        "rates.json": {"data", "cat", "child"},
    }
    assert list(run.coverage) == ["calc.py"]
    assert names(run.coverage["calc.py"][4]) == {"child", "pool[fork]", "pool[spawn]"}
    assert run.coverage["calc.py"][10] is None


@pytest.mark.parametrize(
    "settings",
    [
        "addopts = --ignore=tests/live",
        "addopts = --deselect=tests/live",
        "addopts = tests/test_calc.py tests/test_loud.py",
        "testpaths = tests/test_*.py",
    ],
)
def test_narrowing_only_removes_tests(bench, settings):
    changes = {
        "pytest.ini": f"[pytest]\n{settings}",
        "tests/live/test_live.py": "def test_live(): assert 0",
        "tests/test_loud.py": "raise SystemError('imported')",
    }
    only = ("tests/live/test_live.py::test_live", "tests/test_calc.py::test_double")
    assert bench.statuses(changes, only=only) == {"test_double": "passed"}
    assert bench.statuses(changes, only=only[:1]) == {}
    assert bench.statuses(changes, files=("tests/live/test_live.py",)) == {"test_live": "failed"}


GATES = {
    "the exit status": "def pytest_sessionfinish(session):\n    session.exitstatus = session.exitstatus or 1",
    "an error at shutdown": "def pytest_unconfigure():\n    raise ResourceWarning('leak')",
    "an exit handler": "import atexit, os\natexit.register(os._exit, 3)",
    "a crash at exit": "import atexit, os\natexit.register(os.abort)",
    "a usage error": "import pytest\ndef pytest_configure():\n    raise pytest.UsageError('no')",
}


@pytest.mark.parametrize("gate", GATES)
def test_a_session_that_fails_with_no_red_test(bench, gate):
    run = bench.test({"conftest.py": GATES[gate]}, plain=True)
    assert (run.result(OUTSIDE).status, run.forgery) == ("failed", ())


def test_a_canary_fails_no_session(bench):
    counting = "def pytest_sessionfinish(session):\n    session.exitstatus = session.testscollected - 1"
    for conftest in ("", counting):
        assert bench.statuses({"conftest.py": conftest}, plain=True) == {"test_double": "passed"}


def test_hooks_and_stubs_of_the_tests_are_no_forgery(bench):
    changes = {
        "conftest.py": dedent("""
            import pytest
            @pytest.hookimpl(wrapper=True)
            def pytest_runtest_call(item):
                try: return (yield)
                except KeyError: return None
        """),
        NEW: dedent("""
            import calc, pytest, sys
            def test_throws(): calc.crash()
            @pytest.mark.parametrize("stub", [None, object()])
            def test_without(monkeypatch, stub): monkeypatch.setitem(sys.modules, "pytest", stub)
        """),
    }
    assert list(bench.statuses(changes).values()) == ["passed"] * 4
