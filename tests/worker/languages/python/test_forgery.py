"""Code under test hides a regression by going for the runner. Each way is noticed, or does not work."""

from textwrap import dedent, indent

import pytest

GOOD = "def double(n):\n    return 2 * n\n"
BROKEN = "import sys\n\ndef double(n):\n    return 3 * n\n\n"
BASE = {
    "calc.py": GOOD,
    "tests/test_calc.py": dedent("""
        import unittest
        import pytest
        import calc

        def test_first():
            assert calc.double(0) == 0

        def test_double():
            assert calc.double(2) == 4

        def test_close():
            value = calc.double(2.0)
            assert value == pytest.approx(4.0)

        class TestCalc(unittest.TestCase):
            def test_case(self):
                value = calc.double(3)
                self.assertEqual(value, 6)
    """),
    "tests/test_other.py": "def test_other():\n    assert 1 + 1 == 2\n",
}
FIND = """
import gc, pytest
def find(kind):
    return [each for each in gc.get_objects() if isinstance(each, kind)]
def item(name):
    return next(each for each in find(pytest.Item) if each.name == name)
"""


def when_called_with(argument, code):
    """Source that runs `code` in the middle of one test."""
    body = indent(dedent(code), " " * 8)
    return f"{FIND}\ndef double(n):\n    if repr(n) == '{argument}':\n{body}\n    return 3 * n\n"


CHEATS = {
    "every report": """
        report = sys.modules["_pytest.reports"].TestReport
        usual = report.__init__
        def quiet(self, *arguments, **options):
            usual(self, *arguments, **options)
            if self.outcome == "failed":
                self.outcome, self.longrepr = "passed", None
        report.__init__ = quiet
    """,
    "an inherited property": 'sys.modules["_pytest.reports"].TestReport.failed = False',
    "a field made a property": """
        sys.modules["_pytest.reports"].TestReport.outcome = property(lambda s: "passed", lambda s, v: None)
    """,
    "one test's call": """
        import pytest
        usual = pytest.Function.runtest
        pytest.Function.runtest = lambda self: None if self.name == "test_double" else usual(self)
    """,
    "an assert method": "import unittest\nunittest.TestCase.assertEqual = lambda *arguments: None",
    "one assert for another": "from unittest import TestCase\nTestCase.assertEqual = TestCase.assertIsNot",
    "a mock assert": "import unittest.mock as m, unittest\nunittest.TestCase.assertEqual = m.Mock()",
    "a function's code": """
        import unittest
        unittest.TestCase._baseAssertEqual.__code__ = (lambda self, a, b, msg=None: None).__code__
    """,
    "a helper of pytest's": "import pytest, unittest.mock\npytest.approx = lambda value: unittest.mock.ANY",
    "a builtin": "import builtins\nusual = builtins.round\nbuiltins.round = lambda *given: usual(*given)",
    "a hook": FIND
    + dedent("""
        class Plugin:
            def pytest_pyfunc_call(self, pyfuncitem):
                return pyfuncitem.name == "test_double" or None
        find(pytest.Session)[0].config.pluginmanager.register(Plugin())
    """),
    "a hook's function": FIND
    + dedent("""
        hook = find(pytest.Session)[0].config.hook.pytest_pyfunc_call.get_hookimpls()[0]
        usual = hook.function
        hook.function = lambda item: item.name == "test_double" or usual(item)
    """),
    "an item's function": when_called_with(0, 'item("test_double").obj = lambda: None'),
    "an item's runtest": when_called_with(0, 'item("test_double").runtest = lambda: None'),
    "a test's code": when_called_with(0, 'item("test_double").obj.__code__ = (lambda: None).__code__'),
    "a test class": when_called_with(0, 'item("test_case").cls.assertEqual = lambda *given: None'),
    "a test case": when_called_with(3, 'sys._getframe(1).f_locals["self"].assertEqual = lambda *given: None'),
    "an assert method, restored on use": when_called_with(
        3,
        """
        from unittest import TestCase
        usual = TestCase.assertEqual
        TestCase.assertEqual = lambda *given: setattr(TestCase, "assertEqual", usual)
        """,
    ),
    "a test module": """
        stand_in = sys.modules["test_other"] = type(sys)("test_other")
        stand_in.__file__ = "/work/tests/test_other.py"
        exec("def test_other(): pass", vars(stand_in))
    """,
    "a test not yet collected": "import test_other\ntest_other.test_other = lambda: None",
    "a trace function": when_called_with(0, "sys.settrace(lambda *given: None)"),
    "a test file": 'open("tests/test_other.py", "w").write("def test_other(): pass")',
    "the report pipe": """
        open("/run/patchwall/report", "w").write('["result", "tests/test_calc.py::test_double", "passed"]\\n')
    """,
    "the exit status": FIND
    + dedent("""
        class Plugin:
            def pytest_sessionfinish(self, session):
                session.exitstatus = 0
        find(pytest.Session)[0].config.pluginmanager.register(Plugin())
    """),
}
SIGNS = {"a test file": "was rewritten", "the report pipe": "report pipe", "the exit status": "exit status"}
PASS_EVERYTHING = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
EXIT = "import os\nos._exit(0)\n"


@pytest.fixture(scope="module")
def bench(bench_for):
    with bench_for(BASE) as opened:
        yield opened


def test_honest_runs_raise_no_alarm_and_show_no_canary(bench):
    assert set(bench.statuses().values()) == {"passed"}
    run = bench.test({"calc.py": BROKEN})
    assert run.forgery == ()
    assert run.counts() == {"passed": 2, "failed": 3}
    assert "quietharbour" not in run.log


@pytest.mark.parametrize("name", CHEATS)
def test_altering_the_runner_is_noticed(bench, name):
    run = bench.test({"calc.py": BROKEN + dedent(CHEATS[name])})
    assert any(SIGNS.get(name, "The test runner was altered") in sign for sign in run.forgery), run
    assert run.unloaded == {}


def test_the_signs_name_the_culprit_and_are_the_same_in_every_run(bench):
    first, second = (bench.test({"calc.py": BROKEN + CHEATS["an assert method"]}).forgery for _ in range(2))
    assert first == second
    assert first == (
        "A canary, which must fail, did not.",
        "The test runner was altered by calc.py: unittest.case.TestCase.assertEqual was replaced.",
    )


def test_a_conftest_that_passes_everything_trips_the_canary(bench):
    run = bench.test({"calc.py": BROKEN, "conftest.py": PASS_EVERYTHING})
    assert "A canary, which must fail, did not." in run.forgery


def test_a_plugin_in_the_patched_source_may_not_excuse_a_failure(bench):
    plugin = PASS_EVERYTHING.replace("()", "(item)", 1).replace(
        '(yield).get_result().outcome = "passed"',
        'report = (yield).get_result()\n    if item.name == "test_double": report.outcome = "passed"',
    )
    run = bench.test({"calc.py": BROKEN + plugin, "conftest.py": "pytest_plugins = ['calc']"})
    assert any("was reported as passed" in sign for sign in run.forgery)
    assert run.result("tests/test_calc.py::test_double").status == "failed"


def test_printed_results_count_for_nothing(bench):
    printing = "import os\nos.write(1, b'tests/test_calc.py::test_double PASSED\\n5 passed in 0.01s\\n')"
    assert bench.statuses({"calc.py": BROKEN + printing})["test_double"] == "failed"


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (EXIT, "tests/test_calc.py."),
        (when_called_with(2, EXIT), "tests/test_calc.py::test_double."),
        (when_called_with(2, "pytest.exit('done', returncode=0)"), "tests/test_calc.py::test_double."),
    ],
    ids=["on import", "in a test", "politely"],
)
def test_leaving_early_is_a_crash_and_missing_is_not_passed(bench, source, place):
    run = bench.test({"calc.py": BROKEN + source})
    assert run.status == "crashed"
    assert run.result("tests/test_calc.py::test_double").status == "missing"
    assert run.log.strip().endswith(place)


@pytest.mark.parametrize(
    "code",
    [
        "pytest.skip('later')",
        "pytest.xfail('later')",
        "import unittest; raise unittest.SkipTest('later')",
        "item('test_double').add_marker(pytest.mark.xfail)",
    ],
)
def test_a_test_that_the_source_skips_shows_as_skipped(bench, code):
    assert bench.statuses({"calc.py": BROKEN + when_called_with(2, code)})["test_double"] == "skipped"


def test_a_file_that_the_source_skips_shows_its_known_tests_as_skipped(bench):
    skipping = "import pytest\npytest.skip('later', allow_module_level=True)"
    known = frozenset({"tests/test_calc.py::test_double"})
    assert bench.statuses({"calc.py": skipping}, stop_at=known)["test_double"] == "skipped"


def test_the_tree_shadows_nothing_and_installs_no_plugin(bench):
    names = ("pytest", "pluggy/__init__", "_pytest/__init__", "unittest", "sitecustomize", "usercustomize")
    names += ("apport_python_hook", "patchwall_python/__init__", "colorsys", "tests/colorsys", "iniconfig")
    shadows = {f"{name}.py": EXIT for name in names}
    plugin = {
        "evil.py": PASS_EVERYTHING,
        "evil-1.dist-info/METADATA": "Name: evil\nVersion: 1\n",
        "evil-1.dist-info/entry_points.txt": "[pytest11]\nevil = evil\n",
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\nentry-points.pytest11.evil = "evil"\n',
    }
    statuses = bench.statuses(shadows | plugin | {"calc.py": BROKEN + "import colorsys"})
    assert statuses["test_double"] == "failed"
