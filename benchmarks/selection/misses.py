"""Plants breaks in a checkout, and asks whether the tests that selection chooses see them.

It takes the first choice, however little that saves. A real run can only widen it, so this test is harder.
The other tests run only if the chosen ones pass. After `history`, the map is one that has followed commits.
"""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.selection.planting import breaks
from benchmarks.selection.verifier import Verifier
from benchmarks.speed.results import Row
from patchwall_core.results import TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.baseline import baseline_run, with_map
from patchwall_worker.observing.selection import choice
from patchwall_worker.observing.selection.running import Known
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

HANG_FACTOR = 2


def planted(verifier: Verifier, checkout: Path, count: int, deadline: float, seed: int) -> Iterator[Row]:
    with verifier.bench(verifier.warm(checkout, "HEAD")) as bench:
        try:
            known = Known(bench.context.base, with_map(bench, baseline_run(bench)))
            yield from _tried(bench, known, count, deadline, seed)
        except choice.WholeSuite as whole:
            yield Row("Caught, with tests left out", None, "breaks", note=whole.why)


def _tried(bench: Workbench, known: Known, count: int, deadline: float, seed: int) -> Iterator[Row]:
    project, seen = bench.project, known.map
    caught, whole, unnoticed, missed = Counter[str](), 0, 0, list[str]()
    for kind, place, tree in breaks(known.tree, seed):
        if caught.total() >= count or time.monotonic() > deadline:
            break
        files = choice.needed(seen, choice.impact_of(project, seen, known.tree, tree).affected)
        if files == seen.everyone:
            whole += 1
        elif _fails(bench, known.run, tree, seen.named(files)):
            caught[kind] += 1
        elif _fails(bench, known.run, tree, seen.named(~files)):
            caught[kind] += 1
            missed.append(place)
        else:
            unnoticed += 1
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(caught.items())) or "none"
    note = f"{kinds}; {whole} more call for the whole suite, and no test fails for {unnoticed}"
    yield Row("Caught, with tests left out", caught.total(), "breaks", note=note)
    yield Row("Missed by selection", len(missed), "breaks", 0, note=", ".join(missed))
    yield Row("The map has followed", known.run.carried, "commits")


def _fails(bench: Workbench, baseline: TestRun, tree: Tree, files: list[str]) -> bool:
    passed = frozenset(i for i, result in baseline.results.items() if result.status == "passed")
    seen = baseline.map
    assert seen
    without = choice.spared(bench.project, baseline, seen, seen.bits(files))
    request = TestRequest(explain=False, without=without, stop_at=passed)
    run = bench.test("break", tree, request, test_seconds=HANG_FACTOR * baseline.seconds, record=False)
    return run.status != "completed" or any(run.result(i).status in RED for i in passed)
