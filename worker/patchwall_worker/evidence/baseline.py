"""The base's own test run, made once per base and then recalled."""

import hashlib
import threading
import weakref
import zlib

from patchwall_core.errors import BaseBroken
from patchwall_core.results import TestRun
from patchwall_core.version import code_version
from patchwall_worker.evidence.failures import limit_setting
from patchwall_worker.toolchains.base import TestRequest
from patchwall_worker.workbench import Workbench

_making: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()
_making_guard = threading.Lock()


def baseline_run(bench: Workbench) -> TestRun:
    context = bench.context
    facts, budget = bench.sandbox_for(context.base).facts, bench.budget
    parts = (facts.backend, facts.environment, context.base.id, bench.settings_hash, code_version())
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
