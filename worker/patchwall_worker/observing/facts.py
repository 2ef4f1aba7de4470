"""Writes a comparison down as observations, which need no sandbox to be judged."""

import itertools
from dataclasses import replace

from patchwall_core.diff import compare
from patchwall_core.judging.observations import Observations, RunName, TestFacts
from patchwall_core.trace.evidence import RED
from patchwall_worker.languages.conventions import DEFINES_A_TEST
from patchwall_worker.observing.changes import with_what_is_gone
from patchwall_worker.observing.comparison import Comparison, Row
from patchwall_worker.observing.projects import with_untested_projects

MOST_COMPARED = 2000
"""How many test functions with unchanged results are read, to see whether the patch weakened them."""


def whole_runs(runs: Comparison) -> Observations:
    return replace(
        Observations.of(runs.bench.context.trace),
        runs={name: observation.run for name, observation in runs.runs.items()},
        guard_due=runs.guard_due,
        missing_dependency=runs.bench.missing_dependency([runs.runs["submitted"].run.log])
        if runs.runs["submitted"].run.status == "build_failed"
        else "",
    )


def observations(runs: Comparison) -> Observations:
    context, submitted = runs.bench.context, runs.runs["submitted"].run
    base, patched = context.base, context.patched
    diffs = compare(base, base.taking(patched, runs.edited_test_inputs), context=0)
    # Added lines can weaken a test too, which decides a verdict only where no source changes.
    has_source = any(file.edits for file in runs.files)
    cut = context.project.inner_paths([file.path for file in diffs if file.removed or not has_source])
    differing = {row: None for row in runs.rows if _differs(runs, row)}
    # Where ids start with a path, only those of the edited files need a look.
    same = (row for row in runs.rows if cut and row not in differing and _may_be_in(runs, row, cut))
    by_function = {context.project.identify(row.text).function: row for row in same}
    rows = [*differing, *itertools.islice(by_function.values(), MOST_COMPARED)]
    # A hidden file takes the place of the base's and the patch's versions of its tests.
    superseded = context.attempt.order.hidden.files
    tests = [
        t
        for row in rows
        if not (where := (t := _facts(runs, row)).new or t.old) or where.path not in superseded
    ]
    tests += _unloaded_files(runs)
    files = with_untested_projects(
        runs.files, context.project, patched, (*submitted.results, *submitted.left_out)
    )
    if any(test.tries("guard").status in RED for test in tests):
        files = with_what_is_gone(files, base, patched)
    broken = (t.tries("submitted") for t in tests if t.tries("baseline").status not in RED)
    edited = [file for file in diffs if file.removed] or diffs
    return replace(
        whole_runs(runs),
        files=files,
        tests=tuple(tests),
        test_edits=(
            "\n".join(f"{file.path}:{n}: {text}" for file in edited for n, text in file.removed.items()),
            "\n".join(f"{file.path}:{n}: {text}" for file in edited for n, text in file.added.items()),
        ),
        uncollected=() if context.nearest_tests else context.project.uncollected(patched, submitted),
        tests_in_files=_tests_in_files(runs),
        missing_dependency=runs.bench.missing_dependency(t.first.message for t in broken if t.status in RED),
    )


def _differs(runs: Comparison, row: Row) -> bool:
    statuses = {runs.status(name, row) for name in runs.runs if name != "contrast" or name in row.ids}
    is_plain = statuses == {"passed"} or statuses == {"skipped"}
    return not is_plain or runs.status("contrast", row) in RED


def _may_be_in(runs: Comparison, row: Row, paths: tuple[str, ...]) -> bool:
    project, test = runs.bench.project, runs.bench.project.identify(row.ids.get("baseline", row.text))
    return test.file in paths or project.outer_path(test.file) not in runs.bench.context.base


def _facts(runs: Comparison, row: Row) -> TestFacts:
    context, project = runs.bench.context, runs.bench.project
    results = {name: observation.tries(runs.id_in(name, row)) for name, observation in runs.runs.items()}
    old_id = row.ids.get("baseline", row.text)
    old, new = project.test_source(context.base, old_id), project.test_source(context.patched, row.text)
    in_source = new is not None and project.role(new.path) != "test"
    return TestFacts(
        id=project.identify(row.text),
        results=results,
        old_id=project.identify(old_id) if old_id != row.text else None,
        old=old,
        new=new,
        in_source=in_source,
        known_flaky=old_id in runs.known_flaky,
    )


def _unloaded_files(runs: Comparison) -> list[TestFacts]:
    """A new test file that does not load has no test ids, and must still count."""
    baseline = runs.runs["baseline"].run
    names: list[RunName] = [name for name in ("submitted", "contrast") if name in runs.runs]
    return [
        TestFacts(
            runs.bench.project.identify(prefix.rstrip(":")), {n: runs.runs[n].tries(prefix) for n in names}
        )
        for prefix in runs.runs["submitted"].run.unloaded
        if baseline.result(prefix).status == "missing"
        and not any(i.startswith(prefix) for i in baseline.results)
    ]


def _tests_in_files(runs: Comparison) -> dict[str, int]:
    """For each file or folder that was skipped whole or did not load, how many tests are written in it."""
    project, tree, run = runs.bench.project, runs.bench.context.patched, runs.runs["submitted"].run
    skipped = (i for i, result in run.results.items() if result.status == "skipped")
    counts = {}
    for name in (*run.unloaded, *(i for i in skipped if project.outer_path(i) in tree)):
        place = project.outer_path(
            name[:-1].replace(".", "/") if name[-1:] == "." else name.partition("::")[0]
        )
        paths = (
            [place]
            if place in tree
            else [p for p in tree if p.startswith(place) and project.role(p) == "test"]
        )
        counts[name] = sum(len(DEFINES_A_TEST.findall(tree.text(path))) for path in paths)
    return counts
