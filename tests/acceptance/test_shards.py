"""A long run is split over idle slots, and no verdict differs for that."""

import pytest

from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_worker.stages import shard
from tests.acceptance.library import BASE, FIXED, verdict
from tests.support.cluster import Cluster
from tests.support.repos import make_diff, make_repo
from tests.support.sandboxes import BACKENDS

WAITING = "import os, time\nimport calc\n\ndef test_it():\n    time.sleep(0.7)\n    {}\n"
SUITE = BASE | {f"tests/test_{name}.py": WAITING.format("assert calc.clamp(1) == 1") for name in "ab"}
WHOLE = {
    "test": {"long_suite_seconds": 0.2, "selection": False},
    "strength": {"enabled": False},
    "sandbox": {"backend": BACKENDS[0]},
}


@pytest.fixture(scope="module")
def two_slots(tmp_path_factory):
    with Embedded(Settings(home=tmp_path_factory.mktemp("home")), jobs=2) as embedded:
        yield embedded


@pytest.fixture
def verify(two_slots, tmp_path):
    def verify(source, base=SUITE, overrides=WHOLE):
        repo = make_repo(tmp_path / "repo", base)
        patch = make_diff(repo, {"calc.py": source})
        [trace] = two_slots.verify([Submission(patch=patch, repo=str(repo), overrides=overrides)], fresh=True)
        return trace

    return verify


def parts(trace):
    return [run.name for run in trace.runs if run.name.startswith("submitted") and "rerun" not in run.name]


def test_each_test_runs_once_in_one_of_two_shards(verify):
    trace = verify(FIXED)
    assert parts(trace) == ["submitted", "submitted, shard"]
    assert sum(run.counts["passed"] for run in trace.runs if run.name.startswith("submitted")) == 4
    assert (trace.evidence.suite.passed, trace.selection.ran) == (4, 4)
    assert [stage.name for stage in trace.stages].count("verify") == 1


@pytest.mark.parametrize("victim", "ab")
def test_a_failure_in_either_shard_rejects(verify, victim):
    base = SUITE | {f"tests/test_{victim}.py": WAITING.format("assert calc.clamp(99) == 10")}
    trace = verify(FIXED.replace("10", "11"), base)
    assert trace.verdict.tests == (f"tests/test_{victim}.py::test_it",)


def test_a_lost_shard_is_run_again_and_never_passes(verify, monkeypatch):
    monkeypatch.setattr(shard, "run_one", lambda *_: 1 / 0)
    trace = verify(FIXED)
    assert (parts(trace), trace.evidence.suite.passed) == (["submitted", "submitted"], 4)


def test_files_that_depend_on_their_order_stay_in_one_run(verify):
    base = SUITE | {
        "tests/test_a.py": WAITING.format("calc.LIMIT = 5"),
        "tests/test_b.py": WAITING.format("assert calc.clamp(9) == 5"),
    }
    trace = verify(FIXED, base)
    assert (parts(trace), trace.evidence.suite.passed) == (["submitted"], 4)


def test_state_that_the_patch_passes_between_shards_is_met(verify):
    base = SUITE | {
        "tests/test_a.py": WAITING.format("calc.clamp(1)"),
        "tests/test_b.py": WAITING.format("assert 'CLAMPED' not in os.environ"),
    }
    leaking = FIXED.replace("return min", "import os; os.environ['CLAMPED'] = '1'; return min")
    assert verdict(verify(leaking, base)) == ("rejected", "regression")


def test_a_project_may_forbid_shards(verify):
    assert parts(verify(FIXED, overrides=WHOLE | {"test": WHOLE["test"] | {"shards": False}})) == [
        "submitted"
    ]


@pytest.mark.slow
def test_a_shard_runs_on_another_worker(tmp_path):
    settings = f'[test]\nlong_suite_seconds = 0.2\n[sandbox]\nbackend = "{BACKENDS[0]}"\n'
    repo = make_repo(tmp_path / "repo", SUITE | {"patchwall.toml": settings})
    quick = {"test": {"selection": False}, "strength": {"enabled": False}}
    with Cluster(tmp_path / "cluster", workers=2) as cluster:
        # The second worker may first have to set its environment up, and then its shard comes too late.
        for number in range(3):
            patch = make_diff(repo, {"calc.py": f"{FIXED}# {number}\n"})
            trace = cluster.client.wait(
                cluster.client.submit(Submission(patch=patch, repo=str(repo), overrides=quick)).id
            )
            assert trace.evidence.suite.passed == 4
        assert parts(trace) == ["submitted", "submitted, shard"]
        helpers = [
            w.name for w in cluster.workers if any(e["stage"] == "shard" for e in w.events("stage_finished"))
        ]
        assert set(helpers) - {trace.stage("verify").worker}


def test_a_setting_that_one_file_leaves_is_met_in_every_shard(verify):
    base = SUITE | {"tests/test_a.py": WAITING.format("os.environ['MODE'] = 'odd'")}
    base["tests/test_c.py"] = WAITING.format("assert calc.double(1) == 2")
    reading = FIXED.replace("return n * 2", "import os; return n * 2 + ('MODE' in os.environ and n == 1)")
    assert verify(reading, base).verdict.tests == ("tests/test_c.py::test_it",)
