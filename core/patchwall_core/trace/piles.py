"""The state of a job that works on many patches. It travels in a trace of its own, which no caller sees."""

from typing import Literal

from patchwall_core.judging.reasons import Outcome
from patchwall_core.records import Record, Text

PileKind = Literal["compare", "combine"]
Cell = Literal["passed", "failed", "private", "unknown"]
"""`private`: the test needs a name that only its author has."""
LeftOutReason = Literal["conflict", "fails_together", "not_verified", "duplicate"]


class OwnTest(Record):
    id: Text
    project: Text | None = None


class Member(Record):
    """A finished patch. It holds nothing that its submitter may not see."""

    id: str
    name: Text = ""
    task: Text | None = None
    outcome: Outcome
    reason: str
    tree: str | None = None
    """In a combination, the patch is applied to the head."""
    shape: str = ""
    """Equal for patches that differ only in layout and comments."""
    size: int = 0
    lost: int = 0
    """How many visible tests reject it."""
    examples: int = 0
    """How many of the claim's examples it makes work."""
    tests: tuple[OwnTest, ...] = ()
    """Those that it adds or changes, and passes."""
    has_own_packages: bool = False


class SharedTest(Record):
    id: Text
    author: str
    copy_id: Text | None = None
    """Its id in the copy of its file that every rival is given. None where files cannot be copied."""
    private: tuple[Text, ...] = ()
    """The names in it that its author's patch defines, and the claim does not mention."""
    asked: tuple[Text, ...] = ()
    """Those that the claim does mention."""


class SharedFunction(Record):
    path: Text
    names: tuple[Text, ...]
    calls: tuple[tuple[Text, Text, Text], ...] = ()


class Probe(Record):
    """An input that every rival is given."""

    key: str
    kind: Literal["example", "test", "call"]
    """A step of the claim's code, a call that one of the base's tests makes, or a call of ours."""
    input: Text
    base: Text | None = None
    usual: Text
    """What the first rival gives, in two runs."""


class SharedPlan(Record):
    tests: tuple[SharedTest, ...] = ()
    functions: tuple[SharedFunction, ...] = ()
    reaching: tuple[Text, ...] = ()
    """Tests of the base that run those functions."""
    probes: tuple[Probe, ...] = ()
    seconds: float = 0
    """How long the first rival's tests took."""


class Answers(Record):
    rival: str
    tests: tuple[Cell, ...] = ()
    results: dict[int, Text | None] = {}
    """By the probe's number, where it is not the usual one. None if there was no result."""


class Trial(Record):
    """One set of patches, tested together."""

    members: tuple[str, ...]
    failures: tuple[Text, ...] = ()


class LeftOut(Record):
    id: str
    reason: LeftOutReason
    others: tuple[str, ...] = ()
    why: Text = ""


class PileWork(Record):
    kind: PileKind
    members: tuple[Member, ...]
    plan: SharedPlan | None = None
    answers: tuple[Answers, ...] = ()
    trials: tuple[Trial, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    accepted: tuple[str, ...] | None = None
    """Set once a combination is settled."""
