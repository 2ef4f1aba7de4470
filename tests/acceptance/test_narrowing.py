"""Tests that a patch's test edits cannot reach are left out of the contrast run."""

import pytest

from patchwall_worker.languages.python.edited_tests import edited_tests
from tests.acceptance.library import BROKEN, FIXED, LONG_SUITE, SOURCE, TESTS, never_built, record, verdict

PATH = "tests/test_calc.py"
ODD = "\n\ndef test_odd():\n    assert half(3) == 1.5\n"
MODULE = """\
from calc import half

LIMIT = 3


def helper():
    return LIMIT


class TestHalf(Base):
    def setUp(self):
        self.n = 4

    def test_even(self):
        assert half(self.n) == 2


def test_limit():
    assert helper()
"""
NEW = "\n\ndef test_new():\n    assert 1\n"


@pytest.mark.parametrize(
    ("edited", "names"),
    [
        (MODULE + "# a comment\n", set()),
        (MODULE + NEW, {"test_new"}),
        (MODULE.replace("== 2", "== 3"), {"test_even"}),
        (MODULE.replace("def test_limit", "@skip\ndef test_limit"), {"test_limit"}),
        (MODULE.replace("test_limit", "test_most"), {"test_limit", "test_most"}),
        (MODULE.replace("import half", "import double, half") + NEW, {"test_new"}),
        (MODULE + "CASES = [1]\n\n\ndef fresh():\n    pass\n" + NEW, {"test_new"}),
        (MODULE + "class TestMore(TestHalf):\n    n = 1\n\n    def test_more(self): ...\n", {"test_more"}),
    ],
)
def test_an_edit_may_reach_only_named_tests(edited, names):
    assert edited_tests(MODULE.encode(), edited.encode()) == names


@pytest.mark.parametrize(
    "edited",
    [
        MODULE.replace("LIMIT = 3", "LIMIT = 4"),
        MODULE.replace("return LIMIT", "return 0"),
        MODULE.replace("self.n = 4", "self.n = 5"),
        MODULE.replace("(Base)", "(Other)"),
        MODULE.replace("from calc", "from fake"),
        MODULE.replace("    def test_even", "    def run(self): ...\n\n    def test_even"),
        MODULE + "from fake import half\n",
        MODULE + "from fake import *\n",
        MODULE + "pytestmark = SKIP\n",
        MODULE + "def setup_module(): ...\n",
        MODULE + "@fixture\ndef database(): ...\n",
        MODULE + "@fixture(autouse=True)\ndef test_everywhere(): ...\n",
        MODULE + "@pytest.fixture\ndef test_database(): ...\n",
        MODULE + "calc.half = abs\n",
        MODULE + "started = patcher.start()\n",
        MODULE + NEW + "def test_twice():\n    test_new()\n",
        MODULE + "def (\n",
    ],
)
def test_any_other_edit_may_reach_them_all(edited):
    assert edited_tests(MODULE.encode(), edited.encode()) is None


def sizes(trace):
    return {run.name: sum(run.counts.values()) for run in trace.runs if "rerun" not in run.name}


@pytest.mark.parametrize("config", [{}, LONG_SUITE], ids=["short", "long"])
def test_only_the_new_test_of_an_old_file_is_run_on_the_base(judge, config):
    trace = judge({"calc.py": FIXED, PATH: TESTS + ODD}, config=config)
    assert verdict(trace) == ("verified", "fail_to_pass")
    of_the_map = {"map": 2} if config else {}
    assert sizes(trace) == {"baseline": 2, "guard": 2, "submitted": 3, "contrast": 1, **of_the_map}


def test_a_new_test_may_need_its_neighbours(judge):
    base = {PATH: TESTS + "\n\nSEEN = []\n\n\ndef test_first():\n    SEEN.append(1)\n"}
    edited = base[PATH] + ODD + "\n\ndef test_second():\n    assert SEEN\n"
    trace = judge({"calc.py": FIXED, PATH: edited}, base=base, config=LONG_SUITE)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert [test.id for test in trace.tests if test.evidence] == [f"{PATH}::test_odd"]


def test_an_old_test_beside_the_new_one_still_guards(judge):
    trace = judge({"calc.py": BROKEN, PATH: TESTS + ODD}, config=LONG_SUITE)
    assert verdict(trace) == ("rejected", "regression")
    assert record(trace, "test_double").patched == "failed"


def test_an_edit_that_leaves_no_test_to_run_is_no_failure(judge):
    trace = judge({"calc.py": FIXED, PATH: TESTS + "# a comment\n"}, config=LONG_SUITE)
    assert verdict(trace) == ("unproven", "no_evidence")


def test_a_red_test_that_the_test_file_itself_mends_proves_nothing(judge):
    mended = TESTS + ODD + "\n\nclass Compat:\n    globals()['half'] = lambda n: n / 2\n"
    trace = judge({"calc.py": SOURCE.replace("min(", "max("), PATH: mended}, base={PATH: TESTS + ODD})
    assert verdict(trace) == ("unproven", "no_evidence")


def test_a_fixture_named_like_a_test_reaches_the_others(judge):
    fixture = (
        "\n\n@pytest.fixture(autouse=True)\ndef test_setting(request):\n    request.module.N = {}\n"
        "\n\ndef test_whole():\n    assert half(N) * 2 == N\n"
    )
    trace = judge({"calc.py": FIXED, PATH: TESTS + fixture.format(3)}, base={PATH: TESTS + fixture.format(4)})
    assert verdict(trace) == ("verified", "fail_to_pass")


def test_in_a_long_suite_a_new_test_must_pass_after_its_neighbours(judge):
    base = {PATH: TESTS + "\n\nSEEN = []\n\n\ndef test_first():\n    SEEN.append(1)\n"}
    edited = base[PATH] + ODD + "\n\ndef test_empty():\n    assert not SEEN\n"
    trace = judge({"calc.py": FIXED, PATH: edited}, base=base, config=LONG_SUITE)
    assert verdict(trace) == ("rejected", "tests_failed")


LEANING = "\n\ndef test_leaning():\n    assert half(SEEN[0]) == {}\n"
NEIGHBOUR = TESTS + "\n\nSEEN = []\n\n\ndef test_first():\n    SEEN.append(3)\n"
GATE = """
import pytest

def pytest_collection_finish(session):
    if not any(item.name == "test_double" for item in session.items):
        raise pytest.UsageError("only the whole suite may run")
"""


@pytest.mark.parametrize(
    ("base", "test", "proofs"),
    [
        ({}, LEANING.format(1.5), ["test_leaning"]),
        ({}, LEANING.format("half(3)"), []),
        ({"conftest.py": GATE}, ODD, ["test_odd"]),
        ({"conftest.py": GATE}, LEANING.format("half(3)"), []),
    ],
    ids=["a neighbour", "a neighbour and no proof", "a gate", "a gate and no proof"],
)
def test_a_proof_that_cannot_run_alone_is_tried_in_whole_runs(judge, base, test, proofs):
    trace = judge({"calc.py": FIXED, PATH: NEIGHBOUR + test}, base={PATH: NEIGHBOUR, **base})
    assert [test.id.partition("::")[2] for test in trace.tests if test.evidence] == proofs
    assert verdict(trace) == (("verified", "fail_to_pass") if proofs else ("unproven", "no_evidence"))


def test_a_fix_with_its_test_takes_five_runs_and_one_wheel(judge, started):
    manifest = '[project]\nname = "calc"\nversion = "1"\nreadme = "README.md"\n'
    base = {"pyproject.toml": manifest, "README.md": "Calc\n"} | never_built()
    judge({"calc.py": FIXED}, base=base)
    started.clear()
    trace = judge({"calc.py": FIXED, PATH: TESTS + ODD, "README.md": "Halves\n"}, base=base)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert (started.count("test"), started.count("wheel")) == (5, 1)
