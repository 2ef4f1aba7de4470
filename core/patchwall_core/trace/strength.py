"""How much a pass is worth: coverage and mutants of the changed lines."""

from typing import Literal

from patchwall_core.records import Record, Text

MutantKind = Literal["revert", "operator", "boundary", "constant", "return"]
MutantResult = Literal["killed", "survived", "not_built", "not_run"]


class Line(Record):
    path: Text
    line: int


class Mutant(Record):
    path: Text
    line: int
    kind: MutantKind
    before: Text
    after: Text
    result: MutantResult
    """One on a line that no test runs has survived without a run."""
    killed_by: Text | None = None
    """The test that failed, or how the run ended."""


class Strength(Record):
    completed: bool
    """False if the time budget ended the stage."""
    covered: int | None = None
    """How many changed lines the tests run. None where coverage could not be measured."""
    uncovered: tuple[Line, ...] = ()
    mutants: tuple[Mutant, ...] = ()
    unmeasured: tuple[Text, ...] = ()
    """Changed source files for which there is no coverage."""
    untested_removals: tuple[Line, ...] = ()
    """For a declared refactoring, the base's lines that it removes or replaces and that no test ran."""
    seconds: float = 0
    """Spent of `budget.strength_seconds`, by all runs of the stage."""
