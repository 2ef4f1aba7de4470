"""What the patch page and the report draw from a trace."""

from collections import Counter
from itertools import accumulate

from patchwall.server.web.diff_sources import HunksOf
from patchwall.server.web.diff_view import FINDINGS, NOTES, diff_view, notes_of
from patchwall_core.judging.objections import objection
from patchwall_core.summary import examples
from patchwall_core.trace import Trace


def patch_view(trace: Trace, hunks_of: HunksOf | None, only: int | None = None) -> dict[str, object]:
    deciding = trace.verdict.tests if trace.verdict else ()
    starts = accumulate((stage.seconds for stage in trace.stages), initial=0.0)
    tokens: Counter[str] = Counter()
    for call in trace.calls:
        tokens[call.purpose] += call.charged
    return {
        "trace": trace,
        "diff": diff_view(trace, hunks_of, only),
        "has_diff": hunks_of is not None,
        "only": only,
        "notes": notes_of(trace),
        "most_notes": NOTES,
        "most_findings": FINDINGS,
        "examples": examples(trace),
        "tests": sorted(
            (test for test in trace.tests if test.origin != "claim"),
            key=lambda test: (test.id not in deciding, not objection(test), not test.evidence),
        ),
        "timeline": list(zip(trace.stages, starts, strict=False)),
        "tokens": tokens,
    }
