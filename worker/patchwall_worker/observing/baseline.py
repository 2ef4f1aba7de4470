"""The base's own test run, made once per base and then recalled."""

import hashlib
import threading
import weakref
import zlib

from patchwall_core.errors import BaseBroken
from patchwall_core.results import TestRun
from patchwall_core.trace.evidence import RED
from patchwall_worker.observing.failures import decisive_line, limit_setting
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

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
            run = _run(bench)
            if run.status == "completed":
                context.attempt.remember(key, zlib.compress(run.model_dump_json().encode(), 1))
            return run
    run = TestRun.model_validate_json(zlib.decompress(stored))
    bench.record("baseline", context.base, run, 0, cached=True)
    return run


def _run(bench: Workbench) -> TestRun:
    run = bench.test("baseline", bench.context.base, TestRequest(), lenient=True)
    if run.stopped_by and run.status != "build_failed":
        setting = limit_setting("test", run.stopped_by, bench.project.config)
        raise BaseBroken(
            f"The base's own tests pass their {run.stopped_by} limit ({setting}).",
            "Raise the limit, or leave the costly tests out with test.args.",
            run.log,
        )
    return run


def require_working_base(baseline: TestRun, submitted: TestRun) -> None:
    """When no test passes on either tree, the set-up is at fault and not the patch."""
    counts = baseline.counts()
    base_works = counts.get("passed") or counts.get("failed")
    has_no_tests = baseline.status == "completed" and not counts.get("error")
    if base_works or has_no_tests or submitted.counts().get("passed"):
        return
    errors = [*baseline.unloaded.values(), *(r.message for r in baseline.results.values() if r.status in RED)]
    raise BaseBroken(
        f"No test runs on the base: {decisive_line(errors[0] if errors else baseline.log)}",
        "Run `patchwall init` to try the set-up, and add what it lacks to [environment] in patchwall.toml.",
        baseline.log,
    )
