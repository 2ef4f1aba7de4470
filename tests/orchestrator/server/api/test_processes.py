"""Real processes, a real Redis and real sandboxes."""

import json
import signal
import socket

import pytest

from patchwall.client import Submission
from patchwall_core.version import VERSION
from tests.support import shop
from tests.support.cluster import Cluster
from tests.support.repos import make_repo
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
QUICK = {"strength": {"enabled": False}, "model": {"enabled": False}}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("shop"), shop.FILES)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), tls=True, lease_seconds=6) as running:
        yield running


def submit(cluster, repo, outcome="verified", **options):
    return cluster.client.submit(
        Submission(patch=shop.patch(outcome, **options), repo=str(repo), overrides=QUICK)
    )


def verifier_of(cluster, trace):
    """The worker that runs the patch's tests, once one does."""

    def busy():
        if cluster.client.get(trace.id).stage("build"):
            running = {worker.name for worker in cluster.client.workers() if worker.alive and worker.running}
            return next((worker for worker in cluster.workers if worker.name in running), None)
        return None

    return wait_for(busy, "the tests to start")


def test_verify_prints_through_a_cluster_with_tls_what_it_prints_locally(cluster, repo, tmp_path):
    outcomes = ["rejected", "verified", "unproven"]
    for outcome in outcomes:
        (tmp_path / outcome).write_bytes(shop.patch(outcome))
    done = cluster.run("verify", "--quick", "--json", *(tmp_path / name for name in outcomes), cwd=repo)
    traces = [json.loads(line) for line in done.stdout.splitlines()]
    assert ([trace["verdict"]["outcome"] for trace in traces], done.returncode) == (outcomes, 1), done.stderr
    lines = [line for worker in cluster.workers for line in worker.events("stage_finished")]
    assert {"patch", "stage", "attempt", "worker"} <= lines[0].keys()
    with cluster.http() as http:
        metrics = http.get("/metrics").text
    assert 'patchwall_verdicts_total{outcome="verified",reason="fail_to_pass"}' in metrics
    assert 'patchwall_stage_seconds_count{stage="verify"}' in metrics
    assert 'patchwall_queue_depth{queue="sandbox"} 0.0' in metrics
    written = "".join(process.log.read_text() for process in (cluster.server, *cluster.workers)) + done.stdout
    assert not any(
        key in written for key in (cluster.key, cluster.settings["worker_key"], cluster.redis.password)
    )


def test_an_operator_and_an_agent_at_the_command_line(cluster, repo, tmp_path):
    def run(*arguments, status=0, **settings):
        done = cluster.run(*arguments, cwd=repo, **settings)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    (tmp_path / "fix.diff").write_bytes(shop.patch(mark="typed", sleep=600))
    agent, on_the_server = cluster.new_key("submit", "agents"), {"home": cluster.folder / "server"}
    run("repos", "add", "shop", "--tenant", "agents", "--no-model")
    run("repos", "upload", "shop")
    assert "forbidden" in run("repos", "list", api_key=agent)
    submitting = ("submit", tmp_path / "fix.diff", "--repo", "shop", "--batch", "b", "--idempotency-key", "k")
    patch_id = run(*submitting, api_key=agent).split()[0]
    assert run(*submitting, api_key=agent).split()[0] == patch_id
    assert "cancelled" in run("cancel", patch_id, api_key=agent)
    assert patch_id in run("list", "--batch", "b", "--outcome", "cancelled", api_key=agent)
    assert patch_id in run("list", server_url="", **on_the_server)
    assert "worker-2" in run("workers")
    run("tenants", "set", "agents", "--allowance", "5000", **on_the_server)
    assert "5,000 a week" in run("tenants", "set", "agents", "--period", "week", **on_the_server)
    keys = run("keys", "list", "--json", **on_the_server)
    assert agent not in keys
    run("keys", "revoke", json.loads(keys.splitlines()[-1])["id"], **on_the_server)
    assert "revoked" in run("list", status=2, api_key=agent)


@pytest.mark.parametrize(
    ("command", "settings", "said"),
    [
        ("serve", {"api_key": ""}, "never open without one"),
        ("serve", {"tls_key": "absent.pem"}, "PATCHWALL_TLS_KEY"),
        ("serve", {"broker_url": "memory://"}, "not a Redis address"),
        ("worker", {"worker_key": ""}, "needs PATCHWALL_WORKER_KEY"),
        ("worker", {"worker_key": "wrong"}, "unknown or revoked"),
        ("worker", {"ca_bundle": ""}, "certificate of Redis is not trusted"),
        ("list", {"ca_bundle": ""}, "PATCHWALL_CA_BUNDLE"),
    ],
)
def test_a_wrong_setting_gets_one_clear_message(cluster, tmp_path, command, settings, said):
    done = cluster.run(command, *(["--port", "0"] if command == "serve" else []), home=tmp_path, **settings)
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_a_wrong_redis_password_and_a_taken_port_are_named(cluster):
    wrong = cluster.redis.url.replace(cluster.redis.password, "sesame")
    assert "refused the password" in cluster.run("worker", broker_url=wrong).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cluster.run("serve", "--port", taken.getsockname()[1]).stderr


def test_a_patchs_next_stage_goes_to_the_worker_that_holds_its_build(cluster, repo):
    for mark in range(5):
        trace = cluster.client.wait(submit(cluster, repo, mark=f"affinity {mark}").id)
        assert trace.stage("build").worker == trace.stage("verify").worker


def test_cancelling_stops_the_running_sandbox(cluster, repo):
    trace = submit(cluster, repo, mark="cancelled", sleep=550)
    worker = verifier_of(cluster, trace)
    assert cluster.client.cancel(trace.id).verdict.outcome == "cancelled"
    wait_for(lambda: trace.id in [line["patch"] for line in worker.events("attempt_abandoned")], "it to stop")


def test_sigterm_lets_the_running_stage_finish(cluster, repo):
    trace = submit(cluster, repo, mark="drained", sleep=3)
    worker = verifier_of(cluster, trace)
    assert worker.stop() == 0
    assert worker.name not in [known.name for known in cluster.client.workers()]
    worker.start()
    trace = cluster.client.wait(trace.id)
    assert (trace.stage("verify").attempt, trace.stage("verify").worker) == (1, worker.name)
    cluster.wait_until_ready()


def test_a_killed_workers_stage_is_run_by_another(cluster, repo):
    trace = submit(cluster, repo, mark="killed", sleep=3)
    worker = verifier_of(cluster, trace)
    worker.popen.send_signal(signal.SIGKILL)
    trace = cluster.client.wait(trace.id)
    assert [stage.status for stage in trace.stages if stage.name == "verify"] == ["lost", "passed"]
    assert trace.verdict.outcome == "verified"
    worker.kill()
    worker.start()
    cluster.wait_until_ready()


def test_a_busy_worker_outlives_redis_and_its_long_task_is_not_repeated(cluster, repo):
    """The task lasts longer than a lease."""
    first = submit(cluster, repo, mark="busy", sleep=8)
    verifier_of(cluster, first)
    cluster.redis.kill()
    later = [submit(cluster, repo, mark=f"while away {n}") for n in range(3)]
    wait_for(lambda: cluster.server.events("publish_failed"), "a message to be lost")
    cluster.redis.start()
    for trace in (cluster.client.wait(trace.id, 240) for trace in (first, *later)):
        assert (trace.verdict.outcome, {stage.attempt for stage in trace.stages}) == ("verified", {1})
    for worker in cluster.workers:
        worker.require_running()


def test_one_machine_needs_no_redis(tmp_path, repo):
    with Cluster(tmp_path, broker=False) as alone:
        assert alone.client.wait(submit(alone, repo).id).verdict.outcome == "verified"
        assert [worker.version for worker in alone.client.workers()] == [VERSION]
        assert alone.server.stop() == 0


def test_a_server_gives_set_up_the_hosts_network_only_if_the_operator_says_so(tmp_path, repo):
    # Bubblewrap has no other network to offer, so it shows the choice by refusing.
    overrides = QUICK | {"sandbox": {"backend": "bubblewrap"}, "environment": {"setup": [f"echo {tmp_path}"]}}
    with Cluster(tmp_path, broker=False, setup_network="") as alone:
        trace = alone.client.submit(Submission(patch=shop.patch(), repo=str(repo), overrides=overrides))
        verdict = alone.client.wait(trace.id).verdict
    assert (verdict.outcome, "PATCHWALL_SETUP_NETWORK=host" in verdict.next) == ("error", True)
