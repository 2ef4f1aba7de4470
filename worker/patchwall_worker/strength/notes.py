"""The strength stage's result, in words."""

import itertools
from collections.abc import Iterator, Sequence

from patchwall_core.summary import of_strength
from patchwall_core.text import one_line
from patchwall_core.trace.strength import Line, Mutant, Strength
from patchwall_core.trace.verdict import Attention

_MOST_NOTES = 30
summary = of_strength  # its earlier name


def attention(strength: Strength) -> tuple[Attention, ...]:
    uncovered = set(strength.uncovered)
    survivors = [
        _survivor(mutant)
        for mutant in strength.mutants
        if mutant.result == "survived" and Line(path=mutant.path, line=mutant.line) not in uncovered
    ]
    removals, uncovered_notes = list(_removals(strength)), list(_uncovered(strength.uncovered))
    return (*removals[:_MOST_NOTES], *survivors[:_MOST_NOTES], *uncovered_notes[:_MOST_NOTES])


def _removals(strength: Strength) -> Iterator[Attention]:
    for path, lines in itertools.groupby(strength.untested_removals, lambda line: line.path):
        numbers = one_line(", ".join(str(line.line) for line in lines), 80)
        message = f"The refactoring takes out lines that no test ran on the base: {numbers}"
        yield Attention(kind="untested_removal", message=message, path=path)


def _survivor(mutant: Mutant) -> Attention:
    if mutant.kind == "revert":
        message = "No test notices when this hunk is undone."
    else:
        message = f"No test notices when `{mutant.before}` becomes `{mutant.after}`."
    return Attention(kind="survivor", message=message, path=mutant.path, line=mutant.line)


def _uncovered(lines: Sequence[Line]) -> Iterator[Attention]:
    """One note for each run of lines."""
    places = {(line.path, line.line) for line in lines}
    for path, first in sorted(places):
        if (path, first - 1) not in places:
            last = next(line for line in itertools.count(first) if (path, line + 1) not in places)
            what = "this changed line" if last == first else f"the changed lines {first} to {last}"
            yield Attention(kind="uncovered", message=f"No test runs {what}.", path=path, line=first)
