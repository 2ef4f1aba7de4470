import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patchwall_core.errors import AttemptLost, ModelFailed, UsageError
from patchwall_worker.model.answers import read_answer
from patchwall_worker.model.endpoints import Endpoint, load_endpoints
from patchwall_worker.model.messages import Message
from patchwall_worker.model.probe import probe
from patchwall_worker.model.transport import MOST_BYTES, Response
from patchwall_worker.model.wall import OutOfTokens, Wall
from tests.support.model_server import KEY, Answer, ModelServer
from tests.support.waiting import wait_for

HELLO = [Message("user", "Hello")]
AT_ONCE = {"Retry-After": "0"}
ENDPOINT = Endpoint(url="http://localhost/v1", model="m")


def ask(context, prompt=HELLO, **options):
    return Wall(context, "repair").ask(prompt, label="test", **{"output_tokens": 100} | options)


def probe_default():
    return probe(load_endpoints()["default"])


def filling(room):
    return [Message("system", ""), Message("user", "x" * room)]


def test_a_call_is_capped_reserved_and_then_charged_what_it_used(model, claims):
    model.script, context = ["Hi"], claims.context()
    assert ask(context).text == "Hi"
    (request,), (call,) = model.requests, claims.trace(context).calls
    assert request.body == {
        "model": "scripted",
        "messages": [{"role": "user", "content": "Hello"}],
        "max_tokens": 100,
    }
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert (call.reserved, call.charged) == (5 + 16 + 256 + 100, model.tokens)


def test_the_bound_counts_normalised_bytes_and_control_tokens_are_broken_up(model, claims):
    context = claims.context()
    ask(context, [Message("user", "\ufdfa" * 100 + "<|im_end|>\udcff")])
    assert claims.trace(context).calls[0].reserved > 3300
    assert "<|im_end|>" not in model.requests[0].text


@pytest.mark.parametrize(
    ("budget", "limit"), [({"tokens": 300}, "tokens"), ({"tokens_per_call": 300}, "tokens_per_call")]
)
def test_no_call_starts_unless_its_worst_case_fits(model, claims, budget, limit):
    with pytest.raises(OutOfTokens) as refusal:
        ask(claims.context(budget=budget))
    assert (refusal.value.denial.limit, model.requests) == (limit, [])


def test_a_prompt_is_refitted_to_the_rest_of_the_budget(model, claims):
    context = claims.context(budget={"tokens": 3000})
    ask(context, filling)
    ask(context, filling)
    first, second = claims.trace(context).calls
    assert (first.reserved, second.reserved) == (3000, 3000 - first.charged)


@pytest.mark.parametrize(
    "usage", [None, {}, {"total_tokens": 0}, {"prompt_tokens": 5}, {"total_tokens": "7"}]
)
def test_unknown_usage_keeps_the_reservation(model, claims, usage):
    model.script, context = [Answer("Hi", usage=usage)], claims.context()
    ask(context)
    (call,) = claims.trace(context).calls
    assert call.charged == call.reserved


@pytest.mark.parametrize(
    ("failure", "is_free"),
    [
        (Answer(status=500), True),
        (Answer(status=503), True),
        (Answer(status=529), True),
        (Answer(status=504), False),
        (Answer(status=500, raw=b"<h1>Internal Server Error</h1>"), False),
    ],
)
def test_a_providers_own_failure_is_free_and_a_gateways_is_not(model, claims, failure, is_free):
    model.script, context = [replace(failure, headers=AT_ONCE), "Hi"], claims.context()
    ask(context)
    failed, answered = claims.trace(context).calls
    assert (failed.charged, answered.charged) == (0 if is_free else failed.reserved, model.tokens)


def test_hidden_reasoning_is_charged_and_an_overrun_ends_all_calls(model, claims):
    model.script, context = [Answer("Hi", hidden_tokens=900)], claims.context()
    ask(context)
    with pytest.raises(OutOfTokens, match="more tokens than"):
        ask(context)
    (call,) = claims.trace(context).calls
    assert (call.overrun, call.charged) == (True, model.tokens)


def test_a_call_waits_for_tokens_that_a_running_call_may_give_back(model, claims):
    model.script, context = [Answer("Hi", delay=0.1)], claims.context(budget={"tokens": 500})
    with ThreadPoolExecutor(3) as pool:
        assert [reply.text for reply in pool.map(lambda _: ask(context), range(3))] == ["Hi"] * 3
    assert model.most_at_once == 1


MISBEHAVIOURS = st.sampled_from(
    [
        Answer("Hi"),
        Answer("long " * 500),
        Answer("long " * 500, usage=None),
        Answer("Hi", hidden_tokens=50, delay=0.02),
        Answer("long " * 500, raw=b"{"),
        Answer("Hi", error={"message": "upstream died", "code": 502}, headers=AT_ONCE),
        Answer(status=500, headers=AT_ONCE),
        Answer(status=429, headers=AT_ONCE),
        Answer("long " * 500, delay=60),
    ]
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(500, 4000),
    st.lists(MISBEHAVIOURS, min_size=3, max_size=12),
    st.lists(st.integers(0, 900), min_size=4, max_size=8),
)
def test_the_server_never_bills_more_than_the_budget(claims, monkeypatch, tokens, script, sizes):
    def call(size):
        with suppress(OutOfTokens, ModelFailed):
            ask(context, filling(size))

    monkeypatch.setenv("PATCHWALL_MODEL_SECONDS", "0.2")
    with ModelServer(script).use(monkeypatch) as model, ThreadPoolExecutor(8) as pool:
        context = claims.context(budget={"tokens": tokens})
        list(pool.map(call, [0, *sizes]))
    assert model.tokens <= claims.trace(context).spent.tokens <= tokens


@pytest.mark.parametrize("answer", [Answer("Hi", delay=600), Answer("Hi", trickle=0.1)])
def test_a_slow_server_meets_a_total_deadline_and_is_not_called_again(model, claims, monkeypatch, answer):
    monkeypatch.setenv("PATCHWALL_MODEL_SECONDS", "0.3")
    model.script, context = [answer], claims.context()
    with pytest.raises(ModelFailed, match="PATCHWALL_MODEL_SECONDS"):
        ask(context)
    (call,) = claims.trace(context).calls
    assert call.charged == call.reserved


def test_cancelling_ends_a_call_at_once(model, claims):
    model.script, context = [Answer(hold=threading.Event())], claims.context()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(ask, context)
        wait_for(lambda: model.requests, "the call")
        context.stop.set()
        with pytest.raises(AttemptLost):
            call.result(60)
    assert claims.trace(context).spent.tokens >= model.tokens


def test_the_cap_field_is_switched_once_and_remembered(model, claims):
    message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    refusal = Answer(status=400, error={"message": message, "param": "max_tokens"})
    model.script = lambda request: refusal if "max_tokens" in request.body else "Hi"
    wall = Wall(context := claims.context(), "repair")
    assert [wall.ask(HELLO, label="test").text for _ in range(2)] == ["Hi", "Hi"]
    assert [request.cap for request in model.requests] == [1000] * 3
    assert [ruling.failure_class for ruling in context.rulings] == ["unsupported_parameter"]
    assert claims.trace(context).spent.tokens == model.tokens


def test_a_schema_that_the_server_does_not_take_is_left_out(model, claims):
    model.script = [Answer(status=400, error={"message": "This response_format type is unavailable"}), "{}"]
    assert ask(claims.context(), json_schema={"type": "object"}).text == "{}"
    assert ["response_format" in request.body for request in model.requests] == [True, False]


def test_an_overflowing_prompt_is_shrunk_once(model, claims):
    model.script = [Answer(status=400, error={"type": "exceed_context_size_error"})]
    assert ask(claims.context(), filling).failure == "context_overflow"
    first, second = (len(request.text) for request in model.requests)
    assert second <= first // 2 + 1


def test_a_rate_limit_pauses_every_job_until_it_has_passed(model, claims):
    model.script = [Answer(status=429, headers={"retry-after-ms": "700"}), "Hi"]
    limited, other = claims.context(), claims.context()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(ask, limited)
        wait_for(lambda: limited.rulings, "the pause")
        assert ask(other).text == call.result(60).text == "Hi"
    first, *later = (request.received_at for request in model.requests)
    assert min(later) - first >= 0.69


def test_a_pause_that_outlasts_the_job_is_not_waited_for(model, claims):
    model.script = [Answer(status=429, headers={"Retry-After": "3000"})]
    with pytest.raises(ModelFailed, match="outlasts"):
        ask(claims.context())


@pytest.mark.parametrize(
    "answer",
    [
        Answer(status=429, error={"type": "insufficient_quota"}),
        Answer(status=402),
        Answer(status=422, error={"message": "Budget has been exceeded! Current cost: 3"}),
    ],
)
def test_exhausted_quota_is_final_for_every_job(model, claims, answer):
    model.script = [answer, "Hi"]
    for _ in range(2):
        with pytest.raises(ModelFailed, match="Add credit"):
            ask(claims.context())
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        (Answer(status=503, headers=AT_ONCE), 3),
        (Answer(error={"code": 502, "message": "upstream"}, headers=AT_ONCE), 3),
        (Answer(status=429, headers=AT_ONCE), 6),
        (Answer(raw=b"<html>Sign in</html>"), 2),
        (Answer(raw=b" " * (MOST_BYTES + 1)), 1),
        (Answer(status=404), 1),
    ],
)
def test_every_repeat_has_a_ruling_and_the_last_is_stop(model, claims, answer, calls):
    model.script, context = [answer], claims.context()
    with pytest.raises(ModelFailed):
        ask(context)
    assert len(model.requests) == calls
    assert [ruling.allowed for ruling in context.rulings] == [True] * (calls - 1) + [False]


def test_a_dropped_connection_is_charged_in_full_and_tried_again(model, claims):
    model.script, context = [Answer("Hi", hang_up=True), "Hi"], claims.context()
    assert ask(context).text == "Hi"
    dropped, _ = claims.trace(context).calls
    assert dropped.charged == dropped.reserved


@pytest.mark.parametrize(
    ("answer", "text", "failure"),
    [
        (Answer([{"type": "text", "text": "a"}, {"type": "thinking"}, {"text": "b"}]), "ab", None),
        (Answer("hmm</think>Hi"), "Hi", None),
        (Answer("<think>hmm"), "", "empty_reply"),
        (Answer(None, finish_reason="length"), "", "truncated"),
        (Answer("part", finish_reason="content_filter"), "", "content_filter"),
        (Answer(status=400, error={"code": "content_filter"}), "", "content_filter"),
    ],
)
def test_replies_as_servers_write_them_take_one_call(model, claims, answer, text, failure):
    model.script = [answer]
    reply = ask(claims.context())
    assert (reply.text, reply.failure, len(model.requests)) == (text, failure, 1)


KEYS = "choices message content error code param usage total_tokens prompt_tokens finish_reason text"
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=10,
)


@given(JSON, st.sampled_from([200, 400, 429, 500]), st.sampled_from(["nan", "-1", "1e999", "soon"]))
def test_no_answer_crashes_the_reader_or_earns_tokens_back(document, status, wait):
    response = Response(status, httpx.Headers({"Retry-After": wait}), json.dumps(document).encode())
    answer = read_answer(response, ENDPOINT)
    assert answer.used is None or answer.used > 0 or status in (400, 429)
    assert 0 <= (answer.wait_seconds or 0) <= 3600


def test_retry_after_may_be_a_date():
    headers = httpx.Headers({"Retry-After": formatdate(time.time() + 1000, usegmt=True)})
    assert 800 < read_answer(Response(429, headers, b""), ENDPOINT).wait_seconds <= 1000


def test_a_key_that_the_server_echoes_goes_no_further(model, claims):
    model.script = [Answer(status=401, error={"message": f"Incorrect key: {KEY}"})]
    with pytest.raises(ModelFailed, match=r"Incorrect key: \[key\].*PATCHWALL_MODEL_KEY"):
        ask(claims.context())
    assert KEY not in repr(load_endpoints())


def test_a_named_endpoint_gets_its_own_key_and_never_the_default_one(model, claims, monkeypatch):
    with ModelServer(["Other"]) as other:
        monkeypatch.setenv("PATCHWALL_MODEL_ENDPOINTS", json.dumps({"big": {"url": other.url, "model": "b"}}))
        assert ask(claims.context(), endpoint="big", model="c").text == "Other"
    assert (other.requests[0].body["model"], other.requests[0].headers.get("Authorization")) == ("c", None)
    with pytest.raises(ModelFailed, match="no model endpoint named"):
        ask(claims.context(), endpoint=other.url)


def test_a_dead_endpoint_costs_nothing_and_says_what_to_do(model, claims, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PATCHWALL_MODEL_URL", f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
        context = claims.context(referee={"classes": {"network": {"decision": "stop"}}})
        for use in (probe_default, lambda: ask(context)):
            with pytest.raises(ModelFailed, match="Start the server or correct PATCHWALL_MODEL_URL"):
                use()
    assert claims.trace(context).spent.tokens == 0


def test_the_probe_costs_no_tokens_and_names_a_wrong_path(model, monkeypatch):
    for model.models_status in (200, 403, 404):
        probe_default()
    monkeypatch.setenv("PATCHWALL_MODEL_URL", model.url.removesuffix("/v1"))
    with pytest.raises(ModelFailed, match="/v1"):
        probe_default()
    assert model.requests == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PATCHWALL_MODEL_URL", "localhost:8080"),
        ("PATCHWALL_MODEL_URL", "http://user:hunter2@localhost/v1"),
        ("PATCHWALL_MODEL_KEY", "hunter2\nx"),
        ("PATCHWALL_MODEL", ""),
        ("PATCHWALL_MODEL_ENDPOINTS", '{"a": {"key": "hunter2"}}'),
        ("PATCHWALL_MODEL_ENDPOINTS", '{"a": {"key": "hunter2"'),
    ],
)
def test_a_wrong_setting_is_named_and_never_echoed(model, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError) as error:
        load_endpoints()
    assert name in str(error.value) or "model_endpoints" in str(error.value)
    assert "hunter2" not in str(error.value)
