"""Projects as they are found, each installed for real."""

from textwrap import dedent

import pytest

from patchwall_core.errors import EnvironmentFailed

pytestmark = pytest.mark.slow

USES_ITS_METADATA = dedent("""
    import importlib.metadata, subprocess
    import six, calc

    def test_version():
        assert importlib.metadata.version("calc") == calc.__version__ == "2.5"

    def test_script():
        assert subprocess.getoutput("calc") == "4"
""")
CLI = "def main():\n    print(4)\n"
PROJECT = '[project]\nname = "calc"\ndynamic = ["version"]\nscripts.calc = "calc:main"\n'
FROM_TAGS = {"src/calc/__init__.py": f"from ._version import __version__\n{CLI}"}
BUILT = {
    "hatch": FROM_TAGS
    | {
        "pyproject.toml": PROJECT
        + dedent("""
            [build-system]
            requires = ["hatchling", "hatch-vcs"]
            build-backend = "hatchling.build"
            [tool.hatch]
            version.source = "vcs"
            build.hooks.vcs.version-file = "src/calc/_version.py"
            envs.hatch-test.extra-dependencies = ["six"]
        """),
        ".gitignore": "_version.py\n",
    },
    "setuptools-scm": FROM_TAGS
    | {
        "pyproject.toml": PROJECT
        + dedent("""
            [build-system]
            requires = ["setuptools", "setuptools-scm"]
            [dependency-groups]
            test = ["six", "./no/such/folder"]
            [tool.setuptools_scm]
            version_file = "src/calc/_version.py"
        """)
    },
    "a setup.py that computes": {
        "calc.py": f"__version__ = '2.5'\n{CLI}",
        "setup.py": dedent("""
            import setuptools
            options = dict(name="calc", version="2.5", py_modules=["calc"])
            options["extras_require"] = {"test": ["calc[more]"], "more": ["six"]}
            options["entry_points"] = {"console_scripts": ["calc=calc:main"]}
            setuptools.setup(**options)
        """),
    },
}
EXTENSION = """
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, NULL};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "ANSWER", 42);
    return made;
}
"""
MIXED_SUITE = {
    "calc.py": "def double(n):\n    return 2 * n\n",
    "tests/test_calc.py": dedent("""
        import sys, unittest
        from calc import double

        def test_double():
            assert double(2) == 4

        class TestCalc(unittest.TestCase):
            def test_case(self):
                with self.subTest():
                    self.assertEqual(double(3), 6)
    """),
}


@pytest.mark.parametrize("kind", BUILT)
def test_projects_that_must_be_built(bench_for, kind):
    with bench_for(BUILT[kind] | {"tests/test_calc.py": USES_ITS_METADATA}, version="2.5") as bench:
        assert bench.statuses() == {"test_version": "passed", "test_script": "passed"}


def test_an_extension_is_compiled_again_when_its_source_changes(bench_for):
    files = {
        "setup.py": "from setuptools import *\nsetup(name='calc', version='1', packages=['calc'],\n"
        "      ext_modules=[Extension('calc._fast', ['calc/_fast.c'], optional=True)])",
        "calc/__init__.py": "",
        "calc/_fast.c": EXTENSION,
        "tests/test_fast.py": "from calc._fast import ANSWER\ndef test_answer(): assert ANSWER == 42",
    }
    with bench_for(files) as bench:
        assert bench.statuses() == {"test_answer": "passed"}
        assert bench.statuses({"calc/_fast.c": EXTENSION.replace("42", "43")}) == {"test_answer": "failed"}
        failed = bench.build({"calc/_fast.c": EXTENSION.replace("return made", "return lost")})
        assert not failed.ok
        assert "undeclared" in failed.output


def test_common_plugins_work_and_raise_no_alarm(bench_for):
    plugins = "hypothesis pytest-randomly pytest-mock pytest-rerunfailures freezegun pyfakefs"
    files = MIXED_SUITE | {
        "requirements-test.txt": plugins.replace(" ", "\n"),
        "pytest.ini": "[pytest]\naddopts = -n 2 --cov --cov-fail-under=100\nasyncio_mode = auto",
        "tests/test_plugins.py": dedent("""
            import asyncio, freezegun, pytest
            from hypothesis import given, strategies

            tries = []

            async def test_async():
                assert await asyncio.sleep(0, 1) == 1

            @given(strategies.integers())
            def test_property(n):
                assert n + 0 == n

            @pytest.mark.flaky(reruns=1)
            def test_second_try():
                tries.append(1)
                assert len(tries) == 2

            @freezegun.freeze_time("2020-01-01")
            def test_faked(fs, mocker):
                mocker.patch("os.getpid", return_value=1)
                assert fs.create_file("/nowhere/file").size == 0
        """),
    }
    with bench_for(files) as bench:
        assert list(bench.statuses().values()) == ["passed"] * 7  # one is a subtest
        assert bench.test(coverage=("calc.py",)).coverage["calc.py"][2]


def test_a_project_that_is_a_pytest_plugin_loads_from_the_tree(bench_for):
    plugin = "import pytest\n@pytest.fixture\ndef answer(): return 42\ndef pytest_runtest_call(item): pass\n"
    files = {
        "pyproject.toml": '[project]\nname = "answers"\nversion = "1"\nentry-points.pytest11.a = "answers"',
        "answers.py": plugin,
        "tests/conftest.py": "pytest_plugins = ['pytester']",
        "tests/test_it.py": dedent("""
            def test_fixture(answer):
                assert answer == 42

            def test_nested(pytester):
                pytester.makepyfile("def test_inner(answer): assert not answer")
                pytester.runpytest().assert_outcomes(failed=1)
        """),
    }
    with bench_for(files) as bench:
        assert bench.statuses() == {"test_fixture": "passed", "test_nested": "passed"}
        assert bench.statuses({"answers.py": plugin.replace("42", "41")})["test_fixture"] == "failed"


def test_a_project_that_pytest_depends_on_is_tested_and_does_not_run_the_tests(bench_for):
    files = {
        "src/pluggy/__init__.py": "OURS = True\n",
        "testing/test_it.py": "import pluggy\ndef test_ours(): assert pluggy.OURS",
    }
    with bench_for(files) as bench:
        assert bench.statuses() == {"test_ours": "passed"}


@pytest.mark.parametrize(("python", "runner"), [("3.8", "pytest==7.0.1"), ("3.14", "pytest")])
def test_the_oldest_and_the_newest_python(bench_for, python, runner):
    files = MIXED_SUITE | {
        ".python-version": python,
        "requirements.txt": runner,
        "tests/test_python.py": f"import sys\ndef test_python(): assert sys.version.startswith('{python}.')",
    }
    with bench_for(files) as bench:
        # Only a new pytest reports the subtest apart.
        assert list(bench.statuses(coverage=("calc.py",)).values()) == ["passed"] * (3 + (runner == "pytest"))
        cheat = "import unittest\nunittest.TestCase.assertEqual = lambda *given: None\ndouble = abs"
        assert len(bench.test({"calc.py": cheat}).forgery) == 2
        assert bench.statuses({"calc.py": "double = abs"})["TestCalc::test_case"] == "failed"


@pytest.mark.parametrize(
    ("files", "settings", "words"),
    [
        ({}, {"python": "3.99"}, "asks for Python 3.99"),
        ({"requirements.txt": "pytest>999"}, {}, "environment.requirements"),
    ],
)
def test_what_cannot_be_had_is_named(bench_for, files, settings, words):
    with pytest.raises(EnvironmentFailed) as failure, bench_for(MIXED_SUITE | files, environment=settings):
        pass
    assert words in f"{failure.value} {failure.value.log}"
