"""Finds out, for each break, whether a chosen test fails, only another test does, or none.

Most of the time would go into whole runs for breaks that fail nothing. Those that pass a first try are
therefore planted together for one whole run, and are taken apart if it fails.
"""

from collections.abc import Set
from dataclasses import replace

from benchmarks.selection.planting import Break, with_breaks
from patchwall_core.results import TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.selection import choice
from patchwall_worker.observing.selection.running import Known, first_choice
from patchwall_worker.runners.requests import BuildRequest, TestRequest
from patchwall_worker.workbench import Workbench

HANG_FACTOR = 2
LARGEST_GROUP = 32
UNBUILT = "build_failed"


class Tally:
    def __init__(self, bench: Workbench, known: Known) -> None:
        self._bench, self._known, self._seen = bench, known, known.map
        self._products = bench.products.as_in(known.map)
        self._passing = {i for i, result in known.run.results.items() if result.status == "passed"}
        self._waiting: dict[Break, int] = {}
        """Breaks that have failed no test so far, with their chosen files."""
        self.failing: list[Break] = []
        self.missed: list[str] = []
        self.ended = 0
        """How many of the failing breaks make a run crash or hang, with no test to name."""
        self.varying: list[str] = []
        """Failures by chance, which count neither for a catch nor for a miss."""
        self.whole = self.unbuilt = self.unnoticed = 0

    def add(self, planted: Break) -> None:
        files = first_choice(self._bench, self._known, self._tree(planted))
        if not choice.saves_enough(self._seen, files):
            self.whole += 1
            return
        for_this_break = files & ~choice.needed(self._seen, 0, on_import=False)
        failure = self._steady_failure([planted], for_this_break) if for_this_break else ""
        if failure and not failure.startswith(UNBUILT):
            self._count(planted, failure)
            return
        if len(self._waiting) == LARGEST_GROUP or any(each.place == planted.place for each in self._waiting):
            self.settle()
        self._waiting[planted] = files

    def settle(self) -> None:
        self._sift(self._that_build(list(self._waiting)))
        self._waiting.clear()

    def _count(self, planted: Break, failure: str) -> None:
        self.failing.append(planted)
        self.ended += failure not in self._passing

    def _that_build(self, group: list[Break]) -> list[Break]:
        """A break that the build rejects says nothing about the choice of tests."""
        if not group or self._bench.build(self._tree(*group), BuildRequest(lenient=True)).ok:
            return group
        if len(group) == 1:
            self.unbuilt += 1
            return []
        return self._that_build(group[::2]) + self._that_build(group[1::2])

    def _sift(self, group: list[Break]) -> None:
        if len(group) < 2:
            for planted in group:
                self._try_alone(planted)
        elif failure := self._steady_failure(group, self._seen.everyone):
            for part in self._taken_apart(group, failure):
                self._sift(part)
        else:
            self.unnoticed += len(group)

    def _taken_apart(self, group: list[Break], failure: str) -> list[list[Break]]:
        """The first break that fails this test by itself and the others, or else two halves."""
        for planted in group if failure in self._passing else ():
            if self._first_lost(self._tree(planted), self._only(failure), {failure}) == failure:
                return [[planted], [other for other in group if other != planted]]
        return [group[::2], group[1::2]]

    def _try_alone(self, planted: Break) -> None:
        if (failure := self._steady_failure([planted], self._waiting[planted])).startswith(UNBUILT):
            self.unbuilt += 1
        elif failure:
            self._count(planted, failure)
        elif failure := self._steady_failure([planted], self._seen.everyone, repeats=3):
            self._count(planted, failure)
            self.missed.append(f"{planted.place} ({failure})")
        else:
            self.unnoticed += 1

    def _steady_failure(self, planted: list[Break], files: int, repeats: int = 1) -> str:
        """A test that steadily fails among these files, or how the run ended. Empty if all is well."""
        tree = self._tree(*planted)
        among = TestRequest(without=choice.spared(self._bench.project, self._known.run, self._seen, files))
        while (failure := self._first_lost(tree, among, self._passing)) in self._passing:
            if any(self._is_due_to(tree, each, failure, repeats) for each in (self._only(failure), among)):
                return failure
            self.varying.append(failure)
            self._passing.remove(failure)
        if failure and self._run(self._known.tree, among, set()).status != "completed":
            self.varying.append(failure)
            return ""
        return failure

    def _is_due_to(self, tree: Tree, request: TestRequest, test_id: str, repeats: int) -> bool:
        """It fails again with the break, and passes in the same company without it."""
        if any(self._first_lost(tree, request, {test_id}) != test_id for _ in range(repeats)):
            return False
        return self._run(self._known.tree, request, {test_id}).result(test_id).status == "passed"

    def _first_lost(self, tree: Tree, request: TestRequest, passed: Set[str]) -> str:
        run = self._run(tree, request, passed)
        ending = "" if run.status == "completed" else f"{run.status} {run.stopped_by or ''}".strip()
        return next((i for i in sorted(passed) if run.result(i).status in RED), ending)

    def _run(self, tree: Tree, request: TestRequest, passed: Set[str]) -> TestRun:
        limit = HANG_FACTOR * self._known.run.seconds
        request = replace(request, explain=False, is_part=True, stop_at=frozenset(passed))
        if request.without or request.only:  # A whole run must not rest on the map that is on trial.
            request = self._products.narrowed(self._known.tree, request)
        return self._bench.test("break", tree, request, test_seconds=limit, record=False)

    def _only(self, test_id: str) -> TestRequest:
        return TestRequest(only=(self._known.run.results[test_id].part_of or test_id,))

    def _tree(self, *planted: Break) -> Tree:
        return with_breaks(self._known.tree, planted)
