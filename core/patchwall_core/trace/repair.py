"""A patch's place in a chain of repair rounds."""

from pydantic import Field

from patchwall_core.records import Record, Text
from patchwall_core.trace.calls import Denial


class Feedback(Record):
    """All that a round learns of the failure before it, besides the last diff."""

    failure_class: Text
    error: Text
    paths: tuple[Text, ...] = ()
    notes: Text = ""
    differences: tuple[Text, ...] = Field(default=(), exclude_if=lambda differences: not differences)
    """What the last attempt was seen to change in behaviour."""


class Repair(Record):
    task: Text
    round: int = 1
    paths: tuple[Text, ...] = ()
    """The files to show first. By default they are chosen by the task's words."""
    start_tree: str | None = None
    """The last attempt, which this round edits. None for the base."""
    feedback: Feedback | None = None
    patch: bytes = b""
    """What this round drafted, as a diff against the base."""
    notes: Text = ""
    """The critic's, on the attempt that this round edits."""
    refused_paths: tuple[Text, ...] = ()
    """Files that the generator tried to edit and may not."""
    stopped_by: Denial | None = None
