"""The base's own test run, made once per base and then recalled."""

import threading
import weakref
from contextlib import suppress
from dataclasses import replace

from patchwall_core.maps import TestMap
from patchwall_core.orders import cache_key
from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.observation import Observation
from patchwall_worker.observing.selection import mapping
from patchwall_worker.observing.selection.choice import WholeSuite
from patchwall_worker.observing.selection.lineage import MOST_STEPS, Lineage, family
from patchwall_worker.observing.selection.mapping import WHOLE as WHOLE
from patchwall_worker.observing.selection.running import follow, unaffected
from patchwall_worker.observing.selection.storing import recalled, remember
from patchwall_worker.workbench import Workbench

WORTH_HANDING_ON_SECONDS = 2
_making: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()
_making_guard = threading.Lock()


def why_unselectable(bench: Workbench, baseline: TestRun | None = None) -> str:
    """Why every run of this suite is whole, as a clause. Empty if it need not be."""
    config = bench.project.config
    if bench.context.nearest_tests:
        return "only the nearest tests fit the time limit"
    if config.build.command or config.test.prepare:
        return "a command of the configuration may read any file before the tests start"
    if baseline and baseline.seconds <= config.test.long_suite_seconds:
        return "it is too short to gain from selection"
    return "the base's run did not complete" if baseline and baseline.status != "completed" else ""


def baseline_run(bench: Workbench) -> TestRun:
    key, setting = _keys(bench)
    with _turn(bench, key):
        if not (run := recalled(bench, key, TestRun)):
            run = _handed_on(bench, setting) or _carried_over(bench, setting) or _whole(bench)
            _keep(bench, run)
            return run
    bench.record("baseline", bench.context.base, run, 0, cached=True)
    return run


def with_map(bench: Workbench, baseline: TestRun) -> TestRun:
    """A map that needs a run of its own is made only once a patch has a use for it."""
    if baseline.map:
        return baseline
    key, setting = _keys(bench)
    if why := mapping.obstacle(bench.project) or Lineage(bench, setting).obstacle:
        raise WholeSuite(why)
    with _turn(bench, key):
        if (stored := recalled(bench, key, TestRun)) and stored.map:
            return baseline.model_copy(update={"map": stored.map})
        seen = mapping.usable(mapping.record_apart(bench, baseline), baseline)
        _keep(bench, baseline := baseline.model_copy(update={"map": seen}))
    return baseline


def known_baseline(bench: Workbench) -> TestRun | None:
    return recalled(bench, _keys(bench)[0], TestRun)


def hand_on(bench: Workbench, submitted: TestRun, baseline: TestRun) -> None:
    """Once the patch is merged, its tree is a base, and this run of it can be that base's."""
    kept = baseline.results_of(set(submitted.left_out))
    carried = baseline.carried + 1 if submitted.left_out or submitted.map else 0
    is_whole = submitted.status == "completed" and not submitted.cut_short and carried < MOST_STEPS
    is_sound = not (submitted.killed or submitted.forgery or bench.changed_manifests)
    # Following this base's map to the next costs less than making a new one.
    loses_map = (
        not submitted.map and (known := known_baseline(bench)) and known.map and not known.map.obstacle
    )
    if (
        is_whole
        and is_sound
        and not loses_map
        and submitted.seconds > min(WORTH_HANDING_ON_SECONDS, _long(bench))
    ):
        update = {"results": kept | _steadied(bench, submitted, baseline), "left_out": (), "carried": carried}
        key = _key_as_patch(bench, bench.context.patched, _keys(bench)[1])
        remember(bench, key, submitted.model_copy(update=update))


def _steadied(bench: Workbench, run: TestRun, earlier: TestRun) -> dict[str, TestResult]:
    """A test that is known to vary keeps its earlier result."""
    flaky = (i for i in bench.context.attempt.order.known_flaky if i in run.results and i in earlier.results)
    return run.results | {i: earlier.results[i] for i in flaky}


def run_of_the_patch(bench: Workbench) -> TestRun | None:
    """What `hand_on` has kept."""
    return recalled(bench, _key_as_patch(bench, bench.context.patched, _keys(bench)[1]), TestRun)


def _long(bench: Workbench) -> float:
    return bench.project.config.test.long_suite_seconds


def _turn(bench: Workbench, key: str) -> threading.Semaphore:
    with _making_guard:
        return _making.setdefault(bench.context.trace.tenant + key, threading.Semaphore())


def _keep(bench: Workbench, run: TestRun) -> None:
    key, setting = _keys(bench)
    if run.status == "completed" and not run.killed:
        remember(bench, key, run)
        if not why_unselectable(bench, run):
            Lineage(bench, setting).add(key, run)


def _key_as_patch(bench: Workbench, tree: Tree, setting: str) -> str:
    return cache_key("as a patch", tree.id, family(bench, setting))


def _keys(bench: Workbench) -> tuple[str, str]:
    """That of this base's run, and what all bases in the same sandbox have in common."""
    base, budget = bench.context.base, bench.budget
    facts, limits = bench.sandbox_for(base).facts, (budget.build_seconds, budget.test_seconds)
    setting = repr((facts.backend, facts.environment, limits, bench.context.nearest_tests))
    return cache_key("baseline", base.id, bench.settings_hash, setting), setting


def _handed_on(bench: Workbench, setting: str) -> TestRun | None:
    base = bench.context.base
    if not (run := recalled(bench, _key_as_patch(bench, base, setting), TestRun)):
        return None
    bench.record("baseline", base, run, 0, cached=True)
    # Results that were followed from an earlier base's agree with those, whose failures have had their rerun.
    return run if run.carried else _without_chance(Observation(bench, "baseline", base, WHOLE, run))


def _carried_over(bench: Workbench, setting: str) -> TestRun | None:
    """The nearest base's results, with new ones for the tests that the commits between can affect."""
    base = bench.context.base
    if why_unselectable(bench) or not bench.project.config.test.selection:
        return None
    with suppress(WholeSuite):
        old = Lineage(bench, setting).nearest()
        if known := unaffected(bench.project, old, base):
            bench.record("baseline", base, known.run, 0, cached=True)
        run = (known or follow(bench, old, "baseline", base, WHOLE)).run
        return run.model_copy(
            update={"results": _steadied(bench, run, old.run), "carried": old.run.carried + 1}
        )
    return None


def _whole(bench: Workbench) -> TestRun:
    project, base = bench.project, bench.context.base
    is_wanted = not why_unselectable(bench) and project.config.test.selection
    is_mapped = is_wanted and project.runner.maps_in_passing and not mapping.obstacle(project)
    is_mapped = is_mapped and not Lineage(bench, _keys(bench)[1]).obstacle
    request = replace(WHOLE, watched=is_wanted, mapped=() if is_mapped else None)
    run = bench.test("baseline", base, request, lenient=True)
    if is_mapped and run.status == "crashed":  # The recording may be the cause.
        run = bench.test("baseline", base, WHOLE, lenient=True)
        run = run.model_copy(
            update={"map": TestMap(obstacle="the base's tests crashed while they were recorded")}
        )
    return _without_chance(Observation(bench, "baseline", base, WHOLE, run))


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
    if not run.map or why_unselectable(baseline.bench, run):
        return None
    varied = run.map.bits(project.identify(i).file for i in baseline.varied)
    return mapping.usable(mapping.with_doubts(run.map, varied), run)
