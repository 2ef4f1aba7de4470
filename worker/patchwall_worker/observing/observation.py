"""One tree's test results, and the reruns that tell a steady result from a flake."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from patchwall_core.judging.observations import Reach, Tries
from patchwall_core.referee import rule
from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.trace.evidence import TestStatus
from patchwall_core.tree import Tree
from patchwall_worker.observing.lineup import follow
from patchwall_worker.observing.reach import Reaches
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

FURTHER_RERUNS = 4
FURTHER_RERUN_SECONDS = 0.6


class Observation:
    def __init__(
        self,
        bench: Workbench,
        name: str,
        tree: Tree,
        request: TestRequest,
        run: TestRun | None = None,
        *,
        hidden: bool = False,
        test_seconds: float | None = None,
    ) -> None:
        self.bench, self.name, self.tree, self.request = bench, name, tree, request
        self._hidden, self._test_seconds = hidden, test_seconds
        self.run = run or self.test(name, request)
        if not self.run.cut_short:  # Its rerun must not stop at a flake, and so seem to lose the later tests.
            self.request = replace(request, stop_at=frozenset())
        self.varied: set[str] = set()
        self.order_dependent: set[str] = set()
        """Tests with one steady result alone and another among the rest."""
        self.settled: set[str] = set()
        """Tests that need no rerun, since they have had one in another way."""
        self.duels = defaultdict[str, list[TestStatus]](list)
        self._again = defaultdict[str, list[TestStatus]](list)
        self._reach: dict[str, Reach] = {}
        self._reruns_whole = False

    def test(self, name: str, request: TestRequest) -> TestRun:
        lenient = name != "submitted"
        return self.bench.test(
            name, self.tree, request, lenient=lenient, hidden=self._hidden, test_seconds=self._test_seconds
        )

    def status(self, test_id: str) -> TestStatus:
        return "flaky" if test_id in self.varied else _result(self.run, test_id).status

    def tries(self, test_id: str) -> Tries:
        again, duel = tuple(self._again.get(test_id, ())), tuple(self.duels.get(test_id, ()))
        needs_neighbours = test_id in self.order_dependent
        return Tries(_result(self.run, test_id), again, needs_neighbours, duel, self._reach.get(test_id))

    def keep_neighbours(self, test_id: str) -> None:
        """From now on every rerun is whole, so it no longer matters how this test fares alone."""
        self._reruns_whole = True
        self.order_dependent.discard(test_id)

    def rerun(self, ids: Iterable[str]) -> None:
        """Run these tests once more, and note those whose result does not hold."""
        ids = set(ids) - self.varied - self.order_dependent - self.settled
        if not (ids and self._may_rerun):
            return
        alone = self.sample(ids)
        differing = self._differing(alone)
        # Otherwise a test that needs its neighbours would be excused as a flake, and guard nothing.
        steady = differing - self._differing(self.sample(differing, self.request))
        steady = self._differing(self.sample(steady))
        self.order_dependent |= steady
        self.varied |= differing - steady
        for test_id in ids - steady:
            self._again[test_id].append(alone[test_id])

    def rerun_measured(self, ids: set[str], reaches: Reaches, also: Iterable[str] = ()) -> None:
        """A rerun that also sees which edits these tests reach, and those of `also`."""
        watched = {*ids, *also} - {OUTSIDE}
        if watched and reaches.paths:
            run, theirs = self._run_again(watched, coverage=reaches.paths)
            held = watched - self._differing({i: run.result(theirs[i]).status for i in watched})
            held = held if run.status == "completed" else set()
            sources = {theirs[i]: self.bench.project.test_source(self.tree, i) for i in held}
            found = reaches.measure(run, {i: source.text if source else "" for i, source in sources.items()})
            self._reach |= {i: found[theirs[i]] for i in held}
            ids = ids - held  # The measuring itself may have upset the others, so they get a plain rerun.
        self.rerun(ids)

    def rerun_while_cheap(self, ids: Iterable[str]) -> None:
        """One rerun misses half of all coin tosses, which is too many to blame a patch on."""
        ids, started = set(ids), time.monotonic()
        for _ in range(1 + FURTHER_RERUNS):
            self.rerun(ids)
            if time.monotonic() - started > FURTHER_RERUN_SECONDS:
                return

    def sample(self, ids: set[str], request: TestRequest | None = None) -> dict[str, TestStatus]:
        """How these tests fare in one more run: alone, unless `request` says otherwise."""
        if not ids:
            return {}
        run, theirs = self._run_again(ids, self.request if OUTSIDE in ids else request)
        return {test_id: _result(run, theirs[test_id]).status for test_id in ids}

    def _run_again(
        self, ids: set[str], request: TestRequest | None = None, coverage: tuple[str, ...] = ()
    ) -> tuple[TestRun, dict[str, str]]:
        """The run, and each test's id in it."""
        identify, name = self.bench.project.identify, f"{self.name} rerun"
        alone = TestRequest(
            only=tuple(sorted(ids)), files=self.request.files, coverage=coverage, explain=False
        )
        if self._reruns_whole:
            request = replace(alone, only=None)
        run = self.test(name, request or alone)
        absent = {
            identify(i).function for i in ids if i in self.run.results and run.result(i).status == "missing"
        }
        if not (varying := absent - ids):
            return run, {test_id: test_id for test_id in ids}
        # An id that holds a random value names no test of another run, so its whole function is run.
        if not request:
            run = self.test(name, replace(alone, only=tuple(sorted(ids | varying))))
        ours = {i: r for i, r in self.run.results.items() if i in ids or identify(i).function in varying}
        theirs = follow(ours, run.results, identify)
        return run, {test_id: theirs.get(test_id, test_id) for test_id in ids}

    def _differing(self, again: dict[str, TestStatus]) -> set[str]:
        return {i for i, status in again.items() if (status == "passed") != (self.status(i) == "passed")}

    @cached_property
    def _may_rerun(self) -> bool:
        context = self.bench.context
        subject = f"the deciding tests of the {self.name} run"
        ruling = rule("flake", attempts=0, subject=subject, config=context.trace.config.referee)
        if not self._hidden:
            context.rulings.append(ruling)
        return ruling.allowed


def _result(run: TestRun, test_id: str) -> TestResult:
    if test_id == OUTSIDE:  # Runners report it only when it fails.
        return run.results.get(OUTSIDE) or TestResult(status="passed")
    return run.result(test_id)
