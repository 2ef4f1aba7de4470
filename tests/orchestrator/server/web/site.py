"""The real server in a thread, over a service whose stages the test plays."""

import re
import secrets
import threading
from contextlib import ExitStack, contextmanager

import httpx

from patchwall.server.api.settings import ApiSettings
from patchwall.server.app import create_app
from patchwall.server.serve import http_server, listening
from patchwall_core.orders import StageResult
from patchwall_core.settings import Settings
from patchwall_core.trace.review import Finding, Review
from tests.support.repos import make_repo
from tests.support.rig import FILES, Rig, agent, usual_result


def finding(**fields):
    usual = {"id": "f1", "lens": "correctness", "file": "app.py", "line": 1, "severity": "high"}
    return Finding(**usual | {"claim": "It is wrong.", "evidence": "VALUE", "confidence": 0.8} | fields)


def reviewed(*findings):
    return StageResult(status="passed", review=Review(findings=findings))


class Site:
    def __init__(self, folder, held, **settings):
        self._held = held
        self.rig = Rig(Settings(home=folder / "home", **settings), make_repo(folder / "app", FILES))
        self.service = held.enter_context(self.rig.service)
        listener = held.enter_context(listening("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = http_server(create_app(self.service), ApiSettings())
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        held.callback(thread.join)
        held.callback(setattr, server, "should_exit", True)

    def run(self, tenant, results=None, **fields):
        """A finished patch. `results` are those of the stages that do not go as usual."""
        results = results or {}
        return self.rig.run(
            agent(tenant, "admin"),
            result=lambda order: results.get(order.stage) or usual_result(order),
            **{"overrides": {}, **fields},
        )

    def key(self, role, tenant, name=None):
        return self.service.keys.create(name or secrets.token_hex(4), role, tenant)[1]

    def stranger(self):
        client = httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=False)
        self._held.callback(client.close)
        return client

    def visitor(self, role, tenant, name=None):
        client = self.stranger()
        assert client.post("/ui/sign-in", data={"key": self.key(role, tenant, name)}).status_code == 303
        return client


def form_token(visitor):
    return re.search(r'name="form_token" value="(\w+)"', visitor.get("/ui/").text)[1]


def names(response):
    """Of the patches in a queue page, in order."""
    assert response.status_code == 200, response.text
    return re.findall(r'class="name"[^>]*>([^<]*)', response.text)


@contextmanager
def running_site(folder, **settings):
    with ExitStack() as held:
        yield Site(folder, held, **settings)
