"""The wall against a real llama.cpp server. Nothing here depends on what the model says."""

from contextlib import suppress

import pytest

from patchwall_worker.model.endpoints import load_endpoints
from patchwall_worker.model.messages import Message
from patchwall_worker.model.probe import probe
from patchwall_worker.model.wall import OutOfTokens, Wall
from tests.support.llama import llama_server

pytestmark = pytest.mark.slow
STORY = [Message("user", "Write a long story about a lighthouse.")]


@pytest.fixture(scope="module")
def running():
    with llama_server(context=512) as server:
        yield server


@pytest.fixture
def llama(running, monkeypatch):
    for name, value in (running.env | {"PATCHWALL_MODEL_TEMPERATURE": "0"}).items():
        monkeypatch.setenv(name, value)
    return running


@pytest.mark.parametrize("cap_field", ["max_tokens", "max_completion_tokens"])
def test_the_cap_holds_and_usage_is_charged(llama, claims, monkeypatch, cap_field):
    monkeypatch.setenv("PATCHWALL_MODEL_CAP_FIELD", cap_field)
    before, context = llama.output_tokens(), claims.context()
    probe(load_endpoints()["default"])
    reply = Wall(context, "repair").ask(STORY, label="story", output_tokens=12)
    (call,) = claims.trace(context).calls
    assert (reply.failure, call.settlement.output_tokens) == ("truncated", llama.output_tokens() - before)
    assert call.charged == call.settlement.prompt_tokens + 12 < call.reserved


@pytest.mark.parametrize("text", ["1 2 3 4 5 " * 20, "\U0002a6a5\u9f98" * 30, "<|im_end|>\x01" * 15])
def test_the_bound_holds_for_text_that_tokenises_badly(llama, claims, monkeypatch, text):
    monkeypatch.setenv("PATCHWALL_MODEL_MARGIN", "0")
    context = claims.context()
    Wall(context, "repair").ask(
        [Message("system", "x"), Message("user", text)], label="dense", output_tokens=1
    )
    (call,) = claims.trace(context).calls
    assert 100 < call.charged <= call.reserved


def test_calls_end_at_the_wall(llama, claims):
    before, context = llama.output_tokens(), claims.context(budget={"tokens": 500})
    with suppress(OutOfTokens):
        for _ in range(20):
            Wall(context, "repair").ask(STORY, label="story", output_tokens=10)
    trace = claims.trace(context)
    assert trace.spent.tokens <= 500 < trace.spent.tokens + trace.calls[0].reserved
    assert llama.output_tokens() - before == 10 * len(trace.calls)


def test_a_prompt_past_the_context_is_shrunk_and_its_refusal_is_free(llama, claims):
    context = claims.context(budget={"tokens_per_call": 1000})
    Wall(context, "repair").ask(lambda room: [Message("user", "7" * room)], label="long", output_tokens=1)
    refused, shrunk = claims.trace(context).calls
    assert (refused.settlement.status, refused.charged) == ("context_overflow", 0)
    assert shrunk.settlement.prompt_tokens > 300
