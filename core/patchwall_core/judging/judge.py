"""The judge: one pure function from what was observed to a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from patchwall_core.judging import checks, notes, whole_runs
from patchwall_core.judging.examples import example_records
from patchwall_core.judging.findings import findings
from patchwall_core.judging.objections import REJECTING, objection
from patchwall_core.judging.observations import Observations, Stop
from patchwall_core.judging.projects import which_ran
from patchwall_core.judging.proof import unproven_edits, weigh
from patchwall_core.judging.reasons import Outcome, Reason, rule_of
from patchwall_core.judging.records import Recorder
from patchwall_core.judging.suite import how_much_ran, suite_of
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import Evidence, TestRecord
from patchwall_core.trace.verdict import Attention

_PRECEDENCE = list(Reason)


@dataclass(frozen=True)
class Judgement:
    reason: str
    summary: str
    advice: str
    deciding: Sequence[TestRecord]
    """The tests that decided it, without hidden ones."""
    stop: Stop | None
    """Set if a run as a whole decided it, and not the tests' records."""
    records: tuple[TestRecord, ...]
    """Those of `Observations.tests` and of the examples, for the trace."""
    evidence: Evidence
    notes: tuple[Attention, ...]

    @property
    def outcome(self) -> Outcome:
        return rule_of(self.reason).outcome


def judge(seen: Observations) -> Judgement:
    stop = seen.stop or whole_runs.failed_as_a_whole(seen)
    weighed = [] if stop else _weighed(seen)
    records, evidence = tuple(record for _, record in weighed), _evidence(seen, weighed)
    records += (examples := () if stop else example_records(seen))
    checked = tuple(checks.record_of(check, seen) for check in seen.checks)
    unproven = unproven_edits(seen, weighed, examples)
    evidence = evidence.model_copy(update={"checks": evidence.checks + checked, "unproven_edits": unproven})
    found = findings(replace(seen, records=seen.records + records, evidence=evidence))
    first = min(found, key=lambda finding: _PRECEDENCE.index(finding.reason))
    if not stop:
        stop = (
            None
            if first.reason in REJECTING
            else whole_runs.crashed(seen) or checks.stop_for(seen.checks, checked)
        )
        if stop or first.reason in REJECTING:
            stop = whole_runs.needs_dependency(seen) or stop
    ruling, rule = stop or first, rule_of((stop or first).reason)
    if stop:
        stop = replace(stop, summary=stop.summary or rule.summary, advice=stop.advice or rule.advice)
    ran = how_much_ran(evidence.suite, per_test=evidence.per_test) + which_ran(seen.projects)
    ran += " The rest of the suite did not fit the time limit." * bool(ran and evidence.nearest_tests)
    summary = ruling.summary or rule.summary
    return Judgement(
        reason=str(ruling.reason),
        summary=f"{summary}{'' if summary.endswith('.') else '.'} {ran}" if ran else summary,
        advice=ruling.advice or rule.advice,
        deciding=() if stop else first.tests,
        stop=stop,
        records=records,
        evidence=evidence,
        notes=(*checks.notes_on(seen.checks, checked), *notes.notes_on(seen, weighed)),
    )


def _weighed(seen: Observations) -> notes.Weighed:
    recorder = Recorder(seen)
    weighed = [(test, record) for test in seen.tests if (record := recorder.record(test))]
    said = {record.id: _gist(record) for _, record in weighed}
    # A subtest is listed only where it says more than its test does.
    return [
        (test, record)
        for test, record in weighed
        if said.get(test.tries("submitted").first.part_of) != _gist(record)
    ]


def _gist(record: TestRecord) -> tuple[object, ...]:
    return objection(record), record.evidence


def _evidence(seen: Observations, weighed: notes.Weighed) -> Evidence:
    evidence = weigh(seen, weighed)
    if not (submitted := seen.runs.get("submitted")):
        return evidence
    roles = {file.role for file in seen.files}
    changes = "docs" if roles == {"prose"} else "tests" if roles - {"prose"} == {"test"} else "source"
    # A test that comes back under another name, with the same body, is not given up.
    back = Counter(
        t.new.shape for t, r in weighed if t.new and (r.baseline, r.patched) == ("missing", "passed")
    )
    dropped = (
        Counter(test.old.shape if test.old else test.id.text for test, _ in notes.retired(weighed)) - back
    )
    untested = {file.untested_project for file in seen.files if file.untested_project is not None}
    known = {"", *(result.doubt for result in seen.runs.get("baseline", TestRun()).results.values())}
    doubts = (
        f"{one_line(test, 120)} {one_line(result.doubt)}."
        for test, result in submitted.results.items()
        if result.doubt not in known
    )
    return evidence.model_copy(
        update={
            "doubt": next(doubts, ""),
            "suite": suite_of(seen),
            "per_test": submitted.per_test,
            "changes": changes if roles else None,
            "tests_given_up": dropped.total() + len(notes.weakened(seen)),
            "untested_projects": tuple(sorted(untested)),
        }
    )
