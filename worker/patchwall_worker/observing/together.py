"""What fails when several patches are applied at once: one run of the project's tests, then its checks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from patchwall_core.errors import Fault
from patchwall_core.judging import checks
from patchwall_core.judging.observations import Observations
from patchwall_core.judging.reasons import Reason, rule_of
from patchwall_core.judging.whole_runs import crashed, failed_as_a_whole
from patchwall_core.results import OUTSIDE, TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import RED
from patchwall_worker.observing.baseline import WHOLE
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.observing.checks import run_checks
from patchwall_worker.observing.observation import Observation
from patchwall_worker.workbench import Workbench


def failures_of(bench: Workbench, baseline: TestRun, own: Sequence[str], earlier: Sequence[str]) -> list[str]:
    """`own` are the patches' tests, which must pass. One among the `earlier` failures needs no rerun."""
    context = bench.context
    together = Observation(bench, "together", context.patched, WHOLE)
    seen = Observations(
        Observations.of(context.trace).policy, runs={"baseline": baseline, "submitted": together.run}
    )
    if together.run.stopped_by == "time":
        again = bench.test("baseline again", context.base, WHOLE, lenient=True)
        seen = replace(seen, runs={**seen.runs, "baseline again": again})
    if stop := failed_as_a_whole(seen) or crashed(seen):
        if (rule := rule_of(stop.reason)).outcome != "error":
            return [stop.summary]
        raise _OurFailure(stop.reason, stop.summary, stop.advice or rule.advice, stop.log)
    lost = list(_lost(bench, baseline, together.run, own))
    is_new = (test for test in lost if not any(line.startswith(_told(test)) for line in earlier))
    together.rerun(test for test in is_new if test in together.run.results)
    if steady := [test for test in lost if together.status(test) != "flaky"]:
        return [_told(test) + _how(together.run, test) for test in steady]
    facts = run_checks(bench, changes_of(bench.project, context.base, context.patched))
    records = (checks.record_of(check, seen) for check in facts)
    return [each.summary for each in records if each.gate and each.status in ("failed", "unfinished")]


class _OurFailure(Fault):
    def __init__(self, reason: str, message: str, advice: str, log: str) -> None:
        super().__init__(message, advice, log=log)
        self.reason, self.transient = reason, reason == Reason.overloaded


def _lost(bench: Workbench, baseline: TestRun, run: TestRun, own: Sequence[str]) -> Iterator[str]:
    excused = set(bench.context.attempt.order.known_flaky)
    excused |= {test for test, result in baseline.results.items() if result.status in RED} - set(own)
    yield from (test for test, result in run.results.items() if result.status in RED and test not in excused)
    yield from (file for file in run.unloaded if file not in baseline.unloaded)
    # A test's cases may have other ids in each run.
    passing = {
        bench.project.identify(test).function for test, r in run.results.items() if r.status == "passed"
    }
    held = (
        test for test, result in baseline.results.items() if result.status == "passed" and test not in excused
    )
    for test in dict.fromkeys((*own, *held)):
        is_absent = run.result(test).status in ("missing", "skipped") and test != OUTSIDE
        if is_absent and bench.project.identify(test).function not in passing:
            # A patch that edits a test's file has answered for that in its own verdict.
            source = None if test in own else bench.project.test_source(bench.context.base, test)
            yield from [test] * (test in own or bool(source and source.path not in bench.changed_paths))


def _told(test: str) -> str:
    return f"{one_line(test, 160)} "


def _how(run: TestRun, test: str) -> str:
    result = run.result(test)
    said = one_line(result.message.partition("\n")[0], 160)
    return ("fails" if result.status in RED else "does not run") + (f": {said}" if said else ".")
