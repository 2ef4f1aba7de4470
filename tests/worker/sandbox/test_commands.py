"""`patchwall doctor`, `images` and `prune`, as an operator runs them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import closing

import pytest

from patchwall_core.errors import EnvironmentFailed
from patchwall_worker.sandbox import debian, engine, host_settings
from patchwall_worker.sandbox.image_uses import ImageUses
from patchwall_worker.sandbox.pool import SandboxPool
from tests.support.sandboxes import BACKENDS, BASE, DOCKER, NO_FILES, lease


def patchwall(*arguments, **variables):
    argv = [sys.executable, "-c", "from patchwall.cli.main import main; main()", *arguments]
    return subprocess.run(argv, env=os.environ | variables, capture_output=True, text=True, check=False)


def checks(result, status):
    return {
        check["name"]: check
        for check in map(json.loads, result.stdout.splitlines())
        if check["status"] == status
    }


@pytest.mark.parametrize("backend", BACKENDS)
def test_doctor_tries_every_limit(backend, pool):
    with lease(pool, backend):
        result = patchwall("doctor", "--json", "--sandbox", backend)
    assert result.returncode == 0, result
    assert checks(result, "ok")["limits"]["found"].endswith("time, memory, processes, disk, output")
    assert "PATCHWALL_MODEL_URL" in checks(result, "note")["model"]["advice"]


def test_doctor_names_each_problem_of_a_host_and_its_remedy(tmp_path):
    (tmp_path / "file").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = patchwall(
            "doctor",
            "--json",
            PATH=str(tmp_path),
            DOCKER_HOST=f"unix://{tmp_path}/none.sock",
            PATCHWALL_HOME=str(tmp_path / "file/home"),
            PATCHWALL_MODEL_URL=f"http://127.0.0.1:{closed.getsockname()[1]}/v1",
            PATCHWALL_MODEL="any",
        )
    remedies = {
        "git": "Install git",
        "disk": "PATCHWALL_HOME",
        "sandbox": "install bubblewrap",
        "model": "_URL",
    }
    failed = checks(result, "failed")
    assert (result.returncode, failed.keys()) == (1, remedies.keys())
    assert all(remedy in failed[name]["advice"] for name, remedy in remedies.items()), failed


@pytest.mark.parametrize("backend", DOCKER)
def test_images_are_built_and_listed(backend):
    tag = patchwall("images", "build", "base").stdout.strip()
    name, listed, _, unit = patchwall("images", "list").stdout.splitlines()[0].split()
    assert (name, listed, unit) == ("base", tag, "MB")


def test_an_unknown_image_is_bad_usage():
    result = patchwall("images", "build", "cobol")
    assert result.returncode == 2
    assert "no image 'cobol'. Choose from base, cpp" in result.stderr


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.slow
def test_prune_removes_what_is_old_or_with_all_what_is_unused(backend, own_cache, tmp_path):
    unused, in_use = (BASE.model_copy(update={"setup": (f"touch /env/{name}",)}) for name in "ab")
    with SandboxPool(tmp_path) as pool, lease(pool, backend, unused) as sandbox:
        sandbox.reset(NO_FILES)
        sandbox.keep("build")
    with SandboxPool(tmp_path) as pool, lease(pool, backend, in_use):
        assert "0 environments (0 MB).\nRemoved 0 kept builds" in patchwall("prune").stdout
        assert "1 environment (0 MB).\nRemoved 1 kept build " in patchwall("prune", "--all").stdout
    shutil.rmtree(own_cache)
    assert ("1 volume of deleted caches" in patchwall("prune").stdout) == (backend == "docker")


def test_a_bootstrap_without_its_tool_names_the_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with (
        pytest.raises(EnvironmentFailed, match="apt-get install mmdebstrap"),
        debian.bootstrapped(host_settings.for_setup(), 0, threading.Event()),
    ):
        pass


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
def test_a_debian_is_made_without_a_registry(backend):
    made = debian.bootstrapped(host_settings.for_setup(), time.monotonic() + 800, threading.Event())
    with made as path, tarfile.open(path) as tar:
        assert "./usr/bin/apt-get" in tar.getnames()
        assert "./etc/apt/apt.conf.d/99mmdebstrap" not in tar.getnames()


def test_a_bootstrap_goes_through_apts_proxy(tmp_path, monkeypatch):
    (fake := tmp_path / "mmdebstrap").write_text('#!/bin/sh\necho "$@"; exit 1')
    fake.chmod(0o755)
    (tmp_path / "apt.conf").write_text('Acquire::http::Proxy "http://127.0.0.1:9";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(debian, "missing_for_bootstrap", list)
    host = debian.with_apt(host_settings.for_setup(), own_image=True)
    with (
        pytest.raises(EnvironmentFailed) as failure,
        debian.bootstrapped(host, time.monotonic() + 600, threading.Event()),
    ):
        pass
    assert '--aptopt=Acquire::http::Proxy "[host setting]";' in failure.value.log


@pytest.mark.parametrize("backend", DOCKER)
def test_repositories_images_go_by_size_and_by_age(backend, own_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHWALL_IMAGES_MB", "2")
    with SandboxPool(tmp_path) as pool, closing(engine.connect()) as client:
        images, uses = pool.containers().images, ImageUses(pool.cache, pool.settings)
        base = images.toolchain("base", threading.Event())
        tags = [f"tests-of-patchwall:{secrets.token_hex(6)}" for _ in range(3)]
        for tag in tags:
            client.tag(base, *tag.split(":"))
            uses.note(tag, 1 << 20, needed=(tags[0], tag))
        assert [bool(images.inspect(tag)) for tag in tags] == [True, False, True]
        assert "Removed 2 repository images" in patchwall("prune", "--all").stdout
        assert [tag for tag in (base, *tags) if images.inspect(tag)] == [base]
