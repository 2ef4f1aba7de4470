"""Oversized, slow and endless requests, sent to a server of the test's own."""

import json
import socket
import time
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import RootModel

from patchwall.server.api.in_flight import SMALL_BYTES
from patchwall.server.api.parsing import JsonBody
from tests.orchestrator.server.api.api_server import api_server, submission
from tests.orchestrator.server.api.test_access import problem
from tests.support.waiting import wait_for

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def roomy(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("roomy"), max_in_flight_mb=2, body_seconds=600) as server:
        yield server


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("impatient"), body_seconds=1) as server:
        yield server


def begin(api, path, key, length=10**6):
    connection = socket.create_connection(("127.0.0.1", api.port), timeout=60)
    head = f"POST {path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {key}\r\n"
    connection.sendall(f"{head}Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n".encode())
    return connection


def is_cut_off(connection, piece):
    """While it keeps sending."""
    for _ in range(1000):
        try:
            connection.sendall(piece)
        except ConnectionError:
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize(
    ("path", "start", "entry", "end", "encoding"),
    [
        ("/v1/batches", '{"patches": [', '{"patch":""},', "{}]}", "utf-8"),
        ("/v1/batches", '{"patches": [{"patch": "\\"", "declared_changes": [', "0,", "0]}]}", "utf-16"),
        ("/v1/patches", '{"patch": "", "overrides": {"a": [', "[],", "0]}}", "utf-8"),
        ("/v1/repos", '{"name": "a", "tenants": [', "0,", "0]}", "utf-8"),
    ],
)
def test_a_million_values_are_refused_unparsed(roomy, monkeypatch, path, start, entry, end, encoding):
    http, body = roomy.http("admin"), (start + entry * 10**6 + end).encode(encoding)
    with monkeypatch.context() as patched:
        patched.delattr(json, "loads")
        response = http.post(path, content=body, headers=JSON)
    assert "200,000 JSON values" in problem(response, 413)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (
            json.dumps({"patch": "", **{f"k{n}": 0 for n in range(9000)}}).encode(),
            422,
            "9,000 invalid fields",
        ),
        (b"[" * 100_000, 400, "nests"),
        (b'{"patch": "\xff"}', 400, "UTF-8"),
        (b'{"priority": ' + b"9" * 100_000 + b"}", 400, "huge number"),
        (b"", 422, "not JSON"),
        (b"null", 422, "body"),
    ],
    ids=range(6),
)
def test_a_costly_or_broken_body_gets_a_short_answer(roomy, body, status, said):
    assert said in problem(roomy.http().post("/v1/patches", content=body, headers=JSON), status)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_a_string_holds_is_not_counted(roomy, encoding):
    body = json.dumps({"repo": "shop", "patch": '{"a", [\\' * 100_000}).encode(encoding)
    assert roomy.http().post("/v1/patches", content=body, headers=JSON).status_code == 202


def test_the_client_splits_a_batch_of_many_values(roomy):
    patches = [submission(declared_changes=("t",) * 70_000) for _ in range(3)]
    assert [trace.state for trace in roomy.client().submit_many(patches)] == ["queued"] * 3


@given(
    st.lists(st.text('\\",[{é', max_size=8), min_size=1, max_size=6),
    st.integers(1, 5),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32-be"]),
)
def test_values_are_counted_wherever_a_chunk_ends(strings, size, encoding):
    body, sent = JsonBody(RootModel[list[str]], 1), json.dumps(strings, ensure_ascii=False).encode(encoding)
    for start in range(0, len(sent), size):
        body.feed(sent[start : start + size])
    body.feed(b"", is_last=True)
    assert (body.values, body.parsed().root) == (len(strings), strings)


def test_one_tenants_stalled_bodies_leave_room_for_others(roomy):
    def send(tenant, size):
        return roomy.http(tenant=tenant).post("/v1/diffs?repo=shop", content=b"x" * size)

    with begin(roomy, "/v1/patches", roomy.key(tenant="greedy"), 2 * 10**6) as stalled:
        stalled.sendall(b" " * 10**6)
        # Asking with another body meanwhile could get the stalled one refused.
        held = roomy.app.state.api.in_flight._held
        wait_for(lambda: held["greedy"] == 10**6 - SMALL_BYTES, "the stalled body to count")
        assert send("greedy", 500_000).status_code == 503
        assert "PATCHWALL_MAX_IN_FLIGHT_MB" in problem(send("other", 1_500_000), 503)
        assert (send("greedy", 100).status_code, send("other", 500_000).status_code) == (202, 202)
    wait_for(lambda: send("greedy", 3_000_000).status_code == 202, "the room to be given back")


def test_stalled_uploads_hold_no_thread(roomy):
    with ExitStack() as held:
        for _ in range(12):
            held.enter_context(begin(roomy, "/v1/repos/slow/bases", roomy.key("admin"))).sendall(b"# v2 git")
        assert roomy.client().submit(submission()).state == "queued"
        assert roomy.client("admin").upload("quick", str(roomy.repo))


@pytest.mark.parametrize("path", ["/v1/patches", "/v1/diffs?repo=shop", "/v1/repos/a/bases", "/ui/sign-in"])
def test_a_stalled_body_gets_408(impatient, path):
    with begin(impatient, path, impatient.key("admin")) as connection:
        connection.sendall(b"{")
        assert connection.makefile("rb").read().split()[1] == b"408"


def test_no_trickle_keeps_a_connection_open(impatient):
    with begin(impatient, "/v1/patches", impatient.key()) as body:
        assert is_cut_off(body, b" ")
    with begin(impatient, "/v1/patches", "no key", 10**12) as refused:
        assert is_cut_off(refused, b" " * 2**16)
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=60) as head:
        head.sendall(b"GET /healthz HTTP/1.1\r\nHost: ")
        assert is_cut_off(head, b"a")
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=60) as silent:
        assert silent.recv(1) == b""


def test_a_long_wait_for_an_answer_is_no_stall(impatient):
    trace, http = impatient.client().submit(submission()), impatient.http()
    with http.stream("GET", f"/v1/patches/{trace.id}/events") as events:
        assert impatient.http().get(f"/v1/patches/{trace.id}?wait=2.2").json()["state"] == "queued"
        impatient.fail_build(trace.id)
        assert "event: done" in events.read().decode()


@pytest.mark.parametrize(
    "start",
    [
        "GET /healthz?",
        "GET /healthz HTTP/1.1\r\nHost: ",
        "POST /ui/sign-in HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ",
    ],
)
def test_an_endless_address_header_or_trailer_is_cut_off_by_its_size(roomy, start):
    address = ("127.0.0.1", roomy.port)
    with socket.create_connection(address, timeout=60) as connection, pytest.raises(ConnectionError):
        connection.sendall(start.encode() + b"a" * 2**26)
    assert roomy.http().get("/healthz").status_code == 200


def test_a_request_that_offers_http_2_keeps_its_body(roomy):
    """Java's client and `curl --http2` send these headers."""
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    assert (
        roomy.http().post("/v1/patches", json={"repo": "shop", "patch": "x"}, headers=offer).status_code
        == 202
    )
