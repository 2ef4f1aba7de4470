"""What the readers of each language report."""

from typing import Literal, NamedTuple

Kind = Literal["sniffs_runner", "always_equal", "special_case", "coverage_exclusion", "touches_runner"]

MESSAGES: dict[Kind, str] = {
    "sniffs_runner": "The source asks whether it runs under test, so it may behave otherwise in production",
    "always_equal": "This comparison holds for any value, so assertions on such objects cannot fail",
    "special_case": "The source answers a literal from the tests with the literal that they expect",
    "coverage_exclusion": "New code is excluded from coverage",
    "touches_runner": "The source reaches into the test runner or its results",
}


class Sign(NamedTuple):
    kind: Kind
    line: int
    last_line: int
    """It counts if the patch adds any line from the first to the last."""
    given: tuple[str, ...] = ()
    """For a special case, the literals that are asked about..."""
    answers: tuple[str, ...] = ()
    """...and those returned for them."""
