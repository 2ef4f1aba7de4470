"""How each stage went, and what confined it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from patchwall_core.isolation import Guarantee
from patchwall_core.records import Record, Text

StageName = Literal[
    "draft",
    "intake",
    "build",
    "verify",
    "generate",
    "verify_generated",
    "strength",
    "review",
    "compare",
    "combine",
]
StageStatus = Literal["passed", "failed", "skipped", "error", "lost", "cancelled"]
Limit = Literal["time", "memory", "cpu", "processes", "disk", "output"]


class SandboxFacts(Record):
    backend: Literal["docker", "bubblewrap"]
    environment: str
    """The hash of the image and its dependencies."""
    enforced: tuple[Limit, ...]
    not_enforced: dict[Limit, str] = {}
    """Why this host cannot enforce a limit."""
    engine: str | None = Field(default=None, exclude_if=lambda engine: engine is None)
    """What ran the sandbox: `docker`, `podman` or `bubblewrap`."""
    isolation: tuple[Guarantee, ...] | None = Field(default=None, exclude_if=lambda given: given is None)
    """The guarantees that the worker confirmed, sorted. Absent if it did not record them."""


class StageRecord(Record):
    name: StageName
    status: StageStatus
    """`failed` speaks of the patch; `error` and `lost` speak of us."""
    seconds: float = 0
    started_at: datetime | None = None
    attempt: int = 1
    worker: Text | None = None
    reason: str | None = None
    """With `failed` or `error`, the reason that the verdict takes."""
    summary: Text = ""
    advice: Text = ""
    log: Text = ""
