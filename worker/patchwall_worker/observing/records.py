"""Turns a comparison into the trace's records: what each test did, and what the patch did to it."""

import re
from collections import defaultdict
from functools import cached_property

from patchwall_core.diff import compare
from patchwall_core.judging.objections import objection
from patchwall_core.results import TestResult
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, TestRecord, TestStatus
from patchwall_worker.languages.base import TestSource
from patchwall_worker.observing.comparison import Comparison
from patchwall_worker.observing.looking import only_looks

SOURCE_CHARACTERS = 1500
_PLACE = re.compile(r".*::(\w+\.)*|.*\.rs - ")


def function_of(test_id: str) -> str:
    """The id without its parameters."""
    return test_id.partition("[")[0]


def _own_name(test_id: str) -> str:
    """What stays of an id when its test moves to another file or class, or gets other parameters."""
    return _PLACE.sub("", function_of(test_id))


def evidence_of(before: TestResult) -> dict[str, str]:
    return {"evidence": "weak" if before.missing_name else "strong"}


class Recorder:
    def __init__(self, comparison: Comparison) -> None:
        self._runs, self._context = comparison, comparison.bench.context
        self._project = self._context.project

    def records(self) -> list[TestRecord]:
        tests = [record for test_id in self._runs.ids() if (record := self._record(test_id))]
        return tests + self._unloaded_files()

    def _record(self, test_id: str) -> TestRecord | None:
        runs = self._runs
        before, patched = self._baseline_status(test_id), runs.submitted.status(test_id)
        against_base = runs.against_base(test_id)
        guard = runs.guard_ran.status(test_id) if runs.guard_ran else None
        if runs.baseline.status(test_id) == "missing":
            guard = None
        elif self._is_unguarded(test_id):
            guard = "missing"
        base = "flaky" if before == "flaky" else against_base.status(test_id)
        is_new = runs.baseline.status(test_id) == "missing"
        if not is_new and {base, patched, guard or before} == {before}:
            return None
        if before == "flaky" and patched == "passed" and test_id in self._context.attempt.order.known_flaky:
            return None
        old, new = self._sources(test_id)
        where = new or old
        if self._has_moved_with_the_source(test_id, old):
            return None
        if (base, patched) == ("missing", "passed") and (proof := self._proof_of_new_source(test_id, new)):
            return proof
        record = TestRecord(
            id=test_id,
            origin="patch" if is_new or (old and new and old.shape != new.shape) else "base",
            base=base,
            patched=patched,
            baseline=before if before != base or before == "flaky" else None,
            guard=guard,
            message=self._message(test_id),
            path=where.path if where else None,
            line=where.line if where else None,
        )
        if (
            record.fail_to_pass
            and test_id not in runs.submitted.order_dependent | against_base.order_dependent
        ):
            record = record.model_copy(update=self._evidence(against_base.run.result(test_id), new))
        return self._explained(record, old, new) if objection(record) == "regression" else record

    def _evidence(self, before: TestResult, test: TestSource | None) -> dict[str, str]:
        new_paths = (path for path in self._runs.bench.changed_paths if path not in self._context.base)
        looks = only_looks(test.text if test else "", before.message, new_paths)
        return {"evidence": "weak"} if looks else evidence_of(before)

    def _has_moved_with_the_source(self, test_id: str, old: TestSource | None) -> bool:
        """A doctest goes where its function goes, in the guard run too."""
        if not old or self._project.role(old.path) != "source":
            return False
        successor = self._successors.get(_own_name(test_id))
        new = self._project.test_source(self._context.patched, successor) if successor else None
        is_gone = all(run.status(test_id) == "missing" for run in self._runs.on_patched_source)
        return is_gone and new is not None and new.shape == old.shape

    def _proof_of_new_source(self, test_id: str, new: TestSource | None) -> TestRecord | None:
        """A test inside new source, such as a new function's doctest, cannot be collected on the base."""
        if not new or self._project.role(new.path) == "test" or _own_name(test_id) in self._vanished:
            return None
        if self._runs.contrast and self._runs.contrast.run.status != "completed":
            return None
        place = {"path": new.path, "line": new.line}
        record = TestRecord(id=test_id, origin="patch", base="error", patched="passed", evidence="weak")
        return record.model_copy(update=place | {"message": "The base lacks the definition that holds it."})

    def _baseline_status(self, test_id: str) -> TestStatus:
        status = self._runs.baseline.status(test_id)
        if status == "missing" and self._runs.submitted.status(test_id) in RED:
            # Moving a test that was red already does not make it the patch's fault.
            return next((was for was in self._vanished.get(_own_name(test_id), ()) if was in RED), status)
        return status

    def _explained(self, record: TestRecord, old: TestSource | None, new: TestSource | None) -> TestRecord:
        """Say whether the patch rewrote or silenced a test that it does not keep passing."""
        if record.patched in RED:
            return record
        names = {record.id, function_of(record.id), record.id.partition("::")[0], record.path}
        accepted = names & set(self._context.trace.inputs.accepted_changes)
        update: dict[str, object] = {"accepted": bool(accepted)}
        successor = self._successors.get(_own_name(record.id)) if record.patched == "missing" else None
        if successor:
            new = self._project.test_source(self._context.patched, successor)
        if record.patched != "passed" and not successor:
            # A test that the patched source makes vanish is a plain regression.
            update["silenced"] = record.guard in RED or record.patched == "skipped"
            if not self._runs.guard or self._runs.guard_ran:
                return record.model_copy(update=update)
            update["silenced"] = False
        elif old and new and record.guard in RED:
            # Unchanged, and passing on either source: something around it makes it pass. But where the
            # old file only imports a name that is gone, mending that import is a rewrite.
            lacks_name = any(run.run.result(record.id).missing_name for run in self._runs.on_patched_source)
            muted = old.shape == new.shape and record.base == "passed" and not lacks_name
            update["silenced"] = muted or new.checks == 0 < old.checks
        before, after = self._test_edits
        if old and (not new or old.shape != new.shape):
            before, after = old.text, new.text if new else ""
        update |= {
            "old_source": bounded(before, SOURCE_CHARACTERS),
            "new_source": bounded(after, SOURCE_CHARACTERS),
        }
        return record.model_copy(update=update)

    def _is_unguarded(self, test_id: str) -> bool:
        """With no guard run to vouch for it, any change to a test is one for a person to read."""
        runs = self._runs
        if not runs.guard or runs.guard_ran or test_id not in runs.passed_before:
            return False
        old, new = self._sources(test_id)
        if runs.submitted.status(test_id) != "passed":
            return True
        return old.shape != new.shape if old and new else bool(self._test_edits[0])

    def _sources(self, test_id: str) -> tuple[TestSource | None, TestSource | None]:
        find = self._project.test_source
        return find(self._context.base, test_id), find(self._context.patched, test_id)

    def _message(self, test_id: str) -> str:
        runs = self._runs
        results = [run.run.result(test_id) for run in (*runs.on_patched_source, runs.against_base(test_id))]
        failure = next((result for result in results if result.status in RED), results[0])
        return failure.message

    def _unloaded_files(self) -> list[TestRecord]:
        """A new test file that does not load has no test ids, and must still count."""
        runs = self._runs
        return [
            TestRecord(id=prefix.rstrip(":"), origin="patch", base="missing", patched="error", message=error)
            for prefix, error in runs.submitted.run.unloaded.items()
            if runs.baseline.run.result(prefix).status == "missing"
            and not any(test_id.startswith(prefix) for test_id in runs.baseline.run.results)
        ]

    @cached_property
    def _successors(self) -> dict[str, str]:
        runs = self._runs
        new = (i for i in runs.submitted.run.results if runs.baseline.status(i) == "missing")
        return {_own_name(i): i for i in new if runs.submitted.status(i) == "passed"}

    @cached_property
    def _vanished(self) -> dict[str, list[TestStatus]]:
        """By their own name, how the tests that are gone fared on the base."""
        runs, gone = self._runs, defaultdict(list)
        for test_id in runs.baseline.run.results:
            if runs.submitted.status(test_id) == "missing":
                gone[_own_name(test_id)].append(runs.baseline.status(test_id))
        return dict(gone)

    @cached_property
    def _test_edits(self) -> tuple[str, str]:
        """The lines removed from and added to tests and their data, where no one test shows the change."""
        base = self._context.base
        files = compare(base, base.taking(self._context.patched, self._runs.test_paths), context=0)
        edited = [file for file in files if file.removed] or files

        def listed(side: str) -> str:
            lines = ((file.path, getattr(file, side)) for file in edited)
            return "\n".join(f"{path}:{n}: {text}" for path, by_line in lines for n, text in by_line.items())

        return listed("removed"), listed("added")
