import itertools

import pytest

from patchwall_worker.project import Project
from tests.acceptance.library import FIX, FIXED, LONG_SUITE, REGRESSION, notes, record, verdict


@pytest.fixture
def toss(monkeypatch):
    """A reset leaves no state, so a coin that a test can foretell has to come from outside the sandbox."""

    def use(*sides):
        sides, real = itertools.chain(sides[:-1], itertools.repeat(sides[-1])), Project.test

        def test(self, shell, tree, request):
            shell.run(["sh", "-c", f"echo {next(sides)} > /tmp/toss"])
            return real(self, shell, tree, request)

        monkeypatch.setattr(Project, "test", test)

    return use


def coin(name):
    """Each test has a base of its own, since flakes are remembered."""
    return {f"tests/test_{name}.py": "def test_coin():\n    assert open('/tmp/toss').read() == 'pass\\n'\n"}


def test_a_test_that_varies_on_the_base_counts_neither_way_and_is_remembered(judge, toss):
    # The baseline, the patched tree and its rerun, then the base again.
    toss("pass", "fail", "fail", "fail")
    trace = judge({"calc.py": FIXED}, base=coin("base"))
    assert verdict(trace) == ("unproven", "no_evidence")
    assert record(trace, "test_coin").base == "flaky"
    assert "flaky" in notes(trace)
    again = judge(FIX, base=coin("base"))
    assert verdict(again) == ("verified", "fail_to_pass")
    assert "baseline rerun" not in [run.name for run in again.runs]


def test_a_test_that_varies_only_with_the_patch_is_a_suspected_regression(judge, toss):
    toss("pass", "fail", "pass")
    trace = judge({"calc.py": FIXED}, base=coin("patch"))
    assert verdict(trace) == ("unproven", "suspected_regression")
    assert (record(trace, "test_coin").base, record(trace, "test_coin").patched) == ("passed", "flaky")


def test_a_lucky_failure_on_the_base_is_no_evidence(judge, toss):
    toss("fail", "pass")
    assert verdict(judge({"calc.py": FIXED}, base=coin("luck"))) == ("unproven", "no_evidence")


def test_a_test_that_needs_its_neighbour_is_not_excused_as_a_flake(judge):
    ordered = (
        "from calc import double\n\nseen = []\n\n\ndef test_first():\n    seen.append(3)\n\n\n"
        "def test_second():\n    assert double(seen[0]) == 6\n"
    )
    trace = judge(REGRESSION, base={"tests/test_calc.py": ordered})
    assert verdict(trace) == ("rejected", "regression")


def test_running_likely_failures_first_does_not_break_a_test_that_needs_its_neighbour(judge):
    ordered = (
        "from calc import half\n\nseen = []\n\n\ndef test_first():\n    seen.append(4)\n\n\n"
        "def test_second():\n    assert half(seen[0]) == 2\n"
    )
    trace = judge(FIX, base={"tests/test_calc.py": ordered}, config=LONG_SUITE)
    assert verdict(trace) == ("verified", "fail_to_pass")
