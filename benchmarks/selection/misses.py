"""Plants breaks in a checkout, runs the whole suite on each, and asks whether selection would have seen it.

It takes the first choice, however little that saves. A real run can only widen it, so this test is harder.
"""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.selection.planting import breaks
from benchmarks.selection.verifier import Verifier
from benchmarks.speed.results import Row
from patchwall_core.trace.evidence import RED
from patchwall_worker.observing.selection.choice import WholeSuite, choose
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

HANG_FACTOR = 3


def planted(verifier: Verifier, checkout: Path, count: int, deadline: float, seed: int) -> Iterator[Row]:
    with verifier.bench(verifier.warm(checkout, "HEAD")) as bench:
        yield from _tried(bench, count, deadline, seed)


def _tried(bench: Workbench, count: int, deadline: float, seed: int) -> Iterator[Row]:
    base = bench.context.base
    baseline = bench.test("baseline", base, TestRequest(plain=True, mapped=()), lenient=True)
    caught, whole, unnoticed, missed, partly = Counter[str](), 0, 0, list[str](), list[str]()
    for kind, place, tree in breaks(base, seed):
        if caught.total() >= count or time.monotonic() > deadline:
            break
        try:
            left_out = set(choose(bench.project, baseline, base, [tree], 0).without)
        except WholeSuite:
            whole += 1
            continue
        limit = HANG_FACTOR * baseline.seconds
        run = bench.test("break", tree, TestRequest(explain=False), test_seconds=limit, record=False)
        lost = {
            i for i, r in run.results.items() if r.status in RED and baseline.result(i).status == "passed"
        }
        if not (lost := {run.results[i].part_of or i for i in lost}):
            unnoticed += 1
            continue
        caught[kind] += 1
        missed += [place] * (lost <= left_out)
        partly += [f"{place} ({min(lost & left_out)})"] if lost & left_out else []
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(caught.items())) or "none"
    note = f"{kinds}; {whole} more call for the whole suite, and no test fails for {unnoticed}"
    yield Row("Caught by the whole suite, with tests left out", caught.total(), "breaks", note=note)
    yield Row("Missed by selection", len(missed), "breaks", 0, note=", ".join(missed))
    yield Row("With any failing test left out", len(partly), "breaks", 0, note=", ".join(partly))
