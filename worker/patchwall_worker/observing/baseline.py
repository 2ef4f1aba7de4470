"""The base's own test run, made once per base and then recalled."""

import hashlib
import threading
import weakref
import zlib

from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.trace.evidence import RED
from patchwall_worker.observing.observation import Observation
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

WHOLE = TestRequest(plain=True)
_making: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()
_making_guard = threading.Lock()


def baseline_run(bench: Workbench) -> TestRun:
    context = bench.context
    facts, budget = bench.sandbox_for(context.base).facts, bench.budget
    parts = (facts.backend, facts.environment, context.base.id, bench.settings_hash)
    limits = (budget.build_seconds, budget.test_seconds)
    key = hashlib.sha256(repr(("baseline", parts, limits)).encode()).hexdigest()
    with _making_guard:
        turn = _making.setdefault(context.trace.tenant + key, threading.Semaphore())
    with turn:
        if not (stored := context.attempt.recall(key)):
            run = _without_chance(Observation(bench, "baseline", context.base, WHOLE))
            if run.status == "completed" and not run.killed:
                context.attempt.remember(key, zlib.compress(run.model_dump_json().encode(), 1))
            return run
    run = TestRun.model_validate_json(zlib.decompress(stored))
    bench.record("baseline", context.base, run, 0, cached=True)
    return run


def _without_chance(baseline: Observation) -> TestRun:
    """A test that can pass counts as passing, or one unlucky run would stop it guarding every later patch."""
    run = baseline.run
    if run.status == "completed":
        baseline.rerun(test_id for test_id, result in run.results.items() if result.status in RED)
    results = {
        i: TestResult(status="passed", parameters=r.parameters, part_of=r.part_of)
        if i in baseline.varied
        else r
        for i, r in run.results.items()
        if i != OUTSIDE or i not in baseline.varied
    }
    return run.model_copy(update={"results": results})
