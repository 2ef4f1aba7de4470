"""The submitted, guard and contrast runs beside the baseline, with a rerun of each result that decides."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from patchwall_core.judging.observations import DUEL_ROUNDS, FileChange, RunName
from patchwall_core.results import OUTSIDE, TestRun
from patchwall_core.trace.evidence import RED, TestStatus
from patchwall_core.tree import Tree
from patchwall_worker.observing.baseline import WHOLE
from patchwall_worker.observing.contrast import (
    explain_absence,
    run_contrast,
    run_whole_contrast,
    single_out_stuck,
)
from patchwall_worker.observing.lineup import follow
from patchwall_worker.observing.observation import Observation
from patchwall_worker.observing.reach import Reaches
from patchwall_worker.observing.selected import run_selected
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

MOST_DUELS = 200


@dataclass(eq=False)
class Row:
    """One test, by the id that it has in each run."""

    ids: dict[RunName, str]
    text: str
    """Its id with the patch, or on the base if it is gone."""


@dataclass(frozen=True)
class Apart:
    """The files of tests that the patch's edits reach, where most others run in another process."""

    edited: set[str]
    mates: set[str]
    """Those, and the files that do share their process."""


class Comparison:
    """With `hurry`, for long suites, a run ends at the first lost test.

    With `select`, it covers only the tests that the patch can affect, or raises WholeSuite.
    """

    def __init__(
        self,
        bench: Workbench,
        baseline: TestRun,
        files: tuple[FileChange, ...],
        *,
        hurry: bool,
        select: bool = False,
        made: Mapping[str, TestRun] | None = None,
    ) -> None:
        """`made` has runs, by name, that are already there."""
        self._made = dict(made or {})
        self._edited: frozenset[str] | None = None
        self.why_selected = ""
        self.bench, self.files, context = bench, files, bench.context
        self.known_flaky = set(context.attempt.order.known_flaky)
        self.runs: dict[RunName, Observation] = {
            "baseline": Observation(bench, "baseline", context.base, WHOLE, baseline)
        }
        self.rows: list[Row] = []
        self._passed = {i for i, r in baseline.results.items() if r.status == "passed"} - self.known_flaky
        guard_tree = bench.guard_tree
        # A source file is among these if it holds tests, as it does doctests.
        self.test_paths = guard_tree.changed(context.patched)
        unknown = [file.path for file in files if file.role == "unknown"]
        trees = [guard_tree] * bool(self.test_paths) + [guard_tree.taking(context.base, unknown)] * bool(
            unknown
        )
        self.guard_due = bool(trees)
        self.edited_test_inputs = [*self.test_paths, *unknown]
        stop_at = frozenset(self._passed if hurry else ())
        (self._run_selected if select else self._run_patched_source)(trees, stop_at)

    def _run_selected(self, guard_trees: list[Tree], stop_at: frozenset[str]) -> None:
        """Reruns are never selected: they are of single tests, or ask how a test fares among all the rest."""
        selected = run_selected(self.bench, self.runs["baseline"].run, guard_trees, stop_at)
        for name, run in selected.runs.items():
            tree, request = (
                (guard_trees[0], TestRequest()) if name == "guard" else (self.bench.context.patched, WHOLE)
            )
            self.runs[name] = Observation(self.bench, name, tree, request, run)
        self.why_selected, self._edited = selected.why, selected.edited

    def _run_patched_source(self, guard_trees: list[Tree], stop_at: frozenset[str]) -> None:
        """The submitted run is the project's own, whole and in its order. Only the guard run may reorder."""
        bench, request = self.bench, replace(WHOLE, stop_at=stop_at, watched=bool(stop_at))
        apart = self._edited_apart(guard_trees) if stop_at else None
        made = self._made.get("submitted")
        guards_first = bool(stop_at) and apart is None and not made
        if guards_first and (guard := self._run_guard(guard_trees, stop_at)) and guard.run.cut_short:
            self._run_only_the_lost("submitted", bench.context.patched, guard)
            return
        submitted = self.runs["submitted"] = Observation(
            bench, "submitted", bench.context.patched, request, made
        )
        if apart and submitted.run.cut_short:
            self._run_only_the_lost("guard", guard_trees[0], submitted)
            return
        if apart and self._each_has_results(apart.edited) and self._guard_only(guard_trees[0], apart.mates):
            return
        if not guards_first and not submitted.run.stopped_by:
            self._run_guard(guard_trees, stop_at)

    def _run_only_the_lost(self, name: RunName, tree: Tree, stopped: Observation) -> None:
        """Two runs that each stopped by themselves might have no failure in common."""
        request = TestRequest(only=tuple(i for i in self._passed if stopped.status(i) in RED))
        short = self.runs[name] = Observation(self.bench, name, tree, request)
        short.run = short.run.model_copy(update={"cut_short": True})

    def _edited_apart(self, guard_trees: list[Tree]) -> Apart | None:
        project, context = self.bench.project, self.bench.context
        if len(guard_trees) != 1 or not self.test_paths:
            return None
        edited, mates = set[str](), set[str]()
        for tree in (context.patched, context.base):
            if project.runner.process_mates((), inner := project.inner(tree)) is None:
                return None
            if (own := project.affected_files([p for p in self.test_paths if p in tree], tree)) is None:
                return None
            edited.update(own)
            mates.update(project.runner.process_mates(project.inner_paths(own), inner) or ())
        return Apart(edited, set(map(project.outer_path, mates)))

    def _each_has_results(self, files: set[str]) -> bool:
        """A file without any may be configuration, or be loaded by another."""
        before, after = self.runs["baseline"].run, self.runs["submitted"].run
        old, new = (set(map(self._file_of, run.results)) for run in (before, after))
        is_whole = after.status == "completed" and not after.cut_short
        return is_whole and all(file in (old if file in self.bench.context.base else new) for file in files)

    def _file_of(self, test_id: str) -> str:
        return self.bench.project.outer_path(self.bench.project.identify(test_id).file)

    def _guard_only(self, tree: Tree, files: set[str]) -> bool:
        """Every other file has just run, as the base has it and on the same source.

        False if naming the files leaves out a test that a whole run might have, or brings in one that fails.
        """
        whole, before = self.runs["submitted"].run, self.runs["baseline"].run
        old = tuple(sorted(files.intersection(map(self._file_of, before.results))))
        run = self.bench.test("guard", tree, TestRequest(files=old), lenient=True) if old else TestRun()
        results = {i: r for i, r in whole.results.items() if i != OUTSIDE and self._file_of(i) not in files}
        unloaded = {i: error for i, error in whole.unloaded.items() if self._file_of(i) not in files}
        run = run.model_copy(update={"results": results | run.results, "unloaded": unloaded | run.unloaded})
        absent = (i for i in self._passed if i in whole.results and run.result(i).status == "missing")
        red = {i for i, result in run.results.items() if result.status in RED}
        if (run.status == "completed" and any(absent)) or red.difference(before.results, whole.results):
            return False
        self.runs["guard"] = Observation(self.bench, "guard", tree, TestRequest(), run)
        return True

    def _run_guard(self, trees: list[Tree], stop_at: frozenset[str]) -> Observation | None:
        """Data that may be source or test is tried in each version, and a loss with either counts."""
        for tree in trees:
            request = TestRequest(stop_at=stop_at, likely_first=bool(stop_at))
            guard = self.runs["guard"] = Observation(
                self.bench, "guard", tree, request, self._made.pop("guard", None)
            )
            if guard.run.status != "completed" or any(guard.status(i) != "passed" for i in self._passed):
                break
        return self.runs.get("guard")

    @property
    def cut_short(self) -> bool:
        return any(observation.run.cut_short for observation in self.runs.values())

    @property
    def order_matters(self) -> bool:
        """A hurried run puts likely failures first, which may itself have caused them."""
        return any(run.order_dependent or run.varied for run in self.runs.values())

    @property
    def _old_form(self) -> RunName:
        """The run that has the base's tests on the patched source. An unbuilt tree shows nothing."""
        guard = self.runs.get("guard")
        return "guard" if guard and guard.run.status != "build_failed" else "submitted"

    def id_in(self, name: RunName, row: Row) -> str:
        """Where a test is absent, another may have taken its id."""
        if name in row.ids or row.text == OUTSIDE:
            return row.ids.get(name, OUTSIDE)
        text = row.ids.get("baseline", row.text) if name == "guard" else row.text
        return f"{text} (absent)" if text in self.runs[name].run.results else text

    def status(self, name: RunName, row: Row) -> TestStatus:
        return self.runs[name].status(self.id_in(name, row)) if name in self.runs else "missing"

    def complete(self) -> None:
        """Run the base's side, then once more whatever would decide the verdict."""
        self._line_up()
        if not self.cut_short:
            self._run_base_source()
        status, old_form = self.status, self._old_form
        rows = [row for row in self.rows if row.ids.get("baseline") not in self.known_flaky]
        sound = [row for row in rows if status("baseline", row) not in RED]
        held = {row for row in sound if status("baseline", row) == "passed"}
        failing = {row for row in sound if status("submitted", row) in RED}
        lost = {row for row in held if status(old_form, row) != "passed"}
        lost |= {row for row in sound if status(old_form, row) in RED}
        plainly = failing | lost if old_form == "submitted" else failing
        self.runs["submitted"].rerun(self._ids("submitted", plainly))
        if old_form == "guard" and lost - failing:
            self._rerun_measured("guard", lost - failing)
        self.runs["baseline"].rerun_while_cheap(self._ids("baseline", (lost | failing) & held))
        # A steady failure settles the verdict, whatever the other tests may prove.
        is_settled = any("flaky" not in (status("baseline", r), status("submitted", r)) for r in failing)
        if lost - failing or not is_settled:
            passing = {row for row in rows if status("submitted", row) == "passed" and row.text != OUTSIDE}
            self._rerun_proofs(passing, lost & passing)
            self._duel()
            self._prove_among_the_rest(passing)

    def _gained(self, passing: set[Row]) -> dict[Row, RunName]:
        return {row: name for row in passing if (name := self._fails_without_the_patch(row))}

    def _prove_among_the_rest(self, passing: set[Row]) -> None:
        """Where no proof can be rerun alone, whole runs of both trees stand in for the narrow ones."""
        submitted, gained = self.runs["submitted"], self._gained(passing)
        tries = [
            [self.runs[n].tries(self.id_in(n, row)) for n in (name, "submitted")]
            for row, name in gained.items()
        ]
        alone = [base for base, patched in tries if not (base.needs_neighbours or patched.needs_neighbours)]
        if len(alone) == len(tries) or any(not base.first.missing_name for base in alone):
            return
        if self.test_paths and self.runs["contrast"] is not submitted:
            if (contrast := run_whole_contrast(submitted)).run.status != "completed":
                return
            self._place_contrast(contrast)
        for row, name in self._gained(passing).items():
            for each in (name, "submitted"):
                self.runs[each].keep_neighbours(self.id_in(each, row))
        self._rerun_proofs(passing, set())

    def _rerun_proofs(self, passing: set[Row], rewritten: set[Row]) -> None:
        gained = self._gained(passing)
        # Weak evidence counts if all the new tests together run each edit.
        on_base = {row: self.runs[name].run.result(self.id_in(name, row)) for row, name in gained.items()}
        is_weak = any(result.missing_name for result in on_base.values())
        new = {row for row in passing if is_weak and "baseline" not in row.ids}
        if gained or rewritten:
            self._rerun_measured("submitted", {*gained, *rewritten}, new)
        # A test that does not compile or load for want of a name does so every time.
        unsure = [
            row for row, result in on_base.items() if not (result.missing_name and result.status == "error")
        ]
        for name in sorted(set(gained.values())):
            self.runs[name].rerun(self._ids(name, (row for row in unsure if gained[row] == name)))

    def _rerun_measured(self, name: RunName, rows: Iterable[Row], also: Iterable[Row] = ()) -> None:
        reaches = Reaches(self.bench.project, self.runs[name].tree, self.files)
        self.runs[name].rerun_measured(self._ids(name, rows), reaches, self._ids(name, also))

    def _ids(self, name: RunName, rows: Iterable[Row]) -> set[str]:
        return {self.id_in(name, row) for row in rows}

    def _fails_without_the_patch(self, row: Row) -> RunName | None:
        """The run on the base's source that shows it."""
        name: RunName = "baseline" if self.status("contrast", row) == "missing" else "contrast"
        result = self.runs[name].run.result(self.id_in(name, row))
        return (
            name if result.status in RED or (result.status == "skipped" and result.expected_to_fail) else None
        )

    def _line_up(self) -> None:
        identify, results = (
            self.bench.project.identify,
            {name: o.run.results for name, o in self.runs.items()},
        )
        unseen = {OUTSIDE, *self.runs["submitted"].run.left_out}
        before, after = (
            {i: result for i, result in results[name].items() if (result.part_of or i) not in unseen}
            for name in ("baseline", "submitted")
        )
        successors = follow(before, after, identify, moves=True)
        rows = {old: Row({"baseline": old}, successors.get(old, old)) for old in before}
        by_new_id = {new: rows[old] for old, new in successors.items()}
        by_new_id |= {new: Row({}, new) for new in after if new not in by_new_id}
        for new, row in by_new_id.items():
            row.ids["submitted"] = new
        guarded = follow(before, results.get("guard", {}), identify)
        for old, guard_id in guarded.items():
            rows[old].ids["guard"] = guard_id
        # The patched source may give the base's tests further cases.
        for guard_id in results.get("guard", {}).keys() - guarded.values() - {OUTSIDE}:
            by_new_id.setdefault(guard_id, Row({}, guard_id)).ids.setdefault("guard", guard_id)
        self.rows = list(dict.fromkeys([*rows.values(), *by_new_id.values()]))
        if any(OUTSIDE in results.get(name, ()) for name in ("submitted", "guard")):
            self.rows.append(Row({}, OUTSIDE))
        short = [name for name, observation in self.runs.items() if observation.run.cut_short]
        self.rows = [row for row in self.rows if all(name in row.ids for name in short)]

    def _run_base_source(self) -> None:
        baseline, submitted = self.runs["baseline"], self.runs["submitted"]
        present = [row for row in self.rows if "submitted" in row.ids]
        steady = {r.text for r in present if all(self.status(name, r) == "passed" for name in self.runs)}
        self._place_contrast(run_contrast(submitted, self.test_paths, steady, self._edited))
        if baseline.run.status == "crashed":
            new = [row.text for row in present if "baseline" not in row.ids]
            single_out_stuck(baseline, submitted, [i for i in new if self._is_old(i)])
            for row in present:
                if row.text in baseline.run.results:
                    row.ids.setdefault("baseline", row.text)

    def _place_contrast(self, contrast: Observation) -> None:
        self.runs["contrast"], baseline, submitted = contrast, self.runs["baseline"], self.runs["submitted"]
        present = [row for row in self.rows if "submitted" in row.ids]
        new = [row.text for row in present if "baseline" not in row.ids]
        theirs = follow(submitted.run.results, contrast.run.results, self.bench.project.identify)
        unseen = [i for i in new if i not in theirs and baseline.status(i) == "missing"]
        explain_absence(contrast, submitted, unseen)
        theirs |= {i: i for i in unseen if i in contrast.settled}
        for row in present:
            row.ids.pop("contrast", None)
            if row.text in theirs:
                row.ids["contrast"] = theirs[row.text]

    def _is_old(self, test_id: str) -> bool:
        return "guard" not in self.runs or test_id in self.runs["guard"].run.results

    def _duel(self) -> None:
        """A test that has failed on the base is excused if it still can, or if it can pass with the patch."""
        old_form, baseline = self._old_form, self.runs["baseline"].run
        # What has failed twice on the base is not tried for each patch, if that takes a whole long run.
        settings = self.bench.project.config.test
        is_whole = bool(settings.command) or not baseline.per_test
        red = (i for i, r in baseline.results.items() if r.status in RED and (is_whole or i == OUTSIDE))
        dear = set(red) - self.known_flaky if baseline.seconds > settings.long_suite_seconds else set()
        rows = [
            row
            for row in self.rows
            if self.status(old_form, row) in RED
            and row.text not in dear
            and (
                self.status("baseline", row) in (*RED, "flaky") or row.ids.get("baseline") in self.known_flaky
            )
        ][:MOST_DUELS]
        turns: list[tuple[RunName, tuple[TestStatus, ...]]] = [("baseline", ("passed",)), (old_form, RED)]
        for name, telling in turns * DUEL_ROUNDS:
            observation = self.runs[name]
            statuses = observation.sample(self._ids(name, rows))
            for test_id, status in statuses.items():
                observation.duels[test_id].append(status)
            rows = [row for row in rows if statuses[self.id_in(name, row)] in telling]
