"""Runs one draft on both trees, alone, so that whatever it does costs only itself."""

from dataclasses import dataclass, replace

from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations, Reach, RunName, TestFacts, Tries
from patchwall_core.referee import rule
from patchwall_core.results import TestId, TestResult, TestRun, TestSource
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, TestRecord
from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Drafting
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

_FLAKY = TestResult(status="flaky", message="Its result varied between runs, so it counts neither way.")


class Forged(Exception):
    """The results of a run that held the draft cannot be trusted."""


@dataclass(frozen=True)
class Trial:
    test_id: str
    base: TestResult
    patched: TestResult
    measured: TestRun | None = None
    """The rerun with the patch, if it measured what the test reaches."""

    @property
    def fail_to_pass(self) -> bool:
        return self.base.status in RED and self.patched.status == "passed"

    @property
    def pass_to_fail(self) -> bool:
        return self.base.status == "passed" and self.patched.status in RED

    @property
    def shows_fault(self) -> bool:
        """A test that also fails on code that the base has is as likely to be wrong itself."""
        fails_new_code = self.base.missing_name and self.patched.status == "failed"
        return (self.pass_to_fail or fails_new_code) and not self.patched.missing_name

    def facts(self, draft: Draft, reach: Reach | None) -> TestFacts:
        source = TestSource(draft.path, 1, draft.source, checks=1, shape="")
        results: dict[RunName, Tries] = {
            "contrast": Tries(self.base),
            "submitted": Tries(self.patched, reach=reach),
        }
        return TestFacts(TestId(text=self.test_id), results, origin="generated", new=source)

    def record(self, draft: Draft, judged: TestRecord | None = None) -> TestRecord:
        """No file of the repository holds a draft, so the judge's record of it gains its source."""
        record = judged or judge(Observations(tests=(self.facts(draft, None),))).records[0]
        failure = self.base if self.patched.status == "passed" else self.patched
        results = f"On the base: {self.base.status}. With the patch: {self.patched.status}."
        message = f"{bounded(failure.message, 1000)}\n{results}\n\n{bounded(draft.source, 1000)}"
        return record.model_copy(update={"message": message.strip(), "line": None})


@dataclass(frozen=True)
class Judge:
    bench: Workbench
    drafting: Drafting
    base: Tree
    patched: Tree
    watched: tuple[str, ...] = ()
    """The paths to measure when a draft seems to prove the patch."""

    def try_draft(self, draft: Draft, *, for_finding: bool) -> Trial:
        first = self._run_on_both(draft, "")
        if not (first.fail_to_pass or first.pass_to_fail or (for_finding and first.shows_fault)):
            return first
        context = self.bench.context
        ruling = rule("flake", attempts=0, subject=first.test_id, config=context.trace.config.referee)
        context.rulings.append(ruling)
        watched = self.watched if first.fail_to_pass else ()
        if not (ruling.allowed or watched):
            return first
        second = self._run_on_both(draft, " rerun", watched)
        steady = (first.base.status, first.patched.status) == (second.base.status, second.patched.status)
        return replace(first, measured=second.measured) if steady else Trial(first.test_id, _FLAKY, _FLAKY)

    def _run_on_both(self, draft: Draft, suffix: str, watched: tuple[str, ...] = ()) -> Trial:
        test_id = self.drafting.test_id(draft)
        on_patched = self._run(f"generated{suffix}", self.patched, draft, watched)
        on_base = self._run(f"generated contrast{suffix}", self.base, draft)
        measured = on_patched if watched else None
        cases = sorted({case for run in (on_base, on_patched) for case in run.results if _of(case, test_id)})
        trials = [
            Trial(case, _result(on_base, case), _result(on_patched, case), measured)
            for case in cases or [test_id]
        ]
        # The most telling case stands for a parametrised test. One wrong case discredits the rest.
        return max(trials, key=lambda t: (t.pass_to_fail, t.patched.status != "passed", t.fail_to_pass))

    def _run(self, name: str, tree: Tree, draft: Draft, watched: tuple[str, ...] = ()) -> TestRun:
        request = TestRequest(only=(self.drafting.test_id(draft),), files=(draft.path,), coverage=watched)
        run = self.bench.test(name, self.drafting.install(tree, [draft]), request, lenient=True)
        if run.forgery:
            raise Forged(run.forgery[0])
        return run


def _of(case: str, test_id: str) -> bool:
    following = case[len(test_id) :][:1]
    return case.startswith(test_id) and not (following.isalnum() or following == "_")


def _result(run: TestRun, case: str) -> TestResult:
    if run.status == "build_failed":
        if run.stopped_by:
            return TestResult(status="missing", message=f"Its build exceeded the {run.stopped_by} limit.")
        return TestResult(status="error", message=run.log, missing_name=True)
    result = run.result(case)
    if result.status != "missing" or run.status == "completed":
        return result
    ending = f"It was stopped at the {run.stopped_by} limit." if run.stopped_by else "It crashed the runner."
    return TestResult(status="error", message=f"{ending}\n{run.log}")
