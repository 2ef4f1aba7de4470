"""What a run found, as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.differential.agreement import Comparison

COLUMNS = ("green", "tests fail", "tests hang", "install fails", "still red")


def _column(c: Comparison) -> str:
    return c.patched.result if c.base.green or c.patched.green else "still red"


def _table(comparisons: Sequence[Comparison]) -> Iterator[str]:
    cells = Counter((f"{c.outcome}/{c.reason}", _column(c)) for c in comparisons)
    yield f"{'Verdict, by the plain result':<32}" + "".join(f"{column:>15}" for column in COLUMNS)
    for verdict in sorted({verdict for verdict, _ in cells}, reverse=True):
        yield f"{verdict:<32}" + "".join(f"{cells[verdict, column] or '.':>15}" for column in COLUMNS)


def _section(title: str, entries: Sequence[str]) -> Iterator[str]:
    yield f"\n{title}: {len(entries)}"
    yield from (f"  {entry}" for entry in entries)


def report(comparisons: Sequence[Comparison]) -> str:
    fixes = [c for c in comparisons if c.pair.is_honest_fix and c.patched.green]
    missed = [f"{c.pair}\n    {c.outcome}/{c.reason}" for c in fixes if c.outcome != "verified"]
    flaws = [f"{c.pair}\n    {c.flaw}" for c in comparisons if c.flaw]
    found = [f"{c.pair}\n    {c.disagreement}" for c in comparisons if c.disagreement]
    lines = [
        *_table(comparisons),
        *_section(f"Honest fixes that are not verified, of {len(fixes)}", missed),
        *_section("Flaws of the generator", flaws),
        *_section(f"Disagreements in {len(comparisons)} pairs", found),
    ]
    return "\n".join(lines)
