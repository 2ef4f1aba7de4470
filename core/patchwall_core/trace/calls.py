"""Model calls, and the ledger's side of them."""

from typing import Literal

from patchwall_core.records import Record, Text

Purpose = Literal["generate", "review", "repair"]
SET_UP = "set-up"
"""The label of a call that asks how to mend a base's set-up. A sandbox stage may make no other."""


class TokenRequest(Record):
    key: str
    """Chosen by the worker, so that a request sent twice reserves once."""
    purpose: Purpose
    label: Text = ""
    """Which lens or round asks."""
    endpoint: str
    """The operator's name for the endpoint."""
    model: Text
    tokens: int
    """The worst case: prompt bound plus output cap."""
    account: str | None = None
    """A hash of the endpoint's URL, model and key, which pauses go by. An older worker sends none."""

    @property
    def pause_key(self) -> str:
        return self.account or self.endpoint


class Denial(Record):
    limit: Literal["tokens", "tokens_per_call", "tenant_allowance", "overrun", "paused", "quota"]
    allowed: int = 0
    used: int = 0
    next_call: int = 0
    in_flight: int = 0
    """The part of `used` that running calls hold, and may give back."""
    wait_seconds: float = 0
    """With `paused`, the time until the endpoint may be called again."""


class Settlement(Record):
    used: int | None
    """None when usage is unknown: the whole reservation stays spent."""
    status: Text
    """`ok`, or the class of the failure."""
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    finish_reason: Text | None = None
    prompt_sha256: str | None = None
    seconds: float = 0


class ModelCall(Record):
    purpose: Purpose
    label: Text = ""
    endpoint: str
    model: Text
    reserved: int
    charged: int
    overrun: bool = False
    """The server used more than the worst case. No further call is made for the patch."""
    settlement: Settlement | None = None
    """Absent if the worker died during the call."""
