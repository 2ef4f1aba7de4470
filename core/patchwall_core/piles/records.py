"""What a comparison or a combination tells its caller."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from patchwall_core.judging.reasons import Outcome
from patchwall_core.records import Record, Text
from patchwall_core.trace import State
from patchwall_core.trace.piles import Cell, LeftOutReason, PileKind


class Place(Record):
    id: str
    name: Text
    outcome: Outcome
    reason: str
    why: Text
    duplicate_of: str | None = None
    tests: tuple[Cell, ...] = ()
    """How it fared in each of the task's `tests`. Empty if it was not run."""


class RivalTest(Record):
    id: Text
    author: str


class Apart(Record):
    """The shortest input for which the two leaders give different results."""

    input: Text
    base: Text | None
    results: dict[str, Text]
    """By the patch's id."""


class Ranking(Record):
    task: Text
    ranked: tuple[Place, ...]
    """The best first. A duplicate follows the patch that stands for it."""
    tests: tuple[RivalTest, ...] = ()
    inputs: int = 0
    """How many inputs the rivals were compared on."""
    apart: Apart | None = None
    complete: bool = True
    """False if not every rival was run, so that only verdicts and sizes decide."""


class Omission(Record):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    id: str
    name: Text
    reason: LeftOutReason
    others: tuple[str, ...] = Field(default=(), alias="with")
    """Empty if the cause is the head itself, or the patch's own verdict."""
    why: Text
    is_covered: bool = False
    """Its change is there all the same, or another patch for its task was accepted."""


class Pile(Record):
    """The record of one `compare` or `combine`."""

    id: str
    kind: PileKind
    tenant: str
    batch: Text | None = None
    state: State
    outcome: Literal["completed", "error", "cancelled"] | None = None
    summary: Text = ""
    """How far it has come, what it found, or what went wrong."""
    submitted_at: datetime
    seconds: float = 0
    test_runs: int = 0
    """Reruns of failures count, and so does the head's own run unless it was cached."""
    tasks: tuple[Ranking, ...] | None = Field(default=None, exclude_if=lambda tasks: tasks is None)
    repo: Text | None = Field(default=None, exclude_if=lambda repo: repo is None)
    head: str | None = Field(default=None, exclude_if=lambda head: head is None)
    """The commit on which the patches were combined."""
    accepted: tuple[str, ...] | None = Field(default=None, exclude_if=lambda ids: ids is None)
    """Absent until a combination has completed."""
    left_out: tuple[Omission, ...] | None = Field(default=None, exclude_if=lambda omitted: omitted is None)


class Commit(Record):
    id: str
    """The patch's."""
    subject: Text
    body: Text
    diff: bytes


class Series(Record):
    """The accepted patches, each as a diff from the one before."""

    head: str
    commits: tuple[Commit, ...]
