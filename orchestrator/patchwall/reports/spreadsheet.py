"""CSV: a row for each patch."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

from patchwall_core.summary import headline, outcome_of
from patchwall_core.text import one_line
from patchwall_core.trace import Trace

# Where the list separator is a semicolon, a spreadsheet starts a new cell there, quoted or not.
_FORMULA = re.compile('(^|;)(?=[ "]*[=+@\uff1d\uff0b\uff0d\uff20-])')
_COLUMNS: dict[str, Callable[[Trace], object]] = {
    "id": lambda t: t.id,
    "outcome": outcome_of,
    "reason": lambda t: t.verdict and t.verdict.reason,
    "name": lambda t: t.name,
    "repo": lambda t: t.inputs.repo,
    "base_commit": lambda t: t.inputs.base_commit,
    "batch": lambda t: t.batch,
    "parent": lambda t: t.parent,
    "labels": lambda t: " ".join(f"{key}={value}" for key, value in t.labels.items()),
    "submitted_at": lambda t: t.submitted_at.isoformat(timespec="seconds"),
    "seconds": lambda t: f"{t.spent.seconds:.3f}",
    "tokens": lambda t: t.spent.tokens,
    "files": lambda t: len(t.change.files),
    "added": lambda t: sum(file.added for file in t.change.files),
    "removed": lambda t: sum(file.removed for file in t.change.files),
    "attention": lambda t: t.verdict and len(t.verdict.attention),
    "failure_class": lambda t: t.verdict and t.verdict.failure_class,
    "retry": lambda t: t.verdict and str(t.verdict.retry).lower(),
    "summary": headline,
}


def render(traces: Iterable[Trace]) -> Iterator[str]:
    yield _row(_COLUMNS)
    for trace in traces:
        yield _row(cell(trace) for cell in _COLUMNS.values())


def _row(values: Iterable[object]) -> str:
    cells = ("" if value is None else _FORMULA.sub(r"\1'", one_line(str(value), 2000)) for value in values)
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()
