"""Tells a working endpoint from a dead one, and says how to mend the latter."""

import threading
from functools import partial

from patchwall_core.errors import ModelFailed
from patchwall_worker.model.answers import Answer, read_answer
from patchwall_worker.model.endpoints import Endpoint
from patchwall_worker.model.transport import NoResponse, exchange

_PROBE_SECONDS = 10


def probe(endpoint: Endpoint) -> str:
    """Ask for the list of models, which costs no tokens. Not every server or key has one."""
    ask = partial(exchange, seconds=_PROBE_SECONDS, stop=threading.Event())
    response = ask(endpoint, "/models", None)
    if not isinstance(response, NoResponse) and response.status == 401:
        # Anthropic's list refuses a bearer key that its completions take.
        body = endpoint.model_copy(update={"thinking_tokens": 0}).body([{"role": "user", "content": "Hi"}], 1)
        response = ask(endpoint, "/chat/completions", body)
        if not isinstance(response, NoResponse) and response.status in (402, 403, 404):
            raise model_failed(endpoint, read_answer(response, endpoint))
    dead = (301, 302, 307, 308, 401, 502, 503, 504, *(() if endpoint.url.endswith("/v1") else (404,)))
    if isinstance(response, NoResponse) or response.status in dead:
        raise model_failed(endpoint, read_answer(response, endpoint))
    return f"{endpoint.model} at {endpoint.url}"


def model_failed(endpoint: Endpoint, answer: Answer) -> ModelFailed:
    if answer.status == "quota":
        remedy = "Add credit to the account"
    elif answer.status == "rate_limited":
        remedy = "Try later or with fewer jobs"
    elif answer.status == "timeout":
        remedy = f"Check the server's load or raise {endpoint.variable('seconds')}"
    elif answer.http_status in (401, 403):
        remedy = f"Check {endpoint.variable('key')}"
    elif answer.http_status is None:
        remedy = f"Start the server or correct {endpoint.variable('url')}"
    else:
        remedy = (
            f"Check {endpoint.variable('url')}, which usually ends in /v1, and {endpoint.variable('model')}"
        )
    message = f"The model endpoint {endpoint.url} gave {answer.detail.rstrip('.')}."
    return ModelFailed(message, f"{remedy}, or pass --no-model.")
