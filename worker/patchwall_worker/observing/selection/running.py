"""From one tree's results to another's, by running only the tests that the difference can affect."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from patchwall_core.maps import NEW_TESTS, SHARED, TestMap, file_of
from patchwall_core.results import OUTSIDE, TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.selection import choice, shards
from patchwall_worker.observing.selection.choice import Impact, WholeSuite
from patchwall_worker.observing.selection.merging import edits_of, has_new_litter, merged, side_effects
from patchwall_worker.observing.selection.unopened import unopened
from patchwall_worker.project import Project
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

MOST_TRIES = 3
_ON_IMPORT = "what the change does on import may affect any test"


@dataclass(frozen=True)
class Known:
    """A tree, with a result for each of its tests."""

    tree: Tree
    run: TestRun
    carried: frozenset[str] = frozenset()
    """The tests whose results come from the tree before."""
    why: str = ""

    @property
    def map(self) -> TestMap:
        seen = self.run.map
        if not seen or seen.obstacle:
            raise WholeSuite(one_line(seen.obstacle) if seen else "there is no record of what its tests use")
        return seen

    def without(self, ids: Collection[str]) -> TestRun:
        """As a run that left these tests out."""
        results = {i: result for i, result in self.run.results.items() if (result.part_of or i) not in ids}
        left_out = tuple(i for i in self.run.results if i in ids)
        return self.run.model_copy(update={"results": results, "left_out": left_out})


class LostTest(WholeSuite):
    """A run of every test has lost one that passed before, and need not be made again."""

    def __init__(self, why: str, name: str, run: TestRun) -> None:
        super().__init__(why)
        self.name, self.run = name, run


def unaffected(project: Project, old: Known, tree: Tree) -> Known | None:
    """The same results, if the tree differs in nothing that the run opened."""
    changed = old.tree.changed(tree)
    if not project.config.test.selection or OUTSIDE in old.run.results:
        return None
    if not unopened(project, old.run.touched, old.tree, tree).issuperset(changed):
        return None
    why = choice.unused(changed, "the tests")
    return Known(tree, old.run.model_copy(update={"log": ""}), _all_tests(old.run, tree), why)


def _all_tests(run: TestRun, tree: Tree) -> frozenset[str]:
    """An id that is a file stands for a module that skipped itself."""
    return frozenset(i for i, result in run.results.items() if not result.part_of and i not in tree)


def follow(
    bench: Workbench,
    old: Known,
    name: str,
    tree: Tree,
    request: TestRequest,
    free: Collection[str] = (),
    *,
    base: TestRun | None = None,
) -> Known:
    """Raises WholeSuite at any result that only a whole run can explain, except in the `free` files.

    Results are held against those of `base`, if `old` is not the base itself.
    """
    project, seen = bench.project, old.map
    if not old.tree.changed(tree):
        return Known(tree, old.run, _all_tests(old.run, tree))
    impact, may_split = choice.impact_of(project, seen, old.tree, tree, old.run.touched, may_guess=True), True
    stop_at = frozenset(i for i in request.stop_at if not (free and project.identify(i).file in free))
    request = replace(request, stop_at=stop_at)
    edits = edits_of(project, seen, old.tree, tree) if project.runner.shares_one_process else None
    for _ in range(MOST_TRIES):
        files, why = choice.chosen(seen, impact)
        parts = shards.split(bench, old.run, seen, files) if may_split else [files]
        requests = _requests(
            project, replace(request, is_part=files != seen.everyone), old.run, seen, impact, parts
        )
        runs = shards.run_all(bench, name, tree, requests)
        run = shards.joined(runs)
        if surprise := _surprise(bench, base or old.run, run, impact.changed, free):
            is_whole = len(runs) == 1 and not run.left_out and _loses_a_test(run, stop_at)
            raise (
                LostTest(surprise, name, run.model_copy(update={"map": None}))
                if is_whole
                else WholeSuite(surprise)
            )
        before, turns = seen, [set(choice.ids_by_unit(project, each, seen)) for each in runs]
        for each, ran in zip(runs, turns, strict=True):
            seen = merged(seen, each.map, impact, ran, edits)
        impact = impact.widened(
            _joined_in(seen, impact, files, turns) | _failing(project, seen, old.run, run)
        )
        impact = side_effects(project, before, seen, tree, impact)
        if impact.is_tentative:
            reached = project.runner.affected_by_imports(old.map, seen)
            impact = impact.widened(reached, _ON_IMPORT if reached & SHARED else "")
        may_split = may_split and not has_new_litter(before, seen) and _are_independent(seen, turns)
        wanted = choice.needed(seen, impact.affected, on_import=impact.acts_on_import)
        missed = set(choice.spared(project, old.run, seen, ~wanted))
        if missed.isdisjoint(run.left_out) and (may_split or len(runs) == 1):
            return Known(tree, _completed(old.run, run, seen), frozenset(run.left_out), why)
    raise WholeSuite("the selected tests keep turning out to share state with others")


def _loses_a_test(run: TestRun, passed: Collection[str]) -> bool:
    """Not every runner stops there."""
    return run.cut_short or (run.status == "completed" and any(run.result(i).status in RED for i in passed))


def first_choice(bench: Workbench, old: Known, tree: Tree, seconds: float | None = None) -> int:
    """The files that the difference can affect. No test runs, but a collection shows what imports leave."""
    project, seen = bench.project, old.map
    impact = choice.impact_of(project, seen, old.tree, tree, old.run.touched, may_guess=True)
    if impact.is_tentative and seen.seconds(~choice.needed(seen, impact.affected, on_import=False)):
        (request,) = _requests(project, TestRequest(plain=True, is_part=True), old.run, seen, impact, [0])
        run = bench.test("collection", tree, request, seconds=seconds, record=False)
        after = seen.model_copy(update={"imported": run.map.imported if run.map else {}})
        impact = impact.widened(project.runner.affected_by_imports(seen, after))
    return choice.needed(seen, impact.affected, on_import=impact.acts_on_import)


def _requests(
    project: Project, request: TestRequest, known: TestRun, seen: TestMap, impact: Impact, shares: list[int]
) -> list[TestRequest]:
    """A recorded run for each share of the chosen files."""
    suspects = seen.named(impact.affected) if shares != [seen.everyone] else ()
    recorded = replace(
        request,
        mapped=tuple(seen.files),
        parts=tuple(seen.parts.items()),
        changed=(*impact.changed, *suspects),
        surveyed=bool(seen.imported),
    )
    return [replace(recorded, without=choice.spared(project, known, seen, share)) for share in shares]


def _joined_in(seen: TestMap, impact: Impact, chosen: int, turns: list[set[str]]) -> int:
    """A file that is new, or whose tests have other ids, has run without being chosen."""
    unchosen = set(impact.changed).difference(seen.cut_files).union(*turns).difference(seen.named(chosen))
    grown = {file_of(unit) for unit in unchosen if unit.endswith(NEW_TESTS)}.difference(impact.changed)
    return seen.bits(unchosen | grown)


def _failing(project: Project, seen: TestMap, old: TestRun, run: TestRun) -> int:
    """A failure that is no surprise counts only among all tests of its file."""
    newly_red = (i for i, now in run.results.items() if now.status in RED and old.result(i).status not in RED)
    return seen.bits(seen.cut_files.intersection(project.identify(i).file for i in newly_red))


def _are_independent(seen: TestMap, turns: list[set[str]]) -> bool:
    parts = list(map(seen.bits, turns))
    sets = choice.independent_sets(seen, seen.bits(set().union(*turns))) if parts[1:] else ()
    return all(any(not each & ~part for part in parts) for each in sets)


def _completed(old: TestRun, run: TestRun, seen: TestMap) -> TestRun:
    kept = old.results_of(set(run.left_out))
    touched = None if old.touched is None or run.touched is None else tuple({*old.touched, *run.touched})
    update = {"results": kept | run.results, "left_out": (), "map": seen, "touched": touched}
    # Limits for later runs are worked out from the time that a whole one would take.
    return run.model_copy(update=update | {"seconds": max(run.seconds, old.seconds) if kept else run.seconds})


def _surprise(
    bench: Workbench, old: TestRun, run: TestRun, changed: Collection[str], free: Collection[str]
) -> str:
    """It may be due to the absence of other tests, or to the recording."""
    if run.status != "completed" or run.killed or set(run.forgery) - set(old.forgery):
        return "the run of the selected tests did not end as it should"
    unloaded = (prefix.partition("::")[0] for prefix in run.unloaded.keys() ^ old.unloaded.keys())
    if OUTSIDE in run.results or any(file not in free for file in unloaded):
        return "the run of the selected tests differs from the base's outside its tests"
    # A test that is known to vary gets reruns of its own, whatever it does here.
    project, left_out = bench.project, {*run.left_out, *bench.context.attempt.order.known_flaky}
    for test_id in {**run.results, **old.results}:
        before, after = old.result(test_id), run.result(test_id)
        if choice.fares_alike(before, after) or not left_out.isdisjoint((test_id, before.part_of)):
            continue
        file = project.identify(test_id).file
        is_expected = before.status == "missing" or before.status in RED or file in changed
        is_expected |= not project.runner.shares_one_process  # It had the company that it always has.
        if file not in free and (after.status in RED or not is_expected):
            return f"{one_line(test_id, 160)} has another result than on the base"
    return "the run of the selected tests stopped early" if run.cut_short else ""
