"""How much a pass is worth: coverage and mutants of the changed lines."""

from typing import Literal

from patchwall_core.records import Record, Text


class Line(Record):
    path: Text
    line: int


class Mutant(Record):
    path: Text
    line: int
    kind: Literal["revert", "operator", "boundary", "constant", "return"]
    before: Text
    after: Text
    result: Literal["killed", "survived", "not_built", "not_run"]


class Strength(Record):
    completed: bool
    """False if the time budget ended the stage."""
    covered: int | None = None
    """How many changed lines the tests run. None where coverage could not be measured."""
    uncovered: tuple[Line, ...] = ()
    mutants: tuple[Mutant, ...] = ()
