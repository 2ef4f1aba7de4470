"""What a reviewer should know of the test runs, although it decides nothing."""

from collections.abc import Iterator, Sequence

from patchwall_core.objections import objection
from patchwall_core.text import counted, one_line
from patchwall_core.trace.evidence import RED, TestRecord
from patchwall_core.trace.verdict import Attention
from patchwall_worker.evidence.comparison import Comparison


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
