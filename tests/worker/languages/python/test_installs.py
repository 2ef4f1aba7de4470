"""The tests see what the project's own backend and test command would give them."""

from textwrap import dedent

import pytest

from patchwall_core.results import OUTSIDE
from patchwall_worker.sandbox.protocol import TOOLS

pytestmark = pytest.mark.slow

PROJECT = '[project]\nname = "calc"\nversion = "1"\n'
SOURCE = "def double(n):\n    return 2 * n\n\ndef main():\n    print(4)\n"
TEST = "import calc\ndef test_double():\n    assert calc.double(2) == 4\n"
SETUPTOOLS = PROJECT + 'readme = "README.md"\nscripts.calc = "calc:main"\n'
BASE = {
    "pyproject.toml": SETUPTOOLS + '[tool.setuptools]\npackages = ["calc"]\npackage-dir = {"" = "src"}\n',
    "README.md": "Calc\n",
    "src/calc/__init__.py": SOURCE,
    "tests/test_calc.py": TEST,
}
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "flit_core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
    "pdm-backend": "pdm.backend",
}


def built_by(name):
    return f'{PROJECT}[build-system]\nrequires = ["{name}"]\nbuild-backend = "{BACKENDS[name]}"\n'


@pytest.fixture(scope="module")
def bench(bench_for):
    with bench_for(BASE) as opened:
        yield opened


def built_a_wheel(bench, changes):
    outcome = bench.build(changes)
    assert outcome.ok, outcome.output
    return outcome.seconds > 0 and b"as the base" not in outcome.report


@pytest.mark.parametrize("backend", BACKENDS)
def test_editing_modules_and_adding_tests_builds_no_wheel(bench_for, backend):
    files = {
        "pyproject.toml": built_by(backend).replace("[build", 'description = "Calc"\n[build'),
        "calc/__init__.py": SOURCE,
        "tests/test_calc.py": TEST,
    }
    with bench_for(files) as bench:
        assert not built_a_wheel(bench, {"calc/__init__.py": SOURCE + "x = 1", "tests/test_new.py": TEST})
        assert built_a_wheel(bench, {"calc/new.py": ""})
        assert not bench.build({"pyproject.toml": files["pyproject.toml"].replace('"1"', '"one"')}).ok


@pytest.mark.parametrize(
    "changes",
    [
        {"README.md": b"\xff"},
        {"pyproject.toml": None},
        {"src/calc/__init__.py": None},
        {"setup.py": "raise SystemExit(1)"},
        {"pyproject.toml": BASE["pyproject.toml"] + '[build-system]\nrequires = ["setuptools", "absent"]'},
    ],
)
def test_a_tree_that_does_not_install_fails_its_build(bench, changes):
    failed = bench.build(changes)
    assert not failed.ok
    assert "could not build the project's wheel" in failed.output


def test_a_base_that_gives_no_wheel_is_tested_bare_with_its_name_and_version(bench_for):
    test = TEST + "import importlib.metadata as m\ndef test_version(): assert m.version('calc') == '1'"
    with bench_for(BASE | {"setup.py": "raise SystemExit(1)", "tests/test_calc.py": test}) as bench:
        assert set(bench.statuses({"src/calc/new.py": ""}).values()) == {"passed"}


def test_metadata_and_scripts_follow_the_patch(bench):
    changes = {
        "pyproject.toml": BASE["pyproject.toml"].replace('"1"', '"2"').replace(":main", ":other"),
        "src/calc/__init__.py": SOURCE + "def other(): print(5)",
        "tests/test_calc.py": dedent("""
            import importlib.metadata, subprocess
            def test_it():
                assert (importlib.metadata.version("calc"), subprocess.getoutput("calc")) == ("2", "5")
        """),
    }
    assert bench.statuses(changes) == {"test_it": "passed"}


HOOK = dedent("""
    import pathlib, subprocess, sys
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class Hook(BuildHookInterface):
        def initialize(self, version, build_data):
            parts = [pathlib.Path("rate.txt").read_text(), subprocess.getoutput("cat *.dat")]
            parts.append(subprocess.check_output([sys.executable, "-c", "import calc.spec"], text=True))
            parts.append(str(len(list(pathlib.Path("calc").glob("*.py")))))
            pathlib.Path("calc/made.py").write_text(f"MADE = {''.join(parts).replace(chr(10), '')}")
            pathlib.Path("calc/stamp.py").write_text("BUILT = True")
""")
GENERATING = {
    "pyproject.toml": built_by("hatchling") + "[tool.hatch.build.hooks.custom]\n",
    "hatch_build.py": HOOK,
    "rate.txt": "1",
    "a.dat": "2",
    "calc/__init__.py": "",
    "calc/spec.py": "print(3)",
    "calc/stamp.py": "BUILT = False",
    "tests/test_made.py": "from calc import made, stamp\ndef test_made(): assert 0, (made.MADE, stamp.BUILT)",
}


def test_generated_files_follow_every_input_and_stay_with_their_repository(bench_for):
    def made(bench, changes=None):
        return bench.test(changes).result("tests/test_made.py::test_made").message.split("\n")[0]

    with bench_for(GENERATING) as bench:
        assert made(bench) == made(bench, {"calc/__init__.py": "x = 1"}) == "AssertionError: (1233, True)"
        assert "7233" in made(bench, {"rate.txt": "7"})
        assert "1733" in made(bench, {"a.dat": "7"})
        assert "1273" in made(bench, {"calc/spec.py": "print(7)"})
        assert "1234" in made(bench, {"calc/new.py": ""})
    with bench_for(GENERATING | {"rate.txt": "9"}) as other:
        assert "9233" in made(other)


READS_DATA = "import pathlib\npathlib.Path(__file__).with_name('rates.json').read_text()\n"
UNSHIPPED = {
    "the folder src": {"tests/test_calc.py": TEST.replace("import calc", "from src import calc")},
    "a module in the root": {"extra.py": "", "src/calc/__init__.py": f"import extra\n{SOURCE}"},
    "a subpackage": {"src/calc/sub/__init__.py": "", "src/calc/__init__.py": f"from . import sub\n{SOURCE}"},
    "data": {"src/calc/rates.json": "{}", "src/calc/__init__.py": READS_DATA + SOURCE},
}


@pytest.mark.parametrize("what", UNSHIPPED)
def test_what_the_wheel_does_not_ship_is_out_of_reach(bench, what):
    assert list(bench.test(UNSHIPPED[what]).unloaded) == ["tests/test_calc.py::"]
    opened = {"pytest.ini": "[pytest]\npythonpath = . src"}
    assert bench.statuses(UNSHIPPED[what] | opened) == {"test_double": "passed"}


@pytest.mark.parametrize(
    "sign",
    [
        {"Makefile": "test:\n\tpython -m pytest"},
        {"conftest.py": ""},
        {"tests/util.py": "", "tests/test_other.py": "from tests import util"},
    ],
)
def test_a_project_that_imports_from_its_root_still_can(bench_for, sign):
    with bench_for(BASE | sign) as bench:
        assert bench.statuses(UNSHIPPED["a module in the root"]) == {"test_double": "passed"}


def test_a_variable_with_a_folders_name_is_no_sign_of_such_an_import(bench_for):
    with bench_for(BASE | {"tests/test_other.py": "import os as src\nseparator = src.sep\n"}) as bench:
        assert list(bench.test(UNSHIPPED["a module in the root"]).unloaded) == ["tests/test_calc.py::"]


CASE = "import unittest, calc\nclass Calc(unittest.TestCase):\n    def test_it(self): self.assertTrue(1)\n"
LOADING = CASE + dedent("""
    import doctest
    class Row(unittest.TestCase):
        def test_row(self): self.assertEqual(self.n, 1)

    def load_tests(loader, found, pattern):
        rows = [Row("test_row"), Row("test_row")]
        rows[0].n, rows[1].n = 1, 2
        return unittest.TestSuite([loader.loadTestsFromTestCase(Calc), doctest.DocTestSuite(calc), *rows])
""")
UNITTEST = {
    "calc.py": '"""\n>>> 1\n2\n"""',
    "tests.py": CASE,
    "test_loading.py": LOADING,
    "more_tests.py": CASE,
    "testing/__init__.py": dedent("""
        import os, unittest
        def load_tests(loader, found, pattern):
            found.addTests([loader.discover(os.path.dirname(__file__)), unittest.FunctionTestCase(list)])
            return found
    """),
    "testing/test_inner.py": CASE,
}


def test_a_unittest_suite_runs_as_unittest_would_find_it(bench_for):
    with bench_for(UNITTEST) as bench:
        run = bench.test()
        assert (run.forgery, run.unloaded) == ((), {})
        assert {test_id: result.status for test_id, result in run.results.items()} == {
            "tests.py::Calc::test_it": "passed",
            "test_loading.py::Calc::test_it": "passed",
            "test_loading.py::calc": "failed",
            "test_loading.py::Row.test_row": "passed",
            "test_loading.py::Row.test_row[2]": "failed",
            "testing/__init__.py::list": "passed",
            "testing/test_inner.py::Calc::test_it": "passed",
        }
        assert bench.project.toolchain.uncollected(bench.base, run) == ["more_tests.py"]


def test_a_pytest_suite_runs_as_pytest_would_find_it(bench_for):
    with bench_for(UNITTEST | {"pytest.ini": ""}) as bench:
        run = bench.test()
        assert "test_loading.py::calc" not in run.results
        assert bench.project.toolchain.uncollected(bench.base, run) == ["more_tests.py", "tests.py"]


@pytest.mark.parametrize("version", ["", "==2.12.1"])
def test_a_plain_run_keeps_the_coverage_gate(bench_for, version):
    files = {
        "calc.py": "def double(n):\n    return 2 * n\n",
        "tests/test_calc.py": TEST,
        "requirements.txt": f"pytest-cov{version}",
        "pytest.ini": "[pytest]\naddopts = --cov=. --cov-fail-under=100",
    }
    with bench_for(files) as bench:
        assert bench.statuses(plain=True) == bench.statuses({"calc.py": SOURCE}) == {"test_double": "passed"}
        assert "coverage" in bench.test({"calc.py": SOURCE}, plain=True).result(OUTSIDE).message


LOCAL_WHEEL = """
import os, zipfile
os.makedirs("/tmp/wheels")
with zipfile.ZipFile("/tmp/wheels/local-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("local-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: local\\nVersion: 1")
    wheel.writestr("local-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
    wheel.writestr("local-1.dist-info/RECORD", "")
if settings := os.environ.get("UV_TOML"):
    os.makedirs(folder := os.path.expanduser("~/.config/uv"))
    open(f"{folder}/uv.toml", "w").write(settings)
from patchwall_python.installer import Venv
raise SystemExit(not Venv("/tmp/venv", "python3").install(["local"]))
"""


def run_tool(bench, code, variables):
    """Unlike the set-up, it has no network, so an attempt to reach an index fails."""
    bench.build()
    return bench.shell.run(["python3", "-c", code], variables={"PYTHONPATH": TOOLS, **variables})


@pytest.mark.parametrize(
    "variables",
    [
        {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/tmp/wheels"},
        {"UV_TOML": 'no-index = true\nfind-links = ["/tmp/wheels"]'},
    ],
    ids=["pip", "uv"],
)
def test_packages_come_from_where_the_host_says(bench, variables):
    outcome = run_tool(bench, LOCAL_WHEEL, variables)
    assert outcome.ok, outcome.output


def test_downloads_of_a_python_can_be_switched_off(bench):
    code = "from patchwall_python.interpreters import find_python; find_python(['3.9'], 'It')"
    said = run_tool(bench, code, {"PATCHWALL_RUNTIME_DOWNLOADS": "off"}).output.splitlines()
    assert len(said) == 2
    assert "PATCHWALL_RUNTIME_DOWNLOADS is off" in said[0]
    assert "environment.image" in said[1]
