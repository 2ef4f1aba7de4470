"""How much it says of a patch that a test fails without it and passes with it."""

import posixpath
import re
from collections.abc import Sequence
from typing import Literal

from patchwall_core.judging.observations import Edit, Observations, TestFacts
from patchwall_core.results import TestResult
from patchwall_core.trace.evidence import Evidence, TestRecord

_READS_SOURCE = re.compile(r"\bgetsource\w*\(|\b__code__\b|except \(?(Import|ModuleNotFound|Attribute)Error")
_READS_A_FILE = re.compile(r"(?i)\b(f?open|read\w*|include_(str|bytes)!)\(|\b(ifstream|grep|cat) ")
_ASKS_FOR_A_NAME = re.compile(
    r"\bgetattr\([^()\n]*,[^()\n]*,|\b(hasattr|dir|signature)\(|\b__(version|all|doc)__\b"
)
_ASSERTION = re.compile(r"^ +(?:self\.)?assert.*", re.M)
_PLACE = re.compile(r"^[^:\n]*:\d+: ", re.M)
_MOST_PLACES, _MOST_UNPROVEN = 20, 100


def evidence_of(test: TestFacts, on_base: TestResult, seen: Observations) -> Literal["strong", "weak"]:
    """One rule for tests of every origin. Only hidden checks, which a trusted caller chose, need no reach."""
    if on_base.missing_name:
        return "weak"
    if test.origin == "hidden":
        return "strong"
    reach = test.tries("submitted").reach
    if reach is None or reach.reads_patch or _seems_to_look(test, on_base.message, seen):
        return "weak"
    # What cannot be seen counts only if there is nothing that could have been.
    wanted = wanted_edits(seen)
    return "strong" if wanted & reach.seen or (wanted and wanted <= reach.possible) else "weak"


def rests_on_a_guess(test: TestFacts, seen: Observations) -> bool:
    reach = test.tries("submitted").reach
    return reach is not None and reach.seen.isdisjoint(wanted_edits(seen))


def wanted_edits(seen: Observations) -> set[Edit]:
    return set(_edits(seen) or _edits(seen, adds=True))


def _edits(seen: Observations, *, adds: bool = False) -> list[Edit]:
    return [edit for file in seen.files for edit in file.edits if edit.adds == adds]


def _seems_to_look(test: TestFacts, failure: str, seen: Observations) -> bool:
    """Whether it asks about the patch's text or names. A guess, so it only ever makes evidence weak."""
    headline = failure.partition("\n\n")[0]
    text = test.new.text if test.new else _PLACE.sub("", seen.test_edits[1])
    if "No such file" in headline and any(file.is_new and file.path in headline for file in seen.files):
        return True
    code = {re.escape(posixpath.basename(edit.path)) for edit in _edits(seen) if edit.lines}
    own_file = "|".join(
        [r"\w\.__file__", *(rf"^(?!.*\b(include |import|require)).*\b{name}\b" for name in code)]
    )
    if _READS_SOURCE.search(text) or (_READS_A_FILE.search(text) and re.search(own_file, text, re.M)):
        return True
    return bool(_ASKS_FOR_A_NAME.search("\n".join([headline, *_ASSERTION.findall(failure)])))


def weigh(seen: Observations, weighed: Sequence[tuple[TestFacts, TestRecord]]) -> Evidence:
    """Whether weak evidence is enough: a new helper with its test must not vouch for an unrelated edit."""
    known, edits = seen.evidence, _edits(seen)
    vouching = [
        test.tries("submitted").reach
        for test, record in weighed
        if record.patched == "passed" and (record.evidence or record.origin == "patch")
    ]
    if known.changed_lines_executed or known.only_adds_code or not (reaches := list(filter(None, vouching))):
        return known
    if not edits:
        return known.model_copy(update={"only_adds_code": any(r.seen or r.possible for r in reaches)})
    missed = [edit.place for edit in edits if not any(edit in reach.seen for reach in reaches)]
    places = tuple(dict.fromkeys(missed))[:_MOST_PLACES]
    return known.model_copy(update={"changed_lines_executed": not missed, "edits_not_executed": places})


def unproven_edits(
    seen: Observations, weighed: Sequence[tuple[TestFacts, TestRecord]], examples: Sequence[TestRecord]
) -> tuple[str, ...] | None:
    """Where the reach of a proof was not measured, every edit has the benefit of the doubt."""
    known = seen.evidence.unproven_edits
    reaches = [test.tries("submitted").reach for test, record in weighed if record.evidence]
    reaches += [each.reach for each in seen.examples if each.reach and any(e.evidence for e in examples)]
    if not reaches:
        return known
    reached = {edit.mark for reach in reaches if reach for edit in reach.seen | reach.possible}
    marks = (
        (edit.mark for edit in _edits(seen) if all(reaches)) if known is None or not all(reaches) else known
    )
    return tuple(dict.fromkeys(mark for mark in marks if mark not in reached))[:_MOST_UNPROVEN]
