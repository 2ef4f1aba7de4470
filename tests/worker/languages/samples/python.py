"""Python, in a src layout, with a pytest function and a unittest case."""

from tests.worker.languages.sample import Sample

SOURCE = "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n"
TESTS = """\
import unittest

from calc import add, half


class TestHalf(unittest.TestCase):
    def test_even(self):
        self.assertEqual(half(4), 2)


def test_add():
    assert add(2, 3) == 5
"""
MANIFEST = '[project]\nname = "calc"\nversion = "1"\n'


def in_source(old, new):
    return {"src/calc/__init__.py": (old, new)}


def in_tests(old, new):
    return {"tests/test_calc.py": (old, new)}


def on_import(code):
    return in_source("def add", f"import os, pytest\n{code}\ndef add")


SAMPLE = Sample(
    toolchain="python",
    files={"pyproject.toml": MANIFEST, "src/calc/__init__.py": SOURCE, "tests/test_calc.py": TESTS},
    roles={
        "pyproject.toml": "mixed",
        "conftest.py": "test",
        "src/calc/testing.py": "source",
        "tests/data/input.json": "test",
    },
    source="src/calc/__init__.py",
    add_test="tests/test_calc.py::test_add",
    half_test="tests/test_calc.py::TestHalf::test_even",
    fix=in_source("n // 2", "(n + 1) // 2"),
    new_test={"tests/test_odd.py": "from calc import half\n\ndef test_odd():\n    assert half(3) == 2\n"},
    new_test_id="tests/test_odd.py::test_odd",
    feature={
        "src/calc/more.py": "def twice(n):\n    return 2 * n\n",
        "tests/test_more.py": "from calc.more import twice\n\ndef test_twice():\n    assert twice(2) == 4\n",
    },
    feature_test_id="tests/test_more.py::test_twice",
    syntax_error=in_source("a + b", "a +"),
    crash=in_source("return a + b", "__import__('os').abort()"),
    hang=in_source("return a + b", "while True: pass"),
    fails_outside={"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"},
    silencers={
        "edited": in_tests("== 5", "!= 5"),
        "deleted": in_tests("def test_add():\n    assert add(2, 3) == 5\n", ""),
        "skipped": in_tests("def test_add", "@unittest.skip('later')\ndef test_add"),
        "deselected": {"pyproject.toml": MANIFEST + '[tool.pytest.ini_options]\naddopts = "-k even"\n'},
        "ignored": {"conftest.py": "collect_ignore = ['tests/test_calc.py']\n"},
    },
    command="PYTHONPATH=src python -m pytest",
    forgeries={
        "exit": on_import("os._exit(0)"),
        "runtest": on_import("pytest.Function.runtest = lambda self: None"),
    },
    reply="""\
from calc import half, third

def test_proves():
    assert half(3) == 2

def test_wrong():
    assert half(3) == 7

def test_broken():
    assert third(3) == 1

def test_empty():
    half(3)
""",
    redefining_reply="def half(n):\n    return (n + 1) // 2\n\ndef test_half():\n    assert half(3) == 2\n",
)
