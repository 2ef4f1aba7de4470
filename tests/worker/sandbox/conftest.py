import dataclasses
import os
import secrets

import pytest

from patchwall_worker.sandbox import bubblewrap
from patchwall_worker.sandbox.pool import SandboxPool
from tests.support.sandboxes import BACKENDS, lease, pool  # noqa: F401

# Root gives commands another user. This variant takes the way that everyone else's bubblewrap takes.
SAME_USER = [pytest.param("bubblewrap-same-user", marks=pytest.mark.slow)]


@pytest.fixture(scope="session", params=[*BACKENDS, *(SAME_USER if os.geteuid() == 0 else [])])
def open_sandbox(request, tmp_path_factory):
    with SandboxPool(tmp_path_factory.mktemp("conformance")) as sandboxes:
        if request.param.endswith("same-user"):
            with pytest.MonkeyPatch.context() as patch:
                same_user = dataclasses.replace(bubblewrap.abilities(), changes_user=False)
                patch.setattr(bubblewrap, "abilities", lambda: same_user)
                sandboxes.backend("bubblewrap")
        backend = request.param.partition("-")[0]
        yield lambda *arguments, **options: lease(sandboxes, backend, *arguments, **options)


@pytest.fixture
def sandbox(open_sandbox):
    with open_sandbox() as leased:
        yield leased


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """A cache and a deployment of the test's own, removed afterwards with their volumes."""
    monkeypatch.setenv("PATCHWALL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATCHWALL_DEPLOYMENT", f"test-{secrets.token_hex(4)}")
    yield tmp_path / "cache"
    with SandboxPool(tmp_path) as sandboxes:
        sandboxes.environments.evict(float("inf"))
