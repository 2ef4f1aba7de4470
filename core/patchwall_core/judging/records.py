"""Turns the facts about one test into its record: what it did, and what the patch did to it."""

import re
from functools import cached_property

from patchwall_core.judging.observations import DUEL_ROUNDS, Edit, Observations, Reach, TestFacts, Tries
from patchwall_core.judging.proof import evidence_of
from patchwall_core.judging.suite import Wants
from patchwall_core.results import OUTSIDE, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, Origin, TestRecord, TestStatus

SOURCE_CHARACTERS = 1500


class Recorder:
    def __init__(self, seen: Observations) -> None:
        self._seen = seen
        guard = seen.runs.get("guard")
        self._guard_ran = guard is not None and guard.status != "build_failed"

    def record(self, test: TestFacts) -> TestRecord | None:
        """None for a test that says nothing of the patch."""
        before, submitted, on_base = self._baseline(test), test.tries("submitted"), self._on_base(test)
        base: TestStatus = "flaky" if before == "flaky" else on_base.status
        if base == "skipped" and on_base.first.expected_to_fail and submitted.status == "passed":
            base = "failed"
        guard, where, worse = self._guard(test, before), test.new or test.old, _fares_worse(test)
        is_as_before = (
            before != "missing"
            and test.origin == "suite"
            and {base, submitted.status, guard or before} == {before}
        )
        if not worse and (
            is_as_before or (test.known_flaky and submitted.status == "passed" and guard != "failed")
        ):
            return None
        results = [tries.first for tries in (submitted, test.tries("guard"), on_base)]
        record = TestRecord(
            id=test.id.text,
            origin=_origin(test, before),
            base=base,
            patched=submitted.status,
            baseline=before if test.origin == "suite" and (before != base or before == "flaky") else None,
            guard=guard,
            fares_worse=worse,
            message=next((r for r in results if r.status in RED or r.expected_to_fail), results[0]).message,
            path=where.path if where else None,
            line=where.line if where else None,
        )
        update: dict[str, object] = {}
        if record.fail_to_pass and not (submitted.needs_neighbours or on_base.needs_neighbours):
            update["evidence"] = evidence_of(test, on_base.first, self._seen)
        if test.origin == "suite" and before in ("missing", "skipped") and record.patched in RED:
            update["lacks"] = self._wants.of(submitted.first, on_base.first)
        elif test.origin == "suite" and _is_lost(before, guard or record.patched, record.patched):
            update |= self._explained(test, record)
        return record.model_copy(update=update)

    def _baseline(self, test: TestFacts) -> TestStatus:
        status = "flaky" if test.known_flaky else test.tries("baseline").status
        if status not in RED or test.tries("submitted").status not in RED or test.id.text == OUTSIDE:
            return status
        # An old failure excuses the same test, and not another that has only its name.
        is_other = test.old_id and test.old and test.new and test.old.shape != test.new.shape
        return "missing" if is_other or test.tries("contrast").status == "passed" else status

    def _on_base(self, test: TestFacts) -> Tries:
        """The patch's version of the test on the base's source."""
        contrast, baseline = test.tries("contrast"), test.tries("baseline")
        if test.id.text == OUTSIDE and baseline.status in RED:
            return baseline  # The contrast run leaves out the linters and thresholds that fail in this way.
        silent = ("missing", "skipped") if baseline.status == "passed" else ("missing",)
        if contrast.status not in silent or test.origin != "suite":
            return contrast
        run = self._seen.runs.get("contrast")
        # The old version's failure proves nothing of a test that the patch may have changed.
        is_unsure = self._seen.guard_due and not (run and run.status == "completed")
        return contrast if is_unsure and baseline.status != "passed" else baseline

    def _guard(self, test: TestFacts, before: TestStatus) -> TestStatus | None:
        if test.origin != "suite" or not self._seen.guard_due:
            return None
        guard, passes = test.tries("guard"), test.tries("submitted").status == "passed"
        is_same = test.old.shape == test.new.shape if test.old and test.new else not self._seen.test_edits[0]
        if not self._guard_ran:
            # With no guard run to vouch for it, any change to a test is one for a person to read.
            return "missing" if before == "passed" and not (passes and is_same) else None
        if test.in_source and passes and (before == "missing" or (guard.status == "missing" and is_same)):
            return None  # A doctest comes and goes with its function, in the guard run too.
        if guard.first.expected_to_fail and guard.status in RED and passes:
            return "passed"  # The old mark demands a failure, and the patch has mended that.
        return None if before == "missing" and guard.status not in RED else guard.status

    def _explained(self, test: TestFacts, record: TestRecord) -> dict[str, object]:
        """For a test that no longer holds in its old form. Without `new_source` it is a plain regression."""
        ids = filter(None, (test.id, test.old_id))
        names = {record.path, *(name for i in ids for name in (i.text, i.function, i.file))}
        update: dict[str, object] = {"accepted": not self._seen.policy.accepted.isdisjoint(names)}
        judge = self._seen.runs.get("guard" if self._guard_ran else "submitted", TestRun())
        if judge.status == "crashed" and (record.guard or record.patched) == "missing":
            return update
        old, new = test.old, test.new
        before, after = self._seen.test_edits
        if old and (not new or old.shape != new.shape):
            before, after = old.text, new.text if new else ""
        return update | {
            "silenced": self._is_hidden(test, record) and not self._lost_its_subject(test),
            "old_source": bounded(before, SOURCE_CHARACTERS),
            "new_source": bounded(after, SOURCE_CHARACTERS),
        }

    def _is_hidden(self, test: TestFacts, record: TestRecord) -> bool:
        submitted, old, new = test.tries("submitted"), test.old, test.new
        if record.guard not in RED:
            return record.patched == "skipped" and submitted.first.raised_in_source
        if record.patched == "missing" and self._seen.runs.get("submitted", TestRun()).status == "crashed":
            return False  # The run may have ended before it, or before the test that takes its place.
        if record.patched != "passed":
            is_left_out = record.patched == "skipped" or (new is not None and not test.id.case)
            return is_left_out or not self._is_replaced(test)
        if not (old and new):
            return False
        # Unchanged, and passing on either source only among others or away from the edit: it is muted.
        reach = submitted.reach
        is_away = submitted.needs_neighbours or (reach is not None and not (reach.seen or reach.possible))
        is_apart = (
            reach and (broken_by := _broken_by(test)) and broken_by.isdisjoint(reach.seen | reach.possible)
        )
        is_muted = old.shape == new.shape and record.base == "passed" and bool(is_away or is_apart)
        return is_muted or new.checks == 0 < old.checks

    def _lost_its_subject(self, test: TestFacts) -> bool:
        if any(test.tries(run).first.missing_name for run in ("guard", "submitted")):
            return True
        text = test.old.text if test.old else ""
        gone = (name for file in self._seen.files for name in file.gone if name in text)
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in gone)

    def _is_replaced(self, lost: TestFacts) -> bool:
        """By a test that pins the edit which breaks it. Where that cannot be seen, by one beside it."""
        broken_by = _broken_by(lost)
        return any(
            broken_by & reach.seen
            if broken_by and (reach := test.tries("submitted").reach)
            else _home(test) == _home(lost)
            for test in self._proofs
        )

    @cached_property
    def _proofs(self) -> list[TestFacts]:
        passing = (test for test in self._seen.tests if test.tries("submitted").status == "passed")
        return [test for test in passing if test.origin == "suite" and test.tries("contrast").status in RED]

    @cached_property
    def _wants(self) -> Wants:
        return Wants(self._seen.runs.get("baseline", TestRun()))


def _broken_by(test: TestFacts) -> frozenset[Edit]:
    return (test.tries("guard").reach or Reach()).seen


def _home(test: TestFacts) -> str:
    return test.id.file or test.id.function.removesuffix(test.id.name)


def _origin(test: TestFacts, before: TestStatus) -> Origin:
    if test.origin != "suite":
        return test.origin
    is_changed = test.old and test.new and test.old.shape != test.new.shape
    return "patch" if before == "missing" or is_changed else "base"


def _is_lost(before: TestStatus, in_old_form: TestStatus, patched: TestStatus) -> bool:
    if patched in RED or "flaky" in (before, in_old_form, patched):
        return False
    return in_old_form != "passed" if before == "passed" else in_old_form in RED and before not in RED


def _fares_worse(test: TestFacts) -> bool:
    on_base, patched = test.tries("baseline").duel, test.tries("guard").duel or test.tries("submitted").duel
    return on_base.count("passed") >= DUEL_ROUNDS and sum(status in RED for status in patched) >= DUEL_ROUNDS
