"""A worker whose disk or engine fails. The engine is lost by cutting a relay to it that the test owns."""

from contextlib import closing

import pytest
from sqlalchemy import select

from patchwall.client import Submission
from patchwall.records.accounts import Tenant
from patchwall.store.tables import attempts
from patchwall_core.connection import Connection
from patchwall_core.isolation import MEANINGS
from patchwall_core.orders import PROTOCOL, StageResult
from patchwall_core.settings import Settings
from patchwall_core.wire import PROTOCOL_HEADER, WORKER_HEADER, WorkerReport
from patchwall_worker.cluster.fitness import Fitness
from patchwall_worker.cluster.node import Node
from patchwall_worker.cluster.trees import TreeCache
from patchwall_worker.execute import execute
from patchwall_worker.sandbox.pool import SandboxPool
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support import shop
from tests.support.cluster import Cluster
from tests.support.relay import EngineRelay
from tests.support.repos import make_repo
from tests.support.rig import BUILD_FAILED, PASSED, QUICK, Rig
from tests.support.sandboxes import BACKENDS, DOCKER
from tests.support.waiting import wait_for

CRASH = StageResult(status="error", reason="internal_error")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_failure_on_a_bad_disk_is_lost_and_the_worker_comes_back(home, tmp_path, backend):
    changes, folder = [], tmp_path / "worker"
    with SandboxPool(home) as pool:
        fitness = Fitness(folder, pool, backend, lambda: changes.append(fitness.unfit))
        assert [fitness.vet("sandbox", result) for result in (BUILD_FAILED, CRASH)] == [BUILD_FAILED, CRASH]
        folder.rmdir()
        folder.touch()
        assert fitness.vet("model", PASSED) == PASSED
        for result in (PASSED, BUILD_FAILED, CRASH):
            lost = fitness.vet("sandbox", result)
            assert (lost.status, "cannot be written" in lost.summary) == ("lost", True)
        assert not fitness.allows("sandbox")
        folder.unlink()
        assert (fitness.check("sandbox"), fitness.allows("sandbox")) == (None, True)
    assert [list(unfit) for unfit in changes] == [["sandbox"], []]


def test_too_little_room_keeps_a_worker_from_model_stages_too(home, monkeypatch):
    monkeypatch.setenv("PATCHWALL_MIN_FREE_MB", str(10**12))
    with SandboxPool(home) as pool:
        fitness = Fitness(home, pool, None, lambda: None)
        assert fitness.vet("sandbox", PASSED) == PASSED  # low is not full
        assert not fitness.allows("model")
    assert f"{fitness.free_mb:,} MB free" in fitness.unfit["model"]


@pytest.mark.parametrize(("fills", "cached"), [(False, b"run"), (True, None)])
def test_a_run_that_met_a_full_disk_is_not_cached(home, tmp_path, monkeypatch, fills, cached):
    folder = tmp_path / "worker"

    def stage(context):
        if fills:
            folder.rmdir()
            folder.touch()
        context.attempt.remember("baseline", b"run")
        recalled.append(context.attempt.recall("baseline"))
        return PASSED

    monkeypatch.setattr("patchwall_worker.stages.build.run", stage)
    recalled, report = [], WorkerReport(name="played", slots={"sandbox": 1})
    with api_server(tmp_path) as api, SandboxPool(home) as pool:
        trace = api.client().submit(submission())
        with api.service.database.read() as db:
            attempt_id = db.execute(select(attempts.c.id)).scalar_one()
        headers = {WORKER_HEADER: report.name, PROTOCOL_HEADER: str(PROTOCOL)}
        with (
            closing(Connection(api.url, api.key("worker"), patience=60, headers=headers)) as connection,
            closing(TreeCache(tmp_path / "trees", 2**20)) as trees,
        ):
            Node(report, connection, trees, pool, folder).run_attempt(attempt_id)
        status = api.client().get(trace.id).stages[-1].status
    assert (recalled, status) == ([cached], "lost" if fills else "passed")


@pytest.mark.parametrize("backend", DOCKER)
def test_an_engine_that_answers_and_starts_nothing_is_found_after_a_fault(home, monkeypatch, backend):
    monkeypatch.setenv("PATCHWALL_CONTAINER_RUNTIME", "absent")
    with SandboxPool(home) as pool:
        fitness = Fitness(home, pool, backend, lambda: None)
        assert fitness.vet("sandbox", CRASH).status == "lost"
        assert ("no runtime" in fitness.check("sandbox"), fitness.allows("model")) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
def test_a_worker_that_loses_its_engine_costs_no_verdict_and_comes_back(tmp_path_factory, backend):
    folder = tmp_path_factory.mktemp("unfit")
    repo, relay = make_repo(folder / "shop", shop.FILES), EngineRelay(folder / "engine")

    def submit(mark, **options):
        patch = shop.patch(mark=mark, **options)
        return cluster.client.submit(Submission(patch=patch, repo=str(repo), overrides=QUICK))

    def sick():
        return next(worker for worker in cluster.client.workers() if worker.name == "worker-2")

    with Cluster(folder, workers=1) as cluster:
        with relay:
            cluster.add_worker(DOCKER_HOST=relay.url)
            cluster.wait_until_ready()
            cluster.client.cordon("worker-1")
            first = submit("running", sleep=6)
            wait_for(lambda: cluster.client.get(first.id).stage("build") and sick().running, "its tests")
        cluster.client.uncordon("worker-1")
        traces = [cluster.client.wait(trace.id) for trace in [first, *map(submit, "abcd")]]
        assert {trace.verdict.outcome for trace in traces} == {"verified"}
        tries = [(stage.worker, stage.status) for stage in traces[0].stages if stage.name == "verify"]
        assert tries == [("worker-2", "lost"), ("worker-1", "passed")]
        assert (sick().state, "Docker" in sick().why) == ("unfit", True)
        with relay:
            cluster.client.cordon("worker-1")
            assert cluster.client.wait(submit("back").id).stage("verify").worker == "worker-2"
            assert cluster.workers[1].stop() == 0


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_stage_does_not_run_in_a_sandbox_that_lacks_the_tenants_isolation(home, tmp_path, backend):
    rig = Rig(Settings(home=home), make_repo(tmp_path / "shop", shop.FILES))
    with rig.service, SandboxPool(home) as pool:
        lacking = sorted(MEANINGS.keys() - pool.backend(backend).isolation())[0]
        rig.service.tenants.set(Tenant(name="local", isolation=(lacking,)))
        rig.worker("w1", isolation=(lacking,))  # as its other backend might give
        trace = rig.submit(patch=shop.patch(), overrides=QUICK | {"sandbox": {"backend": backend}})
        execute(rig.claim(), pool)
        trace = rig.get(trace)
    assert (trace.verdict.reason, lacking in trace.verdict.summary) == ("sandbox_unavailable", True)
    assert trace.sandbox is None
