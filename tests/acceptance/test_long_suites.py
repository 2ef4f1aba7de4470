"""Suites that do not fit their time limit, and runs that the next base takes over."""

from patchwall_core.submission import Submission
from patchwall_worker.observing import baseline
from tests.acceptance.library import BASE, FIX, REGRESSION, verdict
from tests.support import repos
from tests.support.sandboxes import BACKENDS

ENDLESS = {
    "tests/far/test_away.py": "import time\n\n\ndef test_slowly():\n    time.sleep(500)\n",
    **{f"tests/test_calc_{n}.py": "def test_quickly():\n    assert True\n" for n in range(2)},
}
SHORT = {"budget": {"test_seconds": 5}, "test": {"selection": False}}


def test_the_nearest_tests_can_reject_a_patch_and_cannot_verify_one(judge):
    good = judge(FIX, base=ENDLESS, config=SHORT)
    assert verdict(good) == ("unproven", "untestable_here")
    assert "budget.test_seconds = 5" in good.verdict.summary
    assert "one fails without the patch" in good.verdict.summary
    assert "tests/test_calc.py" in good.evidence.nearest_tests

    bad = judge(REGRESSION, base=ENDLESS, config=SHORT)
    assert verdict(bad) == ("rejected", "regression")
    assert [run.name for run in bad.runs if run.stopped_by] == []


def test_a_team_may_accept_the_nearest_tests_or_forbid_them(judge):
    accepted = judge(FIX, base=ENDLESS, config=SHORT | {"test": {"selection": False, "min_ran": 0}})
    assert verdict(accepted) == ("verified", "fail_to_pass")
    assert accepted.verdict.summary.endswith("The rest of the suite did not fit the time limit.")
    forbidden = judge(FIX, base=ENDLESS, config=SHORT | {"environment": {"mend": False}})
    assert verdict(forbidden) == ("error", "base_broken")


def test_a_merged_patchs_run_is_the_next_baseline_and_still_guards(embedded, tmp_path, monkeypatch):
    def judged(files):
        overrides = {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[0]}}
        overrides["test"] = {"long_suite_seconds": 600}
        submission = Submission(patch=repos.make_diff(repo, files), repo=str(repo), overrides=overrides)
        return next(iter(embedded.verify([submission], fresh=True)))

    monkeypatch.setattr(baseline, "WORTH_HANDING_ON_SECONDS", 0)
    repo = repos.make_repo(tmp_path, BASE)
    assert verdict(judged(FIX)) == ("verified", "fail_to_pass")
    repos.commit(repo, FIX)
    undone = judged({"calc.py": BASE["calc.py"]})
    assert verdict(undone) == ("rejected", "regression")
    assert [run.cached for run in undone.runs if run.name == "baseline"] == [True]
