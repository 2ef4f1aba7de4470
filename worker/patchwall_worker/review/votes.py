"""Findings at one place vote together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from patchwall_core.trace.review import Finding, FindingStatus, Review, Severity


def tally(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Two or more distinct lenses escalate a place. A lens that repeats itself still has one vote."""
    voters: dict[str, set[str]] = defaultdict(set)
    for finding in findings:
        voters[finding.place].add(finding.lens)
    return _ranked(
        finding.model_copy(
            update={
                "votes": tuple(sorted(voters[finding.place])),
                "status": "escalated" if len(voters[finding.place]) > 1 else "candidate",
            }
        )
        for finding in findings
    )


def mark_reproduced(review: Review, place: str, test_id: str, test_source: str) -> Review:
    shown = {"status": "reproduced", "test_id": test_id, "test_source": test_source}
    findings = (f.model_copy(update=shown) if f.place == place else f for f in review.findings)
    return review.model_copy(update={"findings": _ranked(findings)})


def _ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    statuses, severities = get_args(FindingStatus), get_args(Severity)

    def rank(f: Finding) -> tuple[int, int, int, float, str, int, str]:
        status, severity = statuses.index(f.status), severities.index(f.severity)
        return status, -len(f.votes), severity, -f.confidence, f.file, f.line, f.lens

    return tuple(sorted(findings, key=rank))
