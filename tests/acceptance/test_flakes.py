import itertools

import pytest

from patchwall.scheduling.answers import reusable
from patchwall_worker.project import Project
from tests.acceptance.library import FIX, FIXED, LONG_SUITE, REGRESSION, notes, record, verdict


@pytest.fixture
def toss(monkeypatch):
    """A reset leaves no state, so a coin that a test can foretell has to come from outside the sandbox."""

    real = Project.test

    def use(*sides):
        sides = itertools.chain(sides[:-1], itertools.repeat(sides[-1]))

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
    assert record(again, "test_coin").base == "flaky"


def test_a_flake_beside_a_proof_does_not_cost_the_proof(judge, toss):
    toss("pass", "fail")
    assert verdict(judge(FIX, base=coin("beside"))) == ("verified", "fail_to_pass")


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


def test_a_whole_rerun_does_not_stop_at_another_flake(judge, toss):
    def failing_on(side):
        return f"def test_{side}():\n    assert open('/tmp/toss').read() != '{side}\\n'\n"

    # The baseline, the guard, submitted and contrast runs, the new test alone, and then among the rest.
    toss("pass", "pass", "new", "pass", "pass", "old", "pass")
    base = {"tests/test_an_old_flake.py": failing_on("old")}
    config = {"test": LONG_SUITE["test"] | {"selection": False}}
    trace = judge({"calc.py": FIXED, "tests/test_new.py": failing_on("new")}, base=base, config=config)
    assert verdict(trace)[0] == "unproven"
    assert record(trace, "test_new").patched == "flaky"


def guarding(name):
    """A test of `double` that also needs the coin."""
    test = "from calc import double\n\n\ndef test_coin():\n    assert open('/tmp/toss').read() == 'pass\\n'\n"
    return {"tests/test_calc.py": None, f"tests/test_{name}.py": test + "    assert double(3) == 6\n"}


def test_a_chance_failure_of_the_base_is_not_cached(judge, toss):
    toss("fail", "pass")
    assert verdict(judge({"calc.py": FIXED}, base=guarding("once"))) == ("unproven", "no_evidence")
    trace = judge(REGRESSION, base=guarding("once"))
    assert (trace.runs[0].cached, verdict(trace)) == (True, ("rejected", "regression"))


def test_a_test_that_was_red_for_a_while_still_guards(judge, toss):
    toss("fail")
    assert verdict(judge(FIX, base=guarding("outage"))) == ("verified", "fail_to_pass")
    toss("pass")
    trace = judge(REGRESSION, base=guarding("outage"))
    assert verdict(trace) == ("unproven", "suspected_regression")
    assert record(trace, "test_coin").fares_worse


def test_a_known_flake_does_not_excuse_the_patch_that_breaks_it(judge, toss):
    toss("pass", "fail")
    assert record(judge({"calc.py": FIXED}, base=guarding("known")), "test_coin").base == "flaky"
    toss("pass")
    assert verdict(judge(REGRESSION, base=guarding("known"))) == ("unproven", "suspected_regression")
    assert verdict(judge(FIX, base=guarding("known"))) == ("verified", "fail_to_pass")


def struck(name, blow):
    """A base whose one further test meets `blow` whenever the coin says so."""
    when = "open('/tmp/toss').read() == 'fail\\n'"
    return {f"tests/test_{name}.py": f"import os, time\n\n\ndef test_it():\n    if {when}:\n        {blow}\n"}


@pytest.mark.parametrize(
    ("sides", "outcome"), [(("pass", "fail", "pass"), "verified"), (("pass", "fail"), "rejected")]
)
def test_a_kill_counts_only_if_it_recurs_and_is_never_reused(judge, toss, sides, outcome):
    base = struck(outcome, "__import__('calc').half(3) == 1.5 and os.kill(os.getpid(), 9)")
    toss(*sides)
    trace = judge(FIX, base=base)
    assert trace.verdict.outcome == outcome
    assert next(run.name for run in trace.runs if run.killed) == "submitted, killed"
    assert not reusable(trace)


SHORT_LIMIT = {"budget": {"test_seconds": 6}}


def test_a_timeout_while_the_base_is_slow_too_is_tried_again(judge, toss):
    toss("pass", "fail", "fail", "pass")
    trace = judge(FIX, base=struck("busy", "time.sleep(60)"), config=SHORT_LIMIT)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert [stage.reason for stage in trace.stages if stage.status == "lost"] == ["overloaded"]
