"""A whole review: packet, lenses, anchor check, votes."""

import re
from collections.abc import Iterator, Sequence

from patchwall_core.globs import matches
from patchwall_core.trace.review import Finding, LensRun, Review, Unreviewed
from patchwall_worker.context import StageContext
from patchwall_worker.review.anchor import Anchor, capped, finding_id
from patchwall_worker.review.echoes import unless_an_echo
from patchwall_worker.review.lenses import Opinion, Panel
from patchwall_worker.review.notes import survival_advice
from patchwall_worker.review.packet import Packet, Part
from patchwall_worker.review.prompts import Briefing
from patchwall_worker.review.replies import Remark
from patchwall_worker.review.votes import tally


def review(context: StageContext, packet: Packet, briefing: Briefing) -> Review:
    panel, config = Panel(context, briefing), context.trace.config.review
    parts = panel.parts(packet.pages)
    opinions = panel.ask(parts)
    runs = tuple(opinion.run for opinion in opinions)

    said = list({finding.id: finding for finding in _said(opinions, briefing)}.values())
    anchor = Anchor(packet.pages, config, briefing.outputs)
    checked = [anchor.check(finding) for finding in said if finding.status != "out_of_scope"]
    anchored = [finding for finding in checked if finding.status != "rejected"]
    survival = len(anchored) / len(checked) if checked else None
    checked = [f if f.status == "rejected" else unless_an_echo(f, briefing.claim or "") for f in checked]
    ranked = capped(tally([f for f in checked if f.status != "rejected"]), config.per_file)
    return Review(
        findings=tuple(finding for finding in ranked if finding.status != "rejected"),
        out_of_scope=tuple(finding for finding in said if finding.status == "out_of_scope"),
        rejected=tuple(finding for finding in (*checked, *ranked) if finding.status == "rejected"),
        lenses=runs,
        parts=len(parts),
        not_reviewed=(*packet.left_out, *_unread(parts, [lens.name for lens in panel.lenses], runs)),
        survival=survival,
        advice=survival_advice(survival),
    )


def _said(opinions: Sequence[Opinion], briefing: Briefing) -> Iterator[Finding]:
    for opinion in opinions:
        if not opinion.reply:
            continue
        for remark in opinion.reply.findings:
            yield _finding(
                opinion.run.lens, remark, aside=_is_excluded(remark, briefing.contract.out_of_scope)
            )
        for remark in opinion.reply.out_of_scope:
            yield _finding(opinion.run.lens, remark, aside=True)


def _finding(lens: str, remark: Remark, *, aside: bool) -> Finding:
    return Finding(
        id=finding_id(lens, remark.file, remark.line, remark.claim, remark.evidence),
        lens=lens,
        status="out_of_scope" if aside else "candidate",
        **remark.model_dump(),
    )


def _is_excluded(remark: Remark, out_of_scope: Sequence[str]) -> bool:
    """An entry of the contract is a topic that the claim names, or a pattern of paths."""
    topics = (topic.strip() for topic in out_of_scope if topic.strip())
    paths = [entry for entry in out_of_scope if re.fullmatch(r"[\w*./-]+", entry)]
    return matches(remark.file, paths) or any(
        re.search(rf"(?<!\w){re.escape(topic)}(?!\w)", remark.claim, re.IGNORECASE) for topic in topics
    )


def _unread(parts: Sequence[Part], lenses: Sequence[str], runs: Sequence[LensRun]) -> list[Unreviewed]:
    """What each lens did not answer for, with neighbouring parts of a file joined."""
    answered = {(run.part, run.lens) for run in runs if run.status == "ok"}
    unread: list[Unreviewed] = []
    earlier: list[str] = []
    for number, part in enumerate(parts, 1):
        missing = [lens for lens in lenses if (number, lens) not in answered]
        who = "any lens" if missing == list(lenses) else ", ".join(missing)
        entries = list(part.unreviewed(f"no answer from {who}")) if missing else []
        if entries and missing == earlier and unread[-1].path == entries[0].path:
            entries[0] = unread.pop().model_copy(update={"last_line": entries[0].last_line})
        unread += entries
        earlier = missing
    return unread
