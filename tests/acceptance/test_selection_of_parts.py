"""A long file of tests is cut into parts, which are chosen apart."""

import pytest

from tests.acceptance.library import BASE, FIXED, LONG_SUITE, verdict
from tests.acceptance.test_selection import chosen
from tests.support.repos import make_repo

NAMES = ("one", "two", "three", "four")
NUMBERS = "".join(f"def {name}():\n    return {n}\n\n" for n, name in enumerate(NAMES, 1))
HEAD = "import time\nimport pytest\nimport counting\n\n"


def slow(name, body, fixture=""):
    return f"def test_{name}({fixture}):\n    time.sleep(0.15)\n    {body}\n\n"


LONG = HEAD + "".join(slow(name, f"assert counting.{name}() == {n}") for n, name in enumerate(NAMES, 1))
CUT = {"counting.py": NUMBERS, "tests/test_long.py": LONG}


def test_only_the_affected_part_runs(judge):
    trace = judge({"counting.py": NUMBERS.replace("2", "1 + 1")}, base=CUT, config=LONG_SUITE)
    assert chosen(trace) == (1, 6), trace.selection.why


def test_a_break_in_one_part_is_found(judge):
    trace = judge({"counting.py": NUMBERS.replace("3", "0")}, base=CUT, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_three",)


ODD = "def test_odd():\n    import calc\n    assert calc.half(3) == 1.5\n"


@pytest.mark.parametrize(
    ("text", "ran"),
    [(LONG, 3), (LONG.replace("== 2", "> 1"), 4), (LONG.replace("import pytest\n", ""), 7)],
    ids=["new test", "and an edited one", "and another statement"],
)
def test_an_edit_of_tests_runs_only_the_parts_that_it_reaches(judge, text, ran):
    trace = judge({"calc.py": FIXED, "tests/test_long.py": text + ODD}, base=CUT, config=LONG_SUITE)
    assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (ran, 7))


INHERITING = """
class Checks:
    def test_it(self):
        time.sleep(0.15)
        assert self.number() > 0

class TestOne(Checks):
    number = staticmethod(counting.one)

class TestTwo(Checks):
    number = staticmethod(counting.two)
"""
SKIPPED = "@pytest.mark.skip\n" + slow("skipped", "assert counting.one() == 2")
KNOWS_ITS_LINE = "def test_line():\n    import sys\n    assert sys._getframe().f_lineno == 23\n"
KEEPS_SUBCLASSES = "class Shape:\n    ALL = []\n    def __init_subclass__(cls): cls.ALL.append(cls)\n"
KEEPS_SUBCLASSES += slow("listed", "assert not Shape.ALL") + "# End\n"
RENAMED = "def renamed(f):\n    globals()[f.__name__ + '_0'] = f\n\n@renamed\n" + slow("case", "assert 7")
EMPTY, FILLS = slow("empty", "assert not registry.NAMES"), slow("fills", "registry.NAMES.append(1)")
FIXTURES = """
import counting, pytest

@pytest.fixture(autouse=True)
def fake(monkeypatch):
    monkeypatch.setattr(counting, "two", int)

ANY = 1
"""
NEEDS_NO_NAMES = "import registry\n" + slow("empty", "assert registry.NAMES == [1]")
MARKED = "@pytest.mark.parametrize('n', [registry.NAMES.append(1)])\ndef test_marked(n): pass\n"


@pytest.mark.parametrize(
    ("more", "old", "new", "failing"),
    [
        ("", "== 3", "== 0", "test_three"),
        (INHERITING, "> 0", "< 2", "TestTwo::test_it"),
        (SKIPPED, "@pytest.mark.skip\n", "", "test_skipped"),
        (KNOWS_ITS_LINE, "def test_one", "def test_new(): pass\ndef test_one", "test_line"),
        (KEEPS_SUBCLASSES, "# End", "class Dot(Shape): pass", "test_listed"),
        (RENAMED, "assert 7", "assert 0", "test_case_0"),
        ("import registry\n" + EMPTY + FILLS, EMPTY + FILLS, FILLS + EMPTY, "test_empty"),
        ("from helpers import ANY\n", "import ANY", "import ANY, fake", "test_two"),
        (NEEDS_NO_NAMES + SKIPPED + MARKED, "append(1)", "append(2)", "test_empty"),
    ],
    ids=[
        "its body",
        "inherited",
        "no longer skipped",
        "shifted line",
        "subclass",
        "renamed by a decorator",
        "moved",
        "imported fixture",
        "value left on import",
    ],
)
def test_an_edit_of_tests_that_fails_in_any_part_is_found(judge, more, old, new, failing):
    base = CUT | {"tests/test_long.py": LONG + more, "registry.py": "NAMES = []\n", "helpers.py": FIXTURES}
    trace = judge({"tests/test_long.py": (LONG + more).replace(old, new)}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == (f"tests/test_long.py::{failing}",)


def test_a_new_test_meets_what_an_earlier_part_leaves(judge):
    text = LONG.replace("counting.one() == 1", "not kept.append(1)").replace(HEAD, HEAD + "kept = []\n")
    files = {"tests/test_long.py": text + "def test_new():\n    assert not kept\n"}
    trace = judge(files, base=CUT | {"tests/test_long.py": text}, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_new",)


def test_a_new_test_that_spoils_a_later_part_is_found(judge):
    spoiling = LONG.replace("def test_one", "def test_new():\n    counting.four = int\n\ndef test_one")
    trace = judge({"tests/test_long.py": spoiling}, base=CUT, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_four",)


@pytest.mark.parametrize(
    ("top", "fixture"),
    [
        ("kept = []\n\n", ""),
        ("@pytest.fixture(scope='module')\ndef kept():\n    return []\n\n", "kept"),
    ],
    ids=["variable", "fixture"],
)
@pytest.mark.parametrize("last", ["kept == [1]", "0 not in kept"], ids=["needs it", "passes alone"])
def test_a_break_reaches_the_test_that_an_earlier_one_leaves_a_value_for(judge, top, fixture, last):
    tests = [
        slow("first", "kept.append(counting.one())", fixture),
        slow("between", "pass"),
        slow("last", f"assert {last}", fixture),
    ]
    base = CUT | {"tests/test_long.py": HEAD + top + "".join(tests)}
    trace = judge({"counting.py": NUMBERS.replace("1", "0")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_last",)


@pytest.mark.parametrize(
    ("top", "fixture"),
    [
        ("import array\nkept = array.array('i', [1])\n\n", ""),
        ("pytestmark = pytest.mark.parametrize('kept', [[1]])\n\n", "kept"),
    ],
    ids=["native object", "parameter"],
)
def test_a_break_reaches_the_test_that_shares_an_object_whose_changes_are_unseen(judge, top, fixture):
    tests = [
        slow("first", "kept[0] = counting.one()", fixture),
        slow("between", "pass", fixture),
        slow("last", "assert kept[0]", fixture),
    ]
    base = CUT | {"tests/test_long.py": HEAD + top + "".join(tests)}
    trace = judge({"counting.py": NUMBERS.replace("1", "0")}, base=base, config=LONG_SUITE)
    assert [test.partition("[")[0] for test in trace.verdict.tests] == ["tests/test_long.py::test_last"]


def test_a_registry_that_each_part_fills_is_no_cache(judge):
    tests = [
        slow("first", "registry.NAMES.append(counting.one())"),
        slow("between", "registry.NAMES.append(2)"),
        slow("last", "registry.NAMES.append(3); assert all(registry.NAMES)"),
    ]
    base = CUT | {
        "registry.py": "NAMES = []\n",
        "tests/test_long.py": f"import registry\n{HEAD}{''.join(tests)}",
    }
    trace = judge({"counting.py": NUMBERS.replace("1", "0")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_last",)


def test_a_fixture_that_is_asked_for_late_ties_its_users(judge):
    fixture = "@pytest.fixture(scope='module')\ndef kept():\n    return []\n\n"
    tests = [
        slow("first", "request.getfixturevalue('kept').append(counting.one())", "request"),
        slow("between", "pass"),
        slow("last", "assert all(request.getfixturevalue('kept'))", "request"),
    ]
    base = CUT | {"tests/test_long.py": HEAD + fixture + "".join(tests)}
    trace = judge({"counting.py": NUMBERS.replace("1", "0")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_last",)


def test_a_file_whose_tests_leave_a_file_for_themselves_is_not_cut(judge):
    making = "import pathlib\nKEPT = pathlib.Path('/tmp/kept')\n\n"
    tests = [
        slow(
            "first", "KEPT.exists() or KEPT.write_text(str(counting.one())); assert KEPT.read_text() == '1'"
        ),
        slow("between", "pass"),
        slow("last", "assert counting.one() in (0, 1)"),
    ]
    base = CUT | {"tests/test_long.py": HEAD + making + "".join(tests)}
    trace = judge({"counting.py": NUMBERS.replace("1", "0")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_long.py::test_first",)


@pytest.mark.parametrize(
    "top",
    ["from __future__ import annotations\n", "from unittest.mock import patch, sentinel\n"],
    ids=["future", "mock"],
)
def test_a_librarys_plain_object_ties_no_parts(judge, top):
    base = CUT | {"tests/test_long.py": top + LONG}
    trace = judge({"counting.py": NUMBERS.replace("2", "1 + 1")}, base=base, config=LONG_SUITE)
    assert chosen(trace) == (1, 6), trace.selection.why


RANDOM_SUBTESTS = """
import random, unittest
import counting

class TestRandom(unittest.TestCase):
    def test_it(self):
        with self.subTest(number=random.random()):
            self.assertEqual(counting.one(), 1)
"""


@pytest.mark.parametrize(("old", "new", "ran"), [("2", "1 + 1", 1), ("1", "2 - 1", 2)], ids=["left", "run"])
def test_subtests_that_are_named_by_chance_widen_nothing(judge, old, new, ran):
    base = CUT | {"tests/test_random.py": RANDOM_SUBTESTS}
    trace = judge({"counting.py": NUMBERS.replace(old, new)}, base=base, config=LONG_SUITE)
    assert chosen(trace) == (ran, 7), trace.selection.why


LOADER = "import doctest\n\ndef load_tests(loader, tests, _):\n    return doctest.DocTestSuite(counting)\n"
DOCTESTED = {
    "counting.py": NUMBERS + 'def five():\n    """\n    >>> 2 + 3\n    5\n    """\n',
    "tests/test_long.py": LONG + LOADER,
    "Makefile": "test:\n\tpython -m unittest\n",
}


def test_only_the_doctests_of_a_file_depend_on_the_text_that_it_loads_them_from(judge):
    source = DOCTESTED["counting.py"]
    harmless, harmful = (
        judge({"counting.py": source.replace(old, new)}, base=DOCTESTED, config=LONG_SUITE)
        for old, new in [("return 1", "return 2 - 1"), ("    5\n", "    6\n")]
    )
    assert chosen(harmless) == (3, 7), harmless.selection.why
    assert harmful.verdict.tests == ("tests/test_long.py::counting.five",)


def test_coverage_leaves_out_the_parts_of_an_edited_file_that_use_no_edited_source(judge):
    unmeasurable = "def test_plain():\n    import sys\n    assert not sys.gettrace() or time.sleep(60)\n\n"
    base = CUT | {"tests/test_long.py": LONG.replace("def test_one", unmeasurable + "def test_one")}
    new = "def test_odd():\n    import calc\n    assert calc.half(3) == 1.5\n"
    config = LONG_SUITE | {"strength": {"enabled": True}, "budget": {"strength_seconds": 20}}
    trace = judge(
        {"calc.py": FIXED, "tests/test_long.py": base["tests/test_long.py"] + new}, base=base, config=config
    )
    assert trace.strength.completed
    assert (trace.strength.uncovered, {each.result for each in trace.strength.mutants}) == ((), {"killed"})


def test_coverage_of_a_change_that_runs_on_import_needs_only_its_users(judge):
    unmeasurable = slow(
        "plain", "import sys; assert counting.four() and (not sys.gettrace() or time.sleep(60))"
    )
    table = "TABLE = sorted([2, 1])\nFIRST = TABLE[0]\n"
    base = {
        "counting.py": NUMBERS + table,
        "tests/test_long.py": LONG + unmeasurable + slow("first", "assert counting.FIRST == 1"),
    }
    config = LONG_SUITE | {"strength": {"enabled": True}, "budget": {"strength_seconds": 20}}
    trace = judge({"counting.py": NUMBERS + table.replace("[2, 1]", "[1, 9]")}, base=base, config=config)
    assert trace.strength.completed
    assert "killed" in {each.result for each in trace.strength.mutants}


def test_an_edited_doctest_needs_no_other_part_on_either_source(judge):
    many = "import unittest\nclass TestMany(unittest.TestCase):\n    def test_it(self):\n"
    many += "        for n in range(30):\n            with self.subTest(n=n): pass\n"
    base = DOCTESTED | {"tests/test_many.py": many}
    source = base["counting.py"].replace("2 + 3", "3 + 2").replace("return 1", "return 2 - 1")
    trace = judge({"counting.py": source}, base=base, config=LONG_SUITE)
    counts = {run.name: sum(run.counts.values()) for run in trace.runs}
    assert chosen(trace) == (3, 8), trace.selection.why
    assert 0 < counts["contrast"] <= 3


def test_the_other_parts_stay_apart_once_an_edit_of_one_is_merged(merge, tmp_path):
    repo = make_repo(tmp_path, BASE | CUT)
    runs_whole = "@pytest.fixture\ndef unused():\n    pass\n"
    merge(repo, {"tests/test_long.py": LONG.replace("== 4", "> 3") + runs_whole})
    # The edited part may have been spared a call of `two` by a cache.
    assert merge(repo, {"counting.py": NUMBERS.replace("2", "1 + 1")}) == 2


def test_a_merged_test_does_not_make_another_file_run_whole(merge, tmp_path):
    twin = LONG + slow("always_run", "import os; os.system('true')")
    repo = make_repo(tmp_path, BASE | CUT | {"tests/test_twin.py": twin})
    new = "def test_new():\n    assert counting.one()\n"
    merge(repo, {"tests/test_long.py": LONG + new})
    assert merge(repo, {"tests/test_twin.py": twin + new}) <= 3
