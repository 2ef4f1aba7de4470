"""Tests that a model drafted. Their results are in the trace's `tests`, with origin `generated`."""

from typing import Literal

from pydantic import Field

from patchwall_core.records import Record, Text
from patchwall_core.trace.calls import Denial


class Target(Record):
    """Something that a further round should write a test for."""

    kind: Literal["uncovered", "survivor", "finding"]
    key: Text
    path: Text
    line: int
    description: Text


class Draft(Record):
    """One test, in a file of its own so that it is judged alone."""

    name: Text
    path: Text
    source: Text
    dropped: Text | None = None
    """Why it was not run."""
    round: int = 1
    target: Text | None = None
    """The key of the target that it was written for."""
    test_id: Text | None = None
    """Its id in `tests`, once it has run."""


class Question(Record):
    """Whether the claim calls for one difference in behaviour, as a model sees it."""

    input: Text
    base: Text
    patched: Text
    answer: Literal["yes", "no", "unclear"]


class Generation(Record):
    rounds: int = 0
    drafts: tuple[Draft, ...] = ()
    targets: tuple[Target, ...] = ()
    """Those that a call was made for."""
    target_rounds: int = 0
    """How many of the rounds were for targets."""
    stopped_by: Denial | None = None
    kept_diff: Text = ""
    """The kept tests, as a diff to apply after the patch."""
    inputs: tuple[Text, ...] = Field(default=(), exclude_if=lambda inputs: not inputs)
    """Calls that the model named. The two trees supply their results."""
    own_fix: Text = Field(default="", exclude_if=lambda code: not code)
    """The edited functions as the model would have fixed them, without sight of the patch."""
    questions: tuple[Question, ...] = Field(default=(), exclude_if=lambda questions: not questions)
