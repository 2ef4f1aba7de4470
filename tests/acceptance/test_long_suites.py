"""Suites that do not fit their time limit, and runs and builds that the next base takes over."""

import secrets

import pytest

from patchwall_core.submission import Submission
from patchwall_worker.observing import baseline
from patchwall_worker.workbench import Workbench
from tests.acceptance.library import BASE, FIX, REGRESSION, verdict
from tests.acceptance.test_new_packages import changes
from tests.support import repos
from tests.support.sandboxes import BACKENDS
from tests.worker.languages.samples import rust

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


def test_a_mend_counts_when_it_lets_a_long_suite_start(judge):
    needs_a_folder = {".gitignore": "tmp/\n", "tests/conftest.py": "open('tmp/log', 'w').close()\n"}
    trace = judge(REGRESSION, base=ENDLESS | needs_a_folder, config=SHORT)
    assert (verdict(trace), len(trace.mends)) == (("rejected", "regression"), 1)


def test_the_nearest_tests_are_none_that_the_project_leaves_out(judge):
    left_out = {
        "tests/manual/test_calc.py": "from calc import half\n\n\ndef test_old():\n    assert half(3) == 1\n"
    }
    left_out["pytest.ini"] = "[pytest]\naddopts = --ignore=tests/manual\n"
    far = {
        "tests/far/test_away.py": ENDLESS["tests/far/test_away.py"],
        "tests/test_calc_0.py": ENDLESS["tests/test_calc_0.py"],
    }
    trace = judge(FIX, base=far | left_out, config=SHORT)
    assert "tests/manual/test_calc.py" in trace.evidence.nearest_tests
    assert verdict(trace) == ("unproven", "untestable_here")


def test_a_team_may_accept_the_nearest_tests_or_forbid_them(judge):
    accepted = judge(FIX, base=ENDLESS, config=SHORT | {"test": {"selection": False, "min_ran": 0}})
    assert verdict(accepted) == ("verified", "fail_to_pass")
    assert accepted.verdict.summary.endswith("The rest of the suite did not fit the time limit.")
    forbidden = judge(FIX, base=ENDLESS, config=SHORT | {"environment": {"mend": False}})
    assert verdict(forbidden) == ("error", "base_broken")


def judged(embedded, repo, files, backend=BACKENDS[0]):
    overrides = {"strength": {"enabled": False}, "sandbox": {"backend": backend}}
    overrides["test"] = {"long_suite_seconds": 600}
    submission = Submission(patch=repos.make_diff(repo, files), repo=str(repo), overrides=overrides)
    [trace] = embedded.verify([submission], fresh=True)
    return trace


def test_a_merged_patchs_run_is_the_next_baseline_and_still_guards(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(baseline, "WORTH_HANDING_ON_SECONDS", 0)
    repo = repos.make_repo(tmp_path, BASE)
    assert verdict(judged(embedded, repo, FIX)) == ("verified", "fail_to_pass")
    repos.commit(repo, FIX)
    undone = judged(embedded, repo, {"calc.py": BASE["calc.py"]})
    assert verdict(undone) == ("rejected", "regression")
    assert [run.cached for run in undone.runs if run.name == "baseline"] == [True]


@pytest.mark.slow
def test_a_new_rust_base_is_built_on_the_last_one_and_is_still_itself(embedded, tmp_path, monkeypatch):
    afresh, real = [], Workbench.build_base_afresh
    monkeypatch.setattr(Workbench, "build_base_afresh", lambda *given: afresh.append(1) or real(*given))
    sample = rust.SAMPLE
    fixed = changes(sample.files, sample.fix, sample.new_test)
    # Trees that no earlier run of this test has left a build of.
    repo = repos.make_repo(tmp_path, sample.files | {"NOTES.md": secrets.token_hex()})
    assert verdict(judged(embedded, repo, fixed, BACKENDS[-1])) == ("verified", "fail_to_pass")
    repos.commit(repo, fixed | {"NOTES.md": secrets.token_hex()})
    without_fix = fixed[sample.source].decode().replace(*reversed(sample.fix[sample.source]))
    undone = judged(embedded, repo, {sample.source: without_fix}, BACKENDS[-1])
    assert (verdict(undone), len(afresh)) == (("rejected", "regression"), 1)
