"""A review for people."""

from rich.console import Console
from rich.text import Text

from patchwall_core.text import one_line
from patchwall_core.trace.review import Finding, Review

_STYLES = {"reproduced": "bold red", "escalated": "bold yellow", "candidate": "cyan"}


def print_review(console: Console, review: Review) -> None:
    lines = [line for f in (*review.findings, *review.out_of_scope, *review.rejected) for line in _finding(f)]
    for item in review.not_reviewed:
        span = f", lines {item.first_line} to {item.last_line}" if item.first_line else ""
        lines.append(Text(one_line(f"Not reviewed: {item.path}{span} ({item.reason})", 400), "yellow"))
    if review.survival is not None:
        lines.append(Text(f"{review.survival:.0%} of the findings passed the anchor check. {review.advice}"))
    for line in lines:
        console.print(line, soft_wrap=True)


def _finding(finding: Finding) -> list[Text]:
    heading = Text.assemble(
        (finding.status.replace("_", " "), _STYLES.get(finding.status, "dim")),
        f"  {one_line(finding.place)}",
        (f"  ({finding.severity}, {one_line(finding.lens)})  {finding.id}", "dim"),
    )
    proof = finding.reject_detail or (f"Shown by {finding.test_id}" if finding.test_id else finding.evidence)
    return [heading, Text(f"  | {one_line(finding.claim, 600)}"), Text(f"  | {one_line(proof)}", "dim")]
