"""The anchor check: a finding counts only if what it cites is really there. No model takes part."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from patchwall_core.config_review import ReviewConfig
from patchwall_core.trace.review import Finding
from patchwall_worker.review.pages import Page
from patchwall_worker.review.quotes import is_quoted, readings, spans, squeezed
from patchwall_worker.review.symbols import missing_symbol, words_of


class _Rejected(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail


def finding_id(lens: str, file: str, line: int, claim: str, evidence: str) -> str:
    return hashlib.sha256(json.dumps([lens, file, line, claim, evidence]).encode()).hexdigest()[:10]


def rejected(finding: Finding, reason: str, detail: str) -> Finding:
    marks = {"status": "rejected", "reject_reason": reason, "reject_detail": detail, "votes": ()}
    return finding.model_copy(update=marks)


class Anchor:
    def __init__(self, pages: Sequence[Page], config: ReviewConfig, outputs: Iterable[str] = ()) -> None:
        self._config, self._outputs = config, tuple(outputs)
        self._pages = {page.old_path: page for page in pages if page.old_path}
        self._pages |= {page.path: page for page in pages}
        self._lines = {page.path: {n: squeezed(text) for n, text in page.visible.items()} for page in pages}
        self._words = words_of(*self._outputs).union(*(page.words for page in pages))

    def check(self, finding: Finding) -> Finding:
        """The finding under the file's new name and at its true line, or marked as rejected."""
        try:
            page = self._page(finding.file)
            line = self._line(page, finding)
        except _Rejected as why:
            return rejected(finding, why.reason, why.detail)
        if symbol := missing_symbol(finding.claim, self._words):
            return rejected(finding, "unknown_symbol", f"The claim names {symbol}, which is not in the code.")
        corrected_from = None if line == finding.line else finding.line
        return finding.model_copy(update={"file": page.path, "line": line, "corrected_from": corrected_from})

    def _page(self, cited: str) -> Page:
        path = cited.strip().replace("\\", "/").removeprefix("file://").removeprefix("./")
        names = [cited, path, re.sub("^[ab]/", "", path)]
        if re.match("/|[A-Za-z]:/", path):  # A tool's checkout may be anywhere.
            names += [path[slash.end() :] for slash in re.finditer("/", path)]
        for name in names:
            if name in self._pages:
                return self._pages[name]
        raise _Rejected("file_not_in_diff", f"The diff does not show {cited}.")

    def _line(self, page: Page, finding: Finding) -> int:
        line, quotes = finding.line, readings(finding.evidence)
        found = next(filter(None, (spans(quote, self._lines[page.path]) for quote in quotes)), [])
        here = [span for span in found if line in span]
        printed = any(is_quoted(quote, output) for quote in quotes for output in self._outputs)
        if (here or printed) and self._may_cite(page, line):
            return line
        # A quote that is true of the cited line is never moved to a look-alike elsewhere.
        added = [[number for number in span if number in page.added] for span in here or found]
        if len(candidates := list(filter(None, added))) == 1:
            return candidates[0][0]
        if line not in page.visible:
            raise _Rejected("line_not_in_diff", f"Line {line} is in no hunk of {page.path}.")
        if not self._may_cite(page, line):
            raise _Rejected("line_not_changed", f"The diff shows line {line}, but does not change it.")
        if not quotes:
            raise _Rejected("no_evidence", "The finding quotes nothing.")
        raise _Rejected("evidence_mismatch", f"Line {line} reads: {page.visible[line].strip()[:200]}")

    def _may_cite(self, page: Page, line: int) -> bool:
        if line not in page.visible or self._config.anchor == "added":
            return line in page.added
        return self._config.anchor == "visible" or page.distance_to_change(line) <= self._config.within


def capped(ranked: Iterable[Finding], per_file: int) -> list[Finding]:
    """Reject what follows the first `per_file` findings of a file. Lenses that agree count once."""
    said: Counter[tuple[str, str]] = Counter()
    slots: dict[str, set[tuple[int, int]]] = defaultdict(set)
    findings = []
    for finding in ranked:
        said[finding.lens, finding.place] += 1
        slot, taken = (finding.line, said[finding.lens, finding.place]), slots[finding.file]
        if slot in taken or len(taken) < per_file:
            taken.add(slot)
            findings.append(finding)
        else:
            findings.append(
                rejected(finding, "over_file_cap", f"The file has {per_file} weightier findings.")
            )
    return findings
