"""How the project's own checks, such as its type checker, fared with the patch."""

from typing import Literal

from patchwall_core.records import Record, Text

CheckStatus = Literal[
    "passed",
    "failed",
    "nothing_new",
    "incomparable",
    "not_checked",
    "unfinished",
    "reconfigured",
    "lacks_dependency",
]


class Diagnostic(Record):
    message: Text
    path: Text | None = None
    """Set if the check names a file of the repository."""
    line: int | None = None


class CheckRecord(Record):
    name: Text
    status: CheckStatus
    summary: Text
    gate: bool = True
    """False if it is only a note."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The first of those that the base does not have."""
    new: int = 0
    """How many the base does not have."""
