"""The only way to a model. No call starts until the ledger holds its worst case."""

import hashlib
import json
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from patchwall_core.errors import AttemptLost, ModelFailed, PatchwallError
from patchwall_core.referee import rule
from patchwall_core.shares import sub_budget
from patchwall_core.trace.calls import Denial, Purpose, Settlement, TokenRequest
from patchwall_worker.context import StageContext
from patchwall_worker.model.answers import FORMAT, OK, Answer, read_answer
from patchwall_worker.model.endpoints import DEFAULT, Endpoint, load_endpoints
from patchwall_worker.model.messages import Message, as_sent, prompt_bound, size
from patchwall_worker.model.probe import model_failed
from patchwall_worker.model.transport import exchange

Prompt = Sequence[Message] | Callable[[int], Sequence[Message]]
"""Messages, or a function that writes them within a number of bytes as `size` counts them."""

_IF_IT_THINKS = "If the model thinks first, raise PATCHWALL_MODEL_THINKING_TOKENS."
UNUSABLE = {
    "truncated": f"A reply was cut off at its cap of output_tokens. {_IF_IT_THINKS}",
    "empty_reply": f"A reply was empty. {_IF_IT_THINKS}",
    "content_filter": "The server's content filter refused a call.",
    "context_overflow": "A prompt did not fit the model's context.",
}
"""Failures of one reply from an endpoint that works."""

_FRAME = prompt_bound([Message("system", ""), Message("user", "")])
_QUOTA_PAUSE_SECONDS = 60
_BACKOFF_SECONDS = 0.5
_POLL_SECONDS = 0.1


class OutOfTokens(PatchwallError):
    def __init__(self, denial: Denial) -> None:
        super().__init__(_explained(denial))
        self.denial = denial


def _explained(denial: Denial) -> str:
    if denial.limit == "overrun":
        return "The server used more tokens than a call had reserved, so no further call is made."
    if denial.limit == "tokens_per_call":
        return f"A call needs {denial.next_call:,} tokens, and budget.tokens_per_call is {denial.allowed:,}."
    owner = "the tenant's allowance" if denial.limit == "tenant_allowance" else "its share of budget.tokens"
    left = max(denial.allowed - denial.used, 0)
    return f"The next call needs {denial.next_call:,} tokens, and {left:,} are left of {owner}."


@dataclass(frozen=True)
class Reply:
    text: str
    model: str
    failure: str | None = None
    """`truncated`, with the text so far; or `empty_reply`, `content_filter` or `context_overflow`."""


@dataclass(frozen=True)
class _Call:
    endpoint: Endpoint
    label: str
    messages: Sequence[Message]
    output_tokens: int
    json_schema: dict[str, Any] | None

    @property
    def worst_case(self) -> int:
        # Some servers paste the schema into the prompt.
        schema = size(json.dumps(self.json_schema)) if self.json_schema else 0
        output = self.output_tokens + self.endpoint.thinking_tokens
        return prompt_bound(self.messages) + schema + self.endpoint.margin + output

    @property
    def text_size(self) -> int:
        return sum(size(message.content) for message in self.messages)

    def body(self) -> dict[str, Any]:
        messages = [{"role": m.role, "content": as_sent(m.content)} for m in self.messages]
        body = self.endpoint.body(messages, self.output_tokens)
        if self.json_schema:
            schema = {"name": "reply", "schema": self.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def without(self, parameter: str | None) -> "_Call":
        if parameter == FORMAT:
            return replace(self, json_schema=None)
        if parameter != self.endpoint.cap_field:
            return self
        other = "max_completion_tokens" if parameter == "max_tokens" else "max_tokens"
        return replace(self, endpoint=self.endpoint.model_copy(update={"cap_field": other}))

    def refitted(self, prompt: Prompt, room: int) -> "_Call | None":
        """The same call in less room, if the prompt can be that short."""
        shorter = replace(self, messages=prompt(room)) if callable(prompt) and room > 0 else self
        return shorter if shorter.text_size <= room < self.text_size else None


def _refusals_key(endpoint: Endpoint) -> str:
    """With the day, since a provider may learn a parameter."""
    return f"refused {endpoint.account} {int(time.time() // 86_400)}"


class Wall:
    """Safe to call from many threads."""

    def __init__(self, context: StageContext, purpose: Purpose) -> None:
        self._context, self._purpose = context, purpose
        self._endpoints = load_endpoints()
        self._refused: dict[str, set[str]] = {}

    def room(self, output_tokens: int, endpoint: str | None = None) -> int:
        """How many bytes of a system and a user message fit into one call."""
        config = self._context.trace.config
        most = min(config.budget.tokens_per_call, sub_budget(config, self._purpose))
        found = self._endpoint(endpoint, None)
        return max(most - output_tokens - found.thinking_tokens - found.margin - _FRAME, 0)

    def ask(
        self,
        prompt: Prompt,
        *,
        label: str,
        endpoint: str | None = None,
        model: str | None = None,
        output_tokens: int = 1000,
        json_schema: dict[str, Any] | None = None,
    ) -> Reply:
        """Raises OutOfTokens when the ledger refuses, and ModelFailed when the endpoint gives no service."""
        messages = prompt(self.room(output_tokens, endpoint)) if callable(prompt) else prompt
        call = _Call(self._endpoint(endpoint, model), label, messages, output_tokens, json_schema)
        for parameter in (call.endpoint.cap_field, FORMAT):
            call = call.without(parameter) if parameter in self._refused_by(call.endpoint) else call
        retries: Counter[tuple[str, str | None]] = Counter()
        while True:
            call, answer = self._send_fitted(call, prompt)
            if answer.status == OK:
                return Reply(answer.text, call.endpoint.model)
            kind = answer.status, FORMAT if answer.parameter == FORMAT else None
            again = self._prepare_retry(call, answer, prompt, retries[kind])
            if again is None and answer.status in UNUSABLE:
                return Reply(answer.text, call.endpoint.model, answer.status)
            if again is None:
                raise model_failed(call.endpoint, answer)
            call = again
            retries[kind] += 1

    def _endpoint(self, name: str | None, model: str | None) -> Endpoint:
        found = self._endpoints.get(name or DEFAULT)
        if found is None:
            advice = "Add it to PATCHWALL_MODEL_ENDPOINTS, or correct the name."
            raise ModelFailed(f"This worker has no model endpoint named {name or DEFAULT!r}.", advice)
        return found.model_copy(update={"model": model or found.model})

    def _refused_by(self, endpoint: Endpoint) -> set[str]:
        """The parameters that it has refused today, in this stage or in another of the tenant's."""
        if (key := _refusals_key(endpoint)) not in self._refused:
            self._refused.setdefault(key, set((self._context.attempt.recall(key) or b"").decode().split()))
        return self._refused[key]

    def _send_fitted(self, call: _Call, prompt: Prompt) -> tuple[_Call, Answer]:
        while True:
            try:
                return call, self._send(call)
            except OutOfTokens as refusal:
                denial = refusal.denial
                left = denial.allowed - (0 if denial.limit == "tokens_per_call" else denial.used)
                shorter = call.refitted(prompt, call.text_size - (call.worst_case - left))
                if shorter is None or denial.limit == "overrun":
                    raise
                call = shorter

    def _send(self, call: _Call) -> Answer:
        context, body = self._context, call.body()
        key = self._reserve(call)
        started = time.monotonic()
        seconds = min(call.endpoint.seconds, context.deadline - started)
        answer = Answer("interrupted")
        try:
            response = exchange(call.endpoint, "/chat/completions", body, seconds=seconds, stop=context.stop)
            answer = read_answer(response, call.endpoint)
        finally:
            settlement = Settlement(
                used=answer.used,
                status=answer.status,
                prompt_tokens=answer.prompt_tokens,
                output_tokens=answer.output_tokens,
                finish_reason=answer.finish_reason,
                prompt_sha256=hashlib.sha256(json.dumps(body["messages"]).encode()).hexdigest(),
                seconds=round(time.monotonic() - started, 3),
            )
            context.attempt.settle(key, settlement)
        self._wait(0)
        return answer

    def _reserve(self, call: _Call) -> str:
        endpoint, context = call.endpoint, self._context
        request = TokenRequest(
            key=secrets.token_hex(16),
            purpose=self._purpose,
            label=call.label,
            endpoint=endpoint.name,
            account=endpoint.account,
            model=endpoint.model,
            tokens=call.worst_case,
        )
        self._wait(0)
        while denial := context.attempt.reserve(request):
            if denial.limit == "quota":
                raise model_failed(endpoint, Answer("quota", detail="an earlier call no credit"))
            if denial.limit == "paused":
                if time.monotonic() + denial.wait_seconds >= context.deadline:
                    detail = f"a pause of {denial.wait_seconds:.0f} s, which outlasts the job's deadline"
                    raise model_failed(endpoint, Answer("rate_limited", detail=detail))
                self._wait(max(denial.wait_seconds, 0.01))
            elif denial.in_flight and denial.used - denial.in_flight + request.tokens <= denial.allowed:
                if time.monotonic() >= context.deadline:
                    raise OutOfTokens(denial)
                self._wait(_POLL_SECONDS)
            else:
                raise OutOfTokens(denial)
        return request.key

    def _prepare_retry(self, call: _Call, answer: Answer, prompt: Prompt, attempts: int) -> _Call | None:
        """The call to make next, once the referee allows it and any wait is over."""
        context, account = self._context, call.endpoint.account
        wait = _BACKOFF_SECONDS * 2**attempts if answer.wait_seconds is None else answer.wait_seconds
        if answer.status == "quota":
            context.attempt.pause(account, _QUOTA_PAUSE_SECONDS, quota=True)
        elif answer.status == "rate_limited":
            context.attempt.pause(account, wait)
        again: _Call | None = call
        if answer.status == "context_overflow":
            again = call.refitted(prompt, call.text_size // 2)
        elif answer.status == "unsupported_parameter":
            again = self._without(call, answer.parameter)
        if again is None:
            return None
        subject, config = f"the model call for {call.label}", context.trace.config.referee
        ruling = rule(answer.status, attempts=attempts, subject=subject, config=config)
        context.rulings.append(ruling)
        if ruling.allowed and answer.status == "network":
            self._wait(min(wait, context.deadline - time.monotonic()))
        return again if ruling.allowed else None

    def _without(self, call: _Call, parameter: str | None) -> _Call | None:
        if not parameter or (again := call.without(parameter)) == call:
            return None
        (refused := self._refused_by(call.endpoint)).add(parameter)
        self._context.attempt.remember(_refusals_key(call.endpoint), " ".join(sorted(refused)).encode())
        return again

    def _wait(self, seconds: float) -> None:
        if self._context.stop.wait(max(seconds, 0)):
            raise AttemptLost("The attempt ended while it used the model.")
