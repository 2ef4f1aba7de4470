"""The product in the hands of a user who is not root, on each kind of sandbox that such a user can have."""

import json
import os
import shutil
import threading

import pytest

from patchwall_worker.sandbox import cgroups
from tests.support.repos import make_diff, make_repo
from tests.support.sandboxes import DOCKER, pool  # noqa: F401
from tests.worker.sandbox.unprivileged import CHECKOUT, PYTHON, new_user

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="only root can add a user")]

COUNTER = """import socket

def count(step):
    with socket.create_connection(("cache", 6379)) as server:
        server.sendall(b"INCRBY count %d\\r\\n" % STEP)
        return int(server.recv(99)[1:])
"""
TEST = "from counter import count\n\ndef test_{0}():\n    assert count({0}) + {0} == count({0})\n"
PROJECT = {
    "patchwall.toml": '[services]\ncache = "redis"\n',
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "counter.py": COUNTER.replace("STEP", "1"),
    "tests/test_one.py": TEST.format(1),
}
PATCHES = {
    "verified": {"counter.py": COUNTER.replace("STEP", "step"), "tests/test_two.py": TEST.format(2)},
    "rejected": {"counter.py": COUNTER.replace("STEP", "2")},
}


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {', '.join(missing)}")


@pytest.fixture
def user():
    require(PYTHON)
    with new_user() as made:
        repo = make_repo(made.home / "repo", PROJECT)
        for outcome, files in PATCHES.items():
            (made.home / f"{outcome}.diff").write_bytes(make_diff(repo, files))
        made.own(made.home)
        yield made


def assert_conforms(user, backend):
    files = [f"tests/worker/sandbox/test_{name}.py" for name in ("confinement", "reset", "preload")]
    result = user.run(PYTHON, "-m", "pytest", "-q", "-pno:cacheprovider", "-k", backend, *files)
    assert result.returncode == 0, result.stdout + result.stderr


def assert_verifies(user, backend, engine, isolation):
    patches = [user.home / f"{outcome}.diff" for outcome in PATCHES]
    options = ("--repo", user.home / "repo", "--sandbox", backend, "--no-model", "--quick", "--json")
    user.variables["PATCHWALL_HOME"] = str(user.home / "-".join(isolation))  # where no verdict is stored
    result = user.patchwall("verify", *options, *patches)
    traces = list(map(json.loads, result.stdout.splitlines()))
    verdicts = [trace["verdict"] for trace in traces]
    assert [verdict["outcome"] for verdict in verdicts] == list(PATCHES), (verdicts, result.stderr)
    for trace in traces:
        assert (trace["sandbox"]["engine"], trace["sandbox"]["isolation"]) == (engine, isolation)


def test_bubblewrap_has_limits_in_a_delegated_cgroup_and_says_so_without(user):
    result = user.patchwall("doctor", "--sandbox", "bubblewrap")
    assert "isolation: namespaces, rootless; not limits, gvisor" in result.stdout, result
    assert "no cgroup is delegated" in result.stdout
    if cgroups.own_cgroup("memory").unified:
        pytest.skip("in version 2, a cgroup that holds processes, as ours does, can delegate no controller")
    with user.delegated_cgroups():
        assert_conforms(user, "bubblewrap")
        assert_verifies(user, "bubblewrap", "bubblewrap", ["limits", "rootless"])
        assert [left for folder in user.cgroups for left in folder.glob("*/")] == []


@pytest.mark.parametrize("backend", DOCKER)
def test_podman_alone_and_with_gvisor(user, backend, pool):  # noqa: F811
    """As one test, because the two share an image that is slow to load."""
    require("podman", "newuidmap", "runc", "runsc")
    gvisor = shutil.copy(CHECKOUT / "deploy/systemd/runsc-rootless", user.home)
    image = pool.containers().images.toolchain("python", threading.Event())
    with user.podman("runc"):
        user.load(image, pool.containers().images.tag("base"))
        assert_conforms(user, backend)
        assert_verifies(user, backend, "podman", ["rootless"])
    with user.podman(gvisor):
        assert_conforms(user, backend)
        assert_verifies(user, backend, "podman", ["gvisor", "rootless"])
        assert user.run("podman", "ps", "--all", "--quiet").stdout == ""
