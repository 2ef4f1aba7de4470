"""Percentiles without keeping the values."""

import math
from collections import Counter
from decimal import ROUND_CEILING, Context
from itertools import accumulate

from patchwall.records.stats import Percentiles

_THREE_DIGITS = Context(prec=3, rounding=ROUND_CEILING)


class Histogram:
    """Values are rounded up to three digits, so a factor of ten takes at most 900 counters."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()
        self._largest = 0.0
        self.count = 0

    def add(self, value: float) -> None:
        self._counts[float(_THREE_DIGITS.create_decimal(f"{value:.3f}"))] += 1
        self._largest = max(self._largest, value)
        self.count += 1

    def percentile(self, percent: int) -> float:
        """The least value that this share of them do not exceed."""
        values, rank = sorted(self._counts), math.ceil(self.count * percent / 100)
        reached = accumulate(self._counts[value] for value in values)
        return next((value for value, seen in zip(values, reached, strict=True) if seen >= rank), 0)

    def above(self, limit: float) -> int:
        return sum(count for value, count in self._counts.items() if value > limit)

    def summary(self) -> Percentiles:
        p50, p90, p99 = (min(self.percentile(percent), self._largest) for percent in (50, 90, 99))
        return Percentiles(count=self.count, p50=p50, p90=p90, p99=p99, max=self._largest)
