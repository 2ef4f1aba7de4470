"""A cluster of the first release is upgraded, part by part, while it works."""

import io
import subprocess
import sys
import tarfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from patchwall.client import Client, JobFilter, Submission
from tests.support import shop
from tests.support.cluster import PATCHWALL, Cluster
from tests.support.model_server import ModelServer
from tests.support.postgres import postgres_server
from tests.support.repos import make_repo
from tests.support.waiting import wait_for

PACKAGES = ("core", "orchestrator", "sandbox-images", "worker")
OUTCOMES = ("verified", "rejected", "unproven")
CHECKED = {"checks": {"short": "test $(wc -l < shop.sh) -lt 3"}}
"""The first release has no checks, and would verify a patch that fails this one."""


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    command = ["git", "archive", "ff854e1", *PACKAGES]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert archive.returncode == 0, "This test needs the project's history. Run: git fetch --unshallow"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    path = ":".join(str(folder / package) for package in PACKAGES)
    return ["env", f"PYTHONPATH={path}", sys.executable, "-m", "patchwall"]


@pytest.fixture(params=["sqlite", "postgres"])
def cluster(request, first_release, tmp_path):
    with ExitStack() as held:
        settings = held.enter_context(ModelServer(['{"findings": []}'])).env
        if request.param == "postgres":
            settings |= {"database_url": held.enter_context(postgres_server()).new_database()}
        no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/absent"}  # it would want images of its own
        yield held.enter_context(Cluster(tmp_path, program=first_release, **settings, **no_engine))


def upgrade(process):
    assert process.stop() == 0
    process.program = PATCHWALL
    process.start()


@pytest.mark.slow
def test_nothing_is_lost_and_an_old_worker_leaves_a_new_kind_of_patch_to_another(cluster, tmp_path):
    repo, client, expected = str(make_repo(tmp_path / "shop", shop.FILES)), cluster.client, {}

    def submit(outcome, to=client, sleep=0, **overrides):
        patch = shop.patch(outcome, str(len(expected)), sleep)
        trace = to.submit(Submission(patch=patch, repo=repo, overrides=overrides))
        expected[trace.id] = "rejected" if overrides else outcome
        return trace.id

    finished = client.wait(submit("verified"), 120)
    in_flight = [submit(outcome, sleep=0.5) for outcome in OUTCOMES * 2]
    wait_for(lambda: list(client.patches(JobFilter(state="running"))), "a stage to begin")

    if "database_url" in cluster.settings:  # Orchestrators of both releases share it for a while.
        second = cluster.add_server(program=PATCHWALL)
        with Client(f"http://127.0.0.1:{second.port}", cluster.key) as newer:
            checked = submit("verified", to=newer, **CHECKED)
            newer.wait(in_flight[0], 120)
        cluster.server.kill()  # It would take 30 s to stop, and these workers have no load balancer.
        cluster.server.program = PATCHWALL
        cluster.server.start()
    else:
        upgrade(cluster.server)
        checked = submit("verified", **CHECKED)

    plain = client.wait(submit("verified"), 180)
    assert "older_worker" in [note.kind for note in plain.verdict.attention]
    assert plain.stage("review").status == "passed"
    assert "too old" in client.summary(checked).waiting
    assert cluster.run("workers").stdout.count("older") == 2

    upgrade(cluster.workers[0])
    trace = client.wait(checked, 120)
    assert trace.verdict.reason == "check_failed"
    assert {stage.worker for stage in trace.stages if stage.worker} == {"worker-1"}
    for outcome in OUTCOMES:
        submit(outcome, sleep=0.3)
    upgrade(cluster.workers[1])

    traces = [client.wait(patch, 120) for patch in expected]
    assert {trace.id: trace.verdict.outcome for trace in traces} == expected
    assert [stage for trace in traces for stage in trace.stages if stage.status == "lost"] == []
    assert sorted(row.id for row in client.patches()) == sorted(expected)
    assert traces[0] == finished
