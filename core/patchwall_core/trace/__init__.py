"""The one record of a patch. The loop decides from it, and every report is drawn from it."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from patchwall_core.config import Budget, Config
from patchwall_core.records import Record, Text
from patchwall_core.trace.behaviour import Behaviour
from patchwall_core.trace.calls import ModelCall
from patchwall_core.trace.evidence import Evidence, RunRecord, TestRecord
from patchwall_core.trace.generation import Generation
from patchwall_core.trace.inputs import Change, Inputs
from patchwall_core.trace.mends import Mend
from patchwall_core.trace.piles import PileWork
from patchwall_core.trace.projects import Part
from patchwall_core.trace.repair import Repair
from patchwall_core.trace.review import Review
from patchwall_core.trace.rulings import EarlierTry, Ruling
from patchwall_core.trace.selection import Selection
from patchwall_core.trace.stages import SandboxFacts, StageName, StageRecord
from patchwall_core.trace.strength import Strength
from patchwall_core.trace.verdict import Attention, Verdict

FORMAT = 1
State = Literal["queued", "running", "done"]


class Spent(Record):
    tokens: int = 0
    """Settled usage, plus the whole reservation of each call whose usage is unknown."""
    seconds: float = 0
    """Time in stages, without waiting in the queue."""


class Trace(Record):
    format: Literal[1] = 1
    id: str
    name: Text = "patch"
    tenant: str = "local"
    state: State = "queued"
    labels: dict[Text, Text] = {}
    batch: Text | None = None
    parent: str | None = None
    earlier_tries: tuple[EarlierTry, ...] = ()
    """The latest failures of its ancestors, the parent's last."""
    next_try: str | None = None
    """The id of the repair round that was started when this patch ended."""
    answered_from: str | None = None
    """The earlier patch with the same inputs whose evidence this trace repeats."""
    submitted_at: datetime
    finished_at: datetime | None = None
    verdict: Verdict | None = None
    """Present once the state is `done`."""
    budget: Budget = Field(default_factory=Budget)
    spent: Spent = Field(default_factory=Spent)
    inputs: Inputs
    change: Change = Field(default_factory=Change)
    config: Config = Field(default_factory=Config)
    fallback: Config | None = Field(default=None, exclude_if=lambda config: config is None)
    """Until the verdict: `config` without what the base's CI says, for a base that does not run with that."""
    mends: tuple[Mend, ...] = Field(default=(), exclude_if=lambda mends: not mends)
    """What the set-up added to `config`, so that the base's tests would run."""
    projects: tuple[Part, ...] = Field(default=(), exclude_if=lambda projects: not projects)
    """Set if the repository holds several that are tested apart. `config` is then the first one's."""
    sandbox: SandboxFacts | None = None
    stages: tuple[StageRecord, ...] = ()
    runs: tuple[RunRecord, ...] = ()
    tests: tuple[TestRecord, ...] = ()
    """Tests that are new, generated, hidden, or changed their result. The rest are counts in `runs`."""
    evidence: Evidence = Field(default_factory=Evidence)
    selection: Selection | None = Field(default=None, exclude_if=lambda selection: selection is None)
    """How many of the suite's tests were chosen to run with the patch, and why."""
    attention: tuple[Attention, ...] = ()
    """What the stages noticed; the verdict repeats it in order of importance."""
    calls: tuple[ModelCall, ...] = ()
    rulings: tuple[Ruling, ...] = ()
    generation: Generation | None = None
    strength: Strength | None = None
    behaviour: Behaviour | None = Field(default=None, exclude_if=lambda behaviour: behaviour is None)
    review: Review | None = None
    repair: Repair | None = None
    pile: SkipJsonSchema[PileWork | None] = Field(default=None, exclude_if=lambda pile: pile is None)
    """Set for a job that compares or combines patches. No patch's trace has it."""

    @property
    def passes_gate(self) -> bool:
        """Whether it is verified, or unproven for a reason in `gate.allow`. Every gate asks here."""
        if not (verdict := self.verdict):
            return False
        allowed = verdict.outcome == "unproven" and verdict.reason in self.config.gate.allow
        return allowed or verdict.outcome == "verified"

    def stage(self, name: StageName) -> StageRecord | None:
        """The latest record of a stage, lost attempts aside."""
        return next((s for s in reversed(self.stages) if s.name == name and s.status != "lost"), None)
