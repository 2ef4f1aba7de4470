"""Plants breaks in a checkout, and asks whether the tests that selection chooses see them.

It takes the first choice, however little that saves. A real run can only widen it, so this test is harder.
The whole suite runs only if the chosen tests pass. After `history`, the map has followed commits.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Set
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from benchmarks.selection.peers import Peer, peer_for
from benchmarks.selection.planting import KINDS, Break, breaks
from benchmarks.selection.verifier import Verifier
from benchmarks.speed.results import Row
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.baseline import baseline_run, with_map
from patchwall_worker.observing.selection import choice
from patchwall_worker.observing.selection.running import Known, first_choice
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

HANG_FACTOR, HANG_MARGIN_SECONDS = 2, 5
REPEATS = 3


def planted(
    verifier: Verifier,
    checkout: Path,
    count: int,
    deadline: float,
    seed: int,
    *,
    peers: bool = False,
    kinds: Collection[str] = KINDS,
) -> Iterator[Row]:
    with verifier.bench(verifier.warm(checkout, "HEAD")) as bench:
        try:
            known = Known(bench.context.base, with_map(bench, baseline_run(bench)))
            with peer_for(verifier, checkout, "HEAD", known.tree) if peers else nullcontext() as peer:
                yield from _tried(bench, known, peer, count, deadline, breaks(known.tree, seed, kinds))
        except choice.WholeSuite as whole:
            yield Row("Caught, with tests left out", None, "breaks", note=whole.why)


def _tried(
    bench: Workbench, known: Known, peer: Peer | None, count: int, deadline: float, broken: Iterator[Break]
) -> Iterator[Row]:
    seen, missed_by_peer = known.map, Counter[str]()
    caught, whole, unnoticed, missed = Counter[str](), 0, 0, list[str]()
    runs = _Runs(bench, known)
    for kind, place, tree in broken:
        if caught.total() >= count or time.monotonic() > deadline:
            break
        files = first_choice(bench, known, tree)
        if not seen.seconds(~files):
            whole += 1
            continue
        if not runs.failure(tree, files):
            if not (failure := runs.failure(tree, seen.everyone)):
                unnoticed += 1
                continue
            missed.append(f"{place} ({failure})")
        caught[kind] += 1
        if peer and not peer.notices(tree, HANG_FACTOR * known.run.seconds + HANG_MARGIN_SECONDS):
            missed_by_peer[kind] += 1
    note = f"{_by_kind(caught)}; {whole} more call for the whole suite, and no test fails for {unnoticed}"
    yield Row("Caught, with tests left out", caught.total(), "breaks", note=note)
    yield Row("Missed by selection", len(missed), "breaks", 0, note=", ".join(missed))
    yield Row("Failed by chance, and then ignored", len(runs.varying), "tests", note=", ".join(runs.varying))
    yield Row("The map has followed", known.run.carried, "commits")
    if peer:
        yield Row(f"Missed by {peer.name}", missed_by_peer.total(), "breaks", note=_by_kind(missed_by_peer))


def _by_kind(counts: Counter[str]) -> str:
    return ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items())) or "none"


class _Runs:
    """A test that fails by chance must count neither as a catch nor as a miss."""

    def __init__(self, bench: Workbench, known: Known) -> None:
        self._bench, self._known = bench, known
        self.varying: list[str] = []

    def failure(self, tree: Tree, files: int) -> str:
        """A test that steadily fails among these files, or how the run ended. Empty if all is well."""
        spared = choice.spared(self._bench.project, self._known.run, self._known.map, files)
        among = TestRequest(explain=False, without=spared)
        results = self._known.run.results
        passed = {i for i, result in results.items() if result.status == "passed"}
        while (failure := self._first_lost(tree, among, passed.difference(self.varying))) in passed:
            alone = TestRequest(explain=False, only=(results[failure].part_of or failure,))
            if any(self._is_due_to(tree, request, failure) for request in (alone, among)):
                break
            self.varying.append(failure)
        return failure

    def _is_due_to(self, tree: Tree, request: TestRequest, test_id: str) -> bool:
        """It always fails with the break, and passes in the same company without it."""
        always_fails = all(self._first_lost(tree, request, {test_id}) for _ in range(REPEATS))
        return always_fails and not self._first_lost(self._known.tree, request, {test_id})

    def _first_lost(self, tree: Tree, request: TestRequest, passed: Set[str]) -> str:
        limit = HANG_FACTOR * self._known.run.seconds
        request = replace(request, stop_at=frozenset(passed))
        run = self._bench.test("break", tree, request, test_seconds=limit, record=False)
        ending = "" if run.status == "completed" else f"{run.status} {run.stopped_by or ''}".strip()
        return next((i for i in sorted(passed) if run.result(i).status in RED), ending)
