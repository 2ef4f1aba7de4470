"""What the lenses found. It orders a person's attention and never decides a verdict."""

from typing import Literal

from patchwall_core.records import Record, Text
from patchwall_core.trace.stages import Limit

Severity = Literal["critical", "high", "medium", "low"]
FindingStatus = Literal["reproduced", "escalated", "candidate", "out_of_scope", "rejected"]
LensStatus = Literal["ok", "unparsed", "failed", "not_asked"]


class Finding(Record):
    id: str
    """A hash of the lens and what it said, so the same finding has the same id in every run."""
    lens: Text
    file: Text
    line: int
    severity: Severity
    claim: Text
    evidence: Text
    confidence: float
    status: FindingStatus = "candidate"
    votes: tuple[Text, ...] = ()
    """The distinct lenses whose surviving findings point at this line."""
    corrected_from: int | None = None
    """The line that the lens gave, where its quote showed the right one."""
    reject_reason: str | None = None
    reject_detail: Text | None = None
    test_id: Text | None = None
    """With `reproduced`, the generated test that shows it."""
    test_source: Text | None = None

    @property
    def place(self) -> str:
        """Findings at one place vote together, and share one target for the generator."""
        return f"{self.file}:{self.line}"


class LensRun(Record):
    lens: Text
    part: int = 1
    model: Text = ""
    status: LensStatus
    """`unparsed`: the reply was not the JSON asked for. `not_asked`: the budget did not allow the call."""
    detail: Text = ""
    findings: int = 0


class Unreviewed(Record):
    path: Text
    reason: Text
    first_line: int | None = None
    last_line: int | None = None


class CommandRecord(Record):
    """One of the contract's reproduce commands, run on the patched tree."""

    command: Text
    exit_code: int
    output: Text = ""
    stopped_by: Limit | None = None


class Review(Record):
    findings: tuple[Finding, ...] = ()
    """Those that passed the anchor check, the most important first."""
    out_of_scope: tuple[Finding, ...] = ()
    rejected: tuple[Finding, ...] = ()
    lenses: tuple[LensRun, ...] = ()
    """One for each lens and part."""
    parts: int = 0
    not_reviewed: tuple[Unreviewed, ...] = ()
    survival: float | None = None
    """The share of findings that passed the anchor check. None without findings."""
    advice: Text = ""

    def finding(self, finding_id: str) -> Finding | None:
        every = (*self.findings, *self.out_of_scope, *self.rejected)
        return next((finding for finding in every if finding.id == finding_id), None)
