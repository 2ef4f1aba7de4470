"""What providers answer, in the shapes that their documentation and their users' reports give."""

import json

import pytest

from patchwall_core.errors import ModelFailed, UsageError
from patchwall_worker.model.endpoints import load_endpoints
from patchwall_worker.model.wall import UNUSABLE, OutOfTokens
from tests.support.model_server import Answer, ModelServer
from tests.worker.model.test_wall import ask, filling, probe_default

SCHEMA = {"type": "object"}
PER_MINUTE = "GenerateRequestsPerMinutePerProjectPerModel-FreeTier"
PER_DAY = "GenerateRequestsPerDayPerProjectPerModel-FreeTier"


def invalid(message, **fields):
    return Answer(status=400, error={"type": "invalid_request_error", "message": message, **fields})


def gemini_limit(*quota_ids, delay="0.05s"):
    details = [
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": q} for q in quota_ids],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Answer(status=429, raw=json.dumps([{"error": error}], indent=2).encode())


@pytest.mark.parametrize(
    "refusal",
    [
        invalid("response_format.json_schema.strict: Input should be True"),
        invalid("This model does not support response format `json_schema`."),
        invalid("'additionalProperties' is required to be false.", param="response_format"),
        Answer(status=422, raw=b'{"detail": [{"loc": ["body", "response_format"], "msg": "Extra inputs"}]}'),
    ],
    ids=["anthropic", "groq", "named as param", "validation"],
)
def test_a_refused_format_is_left_out_and_later_stages_know(model, claims, refusal):
    model.script = lambda request: refusal if "response_format" in request.body else "{}"
    assert [ask(claims.context(), json_schema=SCHEMA).text for _ in range(2)] == ["{}", "{}"]
    ask(claims.context(), json_schema=SCHEMA, model="another")
    assert ["response_format" in request.body for request in model.requests] == [
        True,
        False,
        False,
        True,
        False,
    ]


def test_a_server_may_refuse_both_the_cap_field_and_the_format(model, claims):
    cap = invalid("Unsupported parameter: 'max_tokens'.", param="max_tokens")
    model.script = [cap, invalid("response_format is invalid"), "{}"]
    assert ask(claims.context(), json_schema=SCHEMA).text == "{}"
    assert model.requests[-1].body.keys() == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize("message", ["max_tokens: 100 > 64, the most allowed", "response_format is invalid"])
def test_a_refusal_that_nothing_left_out_would_mend_takes_one_call(model, claims, message):
    model.script = [invalid(message)]
    with pytest.raises(ModelFailed, match=message):
        ask(claims.context())
    assert len(model.requests) == 1


def test_a_list_of_models_that_refuses_the_key_is_checked_with_a_tiny_completion(model):
    model.models_status, model.script = 401, ["Hello", Answer(status=401)]
    assert "scripted" in probe_default()
    with pytest.raises(ModelFailed, match="PATCHWALL_MODEL_KEY"):
        probe_default()
    assert [request.cap for request in model.requests] == [1, 1]


def thinker(request):
    """It thinks for 900 tokens within the cap, and only then answers."""
    thought = min(request.cap, 900)
    answered = request.cap > thought
    message = {
        "role": "assistant",
        "content": "Hi" if answered else "",
        "reasoning_content": "Hm. " * thought,
    }
    choice = {"index": 0, "message": message, "finish_reason": "stop" if answered else "length"}
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": thought + answered,
        "total_tokens": 9 + thought + answered,
    }
    return Answer(raw=json.dumps({"choices": [choice], "usage": usage}).encode())


def test_thinking_gets_an_allowance_that_is_reserved(model, claims, monkeypatch):
    model.script = thinker
    assert "PATCHWALL_MODEL_THINKING_TOKENS" in UNUSABLE[ask(claims.context()).failure]
    monkeypatch.setenv("PATCHWALL_MODEL_THINKING_TOKENS", "1000")
    monkeypatch.setenv("PATCHWALL_MODEL_REASONING_EFFORT", "low")
    context = claims.context(budget={"tokens_per_call": 3000})
    assert ask(context, filling).text == "Hi"
    (call,), request = claims.trace(context).calls, model.requests[-1]
    assert (call.reserved, call.charged, request.cap, request.body["reasoning_effort"]) == (
        3000,
        910,
        1100,
        "low",
    )
    with pytest.raises(OutOfTokens):
        ask(claims.context(budget={"tokens": 1000}))


def test_further_fields_are_sent_unless_they_would_defeat_the_wall(model, claims, monkeypatch):
    monkeypatch.setenv("PATCHWALL_MODEL_EXTRA_BODY", '{"chat_template_kwargs": {"enable_thinking": false}}')
    ask(claims.context())
    assert model.requests[0].body["chat_template_kwargs"] == {"enable_thinking": False}
    monkeypatch.setenv("PATCHWALL_MODEL_EXTRA_BODY", '{"n": 5}')
    with pytest.raises(UsageError, match=r"PATCHWALL_MODEL_EXTRA_BODY.*may not set n"):
        load_endpoints()


@pytest.mark.parametrize("proxied", [False, True])
def test_geminis_limit_of_a_minute_is_waited_out(model, claims, proxied):
    def limit(delay):
        answer = gemini_limit(PER_MINUTE, delay=delay)
        return (
            Answer(status=429, error={"message": f"Upstream: {answer.raw.decode()}"}) if proxied else answer
        )

    model.script, context = [limit("0.05s"), "Hi", limit("3000s")], claims.context()
    assert ask(context).text == "Hi"
    assert [ruling.failure_class for ruling in context.rulings] == ["rate_limited"]
    with pytest.raises(ModelFailed, match=r"pause of (29\d\d|3000) s"):
        ask(context)


@pytest.mark.parametrize("quota_ids", [[PER_DAY], [PER_MINUTE, PER_DAY]])
def test_geminis_limit_of_a_day_is_final_despite_its_delay(model, claims, quota_ids):
    model.script = [gemini_limit(*quota_ids), "Hi"]
    with pytest.raises(ModelFailed, match="Add credit"):
        ask(claims.context())


@pytest.mark.parametrize("differing", ["PATCHWALL_MODEL_URL", "PATCHWALL_MODEL", "PATCHWALL_MODEL_KEY"])
def test_a_pause_stops_only_those_who_share_the_account(model, claims, monkeypatch, differing):
    model.script = [Answer(status=402), "Hi"]
    with pytest.raises(ModelFailed):
        ask(claims.context())
    same = dict(zip(["url", "model", "key"], model.env.values(), strict=True))
    monkeypatch.setenv("PATCHWALL_MODEL_ENDPOINTS", json.dumps({"renamed": same}))
    with ModelServer(["Hi"]) as other:
        monkeypatch.setenv(differing, other.url)
        assert ask(claims.context()).text == "Hi"
    with pytest.raises(ModelFailed, match="an earlier call"):
        ask(claims.context(), endpoint="renamed")


@pytest.mark.parametrize("end", ["/chat/completions?api-version=2024-10-21", ""])
def test_an_azure_deployments_url_gets_the_form_that_works(model, monkeypatch, end):
    monkeypatch.setenv("PATCHWALL_MODEL_URL", f"https://shop.example.com/openai/deployments/large{end}")
    with pytest.raises(UsageError, match="/openai/v1"):
        load_endpoints()
