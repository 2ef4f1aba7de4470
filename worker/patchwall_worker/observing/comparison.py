"""The submitted, guard and contrast runs beside the baseline, with a rerun of each result that decides."""

from patchwall_core.results import TestRun
from patchwall_core.trace.evidence import RED
from patchwall_worker.observing.observation import Observation
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench


class Comparison:
    """With `hurry`, for long suites, a run ends at the first lost test."""

    def __init__(self, bench: Workbench, baseline: TestRun, *, hurry: bool) -> None:
        self.bench, context = bench, bench.context
        self.baseline = Observation(bench, "baseline", context.base, TestRequest(), baseline)
        self._known_flaky = set(context.attempt.order.known_flaky)
        self.baseline.varied |= self._known_flaky
        self.passed_before = {i for i in baseline.results if self.baseline.status(i) == "passed"}
        guard_tree = bench.project.mix(context.patched, context.base)
        # A source file is among these if it holds tests, as it does doctests.
        restored = set(guard_tree.changed(context.patched))
        self.test_paths = [
            p for p in bench.changed_paths if p in restored or bench.project.role(p) != "source"
        ]
        self.guard: Observation | None = None
        self.contrast: Observation | None = None
        self._whole = TestRequest(stop_at=frozenset(self.passed_before if hurry else ()))
        self._guard_tree = guard_tree if restored else None
        self._affected = (
            bench.project.affected_files(self.test_paths, context.patched) if self._guard_tree else None
        )
        self.submitted = self._run_patched_source()

    @property
    def cut_short(self) -> bool:
        return any(observation.run.cut_short for observation in self.on_patched_source)

    @property
    def order_matters(self) -> bool:
        """A hurried run puts likely failures first, which may itself have caused them."""
        return any(
            run.order_dependent or run.varied - self._known_flaky
            for run in (self.baseline, *self.on_patched_source)
        )

    @property
    def on_patched_source(self) -> list[Observation]:
        return [self.submitted, self.guard] if self.guard else [self.submitted]

    @property
    def guard_ran(self) -> Observation | None:
        """A mixed tree that cannot be built shows nothing."""
        return self.guard if self.guard and self.guard.run.status != "build_failed" else None

    def against_base(self, test_id: str) -> Observation:
        """The run that has the patch's version of a test on the base's source."""
        silent = ("missing", "skipped") if test_id in self.passed_before else ("missing",)
        contrast = self.contrast
        return contrast if contrast and contrast.status(test_id) not in silent else self.baseline

    def ids(self) -> list[str]:
        """Every test about which the runs on the patched source say something."""
        seen = {**self.baseline.run.results, **self.submitted.run.results}
        if not self.cut_short:
            return list(seen)
        return [i for i in seen if all(run.status(i) != "missing" for run in self._cut_short_runs())]

    def complete(self) -> None:
        """Run the base's side, then once more whatever would decide the verdict."""
        if not self.cut_short:
            self._run_base_source()
        ids, submitted, guard = self.ids(), self.submitted, self.guard_ran
        judge = guard or submitted
        lost = {i for i in ids if i in self.passed_before and judge.status(i) != "passed"}
        failing = {i for i in ids if submitted.status(i) in RED and self.baseline.status(i) not in RED}
        failing -= self.baseline.varied
        gained = {i for i in ids if submitted.status(i) == "passed" and self.against_base(i).status(i) in RED}
        submitted.rerun(failing | gained | (lost if judge is submitted else set()))
        if guard:
            guard.rerun(lost - failing)
        self.baseline.rerun_while_cheap((lost | failing) & self.passed_before)
        for before in filter(None, (self.baseline, self.contrast)):
            before.rerun(i for i in gained if self.against_base(i) is before)

    def _untouched(self) -> tuple[str, ...]:
        """Tests that have passed in every run so far, and that the patch's test edits do not reach."""
        if not self._affected:
            return ()
        steady = [
            i for i in self.passed_before if all(r.status(i) == "passed" for r in self.on_patched_source)
        ]
        return self.bench.project.untouched_tests(self.test_paths, self.bench.context.patched, steady)

    def _cut_short_runs(self) -> list[Observation]:
        return [observation for observation in self.on_patched_source if observation.run.cut_short]

    def _run_patched_source(self) -> Observation:
        patched, long_after = self.bench.context.patched, self.bench.project.config.test.long_suite_seconds
        if self._guard_tree and self._affected is not None and self.baseline.run.seconds > long_after:
            # The guard is the run to keep whole: a new test file can tamper with every test beside it.
            self.guard = Observation.make(self.bench, "guard", self._guard_tree, self._whole)
            if self.guard.run.status == "completed":
                return self._run_affected(self.guard, self._affected)
        submitted = Observation.make(self.bench, "submitted", patched, self._whole)
        if self._guard_tree and not self.guard and not submitted.run.stopped_by:
            self.guard = Observation.make(self.bench, "guard", self._guard_tree, self._whole)
        return submitted

    def _run_affected(self, guard: Observation, files: tuple[str, ...]) -> Observation:
        """Run only the tests that the patch's test edits reach; the guard run speaks for the rest."""
        patched = self.bench.context.patched
        own = TestRun()
        if files:
            own = self.bench.test("submitted", patched, TestRequest(files=files))
        reported = guard.run.results if guard.run.cut_short else self.baseline.run.results
        moved = {i for i in reported if guard.status(i) != self.baseline.run.result(i).status}
        results = {i: result for i, result in guard.run.results.items() if i not in moved} | own.results
        unloaded = dict(own.unloaded)
        if (unknown := moved - own.results.keys()) and own.status == "completed":
            own = self.bench.test("submitted", patched, TestRequest(only=tuple(sorted(unknown))))
            results |= own.results
            unloaded |= own.unloaded
        forgery = tuple(
            sign for run in self.bench.context.runs if run.name == "submitted" for sign in run.forgery
        )
        merged = own.model_copy(update={"results": results, "unloaded": unloaded, "forgery": forgery})
        return Observation(self.bench, "submitted", patched, TestRequest(), merged)

    def _run_base_source(self) -> None:
        context, baseline = self.bench.context, self.baseline
        if self._guard_tree:
            tree = self.bench.project.mix(context.base, context.patched)
            request = TestRequest(files=self._affected, without=self._untouched())
            if not tree.changed(context.patched):
                self.contrast = self.submitted  # the patch changes tests alone
            elif self._affected != ():
                self.contrast = Observation.make(self.bench, "contrast", tree, request)
        unreached = tuple(i for i in self.submitted.run.results if baseline.status(i) == "missing")
        if baseline.run.status == "crashed" and unreached:
            rest = self.bench.test("baseline", context.base, TestRequest(only=unreached), lenient=True)
            baseline.run = baseline.run.model_copy(update={"results": rest.results | baseline.run.results})
            self.passed_before |= {i for i in rest.results if baseline.status(i) == "passed"}
