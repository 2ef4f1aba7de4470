import pytest

from patchwall_core.config import Config
from patchwall_core.results import TestResult
from patchwall_core.tree import Tree
from patchwall_worker.observing.lineup import follow
from patchwall_worker.observing.spellings import Spellings
from patchwall_worker.project import Project

TREE = Tree.of(
    {"tests/forms/tests.py": 'class Fields:\n    def test_max(self):\n        """Longer text is cut."""\n'}
)
PROJECT = Project(TREE, Config(toolchain="python"))


def results(ids):
    """`id=digest` gives a case its parameters."""
    pairs = (each.partition("=") for each in ids.split())
    return {test_id: TestResult(status="passed", parameters=digest) for test_id, _, digest in pairs}


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a::t[0]=x a::t[1]=y", "a::t[0]=w a::t[1]=x a::t[2]=y", ["a::t[1]", "a::t[2]"]),
        ("a::t[0]=x a::t[1]=y", "a::t[0]=y", [None, "a::t[0]"]),
        ("a::t[3f9] a::t[c01]", "a::t[77a] a::t[be2]", ["a::t[77a]", "a::t[be2]"]),
        ("a::t[3f9] a::t[c01]", "a::t[77a]", [None, None]),
        ("a::t a::u", "b::C::t a::v", ["b::C::t", None]),
        ("[v1]/a::t", "[v1]/b::u", [None]),
    ],
    ids=["shifted", "row removed", "random", "random and fewer", "moved", "bracket in a folder"],
)
def test_a_test_is_followed_between_runs(ours, theirs, expected):
    found = follow(results(ours), results(theirs), PROJECT.identify, moves=True)
    assert [found.get(test_id) for test_id in results(ours)] == expected


MAX, CASE = "tests/forms/tests.py::Fields::test_max", "tests/test_a.py::test_parse[1 + 2]"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (MAX, [MAX]),
        ("test_max (forms.tests.Fields)", [MAX]),
        ("test_max (forms.tests.Fields.test_max)", [MAX]),
        ("Longer text is cut.", [MAX]),
        ("test_max", [MAX]),
        ("tests/test_a.py::test_parse[1", [CASE]),
        ("tests/test_a.py::test_parse", [CASE]),
        ("test_max (forms.tests.Widgets)", []),
    ],
)
def test_a_data_sets_name_for_a_test_is_understood(name, expected):
    assert Spellings([MAX, CASE], PROJECT, TREE).ids_of(name) == expected
