import base64
import hmac
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from patchwall.client import Client, Refused, Unreachable
from patchwall.server.api.settings import ApiSettings
from patchwall.server.api.webhooks import check_webhook
from patchwall.store.tables import outbox
from patchwall_core.errors import UsageError
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support.waiting import wait_for


def events(response):
    lines = (line.partition(": ") for line in response.iter_lines())
    for field, _, name in lines:
        if field == "event":
            yield name, json.loads(next(lines)[2])


def test_a_long_poll_answers_with_the_trace_so_far_or_the_end(api):
    client = api.client()
    trace = client.submit(submission())
    assert client.wait(trace.id, timeout=0.05).state == "queued"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.wait, trace.id[:-1])
        api.fail_build(trace.id)
        assert waiting.result().verdict.reason == "build_failed"


def test_waiting_requests_hold_no_threads(api):
    """There are more of them than the server has threads."""
    client, key = api.client(), api.key()
    trace = client.submit(submission())
    with ExitStack() as held:
        answers = []
        for view in ["?wait=60", "/events"] * 60:
            connection = held.enter_context(socket.create_connection(("127.0.0.1", api.port), timeout=120))
            head = f"GET /v1/patches/{trace.id}{view} HTTP/1.0\r\nAuthorization: Bearer {key}\r\n\r\n"
            connection.sendall(head.encode())
            answers.append(connection.makefile("rb"))
        wait_for(lambda: len(api.app.state.api.watchers._by_patch.get(trace.id, ())) == 120, "all to wait")
        client.cancel(trace.id)
        assert all(b'"outcome":"cancelled"' in answer.read() for answer in answers)


def test_a_patchs_events_show_each_step_and_end_with_its_trace(api):
    trace = api.client().submit(submission())
    with api.http().stream("GET", f"/v1/patches/{trace.id}/events") as response:
        stream = events(response)
        assert next(stream)[1]["state"] == "queued"
        api.claim(trace.id)
        assert next(stream)[1]["state"] == "running"
        api.client().cancel(trace.id)
        assert [(name, data["verdict"]["outcome"]) for name, data in stream] == [("done", "cancelled")]


def test_the_stream_of_all_changes_holds_only_the_tenants_own(api):
    with api.http("read", "watched").stream("GET", "/v1/events") as response:
        stream = events(response)
        assert next(stream)[0] == "ready"
        api.client(tenant="unwatched").submit(submission())
        own = api.client(tenant="watched").submit(submission())
        assert next(stream)[1]["id"] == own.id


def test_the_client_submits_and_follows_through_an_outage(tmp_path):
    with api_server(tmp_path) as api, ThreadPoolExecutor() as pool:
        client = api.client()
        first = client.submit(submission(name="odd\u2028name"))
        changes = client.follow([first.id])
        assert next(changes).state == "queued"
        api.claim(first.id)
        assert next(changes).state == "running"
        api.stop()
        with pytest.raises(Unreachable, match="PATCHWALL_SERVER_URL"):
            api.client(patience=0).get(first.id)
        second = pool.submit(client.submit, submission())
        api.service.cancel(api.service.keys.authenticate(api.key()), first.id)
        api.start()
        assert [trace.verdict.outcome for trace in changes] == ["cancelled"]
        submitted = [second.result().id, first.id]
        assert [row.id for row in client.patches()] == submitted


@pytest.mark.parametrize("url", ["127.0.0.1:8750", "ftp://127.0.0.1", "http://", "http://a:b@127.0.0.1"])
def test_a_bad_address_is_named(url):
    with pytest.raises(UsageError, match="PATCHWALL_SERVER_URL"):
        Client(url, "key")


@contextmanager
def receiver(*answers):
    """Gives each (status, headers) in turn, and then the last for ever."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers = answers[min(len(server.calls), len(answers) - 1)]
            server.calls.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.place = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_webhooks_are_signed_retried_a_bounded_number_of_times_and_never_redirected(tmp_path):
    with ExitStack() as held:
        elsewhere = held.enter_context(receiver((200, {})))
        recovering = held.enter_context(receiver((500, {}), (204, {})))
        redirecting = held.enter_context(receiver((307, {"Location": f"http://{elsewhere.place}/"})))
        settings = {"webhook_hosts": f"{recovering.place}, {redirecting.place}", "webhook_secret": "s"}
        api = held.enter_context(api_server(tmp_path, webhook_tries=2, **settings))
        client = api.client()
        with pytest.raises(Refused, match="PATCHWALL_WEBHOOK_HOSTS"):
            client.submit(submission(), webhook=f"http://{elsewhere.place}/")
        for target in (redirecting, recovering):
            trace = client.cancel(client.submit(submission(), webhook=f"http://{target.place}/hook").id)
        wait_for(lambda: len(recovering.calls) == len(redirecting.calls) == 2, "the second tries")
        headers, body = recovering.calls[1]
        secret = client.identity.webhook_secret
        signed = f"{headers['Webhook-Id']}.{headers['Webhook-Timestamp']}.".encode() + body
        signature = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
        assert headers["Webhook-Signature"] == "v1," + base64.b64encode(signature).decode()
        assert (json.loads(body)["id"], json.loads(body)["outcome"]) == (trace.id, "cancelled")
        assert api.client(tenant="other").identity.webhook_secret != secret
        wait_for(lambda: _due_times(api) == [None], "one to be delivered and one given up")
        assert elsewhere.calls == []


def _due_times(api):
    with api.service.database.read() as db:
        return [row.due_at for row in db.execute(outbox.select())]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://hooks.test/a", True),
        ("https://HOOKS.test:443/a", True),
        ("https://a.ci.test/", True),
        ("https://hooks.test:8443/", False),
        ("https://hooks.test.other.test/", False),
        ("https://other-ci.test/", False),
        ("https://hooks.test@other.test/", False),
        ("https://other.test/.ci.test", False),
        ("https://other.test#hooks.test", False),
        ("file://hooks.test/", False),
        ("https://[", False),
    ],
)
def test_which_webhook_addresses_the_list_allows(url, allowed):
    """Only parsed: nothing is sent."""
    settings = ApiSettings(webhook_hosts="hooks.test,*.ci.test")
    if allowed:
        assert check_webhook(settings, url).scheme == "https"
    else:
        with pytest.raises(UsageError):
            check_webhook(settings, url)
