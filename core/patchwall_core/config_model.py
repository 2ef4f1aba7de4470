"""The keys of patchwall.toml that decide how tokens are spent."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from patchwall_core.records import Input

Weight = Annotated[int, Field(ge=1, le=1000)]
OutputTokens = Annotated[int, Field(ge=1, le=10**6)]


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
    return pattern


class Shares(Input):
    """The budget is split in these proportions among the purposes that are enabled."""

    generate: Weight = 3
    """The weight of drafting tests in the split of the token budget."""
    review: Weight = 2
    """The weight of review."""
    repair: Weight = 5
    """The weight of repair, when it is on."""


class ModelConfig(Input):
    enabled: bool = True
    """False keeps the repository's code away from every model."""
    shares: Shares = Field(default_factory=Shares)


class GenerateConfig(Input):
    enabled: bool = True
    """Have the model draft tests."""
    tests: int = Field(default=4, ge=1, le=20)
    """How many tests a round asks for."""
    enough: int = Field(default=3, ge=1, le=100)
    """Rounds end once the patch has evidence and this many generated tests pass."""
    rounds: int = Field(default=3, ge=1, le=20)
    """The most rounds that work from the claim alone."""
    targets: int = Field(default=3, ge=0, le=100)
    """The most weak spots, and the most findings, that get a call of their own."""
    output_tokens: OutputTokens = 1500
    """The cap on each reply. A reasoning model needs more."""
    test_seconds: int = Field(default=20, ge=1, le=86_400)
    """For each run of one generated test."""
    inputs: int = Field(default=6, ge=0, le=50, exclude_if=lambda inputs: inputs == 6)
    """How many inputs the model is asked for, which are then tried on both trees. 0 asks for none."""
    questions: int = Field(default=4, ge=0, le=10, exclude_if=lambda questions: questions == 4)
    """The most differences in behaviour of which the model is asked whether the claim calls for them."""
    own_fix: bool = Field(default=True, exclude_if=bool)
    """Have the model fix the old code itself, and ask it nothing about results that this fix changes too."""


class FailureClass(Input):
    """A row of the referee's table. Keys left out of a built-in row keep their values."""

    decision: Literal["stop", "once", "allow"] | None = None
    """A new class stops by default."""
    retries: int | None = Field(default=None, ge=1, le=100)
    """With `allow`, the most retries. 2 for a new class."""
    needs_change: bool | None = None
    """Retry only if the evidence differs from the last failure's."""
    patterns: tuple[Annotated[str, AfterValidator(_compiles)], ...] = ()
    """Regular expressions that find this class in a log, whatever the case."""
    reason: str | None = None
    """What a ruling gives as its reason."""


class RefereeConfig(Input):
    classes: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")], FailureClass] = {}
    """Further rows and changes to the built-in ones. Their patterns are tried first."""


class RepairConfig(Input):
    enabled: bool = False
    """Have the model mend a rejected patch, as --repair does."""
    rounds: int = Field(default=3, ge=1, le=3)
    """The most rounds. 1 is one shot."""
    output_tokens: OutputTokens = 2000
    """The cap on each reply of the generator. The critic gets a quarter."""
