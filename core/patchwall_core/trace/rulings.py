"""The referee's decisions on trying again."""

from typing import Literal

from patchwall_core.records import Record, Text


class Ruling(Record):
    subject: Text
    """What would be repeated."""
    failure_class: Text
    decision: Literal["stop", "once", "allow"]
    reason: Text
    attempts: int = 0
    fingerprint: str | None = None

    @property
    def allowed(self) -> bool:
        return self.decision != "stop"


class EarlierTry(Record):
    """How a patch that this one tries to mend had failed."""

    id: str
    tree: str | None = None
    failure_class: Text | None = None
    fingerprint: str | None = None
