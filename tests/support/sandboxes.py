"""Real sandboxes for any test: the backends to try, and one pool for the whole session."""

import os
import secrets
import threading

import pytest

from patchwall_core.config import SandboxConfig
from patchwall_core.errors import SandboxUnavailable
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.pool import SandboxPool, choose_backend
from patchwall_worker.sandbox.protocol import Environment

BASE = Environment(toolchain_image="base", programs=("python3",))
NO_FILES = Tree.of({})


def _backends():
    """Without an engine a developer tests bubblewrap alone. In CI the Docker tests then fail."""
    try:
        choose_backend("docker")
    except SandboxUnavailable:
        if not os.environ.get("CI"):
            return ["bubblewrap"]
    return ["bubblewrap", "docker"]


BACKENDS = _backends()
DOCKER = [backend for backend in BACKENDS if backend == "docker"]
"""Parametrise over this what only Docker can do."""


@pytest.fixture(scope="session")
def pool(tmp_path_factory):
    with SandboxPool(tmp_path_factory.mktemp("sandboxes")) as sandboxes:
        yield sandboxes


def lease(pool, backend, environment=BASE, tree=NO_FILES, *, tenant="tests", job=None, stop=None, **limits):
    return pool.lease(
        tenant=tenant,
        job=job or secrets.token_hex(4),
        environment=environment,
        tree=tree,
        config=SandboxConfig(backend=backend, **limits),
        setup_seconds=900,
        stop=stop or threading.Event(),
    )


def sh(sandbox, command, **options):
    """The output of a shell command that must succeed."""
    outcome = sandbox.run(["sh", "-ec", command], seconds=120, **options)
    assert outcome.ok, outcome
    return outcome.output


def python(sandbox, code, **options):
    outcome = sandbox.run(["python3", "-S", "-c", code], seconds=120, **options)
    assert outcome.ok, outcome
    return outcome.output
