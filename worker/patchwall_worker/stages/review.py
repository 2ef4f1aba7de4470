"""Has the lenses read the patch. It orders a person's attention, and never fails."""

from collections.abc import Sequence

from patchwall_core.judging.behaviour import told_to_a_model
from patchwall_core.orders import StageResult
from patchwall_worker.context import StageContext
from patchwall_worker.model.endpoints import why_no_model
from patchwall_worker.review import notes
from patchwall_worker.review.packet import packet_of
from patchwall_worker.review.pages import Page, pages_between
from patchwall_worker.review.prompts import Briefing
from patchwall_worker.review.reviewer import review

_MOST_FLAGS = 30
_PROSE = (".md", ".rst", ".adoc")


def run(context: StageContext) -> StageResult:
    pages = pages_between(context.base, context.patched, context.trace.config.review.context)
    # The tokens may not reach to the end, so tests and prose wait for the source.
    pages.sort(key=lambda page: (page.path.endswith(_PROSE), context.project.role(page.path) == "test"))
    return review_pages(context, pages)


def review_pages(context: StageContext, pages: Sequence[Page]) -> StageResult:
    trace, config = context.trace, context.trace.config.review
    packet = packet_of(pages, config)
    flags = tuple(packet.flags[:_MOST_FLAGS])
    if why := why_no_model(trace.config):
        return StageResult(status="skipped", summary=why, attention=flags)
    briefing = Briefing(
        claim=trace.inputs.claim,
        subjects=trace.change.subjects,
        contract=trace.inputs.contract,
        commands=trace.evidence.reproduce,
        dismissals=context.attempt.order.dismissals,
        differences=told_to_a_model(trace.behaviour, config.private),
    )
    result = review(context, packet, briefing)
    return StageResult(
        status="passed",
        summary=notes.summary(result),
        advice=result.advice,
        review=result,
        attention=(*notes.attention(result), *flags),
    )
