"""What an operator manages: keys, tenants, repositories and workers."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from patchwall.records.jobs import Role
from patchwall_core.isolation import Guarantee
from patchwall_core.orders import PROTOCOL
from patchwall_core.records import Input, Record, Text
from patchwall_core.submission import HiddenChecks
from patchwall_core.wire import NAME_PATTERN, WorkerReport

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Period = Literal["day", "week", "month"]


class KeyInfo(Record):
    id: str
    name: Text
    role: Role
    tenant: str
    created_at: datetime
    revoked_at: datetime | None = None


class Tenant(Input):
    name: Name
    allowance: int | None = Field(default=None, ge=0, le=10**15)
    """Tokens for each period; None sets no limit."""
    period: Period = "month"
    """A calendar period in UTC. Weeks begin on Monday."""
    weight: int = Field(default=1, ge=1, le=1000)
    """Its share of the workers while other tenants wait too."""
    isolation: tuple[Guarantee, ...] = ()
    """Its patches run only in sandboxes that give all of these."""


class TenantUsage(Tenant):
    used: int
    """Tokens spent or reserved in the current period."""


class Registration(Input):
    name: Name
    source: Text | None = None
    """A git URL or a path on the orchestrator. Without one, an admin uploads the bases."""
    trusted_refs: tuple[Text, ...] = ("HEAD",)
    """A submitter's base must be reachable from one of these."""
    config: dict[str, Any] | None = None
    """Keys of patchwall.toml that outrank the base commit's."""
    hidden: HiddenChecks = Field(default_factory=HiddenChecks)
    model_forbidden: bool = False
    tenants: tuple[Name, ...] = ()
    """Who may submit against it; everyone if empty."""


class WorkerStatus(WorkerReport):
    seen_at: datetime
    alive: bool
    running: int
    cordoned: Text | None = None
    """The reason, if an operator has cordoned it."""

    @property
    def state(self) -> str:
        if not self.alive:
            return "silent"
        if self.draining:
            return "draining"
        return "unfit" if self.unfit else "ready" if self.cordoned is None else "cordoned"

    @property
    def why(self) -> str:
        """It takes no work, or not all kinds."""
        cordon = [] if self.cordoned is None else [f"Cordoned: {self.cordoned}"]
        age = ["Its release is older, so it leaves some patches to other workers."] * (
            self.protocol < PROTOCOL
        )
        return " ".join([*dict.fromkeys(self.unfit.values()), *cordon, *age])


class AuditEntry(Record):
    seq: int
    at: datetime
    by: Text
    """The name of the key, or `local:USER` for a command that opened the store itself."""
    action: str
    subject: Text


CacheKind = Literal["baselines", "answers", "flakes"]


class CacheFilter(Input):
    """A misspelt key is refused, since it would widen what is cleared."""

    repo: Text | None = None
    tenant: Text | None = None
    only: tuple[CacheKind, ...] = ()
    """By default all three."""


class Cleared(Record):
    baselines: int = 0
    answers: int = 0
    flakes: int = 0
    misses: int = 0
    """Of selection. They go with the baselines, and selection is then on again."""


class Delivery(Record):
    id: int
    url: Text
    job_id: str
    tenant: str
    tries: int
    """Including this one."""
    body: bytes
