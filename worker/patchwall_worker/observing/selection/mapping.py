"""Makes a base's map, and sees which of its files of tests fare the same alone as among the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

from patchwall_core.maps import ANYTHING, SHARED, TestMap, packed, unpacked
from patchwall_core.results import OUTSIDE, TestRun
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.observing.selection.choice import (
    WholeSuite,
    fares_alike,
    ids_by_file,
    ids_by_unit,
    spared,
)
from patchwall_worker.project import Project
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

WHOLE = TestRequest(plain=True)
MANY_FILES = 100
"""Beyond this, quick files share a process, since each new one has to fill the project's caches again."""
PATIENCE, MARGIN_SECONDS = 4, 20
SHORTEST_PART_SECONDS = 0.1
CUTTING_PATIENCE = 3
"""Long files are cut into parts for this many times the suite's time."""


def obstacle(project: Project) -> str:
    """Why no map is recorded for this project. Empty if one is."""
    if not project.runner.maps_tests():
        return "this test runner does not record what its tests use"
    if project.config.services:
        return "the tests share a service, whose state cannot be seen"
    return ""


def record_apart(bench: Workbench, baseline: TestRun) -> TestMap:
    """In a run of its own, whose results count for nothing but the map."""
    project, tests = bench.project, ids_by_file(bench.project, baseline)
    seconds = {file: sum(baseline.results[i].seconds for i in ids) for file, ids in tests.items()}
    kinds = (
        {f: s for f, s in seconds.items() if bool(CODE.fullmatch(f)) == is_code} for is_code in (True, False)
    )
    sets = (
        tuple(files for kind in kinds for files in _sets(kind)) if project.runner.shares_one_process else ()
    )
    request = replace(WHOLE, mapped=tuple(tests), apart=sets, surveyed=True)
    limit = PATIENCE * baseline.seconds + MARGIN_SECONDS
    # The limit on any run must leave room for the files themselves, and for the last one to be cut.
    cutting = max(min(CUTTING_PATIENCE * baseline.seconds, (bench.budget.test_seconds - limit) / 2), 0)
    part_seconds = max(sum(seconds.values()) / MANY_FILES, SHORTEST_PART_SECONDS)
    request, limit = replace(request, part_seconds=part_seconds, cutting_seconds=cutting), limit + 2 * cutting
    run = bench.test("map", bench.context.base, request, lenient=True, test_seconds=limit)
    if run.killed:  # That may be our own failure, so it is not kept as an obstacle.
        raise WholeSuite("the run that records what its tests use was killed")
    if run.map and run.map.obstacle:
        return run.map
    if not run.map or run.status != "completed" or run.unloaded.keys() != baseline.unloaded.keys():
        return TestMap(obstacle="the base's tests did not finish when their files ran apart")
    seen = _with_caches(
        _timed(project, run.map, baseline), [run.map.bits(files) for files in sets if files[1:]]
    )
    seen = _with_varying(bench, seen, baseline)
    differing = (
        i for i in {**baseline.results, **run.results} if not fares_alike(baseline.result(i), run.result(i))
    )
    return with_doubts(seen, seen.with_parts(seen.bits(project.identify(i).file for i in differing)))


def _timed(project: Project, seen: TestMap, baseline: TestRun) -> TestMap:
    tests = ids_by_unit(project, baseline, seen)
    seconds = {unit: sum(baseline.results[i].seconds for i in tests.get(unit, ())) for unit in seen.files}
    return seen.model_copy(update={"files": seconds}) if any(seconds.values()) else seen


def _with_varying(bench: Workbench, seen: TestMap, baseline: TestRun) -> TestMap:
    """A second collection shows what differs by chance. If that reaches every test, no change can be told."""
    if not seen.imported:
        return seen
    project, without = bench.project, spared(bench.project, baseline, seen, 0)
    request = replace(WHOLE, mapped=tuple(seen.files), without=without, surveyed=True, afresh=True)
    run = bench.test("map", bench.context.base, request, lenient=True, record=False)
    again = run.map.imported if run.map else {}
    varying = (
        key for key, text in again.items() if seen.imported.get(key, text).split()[:1] != text.split()[:1]
    )
    seen = seen.model_copy(update={"varying": tuple(varying)})
    is_of_use = again and not project.runner.affected_by_imports(seen, seen) & SHARED
    return seen if is_of_use else seen.model_copy(update={"imported": {}, "varying": ()})


def _sets(seconds: Mapping[str, float]) -> Iterator[tuple[str, ...]]:
    share = sum(seconds.values()) / MANY_FILES if len(seconds) > MANY_FILES else 0
    quick, total = list[str](), 0.0
    for file, own in seconds.items():
        if own >= share / 2 or not share:
            yield (file,)
            continue
        quick, total = [*quick, file], total + own
        if total >= share:
            yield tuple(quick)
            quick, total = [], 0
    yield from [tuple(quick)] * bool(quick)


def _with_caches(seen: TestMap, sets: list[int]) -> TestMap:
    cut = [seen.with_parts(seen.bits([file])) for file in seen.cut_files]

    def has_several_writers(key: str) -> bool:
        writers = unpacked(seen.leaves[key])
        return bool(writers & (writers - 1)) and all(writers & ~each for each in (*sets, *cut))

    in_memory = (key for key in seen.leaves if key.startswith(("name ", ANYTHING)))
    caches = set(filter(has_several_writers, in_memory))
    # These did no harm on the base. A variable's key holds its value, so another value is a new key.
    settings = {key for key in seen.leaves if key.startswith(ANYTHING)} - caches
    setters = reduce(or_, (unpacked(seen.leaves[key]) for key in settings), 0) & ~SHARED
    update = {
        "caches": tuple(caches | settings),
        "groups": tuple(map(packed, sets)),
        "setters": packed(setters),
    }
    return seen.model_copy(update=update)


def with_doubts(seen: TestMap, doubtful: int) -> TestMap:
    """Files whose results varied were not seen to their end. They always run, with all that they may need."""
    groups = list(seen.groups)
    for bit in (seen.bits([file]) for file in seen.named(doubtful)):
        used = (key for key in seen.leaves if key.startswith(ANYTHING) or seen.users(key) & bit)
        group = bit
        for key in used:
            group |= unpacked(seen.leaves[key]) & seen.with_parts(bit - 1) & ~SHARED
        groups.append(packed(group))
    unseen = seen.users(ANYTHING) | doubtful
    return seen.model_copy(update={"uses": seen.uses | {ANYTHING: packed(unseen)}, "groups": tuple(groups)})


def usable(seen: TestMap, baseline: TestRun) -> TestMap:
    if seen.obstacle:
        return seen
    if OUTSIDE in baseline.results:
        return TestMap(obstacle="the base's run fails outside its tests")
    if seen.users(ANYTHING) & SHARED:
        return TestMap(obstacle="something that all its tests share, such as a process, cannot be watched")
    return seen
