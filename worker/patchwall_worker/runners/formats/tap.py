"""The Test Anything Protocol, versions 12 to 14. Streams of several programs may follow each other."""

import re
from dataclasses import dataclass, field

from patchwall_core.results import TestResult
from patchwall_core.text import uncoloured
from patchwall_core.trace.evidence import TestStatus
from patchwall_worker.runners.formats import decode, merge, short_message

_POINT = re.compile(r"( *)(not )?ok(?:[ \t]+(\d+))?(?:[ \t]+(.*))?$")
_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(?:#.*)?$")
_DIRECTIVE = re.compile(r"(?<![^ \t])#[ \t]*(skip|todo|time=)\S*[ \t]*(.*)", re.IGNORECASE)
_MAX_NOTES = 40
_MAX_INDENT = 64


@dataclass(frozen=True)
class TapReport:
    results: dict[str, TestResult]
    unfinished: str | None
    """Why the stream cannot be complete."""


@dataclass
class _Point:
    indent: int
    name: str
    status: TestStatus
    notes: list[str] = field(default_factory=list)


def read_tap(report: bytes) -> TapReport:
    points: list[_Point] = []
    plans: list[int] = []
    bailed_out = yaml_end = None
    for line in uncoloured(decode(report)).splitlines():
        line = line.rstrip()
        if yaml_end is None and (match := _POINT.match(line)) and len(match[1]) <= _MAX_INDENT:
            points.append(_point(match, len(points) + 1))
        elif plan := _PLAN.match(line):
            plans.append(int(plan[1]))
        elif line.lower().startswith("bail out!"):
            bailed_out = line
        elif points and line.startswith(" ") and line.strip() == "---" and yaml_end is None:
            yaml_end = line.replace("---", "...")
        elif line == yaml_end:
            yaml_end = None
        elif points and points[-1].status == "failed" and len(points[-1].notes) < _MAX_NOTES:
            points[-1].notes.append(line.strip().removeprefix("#").strip())
    return TapReport(_results(points), bailed_out or _broken_plan(points, plans))


def _point(match: re.Match[str], position: int) -> _Point:
    description, notes = match[4] or "", []
    status: TestStatus = "failed" if match[2] else "passed"
    if directive := _DIRECTIVE.search(description):
        description, word = description[: directive.start()], directive[1].lower()
        if (word, status) in (("skip", "passed"), ("todo", "failed")):
            status, notes = "skipped", [directive[2]]
    name = description.removeprefix("- ").replace("\\#", "#").strip()
    return _Point(len(match[1]), name if name.strip("-") else f"test {match[3] or position}", status, notes)


def _results(points: list[_Point]) -> dict[str, TestResult]:
    results: dict[str, TestResult] = {}
    parents: list[_Point] = []
    for point in reversed(points):  # A subtest's parent comes after it.
        parents = [*(parent for parent in parents if parent.indent < point.indent), point]
        result = TestResult(status=point.status, message=short_message("\n".join(point.notes)))
        merge(results, {" > ".join(parent.name for parent in parents): result})
    return dict(reversed(results.items()))


def _broken_plan(points: list[_Point], plans: list[int]) -> str | None:
    if not plans:
        return "The TAP stream has no plan, such as 1..3."
    reported = sum(point.indent == 0 for point in points)
    return None if reported == sum(plans) else f"The TAP stream plans {sum(plans)} tests and has {reported}."
