"""Workflow commands, which GitHub Actions shows as annotations on the changed files."""

from collections import Counter
from collections.abc import Iterable, Iterator

from patchwall.reports.remarks import Remark, remarks
from patchwall_core.text import bounded, one_line, printable
from patchwall_core.trace import Trace

_SHOWN_OF_A_LEVEL = 10  # GitHub drops a step's further ones
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(traces: Iterable[Trace]) -> Iterator[str]:
    shown: Counter[str] = Counter()
    for trace in traces:
        for remark in remarks(trace):
            shown[remark.level] += 1
            if shown[remark.level] <= _SHOWN_OF_A_LEVEL:
                yield _command(remark)


def _command(remark: Remark) -> str:
    properties = {"title": one_line(f"Patchwall: {remark.rule.replace('_', ' ')}")}
    if remark.file:
        properties |= {"file": printable(remark.file[:1000]), "line": str(max(remark.line or 1, 1))}
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = printable(bounded(f"{remark.message}\n{remark.detail}".strip(), 2000)).translate(_IN_MESSAGE)
    return f"::{remark.level.replace('note', 'notice')} {listed}::{message}\n"
