"""The geometry of stacked column charts. Lengths are shares of the plot, so text keeps its size."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_GRID_STEPS = 4


class Piece(NamedTuple):
    series: str
    value: float
    above: float
    """The room between it and the top of the plot."""


@dataclass
class Chart:
    title: str
    unit: str
    columns: Sequence[Mapping[str, float]]
    """For each step of time, the value of each series from the bottom up."""
    spell: Callable[[float], str]
    ceiling: float | None = None

    def __post_init__(self) -> None:
        self.peak = max(sum(column.values()) for column in self.columns)
        self.top = self.ceiling or _round_step(self.peak / _GRID_STEPS) * _GRID_STEPS
        self.grid = [self.top * step / _GRID_STEPS for step in range(_GRID_STEPS + 1)]

    def pieces(self, column: Mapping[str, float]) -> Iterator[Piece]:
        above = self.top
        for series, value in column.items():
            if value:
                above -= value
                yield Piece(series, value, max(0, above))


def _round_step(least: float) -> float:
    """A round whole number, so that no grid line stands for half a patch."""
    power = 10.0 ** math.floor(math.log10(max(least, 1)))
    factors = (1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10)
    return next(step for factor in factors if (step := factor * power) >= least and step.is_integer())
