"""Plants breaks in a checkout, runs the whole suite on each, and asks whether selection would have seen it.

It takes the first choice, however little that saves. A real run can only widen it, so this test is harder.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.selection.planting import breaks
from benchmarks.selection.verifier import Verifier
from benchmarks.speed.results import Row
from patchwall.repositories import Repositories
from patchwall_core.orders import Order
from patchwall_core.trace.evidence import RED
from patchwall_worker.context import StageContext
from patchwall_worker.observing.selection.choice import WholeSuite, choose
from patchwall_worker.review.alone import LoneAttempt
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.workbench import Workbench

HANG_FACTOR = 3


def planted(
    verifier: Verifier, home: Path, checkout: Path, count: int, deadline: float, seed: int
) -> Iterator[Row]:
    trace = verifier.warm(checkout, "HEAD")
    config = trace.config.model_copy(
        update={"test": trace.config.test.model_copy(update={"long_suite_seconds": 0})}
    )
    inputs = trace.inputs.model_copy(update={"patched_tree": None})
    trace = trace.model_copy(update={"config": config, "inputs": inputs})
    order = Order(attempt_id="breaks", attempt=1, stage="verify", trace=trace, seconds_left=3600)
    with SandboxPool(home) as pool, closing(Repositories(home)) as repositories:
        base = repositories.objects(inputs.repo).tree(inputs.base_tree)
        context = StageContext(LoneAttempt(order, {base.id: base}), pool, deadline + 3600)
        with Workbench(context) as bench:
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
