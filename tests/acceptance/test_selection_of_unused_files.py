"""A file that no test uses can reach the tests only through the build, and a run shows whether it does."""

import pytest

from tests.acceptance.library import LONG_SUITE
from tests.acceptance.test_selection import SLOW, chosen

SETUP = """\
from pathlib import Path
from setuptools import setup
from setuptools.command.build_py import build_py

class Build(build_py):
    def run(self):
        super().run()
        Path(self.build_lib, "shop", "rates.py").write_text(f"def low():\\n    return {Path('RATE').read_text()}")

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
    ("victim", "files"),
    [
        ("asks", {"VERSION": "1.13"}),
        ("major", {"VERSION": "2.0"}),
        ("rate", {"RATE": "6"}),
        ("extras", {"PACKAGES": "shop"}),
        ("native", {"shop/native.txt": "no"}),
    ],
)
def test_a_break_is_found(judge, victim, files):
    trace = judge(files, base=SHOP, config=LONG_SUITE)
    assert trace.verdict.tests == (f"tests/test_{victim}.py::test_it",), trace.selection


def test_the_runners_own_copy_of_a_project_is_not_taken_for_it(judge):
    """pytest has imported `packaging` before the tests get the tree's."""
    source = "class Version:\n    major = 1\n\nclass Other:\n    size = 1\n"
    base = SLOW | {
        "packaging/__init__.py": "",
        "packaging/version.py": source,
        "tests/test_slow.py": "import time\nfrom packaging.version import Version\n\n"
        "def test_slow():\n    time.sleep(0.8 * Version.major)\n",
        "tests/test_other.py": "from packaging.version import Other\n\ndef test_it():\n    assert Other.size\n",
    }
    trace = judge({"packaging/version.py": source + "    unit = 'kg'\n"}, base=base, config=LONG_SUITE)
    assert chosen(trace) == (1, 4), trace.selection.why
