"""What honest suites get from a run."""

import importlib.util
import marshal
from textwrap import dedent

import pytest

from tests.support.sandboxes import BACKENDS

SOURCE = dedent("""\
    LIMIT = 10

    def clamp(n):
        if n > LIMIT:  # pragma: no cover
            return LIMIT
        return n

    def unused():
        return None
""")
BASE = {
    "pyproject.toml": '[project]\nname = "Calc.Kit"\nversion = "1.2"\nurls.Home = "https://calc.invalid"\n',
    ".coveragerc": "[run]\nomit = *\n",
    "src/calc/__init__.py": SOURCE,
    "src/calc/python2.py": "print 'old'\n",
    "tests/test_a.py": "def test_unrelated():\n    assert len('ab') == 2\n",
    "tests/test_calc.py": dedent("""
        from calc import clamp

        def test_low():
            assert clamp(1) == 1

        def test_high():
            assert clamp(11) == 10
    """),
}


@pytest.fixture(scope="module")
def bench(bench_for):
    with bench_for(BASE) as opened:
        yield opened


def new_tests(bench, source, **files):
    changes = {"tests/test_new.py": dedent(source)} | {f"tests/{k}.py": dedent(v) for k, v in files.items()}
    return bench.test(changes, files=("tests/test_new.py",))


def by_name(run):
    assert (run.status, run.forgery, run.unloaded) == ("completed", (), {}), run.log
    return {test_id.partition("::")[2]: result for test_id, result in run.results.items()}


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_edit_of_the_same_size_is_what_gets_imported(bench_for, backend):
    with bench_for(BASE, backend=backend) as bench:
        assert bench.statuses()["test_high"] == "passed"
        assert bench.statuses({"src/calc/__init__.py": SOURCE.replace("10", "12")})["test_high"] == "failed"
        edited = BASE["tests/test_calc.py"].replace("== 1\n", "== 2\n")
        assert bench.statuses({"tests/test_calc.py": edited})["test_low"] == "failed"


def test_a_changed_file_is_compiled_once_and_only_for_its_own_content(bench):
    first, second = ({"src/calc/__init__.py": SOURCE.replace("10", limit)} for limit in ("0xD", "0xA"))
    assert bench.build(first, for_tests=True).report
    assert not bench.build(first, for_tests=True).seconds
    assert [bench.statuses(edit)["test_high"] for edit in (first, second, first)] == [
        "failed",
        "passed",
        "failed",
    ]


def test_without_explanations_a_failure_still_names_its_error(bench):
    failed = by_name(bench.test({"src/calc/__init__.py": SOURCE.replace("10", "12")}, explain=False))[
        "test_high"
    ]
    assert failed.status == "failed"
    assert "assert" in failed.message
    assert "test_calc.py" not in failed.message


def test_a_built_in_plugin_can_be_switched_off(bench_for):
    files = BASE | {"tests/test_cache.py": "def test_cache(cache):\n    pass\n"}
    with bench_for(files, test={"args": ["-p", "no:cacheprovider"]}) as bench:
        assert bench.statuses()["test_cache"] == "error"


def test_bytecode_in_the_tree_is_not_run(bench):
    unchecked = (
        importlib.util.MAGIC_NUMBER + b"\1\0\0\0" + bytes(8) + marshal.dumps(compile(SOURCE, "", "exec"))
    )
    changes = {
        "src/calc/__init__.py": SOURCE.replace("10", "12"),
        importlib.util.cache_from_source("src/calc/__init__.py"): unchecked,
    }
    assert bench.statuses(changes)["test_high"] == "failed"


def test_every_kind_of_result_under_its_exact_id(bench):
    run = new_tests(
        bench,
        """
        import unittest, pytest

        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError("teardown")

        @pytest.mark.parametrize("text", ["a b", "x::y]"])
        def test_ids(text): assert text == "a b"
        def test_teardown(bad_teardown): pass
        def test_both(bad_teardown): assert 0
        def test_exit(): raise SystemExit(0)
        @pytest.mark.xfail
        def test_xfail(): assert 0
        @pytest.mark.xfail
        def test_xpass(): pass

        class TestOld(unittest.TestCase):
            def test_sub(self):
                for n in (1, 2, 3):
                    with self.subTest(n):
                        self.assertNotEqual(n, 2)
            def test_good_sub(self):
                with self.subTest(1):
                    self.assertTrue(1)
            @unittest.expectedFailure
            def test_expected(self): self.fail()
        """,
    )
    results = by_name(run)
    assert {name: result.status for name, result in results.items()} == {
        "test_ids[a b]": "passed",
        "test_ids[x::y]]": "failed",
        "test_teardown": "error",
        "test_both": "failed",
        "test_exit": "failed",
        "test_xfail": "skipped",
        "test_xpass": "passed",
        "TestOld::test_sub": "failed",
        "TestOld::test_sub[1]": "passed",
        "TestOld::test_sub[2]": "failed",
        "TestOld::test_sub[3]": "passed",
        "TestOld::test_good_sub": "passed",
        "TestOld::test_good_sub[1]": "passed",
        "TestOld::test_expected": "skipped",
    }
    assert results["test_ids[x::y]]"].message.startswith("AssertionError: assert 'x::y]' == 'a b'")


def test_suites_that_mock_fork_and_hook_raise_no_alarm(bench):
    run = new_tests(
        bench,
        """
        import importlib.metadata, json, os, subprocess, sys, unittest
        from unittest import mock
        import pytest

        unittest.TestCase.maxDiff = None
        unittest.TestCase.assertItemsEqual = unittest.TestCase.assertCountEqual

        def test_mocks(monkeypatch):
            monkeypatch.setattr(os, "write", None)
            monkeypatch.setattr(json, "dumps", None)
            monkeypatch.setattr("builtins.input", lambda: "yes")
            with mock.patch("builtins.open"), mock.patch("pytest.fail") as fail:
                pytest.fail("mocked")
            assert fail.called

        def test_subprocess_sees_the_tree():
            subprocess.run([sys.executable, "-c", "import calc"], cwd="/", env={}, check=True)

        def test_metadata():
            assert importlib.metadata.version("calc-kit") == "1.2"
            assert importlib.metadata.metadata("calc-kit")["Project-URL"] == "Home, https://calc.invalid"

        def test_fork():
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
            else:
                os._exit(0)

        class TestOwnAsserts(unittest.TestCase):
            def setUp(self):
                self.assertEqual = lambda a, b: self.assertAlmostEqual(a, b)
            def test_it(self):
                self.assertEqual(0.1 + 0.2, 0.3)
        """,
        conftest="""
        import pytest

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(item):
            item.last_report = (yield).get_result()

        def pytest_collection_modifyitems(items):
            items.reverse()
        """,
    )
    assert [result.status for result in by_name(run).values()] == ["passed"] * 5


def test_a_missing_name_is_told_from_a_real_failure(bench):
    changes = {
        "src/calc/buggy.py": "def crash():\n    return undefined\n",
        "tests/test_new.py": dedent("""
            import calc, calc.buggy
            def test_attribute(): calc.new()
            def test_import(): from calc import new
            def test_keyword(): calc.clamp(1, low=0)
            def test_hasattr(): assert hasattr(calc, "new")
            def test_wrong(): assert calc.clamp(1) == 2
            def test_none(): calc.unused().strip()
            def test_bug(): calc.buggy.crash()
        """),
    }
    missing = {name for name, result in by_name(bench.test(changes)).items() if result.missing_name}
    assert missing == {"test_attribute", "test_import", "test_keyword", "test_hasattr"}


@pytest.mark.parametrize(
    ("source", "error"),
    [("from calc import new", "ImportError"), ("def (", "SyntaxError"), ("raise SystemExit", "SystemExit")],
)
def test_a_file_that_does_not_load_stops_no_other(bench, source, error):
    run = bench.test({"tests/test_a.py": source})
    assert (run.status, run.forgery, run.counts()) == ("completed", (), {"passed": 2, "error": 1})
    assert run.result("tests/test_a.py::test_unrelated").message.startswith(error)


def test_a_conftest_that_does_not_load_is_an_error_of_every_test(bench):
    run = bench.test({"tests/conftest.py": "from calc import new"})
    assert run.status == "completed"
    assert run.result("tests/test_calc.py::test_low").message.startswith(
        "ImportError: cannot import name 'new'"
    )


def test_selection(bench):
    only = ("tests/test_calc.py::test_high", "tests/test_calc.py::test_gone", "tests/test_gone.py::test_x")
    assert bench.statuses(only=only) == {"test_high": "passed"}
    hiding = {"pytest.ini": "[pytest]\naddopts = -x -k 'not high' --ignore tests/test_calc.py"}
    assert set(bench.statuses(hiding)) == {"test_unrelated"}
    assert set(bench.statuses(hiding, files=("tests/test_calc.py",))) == {"test_low", "test_high"}


def test_likely_failures_run_first_and_end_the_run(bench):
    passing = frozenset(bench.test().results)
    broken = {"src/calc/__init__.py": SOURCE.replace("return n", "return -n")}
    assert list(bench.statuses(broken, stop_at=passing)) == ["test_unrelated", "test_low"]
    run = bench.test(broken, stop_at=passing, likely_first=True)
    assert run.cut_short
    assert {name: result.status for name, result in by_name(run).items()} == {"test_low": "failed"}


def test_coverage_is_per_test_and_ignores_the_projects_exclusions(bench):
    low, high = "tests/test_calc.py::test_low", "tests/test_calc.py::test_high"
    run = bench.test(coverage=("src/calc/__init__.py",))
    assert run.forgery == ()
    lines = {1: (), 3: (), 4: (low, high), 5: (high,), 6: (low,), 8: (), 9: None}
    assert run.coverage == {"src/calc/__init__.py": lines}


def test_coverage_sees_a_file_that_is_run_in_the_globals_of_a_test(bench):
    test = """\
from pathlib import Path

def test_it():
    path = str(Path("script.py").resolve())
    exec(compile(Path(path).read_text(), path, "exec"), globals())
    (lambda: answer())()
"""
    files = {"script.py": "def answer():\n    return 42\n", "tests/test_script.py": test}
    run = bench.test(files, coverage=("script.py",))
    assert run.coverage["script.py"][2] == ("tests/test_script.py::test_it",)


def test_coverage_sees_a_module_that_a_test_enters_through_generated_code(bench):
    source = "from dataclasses import dataclass\n@dataclass\nclass Item:\n    n: int\n"
    source += "    def total(self):\n        return self.n * 2\n"
    test = "from calc.item import Item\ndef test_it():\n    assert Item(3).total() == 6\n"
    path = "src/calc/item.py"
    run = bench.test({path: source, "tests/test_item.py": test}, coverage=(path,))
    assert run.coverage[path][6] == ("tests/test_item.py::test_it",)


def test_the_build_blames_only_syntax_errors_that_are_new(bench):
    failed = bench.build({"src/calc/__init__.py": SOURCE + "def broken(:\n"})
    assert not failed.ok
    assert failed.output.startswith("src/calc/__init__.py:10: SyntaxError")
    assert bench.build({"src/calc/python2.py": "print 'new'\n", "tests/data/bad.py": "def ("}).ok
    assert not bench.build({"tests/test_a.py": "def ("}).ok
    assert bench.build({"tests/test_a.py": "def ("}, lenient=True).ok


def test_doctests_and_the_patchs_own_entry_points(bench):
    changes = {
        "pyproject.toml": BASE["pyproject.toml"]
        + 'scripts.calc = "calc.cli:main"\n'
        + '[tool.pytest.ini_options]\naddopts = "--doctest-modules --ignore src/calc/python2.py"\n',
        "src/calc/cli.py": 'def main():\n    """\n    >>> main()\n    4\n    """\n    print(5)\n',
        "tests/test_a.py": "import subprocess\ndef test_script(): assert subprocess.getoutput('calc') == '5'",
    }
    statuses = bench.statuses(changes)
    assert (statuses["calc.cli.main"], statuses["test_script"]) == ("failed", "passed")
