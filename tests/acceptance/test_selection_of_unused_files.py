"""A file that no test uses can reach the tests only through the build, and a run shows whether it does."""

import pytest

from tests.acceptance.library import BASE, LONG_SUITE, verdict
from tests.acceptance.test_selection import SLOW, chosen
from tests.support.repos import make_repo

SETUP = """\
from pathlib import Path
from setuptools import setup
from setuptools.command.build_py import build_py

class Build(build_py):
    def run(self):
        super().run()
        text = f"def low():\\n    return {Path('RATE').read_text()}"
        Path(self.build_lib, "shop", "rates.py").write_text(text)

setup(
    name="shop",
    version=Path("VERSION").read_text(),
    packages=Path("PACKAGES").read_text().split(),
    py_modules=["calc"],
    cmdclass={"build_py": Build},
)
"""
SHOP = SLOW | {
    "pytest.ini": "[pytest]\n",
    "setup.py": SETUP,
    "VERSION": "1.0",
    "RATE": "5",
    "PACKAGES": "shop shop.extras",
    "noxfile.py": "PARALLEL = False\n",
    "tools/release.py": "DRY = True\n",
    "shop/__init__.py": "",
    "shop/extras/__init__.py": "",
    "shop/about.py": "from importlib.metadata import version\n\nMAJOR = version('shop')[0]\n",
    "shop/native.txt": "ok",
    **{
        f"tests/test_{name}.py": f"{head}\n\ndef test_it():\n    {body}\n"
        for name, (head, body) in {
            "asks": ("from importlib.metadata import version", "assert version('shop') != '1.13'"),
            "major": ("from shop.about import MAJOR", "assert MAJOR == '1'"),
            "rate": ("from shop.rates import low", "assert low() == 5"),
            "extras": ("", "__import__('shop.ext' + 'ras'[:])"),
            "native": (
                "import ctypes, os\nLIBC = ctypes.CDLL(None)",
                "assert os.read(LIBC.open(b'shop/native.txt', 0), 9) == b'ok'",
            ),
        }.items()
    },
}


def victim(head, body, arguments=""):
    return {"tests/test_victim.py": f"{head}\n\ndef test_it({arguments}):\n    {body}\n"}


def assert_found(judge, files, base, name="victim"):
    trace = judge(files, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == (f"tests/test_{name}.py::test_it",), trace.selection


@pytest.mark.parametrize(
    "files",
    [
        {"VERSION": "1.1"},
        {"noxfile.py": "PARALLEL = True\n"},
        {"tools/release.py": "DRY = False\n"},
        {"setup.py": SETUP.replace('name="shop"', 'name="shop", author="The shop"')},
    ],
    ids=lambda files: next(iter(files)),
)
def test_few_tests_run(judge, files):
    trace = judge(files, base=SHOP, config=LONG_SUITE)
    ran, of = chosen(trace)
    assert trace.verdict.outcome != "rejected"
    assert ran <= 2 < of, trace.selection.why
    assert all(sum(run.counts.values()) <= 2 for run in trace.runs if run.name not in ("baseline", "map"))


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("asks", {"VERSION": "1.13"}),
        ("major", {"VERSION": "2.0"}),
        ("rate", {"RATE": "6"}),
        ("extras", {"PACKAGES": "shop"}),
        ("native", {"shop/native.txt": "no"}),
    ],
)
def test_a_break_is_found(judge, name, files):
    assert_found(judge, files, SHOP, name)


def test_a_product_is_digested_after_a_conftest_changes_the_folder(judge):
    conftest = "import os\n\nos.chdir(os.path.dirname(__file__))\n"
    base = SHOP | {"tests/conftest.py": conftest, "tests/test_native.py": None}
    assert_found(judge, {"RATE": "6"}, base, "rate")


EXTENSION = """\
#include <Python.h>

static PyObject *factor(PyObject *self, PyObject *unused) { return PyLong_FromLong(FACTOR); }
static PyMethodDef methods[] = {{"factor", factor, METH_NOARGS, NULL}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_conversion", NULL, -1, methods};
PyMODINIT_FUNC PyInit__conversion(void) { return PyModule_Create(&module); }
"""
COMPILING = """\
from setuptools import Extension, setup

native = Extension("shop._conversion", ["shop/conversion.c"], define_macros=[("FACTOR", "12")])
setup(name="shop", version="1.0", packages=["shop"], py_modules=["calc"], ext_modules=[native])
"""


@pytest.mark.slow
def test_a_macro_for_an_extension_reaches_its_users(judge):
    base = SLOW | {"setup.py": COMPILING, "shop/__init__.py": "", "shop/conversion.c": EXTENSION}
    base |= victim("from shop._conversion import factor", "assert factor() == 12")
    assert_found(judge, {"setup.py": COMPILING.replace('"12"', '"13"')}, base)


@pytest.mark.parametrize("path", ["shop/words.dat", "tools/hook.py"])
def test_a_test_that_only_asks_for_a_files_size(judge, path):
    base = SLOW | {path: "# some content\n"} | victim("import os", f"assert os.path.getsize({path!r}) > 5")
    assert_found(judge, {path: "#\n"}, base)


def test_an_example_that_pytester_copies(judge):
    example = "def test_example():\n    assert 1 + 1 == 2\n"
    base = SLOW | {
        "pytest.ini": "[pytest]\ntestpaths = tests\naddopts = -p pytester\npytester_example_dir = samples\n",
        "samples/usage.py": example,
    }
    body = "pytester.runpytest(pytester.copy_example('usage.py')).assert_outcomes(passed=1)"
    base |= victim("", body, "pytester")
    assert_found(judge, {"samples/usage.py": example.replace("== 2", "== 3")}, base)


UNPARSED = SLOW | {
    "shop/__init__.py": "",
    "shop/report.py": "def total():\n    print 'it'\n    return 3\n",
}


def test_a_mended_syntax_error_in_a_late_module_is_proven(judge):
    base = UNPARSED | victim("", "from shop.report import total; assert total() == 3")
    files = {"shop/report.py": "def total():\n    return 3\n"}
    assert verdict(judge(files, base=base, config=LONG_SUITE)) == ("verified", "fail_to_pass")


def test_a_late_module_that_starts_to_compile_replaces_its_fallback(judge):
    front = "def total():\n    try:\n        from shop import report\n    except SyntaxError:\n"
    base = UNPARSED | {"shop/front.py": front + "        return 3\n    return report.total()\n"}
    base |= victim("from shop.front import total", "assert total() == 3")
    assert_found(judge, {"shop/report.py": "def total():\n    return 4\n"}, base)


STAMPING = """\
import time
from pathlib import Path
from setuptools import setup
from setuptools.command.build_py import build_py

class Build(build_py):
    def run(self):
        super().run()
        Path(self.build_lib, "shop", "_build_info.py").write_text(f"BUILT = {time.time()}")

setup(name="shop", version="1.0", packages=["shop"], py_modules=["calc"], cmdclass={"build_py": Build})
"""


def test_a_time_stamp_from_the_build_does_not_make_every_test_run(merge, tmp_path):
    """No test imports the stamp, and each new base builds its wheel again."""
    rules = "class Rule:\n    limit = 6\n"
    base = BASE | SLOW | {"setup.py": STAMPING, "shop/__init__.py": "", "shop/rules.py": rules}
    repo = make_repo(tmp_path, base | victim("from shop.rules import Rule", "assert Rule.limit"))
    assert [merge(repo, {"shop/rules.py": rules.replace("6", limit)}) for limit in "78"] == [1, 1]
