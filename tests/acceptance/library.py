"""A tiny library with a bug in `half`, and the pieces of patches to it."""

import uuid

SOURCE = """\
LIMIT = 10


def half(n):
    return n // 2


def double(n):
    return n * 2


def clamp(n):
    return min(n, LIMIT)
"""
TESTS = """\
import pytest
from calc import double, half


def test_half():
    assert half(4) == 2


def test_double():
    assert double(3) == 6
"""
BASE = {"calc.py": SOURCE, "tests/test_calc.py": TESTS, "pytest.ini": "[pytest]\n"}

FIXED = SOURCE.replace("n // 2", "n / 2")
BROKEN = FIXED.replace("n * 2", "n * 3")
PROOF = {"tests/test_odd.py": "from calc import half\n\n\ndef test_odd():\n    assert half(3) == 1.5\n"}
FIX = {"calc.py": FIXED} | PROOF
REGRESSION = {"calc.py": BROKEN} | PROOF
DOUBLE = "tests/test_calc.py::test_double"
LONG_SUITE = {"test": {"long_suite_seconds": 0}}


def never_built():
    """A file that makes a tree new, since kept builds outlast a run of the tests."""
    return {"NOTES.md": uuid.uuid4().hex}


def verdict(trace):
    return trace.verdict.outcome, trace.verdict.reason


def record(trace, name):
    [found] = [test for test in trace.tests if test.id.endswith(name)]
    return found


def notes(trace):
    return {note.kind for note in trace.verdict.attention}
