"""A review, in words."""

from collections import Counter
from collections.abc import Iterator

from patchwall_core.text import counted, one_line
from patchwall_core.trace.review import Review
from patchwall_core.trace.verdict import Attention

_LOW_SURVIVAL, _HIGH_SURVIVAL = 0.3, 0.9


def survival_advice(survival: float | None) -> str:
    if survival is None or _LOW_SURVIVAL <= survival <= _HIGH_SURVIVAL:
        return ""
    if survival < _LOW_SURVIVAL:
        return (
            "Few findings cite real lines. Try a stronger model or more review.context; "
            "if the rejected ones are near misses, set review.anchor to near."
        )
    return (
        "Nearly all findings cite real lines, so the check sorts out little. It shows that a citation is "
        "real, not that a claim is true: trust votes and tests, and keep review.anchor at added."
    )


def summary(review: Review) -> str:
    answered = sum(run.status == "ok" for run in review.lenses)
    if not answered:
        return "Nothing was reviewed: " + ("no lens answered." if review.lenses else "no file may be shown.")
    places = Counter(status for _, status in {(f.place, f.status) for f in review.findings})
    facts = [
        f"{counted(len(review.findings), 'finding')} anchored and {len(review.rejected)} rejected",
        f"{counted(places['escalated'] + places['reproduced'], 'line')} escalated",
    ]
    if failed := {run.lens for run in review.lenses if run.status != "ok"}:
        facts.append(f"{counted(len(failed), 'lens')} failed")
    if review.not_reviewed:
        facts.append(
            f"{counted(len({item.path for item in review.not_reviewed}), 'file')} not reviewed in full"
        )
    return "; ".join(facts) + "."


def attention(review: Review) -> Iterator[Attention]:
    places = set()
    for finding in review.findings:
        if finding.status == "escalated" and finding.place not in places:
            places.add(finding.place)
            message = f"{one_line(finding.claim, 300)} ({', '.join(finding.votes)}; finding {finding.id})"
            yield Attention(kind="finding", message=message, path=finding.file, line=finding.line)
    # The submitter writes the contract, and must not be able to bury a grave finding with it.
    for finding in review.out_of_scope:
        if finding.severity == "critical":
            message = f"A critical remark was set aside as out of scope: {one_line(finding.claim, 300)}"
            yield Attention(kind="out_of_scope", message=message)
    for run in {run.lens: run for run in review.lenses if run.status != "ok"}.values():
        message = f"The {run.lens} lens gave no review of part {run.part} of {review.parts}. {run.detail}"
        yield Attention(kind="lens_failed", message=message)
