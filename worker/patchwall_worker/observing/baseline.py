"""The base's own test run, made once per base and then recalled."""

import re
import threading
import weakref
from dataclasses import replace

from patchwall_core.orders import cache_key
from patchwall_core.results import ANYTHING, OUTSIDE, TestMap, TestResult, TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.observation import Observation
from patchwall_worker.observing.selection.choice import WholeSuite, choose, obstacle
from patchwall_worker.observing.selection.lineage import Lineage, family, recalled, remember
from patchwall_worker.observing.selection.running import run_selected
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

WHOLE = TestRequest(plain=True)
LEAST_GAIN_ON_A_BASE = 0.1
"""A whole run of a new base would be recorded too."""
WORTH_HANDING_ON_SECONDS = 2
_making: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()
_making_guard = threading.Lock()


def baseline_run(bench: Workbench) -> TestRun:
    context, (key, setting) = bench.context, _keys(bench)
    with _making_guard:
        turn = _making.setdefault(context.trace.tenant + key, threading.Semaphore())
    with turn:
        if not (run := recalled(bench, key, TestRun)):
            lineage = None if context.nearest_tests or obstacle(bench.project) else Lineage(bench, setting)
            run, steps = (lineage and _carried_over(bench, lineage)) or (_whole(bench, lineage, setting), 0)
            if run.status == "completed" and not run.killed:
                remember(bench, key, run)
                if lineage:
                    lineage.add(key, run, steps)
            return run
    bench.record("baseline", context.base, run, 0, cached=True)
    return run


def known_baseline(bench: Workbench) -> TestRun | None:
    return recalled(bench, _keys(bench)[0], TestRun)


def hand_on(bench: Workbench, submitted: TestRun) -> None:
    """Once the patch is merged, its tree is a base, and this run of it can be that base's."""
    is_whole = submitted.status == "completed" and not (submitted.cut_short or submitted.left_out)
    is_sound = not (submitted.killed or submitted.forgery or bench.changed_manifests)
    if is_whole and is_sound and submitted.seconds > WORTH_HANDING_ON_SECONDS:
        remember(bench, _key_as_patch(bench, bench.context.patched, _keys(bench)[1]), submitted)


def _key_as_patch(bench: Workbench, tree: Tree, setting: str) -> str:
    return cache_key("as a patch", tree.id, family(bench, setting))


def _keys(bench: Workbench) -> tuple[str, str]:
    """That of this base's run, and what all bases in the same sandbox have in common."""
    base, budget = bench.context.base, bench.budget
    facts, limits = bench.sandbox_for(base).facts, (budget.build_seconds, budget.test_seconds)
    setting = repr((facts.backend, facts.environment, limits, bench.context.nearest_tests))
    return cache_key("baseline", base.id, bench.settings_hash, setting), setting


def _carried_over(bench: Workbench, lineage: Lineage) -> tuple[TestRun, int] | None:
    """The nearest base's results, with new ones for the tests that the commits between can affect."""
    base = bench.context.base
    try:
        old, known, steps = lineage.nearest()
        choice = choose(bench.project, known, old, [base], LEAST_GAIN_ON_A_BASE)
        choice, runs, seen = run_selected(bench, known, choice, {"baseline": (base, WHOLE)})
    except WholeSuite:
        return None
    run, left_out = runs["baseline"], set(runs["baseline"].left_out)
    kept = {i: result for i, result in known.results.items() if (result.part_of or i) in left_out}
    update = {"results": kept | run.results, "seconds": run.seconds + choice.saved_seconds}
    return run.model_copy(update={**update, "map": seen, "left_out": ()}), steps + 1


def _whole(bench: Workbench, lineage: Lineage | None, setting: str) -> TestRun:
    base, why = bench.context.base, lineage.obstacle if lineage else ""
    run = recalled(bench, _key_as_patch(bench, base, setting), TestRun)
    is_short = run and run.seconds <= bench.project.config.test.long_suite_seconds
    if lineage and not (why or is_short):
        run = bench.test("baseline", base, replace(WHOLE, mapped=()), lenient=True)
        if run.status in ("stopped", "crashed") and not _is_far_too_long(run):
            run, why = None, "the base's tests did not finish while they were recorded"
    elif run:
        bench.record("baseline", base, run, 0, cached=True)
    run = _without_chance(Observation(bench, "baseline", base, WHOLE, run))
    return run.model_copy(update={"map": TestMap(obstacle=why)}) if why else run


def _is_far_too_long(run: TestRun) -> bool:
    """Otherwise the recording, which can treble a run's time, may be why it did not finish."""
    shown = re.findall(r"\[ *(\d+)%\]", run.log)
    return run.tests_stopped_by == "time" and bool(shown) and int(shown[-1]) < 33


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
    return run.model_copy(update={"results": results, "map": _kept_map(baseline)})


def _kept_map(baseline: Observation) -> TestMap | None:
    run, project = baseline.run, baseline.bench.project
    if not run.map or run.seconds <= project.config.test.long_suite_seconds:
        return None
    if OUTSIDE in run.results:
        return TestMap(obstacle="the base's run fails outside its tests")
    # A test that failed by chance was not seen to its end.
    unsure = run.map.users(ANYTHING) | run.map.bits(project.identify(i).file for i in baseline.varied)
    seen = run.map.model_copy(update={"uses": run.map.uses | {ANYTHING: f"{unsure:x}"}})
    try:
        choose(project, run.model_copy(update={"map": seen}), baseline.tree, [])
    except WholeSuite as whatever_changes:
        return TestMap(obstacle=str(whatever_changes))
    return seen
