"""What a trace says about places in the code, in the one form that every report draws from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from patchwall_core.judging.objections import REJECTING, objection
from patchwall_core.judging.reasons import Reason
from patchwall_core.judging.verdict import LESSER_NOTES
from patchwall_core.summary import OUTCOMES as OUTCOMES
from patchwall_core.summary import advice, headline
from patchwall_core.summary import outcome_of as outcome_of
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import TestRecord

Level = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Remark:
    level: Level
    rule: str
    message: str
    path: str | None = None
    line: int | None = None
    detail: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""

    @property
    def file(self) -> str | None:
        """The path, if it lies inside the repository. A test's report may name any."""
        inside = self.path and not {"", ".."} & set(self.path.replace("\\", "/").split("/"))
        return self.path if inside else None


def failure_log(trace: Trace) -> str:
    return next((s.log for s in trace.stages if s.status in ("failed", "error") and s.log), "")


def results_of(test: TestRecord) -> str:
    results = f"{test.base} on the base, {test.patched} with the patch"
    if test.guard not in (None, test.patched, "passed"):
        results += f"; the base's version of the test: {test.guard}"
    return results


def remarks(trace: Trace) -> list[Remark]:
    """The verdict, then the gravest first."""
    return [*on_verdict(trace), *on_tests(trace), *for_attention(trace)]


def on_verdict(trace: Trace) -> Iterator[Remark]:
    if verdict := trace.verdict:
        level: Level = "warning" if verdict.outcome == "unproven" else "error"
        summary = headline(trace).removesuffix(".")  # one that ends in a compiler's words has no full stop
        message = f"{summary}. {advice(trace)}"
        yield Remark(
            "note" if trace.passes_gate else level, verdict.reason, message, detail=failure_log(trace)
        )


def on_tests(trace: Trace) -> list[Remark]:
    found = [
        Remark(
            "note" if trace.passes_gate else "error" if reason in REJECTING else "warning",
            reason,
            f"{test.id}: {results_of(test)}.",
            test.path,
            test.line,
            test.message,
        )
        for test in trace.tests
        if (reason := objection(test))
    ]
    return sorted(found, key=lambda remark: remark.level != "error")


def for_attention(trace: Trace) -> list[Remark]:
    """Findings come from the review, which also has those that only one lens made."""
    found = [
        Remark(
            "note" if finding.status == "candidate" else "warning",
            "finding",
            f"{finding.claim} ({finding.severity}, {finding.status})",
            finding.file,
            finding.line,
        )
        for finding in (trace.review.findings if trace.review else ())
    ]
    for note in trace.verdict.attention if trace.verdict else trace.attention:
        if note.kind != "finding":
            level: Level = "note" if note.kind in LESSER_NOTES else "warning"
            level = "error" if note.kind == Reason.check_failed else level
            found.append(Remark(level, note.kind, note.message, note.path, note.line))
    return sorted(found, key=lambda remark: get_args(Level).index(remark.level))
