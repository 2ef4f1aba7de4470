"""The real app and service in a thread, with no workers: a test plays the worker where it needs one."""

import secrets
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
from sqlalchemy import select

from patchwall.client import Client, Submission
from patchwall.records.accounts import Registration
from patchwall.records.settings import ServiceSettings
from patchwall.server.api.settings import ApiSettings
from patchwall.server.app import create_app
from patchwall.server.serve import http_server, listening
from patchwall.service import Service
from patchwall.store.tables import attempts, jobs
from patchwall_core.connection import Connection
from patchwall_core.orders import PROTOCOL, StageResult
from patchwall_core.settings import Settings
from patchwall_core.wire import PROTOCOL_HEADER, WORKER_HEADER
from patchwall_worker.cluster.attempt import HttpAttempt
from patchwall_worker.cluster.trees import TreeCache
from tests.support import shop
from tests.support.repos import make_repo


def submission(outcome="verified", **fields):
    return Submission(**{"patch": shop.patch(outcome, secrets.token_hex(4)), "repo": "shop", **fields})


class ApiServer:
    def __init__(self, folder, held, settings):
        self.folder, self._held, self.port = folder, held, 0
        limits = ServiceSettings(**{k: v for k, v in settings.items() if k in ServiceSettings.model_fields})
        self.settings = ApiSettings(**{k: v for k, v in settings.items() if k in ApiSettings.model_fields})
        store = Settings(home=folder / "server", database_url=settings.get("database_url"))
        self.service = held.enter_context(Service.open(store, limits=limits))
        self.repo = make_repo(folder / "shop", shop.FILES)
        self.service.registry.put(Registration(name="shop", source=str(self.repo)))
        self.trees = held.enter_context(closing(TreeCache(folder / "trees", 2**30)))
        self.start()
        held.callback(self.stop)

    def start(self):
        listener = listening("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.app = create_app(self.service, self.settings)
        self._server = http_server(self.app, self.settings)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def key(self, role="submit", tenant="default"):
        return self.service.keys.create(secrets.token_hex(4), role, tenant)[1]

    def http(self, role="submit", tenant="default"):
        headers = {"Authorization": f"Bearer {self.key(role, tenant)}"} if role else {}
        options = {"headers": headers, "timeout": 120, "trust_env": False, "verify": False}
        return self._held.enter_context(httpx.Client(base_url=self.url, **options))

    def client(self, role="submit", tenant="default", **options):
        return self._held.enter_context(Client(self.url, self.key(role, tenant), **options))

    def worker(self, protocol=PROTOCOL):
        headers = {WORKER_HEADER: "played", PROTOCOL_HEADER: str(protocol)}
        connection = Connection(self.url, self.key("worker"), patience=120, headers=headers)
        return self._held.enter_context(closing(connection))

    def attempt_id(self, patch_id):
        waiting = select(attempts.c.id).join(jobs, jobs.c.seq == attempts.c.job)
        with self.service.database.read() as db:
            return db.execute(
                waiting.where(jobs.c.id == patch_id, attempts.c.state == "waiting")
            ).scalar_one()

    def claim(self, patch_id):
        return HttpAttempt(self.worker(), self.trees, self.attempt_id(patch_id))

    def fail_build(self, patch_id, log=""):
        result = StageResult(status="failed", reason="build_failed", summary="It does not build.", log=log)
        assert self.claim(patch_id).finish(result)


@contextmanager
def api_server(folder, **settings):
    with ExitStack() as held:
        yield ApiServer(folder, held, settings)
