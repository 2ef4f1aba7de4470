"""The patch's tests on the base's source, where they may hang, crash or fail to load."""

from collections.abc import Collection, Sequence

from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.trace.evidence import RED
from patchwall_worker.observing.observation import Observation
from patchwall_worker.runners.requests import TestRequest

HANG_FACTOR, HANG_MARGIN_SECONDS = 5, 3.0
MOST_STUCK = 4
"""How many tests that hang or crash on the base are singled out. One is proof enough."""


def run_contrast(
    submitted: Observation,
    test_paths: Sequence[str],
    steady: Collection[str],
    edited: Collection[str] | None = None,
) -> Observation:
    """`steady` tests have passed in every run so far, and are left out if no test edit reaches them.

    `edited` are the tests that a map shows the edits to reach.
    """
    bench, run = submitted.bench, submitted.run
    project, patched = bench.project, bench.context.patched
    tree = project.mix(bench.context.base, patched)
    if not test_paths:
        return Observation(bench, "contrast", tree, TestRequest(), TestRun())
    if not tree.changed(patched):
        return submitted  # the patch changes tests alone
    ids = [test_id for test_id in run.results if test_id != OUTSIDE]
    files = project.affected_files(test_paths, patched)
    request = TestRequest(files=files)
    if files is not None and all(project.outer_path(project.identify(i).file) in patched for i in ids[:20]):
        # Naming ids, unlike naming files, never runs a test that the project leaves out.
        known = set(project.untouched_tests(test_paths, patched, steady))
        inner = project.inner_paths(files)
        tests = [project.identify(i) for i in ids if i.startswith(inner) and i not in known]
        ids = [test.text for test in tests]
        request = TestRequest(only=tuple(dict.fromkeys(test.function for test in tests)))
    elif files is None and edited is not None and len(edited) < len(ids) + len(run.left_out):
        ids = [test_id for test_id in ids if test_id in edited]
        request = TestRequest(only=tuple(dict.fromkeys(project.identify(i).function for i in ids)))
    if files == () or request.only == ():
        return Observation(bench, "contrast", tree, request, TestRun())
    left_out = sum(r.seconds for i, r in run.results.items() if not r.part_of) - sum(
        run.results[i].seconds for i in ids
    )
    contrast = Observation(
        bench, "contrast", tree, request, test_seconds=_patience(run.seconds - max(left_out, 0))
    )
    single_out_stuck(contrast, submitted, sorted(ids, key=steady.__contains__))
    return contrast


def run_whole_contrast(submitted: Observation) -> Observation:
    bench = submitted.bench
    tree = bench.project.mix(bench.context.base, bench.context.patched)
    return Observation(bench, "contrast", tree, TestRequest(), test_seconds=_patience(submitted.run.seconds))


def _patience(seconds_with_patch: float) -> float:
    return HANG_FACTOR * max(seconds_with_patch, 0) + HANG_MARGIN_SECONDS


def single_out_stuck(on_base: Observation, submitted: Observation, ids: Sequence[str]) -> None:
    """After a hang or a crash, a test that does the same alone has failed, and the others get a turn."""
    run, results = on_base.run, dict(on_base.run.results)
    passing = [i for i in ids if submitted.status(i) == "passed" and not submitted.run.results[i].part_of]
    pending = [i for i in passing if run.result(i).status == "missing"]
    for _ in range(MOST_STUCK):
        if not pending or run.status not in ("stopped", "crashed"):
            break
        suspect, name = pending.pop(0), f"{on_base.name} alone"
        request = TestRequest(only=(suspect,))
        # Timed afresh, so that a busy machine stretches the limit too.
        seconds = _patience(submitted.test("submitted alone", request).seconds)
        alone = on_base.bench.test(name, on_base.tree, request, lenient=True, test_seconds=seconds)
        results |= alone.results
        if alone.status in ("stopped", "crashed") and suspect not in alone.results:
            how = f"exceeds the {alone.stopped_by} limit" if alone.stopped_by else "crashes the test runner"
            results[suspect] = TestResult(
                status="failed", message=f"On the base it {how}.\n\n{alone.log[-1500:]}"
            )
            on_base.settled.add(suspect)
        run = on_base.test(name, TestRequest(only=tuple(pending))) if pending else TestRun()
        results = run.results | results
        pending = [i for i in pending if i not in results]
    on_base.run = on_base.run.model_copy(update={"results": results})


def explain_absence(contrast: Observation, submitted: Observation, new_ids: Collection[str]) -> None:
    """New tests that the contrast run never met, because what holds them is absent or does not load there."""
    run, project = contrast.run, contrast.bench.project
    # Some runners report a file that does not load under a name of its own, and leave its tests out.
    errors = [r.message for i, r in run.results.items() if r.status in RED and i not in submitted.run.results]
    errors += [*run.unloaded.values(), *([decisive_line(run.log)] if run.status == "build_failed" else [])]
    results = dict(run.results)
    for test_id in (i for i in new_ids if not run.stopped_by and run.result(i).status == "missing"):
        source = project.test_source(submitted.tree, test_id)
        is_in_new_source = source and project.role(source.path) != "test" and run.status == "completed"
        if is_in_new_source or errors:
            message = "The base lacks the definition that holds it." if is_in_new_source else errors[0]
            results[test_id] = TestResult(status="error", message=message, missing_name=True)
            contrast.settled.add(test_id)
    contrast.run = run.model_copy(update={"results": results})
