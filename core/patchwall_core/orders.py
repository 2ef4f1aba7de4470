"""What passes between the orchestrator and a worker, embedded or over HTTP."""

import hashlib
from typing import Literal, Protocol

from pydantic import Field

from patchwall_core.isolation import Guarantee
from patchwall_core.records import Record, Text
from patchwall_core.submission import HiddenChecks
from patchwall_core.trace import Trace
from patchwall_core.trace.behaviour import Behaviour
from patchwall_core.trace.calls import Denial, Settlement, TokenRequest
from patchwall_core.trace.evidence import Evidence, RunRecord, TestRecord
from patchwall_core.trace.generation import Generation
from patchwall_core.trace.mends import Mend
from patchwall_core.trace.piles import PileWork
from patchwall_core.trace.projects import Part
from patchwall_core.trace.repair import Repair
from patchwall_core.trace.review import Review
from patchwall_core.trace.rulings import Ruling
from patchwall_core.trace.selection import Selection
from patchwall_core.trace.stages import SandboxFacts, StageName, StageStatus
from patchwall_core.trace.strength import Strength
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree

PROTOCOL = 2
"""Raised when an order can hold what an older worker would refuse or overlook. A newer worker is refused."""
FIRST_PROTOCOL = 1

Queue = Literal["sandbox", "model"]
Work = Literal[StageName, "shard"]
"""A shard runs a part of a suite for its patch's own attempt, and leaves nothing in the trace itself."""


def queue_of(stage: Work) -> Queue:
    return "model" if stage in ("draft", "generate", "review") else "sandbox"


def cache_key(*parts: object) -> str:
    """For `Attempt.recall` and `Attempt.remember`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class Order(Record):
    attempt_id: str
    attempt: int
    """1 for the first try at this stage."""
    stage: Work
    trace: Trace
    """The trace so far. For model work it holds nothing of a hidden run but pass or fail."""
    seconds_left: float
    """Until the job's deadline."""
    hidden: HiddenChecks = Field(default_factory=HiddenChecks)
    """Given to the verify stage only."""
    hidden_scripts: tuple[Text, ...] = ()
    """For model work: the paths that hidden commands run, which no prompt may show."""
    known_flaky: tuple[Text, ...] = ()
    """Tests that have varied on a base of this repository."""
    dismissals: tuple[Text, ...] = ()
    """Why people dismissed earlier findings in this repository."""
    isolation: tuple[Guarantee, ...] = ()
    """What the operator demands of this tenant's sandboxes."""


class StageResult(Record):
    """Sequences are added to the trace; a section that is set replaces the trace's."""

    status: StageStatus
    reason: str | None = None
    summary: Text = ""
    advice: Text = ""
    log: Text = ""
    seconds: float = 0
    sandbox: SandboxFacts | None = None
    runs: tuple[RunRecord, ...] = ()
    tests: tuple[TestRecord, ...] = ()
    attention: tuple[Attention, ...] = ()
    rulings: tuple[Ruling, ...] = ()
    projects: tuple[Part, ...] | None = Field(default=None, exclude_if=lambda projects: projects is None)
    evidence: Evidence | None = None
    generation: Generation | None = None
    strength: Strength | None = None
    behaviour: Behaviour | None = Field(default=None, exclude_if=lambda behaviour: behaviour is None)
    selection: Selection | None = Field(default=None, exclude_if=lambda selection: selection is None)
    review: Review | None = None
    repair: Repair | None = None
    mends: tuple[Mend, ...] | None = Field(default=None, exclude_if=lambda mends: mends is None)
    pile: PileWork | None = Field(default=None, exclude_if=lambda pile: pile is None)


class Attempt(Protocol):
    """A claimed attempt: the worker's whole way to the orchestrator. Safe to call from many threads.

    Once the attempt is cancelled or given to another worker, `renew` and `finish` answer False,
    `settle` and `pause` still count, and the rest raise AttemptLost.
    """

    @property
    def order(self) -> Order: ...

    def renew(self) -> bool: ...

    def tree(self, tree_id: str) -> Tree:
        """A tree that the order names."""

    def reserve(self, request: TokenRequest) -> Denial | None:
        """Set the tokens aside, durably, or say which limit forbids it."""

    def settle(self, key: str, settlement: Settlement) -> None: ...

    def pause(self, endpoint: str, seconds: float, *, quota: bool = False) -> None:
        """Stop every worker's calls to an endpoint."""

    def recall(self, key: str) -> bytes | None:
        """A value of the tenant's run cache."""

    def remember(self, key: str, value: bytes) -> None: ...

    def finish(self, result: StageResult) -> bool:
        """A result with the status `lost` asks for another attempt."""


class Sharing(Protocol):
    """What an attempt may also offer. A shard's order and its run pass through the run cache."""

    def idle_slots(self) -> int:
        """Those that could start a shard now, and for which no patch waits."""

    def start_shard(self, shard_id: str) -> None:
        """As an attempt with this id, if a slot is still idle. It ends with this attempt at the latest."""

    def is_shard_open(self, shard_id: str) -> bool: ...

    def stop_shards(self) -> None: ...
