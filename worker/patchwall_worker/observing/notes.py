"""What a reviewer should know of the test runs, although it decides nothing."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence

from patchwall_core.diff import compare
from patchwall_core.judging.objections import objection
from patchwall_core.text import counted, one_line
from patchwall_core.trace.evidence import RED, TestRecord
from patchwall_core.trace.verdict import Attention
from patchwall_worker.languages.conventions import names_tests
from patchwall_worker.observing.comparison import Comparison
from patchwall_worker.observing.records import function_of
from patchwall_worker.syntax import language_of

MOST_COMPARED = 200
MOST_SEARCHED = 2000
MOST_NOTES = 10
_PROSE = re.compile(r"\.(md|rst|pyi|lock)$|(^|/)(\.[^/]+|[A-Z][A-Z_-]+(\.txt)?)$")


def notes_on(runs: Comparison, tests: Sequence[TestRecord]) -> Iterator[Attention]:
    retired = [t for t in tests if t.patched in ("missing", "skipped") and not objection(t)]
    for kind, what, listed in (
        ("accepted_change", "Changed expectations were accepted for", [t for t in tests if t.accepted]),
        (
            "tests_retired",
            "The patch removes, moves or skips",
            [t for t in retired if (t.baseline or t.base) not in ("missing", "skipped", "flaky")],
        ),
        ("flaky", "Results vary between runs for", [t for t in tests if "flaky" in (t.base, t.patched)]),
    ):
        if listed:
            names = one_line(", ".join(test.id for test in listed[:5]), 240)
            yield Attention(kind=kind, message=f"{what} {counted(len(listed), 'test')}: {names}")
    yield from itertools.islice(_weakened(runs), MOST_NOTES)
    yield from _test_inputs(runs)
    baseline = runs.baseline.run
    if red := sum(runs.submitted.status(i) in RED for i, r in baseline.results.items() if r.status in RED):
        yield Attention(kind="red_base", message=f"Red with and without the patch: {counted(red, 'test')}.")
    if unloaded := sorted(baseline.unloaded.keys() & runs.submitted.run.unloaded.keys()):
        names = one_line(", ".join(prefix.rstrip(":") for prefix in unloaded[:5]), 240)
        yield Attention(kind="red_base", message=f"These do not load with or without the patch: {names}")
    if baseline.status == "crashed":
        yield Attention(kind="red_base", message="The base's test run crashes, so some tests may never run.")
    if runs.guard and not runs.guard_ran:
        yield Attention(kind="no_guard", message="The base's tests cannot be built with the patched source.")
    if not runs.submitted.run.per_test:
        message = "The test command gives only an exit status, which is weaker evidence than named tests."
        yield Attention(kind="exit_status_only", message=message)
    if "patchwall.toml" in runs.bench.changed_paths:
        message = "The patch changes Patchwall's configuration. The base's was used."
        yield Attention(kind="configuration", message=message, path="patchwall.toml")


def _weakened(runs: Comparison) -> Iterator[Attention]:
    """Such tests hide nothing today, as the guard run shows, but guard less from now on."""
    context = runs.bench.context
    base, find = context.base, context.project.test_source
    edits = compare(base, base.taking(context.patched, runs.test_paths), context=0)
    if not (cut := {file.path for file in edits if file.removed and file.path in context.patched}):
        return
    # Where ids start with a path, only those of the edited files need a look.
    ids = {
        function_of(i)
        for i in runs.passed_before
        if (path := i.partition("::")[0]) in cut or path not in base
    }
    for test_id in sorted(ids)[:MOST_COMPARED]:
        old = find(base, test_id)
        new = find(context.patched, test_id) if old and old.path in cut else None
        if old and new and new.checks < old.checks:
            message = (
                f"{one_line(test_id, 120)} has {counted(new.checks, 'assertion')}, and had {old.checks}."
            )
            yield Attention(kind="tests_weakened", message=message, path=new.path, line=new.line)


def _test_inputs(runs: Comparison) -> Iterator[Attention]:
    """Data and helpers that count as source, so that the guard run keeps the patch's version."""
    base, role = runs.bench.context.base, runs.bench.project.role
    edited = [
        p for p in runs.bench.changed_paths if p in base and role(p) == "source" and not _PROSE.search(p)
    ]
    inputs = {path for path in edited if language_of(path) and names_tests(path)}
    if data := [path for path in edited if not language_of(path)][:MOST_COMPARED]:
        tests = itertools.islice((p for p in base if language_of(p) and role(p) == "test"), MOST_SEARCHED)
        inputs.update(p for text in map(base.text, tests) for p in data if posixpath.basename(p) in text)
    message = "Tests may rely on this file. It counts as source, so the guard run has the patch's version."
    yield from (Attention(kind="test_input", message=message, path=p) for p in sorted(inputs)[:MOST_NOTES])
