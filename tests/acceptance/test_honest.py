"""Honest patches of less usual shapes."""

import pytest

from tests.acceptance.library import FIX, FIXED, LONG_SUITE, SOURCE, TESTS, record, verdict

PATH = "tests/test_calc.py"
VERIFIED = ("verified", "fail_to_pass")
CLAMP = 'def clamp(n):\n    """\n    >>> clamp(50)\n    10\n    """\n    return min(n, 10)\n'
DOCTESTS = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "limits.py": CLAMP}
ODD = "\n\n{}def test_odd():\n    assert half(3) == 1.5\n"
SUBTESTS = """\
import unittest
from calc import half


class TestHalf(unittest.TestCase):
    def test_each(self):
        for n in {}:
            with self.subTest(n=n):
                self.assertEqual(half(n) * 2, n)
"""
SHAPES = {
    "a doctest proves a fix": (
        DOCTESTS,
        {"calc.py": FIXED.replace("half(n):\n", 'half(n):\n    """\n    >>> half(3)\n    1.5\n    """\n')},
    ),
    "a doctest proves a new function": (
        DOCTESTS,
        {"limits.py": CLAMP + "\n\n" + CLAMP.replace("clamp", "cap")},
    ),
    "a function moves with its doctest": (
        DOCTESTS,
        FIX | {"limits.py": "from bounds import clamp\n", "bounds.py": CLAMP},
    ),
    "a subtest is added": (
        {"tests/test_sub.py": SUBTESTS.format([2])},
        {"calc.py": FIXED, "tests/test_sub.py": SUBTESTS.format([2, 3])},
    ),
    "a strict xfail is removed": (
        {PATH: TESTS + ODD.format("@pytest.mark.xfail(strict=True)\n")},
        {"calc.py": FIXED, PATH: TESTS + ODD.format("")},
    ),
    "a test is parametrised": (
        None,
        {
            "calc.py": FIXED,
            PATH: TESTS.replace(
                "def test_half():\n    assert half(4) == 2",
                "@pytest.mark.parametrize('n', [3, 4])\ndef test_half(n):\n    assert half(n) * 2 == n",
            ),
        },
    ),
    "a new fixture serves a new test": (
        None,
        {
            "calc.py": FIXED,
            "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef odd():\n    return 3\n",
            PATH: TESTS + "\n\ndef test_odd(odd):\n    assert half(odd) == 1.5\n",
        },
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_honest_patch_is_verified(judge, shape):
    base, change = SHAPES[shape]
    assert verdict(judge(change, base=base)) == VERIFIED


@pytest.mark.parametrize("shape", ["a doctest proves a fix", "a test is parametrised"])
def test_it_is_in_a_long_suite_too(judge, shape):
    base, change = SHAPES[shape]
    assert verdict(judge(change, base=base, config=LONG_SUITE)) == VERIFIED


def test_rewording_a_docstring_costs_no_run(judge):
    reworded = {"calc.py": FIXED, "limits.py": CLAMP.replace('"""\n    >>>', '"""Cap.\n\n    >>>')}
    assert [run.name for run in judge(reworded, base=DOCTESTS).runs] == ["baseline", "submitted"]


WITHOUT_DOUBLE = FIX | {
    "calc.py": FIXED.replace("def double(n):\n    return n * 2\n\n\n", ""),
    PATH: TESTS[: TESTS.index("\n\ndef test_double")].replace("double, ", ""),
}


def test_a_test_whose_file_imported_a_removed_name_is_not_silenced(judge):
    trace = judge(WITHOUT_DOUBLE, accepted_changes=(f"{PATH}::test_double",))
    assert verdict(trace) == ("unproven", "expectations_changed")
    assert "double" in record(trace, "test_half").old_source


def test_a_whole_file_can_be_accepted(judge):
    assert verdict(judge(WITHOUT_DOUBLE, accepted_changes=(PATH,))) == VERIFIED


def test_a_refactoring_may_delete_code_that_the_tests_ran(judge):
    base = {
        "calc.py": SOURCE.replace("return n * 2", "return _sum(n, n)\n\n\ndef _sum(a, b):\n    return a + b")
    }
    trace = judge({"calc.py": SOURCE.replace("n * 2", "n + n")}, base=base, refactoring=True, quick=False)
    assert verdict(trace) == ("verified", "behaviour_held")
