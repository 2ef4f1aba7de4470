"""Which sandboxes are used again, and that none outlives its owner."""

import os
import secrets
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from patchwall_core.errors import SandboxLost, SandboxUnavailable
from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox import pool as pools
from patchwall_worker.sandbox.pool import SandboxPool, choose_backend
from tests.support.sandboxes import BACKENDS, DOCKER, NO_FILES, lease, sh
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("own_cache")


def containers():
    with closing(engine.connect()) as client:
        label = f"{engine.DEPLOYMENT}={os.environ['PATCHWALL_DEPLOYMENT']}"
        return [found["Id"] for found in client.containers(all=True, filters={"label": label})]


def is_running(word):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == f"sleep\0{word}\0".encode():
                return True
    return False


def is_warm(pool, **options):
    """Process ids count up within a sandbox."""
    with lease(pool, "bubblewrap", **options) as sandbox:
        sandbox.reset(NO_FILES)
        return int(sh(sandbox, "echo $$")) > 2


def test_a_sandbox_serves_one_tenant_and_without_reuse_one_patch(tmp_path):
    with SandboxPool(tmp_path) as pool:
        assert [is_warm(pool, tenant=tenant) for tenant in "aab"] == [False, True, False]
        assert [is_warm(pool, reuse=False, job=job) for job in "aab"] == [False, True, False]


def test_only_so_many_sandboxes_stay_warm(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHWALL_WARM_SANDBOXES", "1")
    with SandboxPool(tmp_path) as pool:
        assert [is_warm(pool, tenant=tenant) for tenant in "abba"] == [False, False, True, False]


def test_an_unused_sandbox_expires_and_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "WARM_SECONDS", 0)
    with SandboxPool(tmp_path) as pool:
        is_warm(pool)
        wait_for(lambda: not is_warm(pool), "a cold sandbox")


def test_a_late_kill_does_not_reach_the_next_patch(tmp_path):
    with SandboxPool(tmp_path) as pool:
        with lease(pool, "bubblewrap") as earlier:
            earlier.reset(NO_FILES)
        with lease(pool, "bubblewrap") as later:
            later.reset(NO_FILES)
            earlier.kill()
            assert sh(later, "echo alive") == "alive\n"


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_killed_worker_leaves_no_process_and_no_container(backend, tmp_path, pytestconfig):
    seconds = f"300.{secrets.randbelow(10**9)}"
    code = (
        "import pathlib; from tests.support.sandboxes import *\n"
        f"with lease(SandboxPool(pathlib.Path('{tmp_path}')), '{backend}') as sandbox:\n"
        f"    sandbox.reset(NO_FILES); sandbox.run(['sleep', '{seconds}'], seconds=300)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=pytestconfig.rootpath) as worker:
        try:
            wait_for(lambda: is_running(seconds), "the command")
        finally:
            worker.kill()
    wait_for(lambda: not is_running(seconds), "its end")
    wait_for(lambda: backend != "docker" or not containers(), "the removal")


@pytest.mark.parametrize("backend", DOCKER)
def test_a_removed_container_is_an_error_and_a_closed_pool_leaves_none(backend, tmp_path):
    with SandboxPool(tmp_path) as pool, lease(pool, backend) as sandbox, closing(engine.connect()) as client:
        sandbox.reset(NO_FILES)
        engine.remove_container(client, *containers())
        with pytest.raises(SandboxLost, match="ended unexpectedly"):
            sandbox.run(["true"], seconds=60)
        sandbox.reset(NO_FILES)
        assert len(containers()) == 1
    assert containers() == []


@pytest.mark.parametrize("backend", DOCKER)
def test_the_reaper_removes_only_this_deployments_containers_of_dead_owners(backend, tmp_path, pool):
    with lease(pool, backend), subprocess.Popen(["true"]) as ended:
        dead = {engine.PROCESS: engine.process_mark(ended.pid) or f"{ended.pid} 0"}
    with SandboxPool(tmp_path) as own, closing(engine.connect()) as client:
        ours = engine.container_labels(own.settings.deployment, "worker")
        labels = {
            "dead": ours | dead,
            "living": ours,
            "on another machine": ours | dead | {engine.MACHINE: "elsewhere"},
            "of another deployment": ours | dead | {engine.DEPLOYMENT: secrets.token_hex(4)},
        }
        image = own.containers().images.tag("base")
        made = {case: client.create_container(image, "true", labels=labels[case])["Id"] for case in labels}
        try:
            assert own.reap() == 1
            left = {found["Id"] for found in client.containers(all=True)}
            assert [case for case in made if made[case] not in left] == ["dead"]
        finally:
            for container in made.values():
                engine.remove_container(client, container)


@pytest.mark.parametrize("backend", DOCKER)
@pytest.mark.slow
def test_the_runtime_setting_reaches_the_engine_or_is_refused_by_name(backend, tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHWALL_CONTAINER_RUNTIME", "absent")
    with SandboxPool(tmp_path) as pool, pytest.raises(SandboxUnavailable, match="no runtime 'absent'"):
        pool.backend(backend)
    monkeypatch.setenv("PATCHWALL_CONTAINER_RUNTIME", "io.containerd.runc.v2")
    with SandboxPool(tmp_path) as pool, lease(pool, backend) as sandbox, closing(engine.connect()) as client:
        sandbox.reset(NO_FILES)
        assert client.inspect_container(*containers())["HostConfig"]["Runtime"] == "io.containerd.runc.v2"


def test_without_an_engine_bubblewrap_is_chosen_unless_docker_is_demanded(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    assert choose_backend(None) == "bubblewrap"
    with pytest.raises(SandboxUnavailable, match=r"none\.sock"):
        choose_backend("docker")
