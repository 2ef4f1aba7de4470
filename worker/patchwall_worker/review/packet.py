"""The diff as the lenses see it: filtered, numbered, and cut into parts that fit a call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from patchwall_core.config_review import ReviewConfig
from patchwall_core.privacy import is_private, scrubbed
from patchwall_core.privacy.secrets import redact_secrets
from patchwall_core.text import one_line, printable
from patchwall_core.trace.review import Unreviewed
from patchwall_core.trace.verdict import Attention
from patchwall_worker.model.messages import size
from patchwall_worker.review.pages import Page, Row

LONGEST_LINE = 400
_GAP = "...\n"


@dataclass
class Packet:
    pages: list[Page] = field(default_factory=list)
    left_out: list[Unreviewed] = field(default_factory=list)
    flags: list[Attention] = field(default_factory=list)


@dataclass
class Part:
    text: str = ""
    size: int = 0
    changes: list[tuple[str, int]] = field(default_factory=list)
    """The path and line of each change in it."""

    def unreviewed(self, reason: str) -> Iterator[Unreviewed]:
        for path, changes in groupby(self.changes, key=lambda change: change[0]):
            lines = [line for _, line in changes]
            yield Unreviewed(path=path, reason=reason, first_line=min(lines), last_line=max(lines))


def packet_of(pages: Sequence[Page], config: ReviewConfig) -> Packet:
    packet = Packet()
    for page in pages:
        if any(is_private(path, config.private) for path in (page.path, page.old_path) if path):
            packet.left_out.append(Unreviewed(path=page.path, reason="private file"))
        elif page.binary:
            packet.left_out.append(Unreviewed(path=page.path, reason="binary file"))
        elif not page.hunks:
            packet.left_out.append(Unreviewed(path=page.path, reason="no line changed"))
        else:
            packet.pages.append(_filtered(page, packet))
    return packet


def _filtered(page: Page, packet: Packet) -> Page:
    old, new = scrubbed(page.old_path or page.path, page.old_text), scrubbed(page.path, page.new_text)
    old_lines, new_lines = old.text.split("\n"), new.text.split("\n")
    for kind, lines, message in (
        ("addresses_reviewer", new.addressed_lines, "This text addresses the reviewer. No model saw it."),
        ("secret", new.secret_lines, "This line holds what looks like a secret. No model saw it."),
    ):
        added = page.added.intersection(lines)
        starts = sorted(line for line in added if line - 1 not in added)
        packet.flags += [Attention(kind=kind, message=message, path=page.path, line=line) for line in starts]

    def shown(row: Row) -> Row:
        text = printable((old_lines if row.mark == "-" else new_lines)[row.at].rstrip("\r"))
        return row._replace(text=text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + "…")

    hunks = [list(map(shown, hunk)) for hunk in page.hunks]
    filtered = replace(page, hunks=hunks, old_text=old.text, new_text=new.text)
    if cut := [line for line in sorted(page.added) if len(filtered.visible[line]) > LONGEST_LINE]:
        reason = f"the ends of lines longer than {LONGEST_LINE} characters"
        packet.left_out.append(
            Unreviewed(path=page.path, reason=reason, first_line=cut[0], last_line=cut[-1])
        )
    return filtered


def parts_of(pages: Sequence[Page], room: int) -> list[Part]:
    """A hunk stays in one part unless it is larger than a part."""
    parts = [Part()]
    for page in pages:
        heading = _heading(page)
        for hunk in page.hunks:
            listed = [_listed(row) for row in hunk]
            if room - parts[-1].size < size(heading + "".join(listed)) <= room:
                parts.append(Part())
            opening = _GAP if parts[-1].changes[-1:] and parts[-1].changes[-1][0] == page.path else heading
            for row, line in zip(hunk, listed, strict=True):
                if parts[-1].text and parts[-1].size + size(opening + line) > room:
                    parts.append(Part())
                    opening = heading
                parts[-1].text += opening + line
                parts[-1].size += size(opening + line)
                opening = ""
                if row.mark != " ":
                    parts[-1].changes.append((page.path, row.line))
    return [part for part in parts if part.changes]


def _heading(page: Page) -> str:
    renamed = f" (was {page.old_path})" if page.old_path and page.old_path != page.path else ""
    return f"\nFile: {one_line(redact_secrets(page.path + renamed), 600)}\n"


def _listed(row: Row) -> str:
    return f"{'' if row.mark == '-' else row.line:>4} {row.mark} {row.text}\n"
