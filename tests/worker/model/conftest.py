import time

import pytest

from patchwall.records.jobs import LOCAL
from patchwall.service import Service
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.wire import WorkerReport
from patchwall_worker.context import StageContext
from tests.support.cli import example_repo
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo


@pytest.fixture
def model(monkeypatch):
    with ModelServer() as server:
        yield server.use(monkeypatch)


class Claims:
    """Starts repair jobs in a real store and claims their first stage, which needs no sandbox."""

    def __init__(self, repo):
        self.repo, self.published = repo, []
        worker = WorkerReport(name="test", slots={"sandbox": 1, "model": 1000}, model="scripted")
        self.service = Service.open(Settings.load(), dispatcher=self, worker=worker)

    def publish(self, attempt_id, *_):
        self.published.append(attempt_id)

    def context(self, task="Fix it", paths=(), hidden=None, **config):
        config = {
            "toolchain": "python",
            "generate": {"enabled": False},
            "review": {"enabled": False},
        } | config
        submission = Submission(patch=b"", repo=str(self.repo), config=config, hidden=hidden or {})
        self.service.solve(LOCAL, submission, task, paths)
        self.service.scheduler.dispatch()
        attempt_id = self.published[-1]
        order = self.service.claim(attempt_id, "test", "token")
        return StageContext(self.service.attempt(attempt_id, "token", order), None, time.monotonic() + 600)

    def trace(self, context):
        """With the ledger's figures."""
        return self.service.cancel(LOCAL, context.trace.id)


@pytest.fixture(scope="session")
def small_repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("repo"), {"pages.py": "SIZE = 1\n"})


@pytest.fixture
def claims(small_repo):
    claims = Claims(small_repo)
    with claims.service:
        yield claims


@pytest.fixture
def shelf(tmp_path):
    return example_repo(tmp_path / "shelf")
