"""The answer."""

from patchwall_core.judging.reasons import Outcome as Outcome
from patchwall_core.records import Record, Text


class Attention(Record):
    """Something for a person to look at. Only the kind `check_failed` shows what decided the outcome."""

    kind: str
    message: Text
    path: Text | None = None
    line: int | None = None


class Verdict(Record):
    outcome: Outcome
    reason: str
    summary: Text
    next: Text
    attention: tuple[Attention, ...] = ()
    tests: tuple[Text, ...] = ()
    """Ids of the first few tests that decided it."""
    failure_class: str | None = None
    """The referee's class of the failure."""
    retry: bool = False
    """Whether another try is worthwhile."""
