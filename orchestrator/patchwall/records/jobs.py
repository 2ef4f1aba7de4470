"""Who asks the service, what they ask for, and how it refuses."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from patchwall_core.errors import UsageError
from patchwall_core.records import Input, Record, Text
from patchwall_core.trace import State
from patchwall_core.trace.stages import StageName
from patchwall_core.trace.verdict import Outcome

Role = Literal["local", "admin", "read", "submit", "worker"]
Ordering = Literal["newest", "review"]


class NotFound(UsageError):
    """It does not exist, or belongs to another tenant."""


class Forbidden(UsageError):
    """The caller's role does not allow it."""


class Conflict(UsageError):
    """The name or key is taken by something else."""


class QueueFull(UsageError):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Caller(Record):
    tenant: str
    role: Role
    name: Text = ""

    @property
    def trusted(self) -> bool:
        return self.role in ("local", "admin")

    def sees(self, tenant: str) -> bool:
        return self.trusted or (self.role != "worker" and tenant == self.tenant)

    def require(self, action: str, *roles: Role) -> None:
        if not self.trusted and self.role not in roles:
            allowed = " or ".join((*roles, "admin"))
            raise Forbidden(f"A {self.role} key may not {action}. Use a key with the role {allowed}.")


LOCAL = Caller(tenant="local", role="local", name="local")


class JobSummary(Record):
    """A row of a list. It holds nothing that a submitter may not see."""

    id: str
    name: Text
    tenant: str
    repo: Text
    state: State
    stage: StageName | None = None
    """The stage that runs or waits."""
    outcome: Outcome | None = None
    reason: str | None = None
    summary: Text = ""
    batch: Text | None = None
    labels: dict[Text, Text] = {}
    parent: str | None = None
    priority: int = 0
    submitted_at: datetime
    finished_at: datetime | None = None
    seconds: float = 0
    tokens: int = 0
    attention: int = 0
    """How many things the verdict asks a person to look at."""
    waiting: Text | None = Field(default=None, exclude_if=lambda why: why is None)
    """Why it is not moving, while it waits in a cluster."""


class JobFilter(Record):
    state: State | None = None
    outcome: Outcome | None = None
    reason: Text | None = None
    repo: Text | None = None
    batch: Text | None = None
    parent: Text | None = None
    tenant: Text | None = None
    labels: dict[Text, Text] = {}
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, bounds on the time of submission."""


class Page(Record):
    items: tuple[JobSummary, ...]
    next: str | None = None
    """The cursor of the following page."""


class Change(Record):
    id: str
    name: Text
    tenant: str
    batch: Text | None = None
    parent: str | None = None
    state: State
    stage: StageName | None = None
    running: bool = False
    """A worker has begun `stage`; otherwise it waits."""
    outcome: Outcome | None = None
    pile: str | None = Field(default=None, exclude_if=lambda pile: pile is None)
    """Set if this is no patch, but a job of the comparison or combination with that id."""


class Dismissal(Record):
    job_id: str
    finding_id: Text
    finding: Text
    """Where it pointed and what it claimed."""
    reason: Text
    by: Text
    at: datetime


class Flake(Record):
    """A test whose result varied on a base."""

    tenant: str
    repo: Text
    test: Text
    seen_at: datetime


class FlakeFilter(Input):
    """A misspelt key is refused, since it would widen what is forgotten."""

    repo: Text | None = None
    tenant: Text | None = None
    test: tuple[Text, ...] = ()


class QueueState(Record):
    waiting: int = 0
    running: int = 0
    oldest_seconds: float = 0


class Metrics(Record):
    queues: dict[str, QueueState]
