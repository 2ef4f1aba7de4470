"""Runs mutants against tests, under one deadline. None of these runs goes into the trace."""

import time
from collections.abc import Set
from dataclasses import dataclass, replace

from patchwall_core.results import TestResult, TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.strength import Mutant, MutantResult
from patchwall_core.tree import Tree
from patchwall_worker.runners.requests import BuildRequest, TestRequest
from patchwall_worker.strength.coverage import Tests
from patchwall_worker.strength.mutants import Candidate
from patchwall_worker.workbench import Workbench

HANG_FACTOR, HANG_MARGIN_SECONDS = 5, 3.0
WORTH_SPARING_SECONDS = 0.5


@dataclass(frozen=True)
class _Control:
    """How a choice of tests fares without a mutant. A test that needs its neighbours fails here too."""

    passing: frozenset[str]
    hang_seconds: float


@dataclass(frozen=True)
class _Choice:
    tests: Tests | None
    """None for all."""
    loads_all: bool
    """The other tests' files are still imported."""


class Trials:
    def __init__(
        self,
        workbench: Workbench,
        tree: Tree,
        deadline: float,
        flaky: Set[str],
        measured: TestRun | None = None,
    ) -> None:
        """`measured` is a run without a mutant, which says what is likely to pass and what it may spare."""
        self._measured, self._without = measured, measured.left_out if measured else ()
        self._workbench, self._tree, self._deadline, self._flaky = workbench, tree, deadline, flaky
        self._controls: dict[_Choice, _Control | None] = {}

    def judge(self, candidate: Candidate, tests: Tests | None, *, loads_all: bool = False) -> Mutant:
        """`tests` is None for all tests."""
        choice = _Choice(tests, loads_all)
        result, killed_by = ("survived", None) if tests == () else self._try(candidate, choice)
        return candidate.mutant.model_copy(update={"result": result, "killed_by": killed_by})

    def _try(self, candidate: Candidate, choice: _Choice) -> tuple[MutantResult, str | None]:
        """A control of all the tests is run only if the mutant's own run leaves a doubt."""
        if choice not in self._controls and (likely := self._likely(choice.tests)):
            (result, killed_by), run = self._against(likely, candidate, choice)
            if result != "killed":
                return result, killed_by
            # It stopped at the kill, so the tests up to there are enough to show that the mutant is to blame.
            ran = tuple(sorted(test for test, each in run.results.items() if not each.part_of))
            short = self._control(replace(choice, tests=ran)) if killed_by in run.results else None
            if short and killed_by in short.passing:
                return result, killed_by
        if (control := self._control(choice)) is None:
            return "not_run", None
        return self._against(control, candidate, choice)[0] if control.passing else ("survived", None)

    def _likely(self, tests: Tests | None) -> _Control | None:
        """None unless the tests take long enough to be worth sparing."""
        if not (run := self._measured):
            return None
        wanted = set(run.results if tests is None else tests)
        chosen = {i: result for i, result in run.results.items() if (result.part_of or i) in wanted}
        spared = sum(r.seconds for i, r in run.results.items() if i not in chosen and not r.part_of)
        passing = frozenset(i for i, result in chosen.items() if result.status == "passed") - self._flaky
        if not passing or sum(result.seconds for result in chosen.values()) < WORTH_SPARING_SECONDS:
            return None
        return _Control(passing, HANG_FACTOR * max(run.seconds - spared, 0) + HANG_MARGIN_SECONDS)

    def _against(
        self, control: _Control, candidate: Candidate, choice: _Choice
    ) -> tuple[tuple[MutantResult, str | None], TestRun]:
        mutated = self._tree.with_files({candidate.source.path: candidate.content})
        request = replace(self._request(choice), stop_at=control.passing, likely_first=True)
        run, limit = self._run(mutated, request, control.hang_seconds)
        found = self._result(control, candidate, run, limit)
        if found[0] == "survived" and self._workbench.products.narrowed(self._tree, request).from_source:
            # Its tests did without a build, in which a compiler might have refused it.
            failed = self._build(mutated, from_source=False)
            found = self._result(control, candidate, failed, 0) if failed else found
        return found, run

    def _request(self, choice: _Choice) -> TestRequest:
        if choice.tests is None:
            return TestRequest(without=self._without)
        if not (choice.loads_all and self._measured):
            return TestRequest(only=choice.tests)
        whole = (test for test, result in self._measured.results.items() if not result.part_of)
        return TestRequest(without=tuple(sorted({*self._without, *whole}.difference(choice.tests))))

    @staticmethod
    def _result(
        control: _Control, candidate: Candidate, run: TestRun, limit: float
    ) -> tuple[MutantResult, str | None]:
        if run.status == "build_failed":
            return "not_run" if run.stopped_by == "time" else "not_built", None
        if run.killed:
            return "not_run", None
        failed = [test for test in sorted(control.passing) if _has_failed(run.result(test))]
        if candidate.mutant.kind == "revert" and failed and all(run.result(t).missing_name for t in failed):
            return "not_built", None
        if failed:
            return "killed", failed[0]
        if run.stopped_by == "time":
            return ("killed", "a hang") if limit >= control.hang_seconds else ("not_run", None)
        if run.status != "completed" and any(test not in run.results for test in control.passing):
            return "killed", f"the {run.stopped_by} limit" if run.stopped_by else "a crash"
        return "survived", None

    def _control(self, choice: _Choice) -> _Control | None:
        if choice not in self._controls:
            run, _ = self._run(self._tree, self._request(choice), self._left)
            passing = {test for test, result in run.results.items() if result.status == "passed"}
            control = _Control(
                frozenset(passing - self._flaky), HANG_FACTOR * run.seconds + HANG_MARGIN_SECONDS
            )
            self._controls[choice] = control if run.status == "completed" else None
        return self._controls[choice]

    def _run(self, tree: Tree, request: TestRequest, seconds: float) -> tuple[TestRun, float]:
        """The run, and the time that it was given. The build is timed apart: a slow one is no hang."""
        workbench = self._workbench
        request = workbench.products.narrowed(self._tree, request)
        if failed := self._build(tree, from_source=request.from_source):
            return failed, 0
        limit, started = min(seconds, self._left), time.monotonic()
        run = workbench.project.test(
            workbench.project.shell(workbench.sandbox_for(tree), started + limit), tree, request
        )
        return run.model_copy(update={"seconds": time.monotonic() - started}), limit

    def _build(self, tree: Tree, *, from_source: bool) -> TestRun | None:
        """None if the tree builds in time."""
        if self._left <= 0:
            return TestRun(status="build_failed", stopped_by="time")
        lenient = self._workbench.context.trace.evidence.base_tests_do_not_build
        built = self._workbench.build(tree, BuildRequest(lenient, from_source=from_source), self._left)
        return None if built.ok else TestRun(status="build_failed", stopped_by=built.stopped_by)

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()


def _has_failed(result: TestResult) -> bool:
    """A test that the project's runner may not find is excused its failure, and still notices a mutant."""
    return result.status in RED or bool(result.doubt and result.expected_to_fail)
