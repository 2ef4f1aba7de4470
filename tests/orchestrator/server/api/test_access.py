import json
import socket

import pytest

from patchwall.client import Client, Refused
from patchwall.server.api.rate import RateLimit
from patchwall_core.orders import StageResult
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.trace.review import Finding, Review
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.support import shop
from tests.support.postgres import postgres_server

OPEN_PATHS = {"/healthz", "/readyz", "/v1/trace.schema.json"}
VIEWS = ("", "?wait=0.01", "/logs", "/diff", "/generated-tests", "/dismissals", "/events")


def problem(response, status):
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def test_every_route_but_three_needs_a_key_and_a_workers_will_not_do(api):
    nobody, worker = api.http(None), api.http("worker")
    for template, operations in nobody.get("/openapi.json").json()["paths"].items():
        path = template.replace("{", "").replace("}", "")
        for method in operations:
            if path in OPEN_PATHS:
                assert nobody.request(method, path).status_code == 200
            else:
                assert "Bearer" in problem(nobody.request(method, path), 401)
                assert "worker" in problem(worker.request(method, path), 403)


@pytest.mark.parametrize(
    ("role", "method", "path"),
    [
        ("read", "POST", "/v1/diffs?repo=shop"),
        ("submit", "POST", "/v1/repos"),
        ("submit", "POST", "/v1/repos/shop/bases"),
        ("submit", "POST", "/v1/patches/abcd/replay"),
        ("submit", "GET", "/metrics"),
        ("read", "GET", "/v1/workers"),
        ("admin", "POST", "/worker/check-in"),
    ],
)
def test_a_role_reaches_only_its_own_routes(api, role, method, path):
    assert role in problem(api.http(role).request(method, path), 403)


def test_a_revoked_key_stops_at_once(api):
    info, key = api.service.keys.create("short-lived", "read", "default")
    with Client(api.url, key) as client:
        client.repositories()
        api.service.keys.revoke(info.id)
        with pytest.raises(Refused, match="revoked"):
            client.repositories()


def test_a_tenant_sees_nothing_of_another(api):
    patch_id, other = api.client(tenant="one").submit(submission()).id, api.http(tenant="two")
    for view in VIEWS:
        problem(other.get(f"/v1/patches/{patch_id}{view}"), 404)
    problem(other.post(f"/v1/patches/{patch_id}/cancel"), 404)
    assert other.get("/v1/patches?tenant=one").json()["items"] == []


@pytest.mark.parametrize("role", ["submit", "read"])
def test_no_route_shows_more_of_a_hidden_check_than_pass_or_fail(api, role):
    hidden = {"files": {"tests/sesame.case": b"sesame"}}
    trace = api.client("admin", "graded").submit(submission(hidden=hidden))
    api.claim(trace.id).finish(StageResult(status="passed"))
    attempt = api.claim(trace.id)
    assert attempt.order.hidden.files == hidden["files"]
    failed = TestRecord(id="sesame", origin="hidden", base="failed", patched="failed", message="sesame")
    run = RunRecord(name="hidden", tree="t", status="completed", hidden=True, log="sesame")
    attempt.finish(StageResult(status="failed", reason="hidden_check_failed", runs=(run,), tests=(failed,)))
    http = api.http(role, "graded")
    seen = [http.get(f"/v1/patches/{trace.id}{view}") for view in VIEWS] + [http.get("/v1/patches")]
    seen.append(api.http("submit", "graded").post(f"/v1/patches/{trace.id}/cancel"))
    assert all(response.is_success and "sesame" not in response.text for response in seen)
    assert seen[0].json()["verdict"]["reason"] == "hidden_check_failed"
    assert "sesame" in api.client("admin").logs(trace.id)


def test_a_reader_dismisses_a_finding_and_an_agent_cannot(api):
    trace = api.client().submit(submission())
    said = {"severity": "high", "claim": "c", "evidence": "e", "confidence": 1}
    finding = Finding(id="f1", lens="security", file="shop.sh", line=1, status="candidate", **said)
    api.claim(trace.id).finish(StageResult(status="passed", review=Review(findings=(finding,))))
    with pytest.raises(Refused, match="may not dismiss"):
        api.client().dismiss(trace.id, "f1", "It is mine.")
    api.client("read").dismiss(trace.id, "f1", "The caller checks it.")
    dismissed = api.http().get(f"/v1/patches/{trace.id}/dismissals").json()
    assert [row["reason"] for row in dismissed] == ["The caller checks it."]


def test_logs_are_inert(api):
    trace = api.client().submit(submission())
    api.fail_build(trace.id, log="<script>\x1b[2J\n== stage verify: passed")
    response = api.http().get(f"/v1/patches/{trace.id}/logs")
    assert "| <script>\\x1b[2J\n| == stage verify" in response.text
    assert response.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 422, "not JSON"),
        ({"json": {"patch": "x", "repo": "shop", "clam": "c"}}, 422, "body.clam"),
        ({"json": {"patch": "***", "repo": "shop", "encoding": "base64"}}, 400, "not base64"),
        ({"json": {"patch": "x", "repo": "shop", "base": "nowhere"}}, 400, "no commit 'nowhere'"),
        ({"content": shop.patch()}, 415, "/v1/diffs"),
    ],
)
def test_a_bad_request_is_a_problem_that_names_its_cause(api, options, status, said):
    assert said in problem(api.http().post("/v1/patches", **options), status)


def test_unknown_routes_and_our_own_failures_are_problems_too(api, monkeypatch):
    problem(api.http().get("/v2/patches"), 404)
    problem(api.http().delete("/v1/patches"), 405)
    monkeypatch.setattr(api.service, "get", lambda *_: {}["sesame"])
    assert "sesame" not in problem(api.http().get("/v1/patches/abcd"), 500)


@pytest.mark.parametrize(("key", "status"), [(True, b"413"), (False, b"401")])
def test_a_refusal_comes_before_the_body_is_sent(api, key, status):
    head = "POST /v1/patches HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\n"
    head += "Content-Length: 9999999999"
    with socket.create_connection(("127.0.0.1", api.port), timeout=60) as connection:
        connection.sendall(f"{head}\r\nAuthorization: Bearer {api.key() if key else ''}\r\n\r\n".encode())
        assert connection.makefile("rb").readline().split()[1] == status


@pytest.mark.parametrize("path", ["/v1/patches", "/v1/diffs?repo=shop"])
def test_a_body_of_unstated_length_is_cut_off_at_the_limit(api, path):
    chunks = (b" " * 2**16 for _ in range(32))
    response = api.http().post(path, content=chunks, headers={"Content-Type": "application/json"})
    assert "1 MB (PATCHWALL_MAX_REQUEST_MB)" in problem(response, 413)


def test_a_batch_past_the_limit_is_refused_whole(api):
    http = api.http(tenant="greedy")
    assert "5 patches" in problem(http.post("/v1/batches", json={"patches": [{"patch": "x"}] * 6}), 413)
    assert http.get("/v1/patches").json()["items"] == []


def test_a_full_queue_and_a_hasty_key_are_told_when_to_come_back(tmp_path):
    with api_server(tmp_path, max_queued=1, requests_per_second=0.0001) as api:
        assert api.http().post("/v1/diffs?repo=shop", content=shop.patch()).status_code == 202
        http = api.http()
        for limit in ("PATCHWALL_MAX_QUEUED", "PATCHWALL_REQUESTS_PER_SECOND"):
            refusal = http.post("/v1/diffs?repo=shop", content=shop.patch("rejected"))
            assert limit in problem(refusal, 429)
            assert int(refusal.headers["Retry-After"]) > 0


def test_the_rate_limit_allows_a_burst_and_then_its_rate():
    now = [0.0]
    limit = RateLimit(2, lambda: now[0])
    assert [limit.take("a") for _ in range(21)] == [0] * 20 + [0.5]
    assert limit.take("b") == 0
    now[0] += 1
    assert [limit.take("a") for _ in range(3)] == [0, 0, 0.5]


@pytest.mark.parametrize("odd", ["\0", chr(0xD800), chr(0xDCFF), "", "x" * 5000], ids=range(5))
def test_text_that_databases_and_git_dislike_is_never_a_server_error(api, odd):
    http, headers = api.http("admin"), {"Content-Type": "application/json"}
    names = ("patch", "base", "name", "claim", "batch", "parent", "idempotency_key", "webhook")
    nested = [
        {"labels": {odd: odd}},
        {"overrides": {odd: odd}},
        {"config": {"test": {"command": odd}}},
        {"hidden": {"files": {odd: ""}, "commands": [odd]}},
    ]
    for fields in [*({name: odd} for name in names), *nested]:
        body = json.dumps({"repo": "shop", "patch": shop.patch().decode(), **fields})
        assert http.post("/v1/patches", content=body, headers=headers).status_code < 500, list(fields)


@pytest.mark.parametrize(
    "query", ["since=0001-01-01T00:00:00", "until=9999-12-31T23:59:59-23:00", "cursor=%00"]
)
def test_a_filter_at_the_edge_is_never_a_server_error(api, query):
    assert api.http().get(f"/v1/patches?{query}").status_code < 500


def test_an_outage_tells_a_stranger_nothing_of_the_database(tmp_path):
    with postgres_server() as postgres, api_server(tmp_path, database_url=postgres.new_database()) as api:
        stranger = api.http(None)
        postgres.stop()
        try:
            answer = stranger.get("/v1/me", headers={"Authorization": "Bearer pw_not_a_key_of_ours"})
        finally:
            postgres.start()
    assert problem(answer, 503) == "The orchestrator's database is away. Its log has the cause."
