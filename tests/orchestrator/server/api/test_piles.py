"""Comparisons and combinations on a cluster of real processes."""

import pytest

from patchwall.client import Refused, Registration, Submission
from patchwall_core.submission import HiddenChecks
from tests.support import rivals
from tests.support.cluster import Cluster
from tests.support.repos import commit, git, make_repo
from tests.support.waiting import wait_for

SECRET = "test_a_secret_year"
HIDDEN = HiddenChecks(
    files={
        "tests/test_hidden.py": f"import years\n\ndef {SECRET}():\n    assert years.is_leap(31996)\n".encode()
    }
)
SLOW = {"tests/conftest.py": "import time\n\ntime.sleep(0.3)\n"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("piles")
    with Cluster(folder / "cluster", workers=1, lease_seconds=4, republish_seconds=2) as running:
        source = str(make_repo(folder / "repo", rivals.FILES | SLOW))
        running.client.register(
            Registration(name="years", source=source, trusted_refs=("main",), hidden=HIDDEN)
        )
        yield running


@pytest.fixture(scope="module")
def agent(cluster):
    with cluster.client_with(cluster.new_key("submit", "team")) as client:
        yield client


def submitted(client, patch, **fields):
    quick = {"strength": {"enabled": False}}
    return client.submit(Submission(patch=patch, repo="years", overrides=quick, batch="b", **fields)).id


@pytest.fixture(scope="module")
def ids(agent):
    names = ("wrong", "wrong, commented", "wrong, reordered", "right")
    found = {name: submitted(agent, rivals.RIVALS[name], labels={"task": "leap"}) for name in names}
    found["free"] = submitted(agent, rivals.FREE_SHIPPING, labels={"task": "fee"})
    test = "import shop\nfrom bill import bill\n\n\ndef test_it():\n    assert bill() + shop.fee(60) == 65\n"
    found["bill"] = submitted(
        agent, rivals.diff({"bill.py": "def bill():\n    return 60\n", "tests/test_bill.py": test})
    )
    with pytest.raises(Refused, match="have no verdict yet"):
        agent.compare(batch="b")
    assert {agent.wait(patch_id).verdict.outcome for patch_id in found.values()} == {"verified"}
    return found


def result_of(pile):
    assert pile.outcome == "completed", pile.summary
    return pile.tasks, pile.accepted, pile.left_out


def test_a_submitter_compares_and_learns_nothing_hidden_and_others_learn_nothing(cluster, agent, ids):
    pile = agent.wait_for_pile(agent.compare(batch="b").id)
    assert pile.tasks[0].ranked[0].id == ids["right"]
    assert SECRET not in pile.model_dump_json()
    assert "31996" not in pile.model_dump_json()
    assert len(list(agent.patches())) == len(ids)
    with cluster.client_with(cluster.new_key("submit", "rivals")) as stranger:
        own = stranger.wait(submitted(stranger, b"")).id
        for ask in (
            lambda: stranger.wait_for_pile(pile.id, 0),
            lambda: stranger.cancel_pile(pile.id),
            lambda: stranger.compare([own, ids["right"]]),
            lambda: agent.get(pile.id),
        ):
            with pytest.raises(Refused, match="There is no"):
                ask()
    with pytest.raises(Refused, match="may not run each other's tests"):
        cluster.client.compare(batch="b")
    with pytest.raises(Refused, match="may not accept"):
        agent.accept(ids["right"], ["tests/test_years.py::test_plain"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["compare", "combine"])
def test_a_killed_worker_and_orchestrator_change_no_result(cluster, agent, ids, kind):
    start = getattr(agent, kind)
    calm = agent.wait_for_pile(start(batch="b").id)
    pile = start(batch="b")
    for process in (cluster.workers[0], cluster.server):
        so_far = agent.wait_for_pile(pile.id, 0).test_runs
        wait_for(lambda so_far=so_far: agent.wait_for_pile(pile.id, 0).test_runs > so_far, "a step")
        assert agent.wait_for_pile(pile.id, 0).state != "done"
        process.kill()
        process.start()
    assert result_of(agent.wait_for_pile(pile.id)) == result_of(calm)
    cluster.wait_until_ready()


def test_a_cancelled_combination_accepts_nothing(agent, ids):
    pile = agent.cancel_pile(agent.combine(ids.values()).id)
    assert (pile.state, pile.outcome, pile.accepted) == ("done", "cancelled", None)
    with pytest.raises(Refused, match="no completed combination"):
        agent.series(pile.id)


def test_the_command_combines_on_the_head_of_an_uploaded_checkout(cluster, tmp_path):
    repo = make_repo(tmp_path / "repo", rivals.FILES)
    (tmp_path / "free.diff").write_bytes(rivals.FREE_SHIPPING)
    assert cluster.run("verify", "../free.diff", "--quick", "--batch", "up", cwd=repo).returncode == 0
    head = commit(repo, {"more.py": "MORE = 1\n"})
    done = cluster.run("combine", "--batch", "up", "--branch", "out", cwd=repo)
    assert done.returncode == 0, done.stderr
    assert git(repo, "rev-parse", "out^").decode().strip() == head
