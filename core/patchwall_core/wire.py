"""The bodies and headers of a worker's HTTP calls, beside those in `orders`."""

import re
from typing import Annotated

from pydantic import Field

from patchwall_core.errors import UsageError
from patchwall_core.orders import PROTOCOL, Queue
from patchwall_core.records import Record, Text
from patchwall_core.trace.calls import Denial, Settlement

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
WORKER_HEADER = "Patchwall-Worker"
PROTOCOL_HEADER = "Patchwall-Protocol"
CLAIM_HEADER = "Patchwall-Claim"
"""A secret that the worker chose when it claimed the attempt. It makes a repeated claim harmless."""


def checked_name(name: str, kind: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise UsageError(f"{name!r} cannot name a {kind}. Use up to 100 letters, digits, '.', '_' and '-'.")
    return name


class WorkerReport(Record):
    name: Annotated[Text, Field(min_length=1, max_length=200)]
    slots: dict[Queue, Annotated[int, Field(ge=0, le=10_000)]]
    model: Text = ""
    """Identifies its model set-up; empty without one."""
    version: Text = ""
    backend: Text | None = None
    draining: bool = False
    unfit: dict[Queue, Text] = {}
    """The queues from which it takes no work until its self-check passes, and why."""
    free_mb: int | None = None
    """On the fullest disk that it writes to."""
    cache_mb: int | None = None
    """Its environments, kept builds and repositories' images."""
    protocol: int = PROTOCOL
    """Over HTTP, the orchestrator takes it from the request's header."""
    isolation: tuple[Text, ...] = ()
    """The guarantees of its default sandbox."""
    takes_shards: bool = False


class Reservation(Record):
    denial: Denial | None = None


class Settling(Record):
    key: str
    settlement: Settlement


class Pause(Record):
    endpoint: str
    seconds: float = Field(ge=0, allow_inf_nan=False)
    quota: bool = False
