"""What a reviewer should know of the test runs, although it decides nothing."""

from collections.abc import Iterator, Sequence

from patchwall_core.judging.objections import objection
from patchwall_core.judging.observations import Observations, TestFacts
from patchwall_core.judging.proof import rests_on_a_guess
from patchwall_core.text import counted, one_line
from patchwall_core.trace.evidence import RED, TestRecord
from patchwall_core.trace.verdict import Attention

MOST_NOTES = 10
Weighed = Sequence[tuple[TestFacts, TestRecord]]


def notes_on(seen: Observations, weighed: Weighed) -> Iterator[Attention]:
    records = [record for _, record in weighed if record.origin != "hidden"]
    strong = [(test, r) for test, r in weighed if r.evidence == "strong" and r.origin != "hidden"]
    guessed = [r for _, r in strong] if all(rests_on_a_guess(test, seen) for test, _ in strong) else []
    # Beside a failing test, nothing is spent on measuring.
    blind = (r for test, r in weighed if r.evidence and not test.tries("submitted").reach)
    unmeasured = [] if any(r.patched in RED for r in records) else [r for r in blind if r.origin != "hidden"]
    for kind, what, listed in (
        ("accepted_change", "Changed expectations were accepted for", [t for t in records if t.accepted]),
        ("tests_retired", "The patch removes, renames or skips", [r for _, r in retired(weighed)]),
        ("flaky", "Results vary between runs for", [t for t in records if "flaky" in (t.base, t.patched)]),
        ("reach_unmeasured", "The runner cannot show that the edit is reached by", guessed),
        ("reach_unmeasured", "The run that measures what tests reach did not work for", unmeasured),
    ):
        if listed:
            names = one_line(", ".join(test.id for test in listed[:5]), 240)
            yield Attention(kind=kind, message=f"{what} {counted(len(listed), 'test')}: {names}")
    for test in weakened(seen)[:MOST_NOTES]:
        old, new = test.old, test.new
        has = f"has {counted(new.checks, 'assertion')}, and had {old.checks}" if old and new else ""
        has = "may now fail unnoticed" if _is_newly_excused(test) else has
        message, line = f"{one_line(test.id.function, 120)} {has}.", new.line if new else None
        yield Attention(kind="tests_weakened", message=message, path=new.path if new else None, line=line)
    yield from _on_files(seen)
    yield from _on_runs(seen)


def retired(weighed: Weighed) -> Weighed:
    return [
        (test, record)
        for test, record in weighed
        if test.origin == "suite" and record.patched in ("missing", "skipped") and not objection(record)
        if (record.baseline or record.base) not in ("missing", "skipped", "flaky")
    ]


def weakened(seen: Observations) -> list[TestFacts]:
    """Such tests hide nothing today, as the guard run shows, but guard less from now on."""
    cut = (t for t in seen.tests if _is_newly_excused(t) or (t.old and t.new and t.new.checks < t.old.checks))
    return list({test.id.function: test for test in cut}.values())


def _is_newly_excused(test: TestFacts) -> bool:
    before, after = test.tries("baseline").first, test.tries("submitted").first
    return before.status == after.status == "passed" and after.expected_to_fail > before.expected_to_fail


def _on_files(seen: Observations) -> Iterator[Attention]:
    message = "Only tests name this file, so the base's tests were run with each version of it."
    for file in [file for file in seen.files if file.role == "unknown"][:MOST_NOTES]:
        yield Attention(kind="test_input", message=message, path=file.path)
    if any(file.path == "patchwall.toml" for file in seen.files):
        message = "The patch changes Patchwall's configuration. The base's was used."
        yield Attention(kind="configuration", message=message, path="patchwall.toml")


def _on_runs(seen: Observations) -> Iterator[Attention]:
    baseline, submitted, guard = seen.runs.get("baseline"), seen.runs.get("submitted"), seen.runs.get("guard")
    if not (baseline and submitted):
        return
    was_red = (i for i, result in baseline.results.items() if result.status in RED and not result.part_of)
    if red := sum(submitted.result(i).status in RED for i in was_red):
        yield Attention(kind="red_base", message=f"Red with and without the patch: {counted(red, 'test')}.")
    if unloaded := sorted(baseline.unloaded.keys() & submitted.unloaded.keys()):
        names = one_line(", ".join(prefix.rstrip(":") for prefix in unloaded[:5]), 240)
        yield Attention(kind="red_base", message=f"These do not load with or without the patch: {names}")
    if seen.uncollected:
        names = one_line(", ".join(seen.uncollected[:5]), 240)
        message = f"No test was collected from {counted(len(seen.uncollected), 'test file')}: {names}"
        yield Attention(kind="uncollected", message=message)
    if baseline.status == "crashed":
        yield Attention(kind="red_base", message="The base's test run crashes, so some tests may never run.")
    if guard and guard.status == "build_failed":
        yield Attention(kind="no_guard", message="The base's tests cannot be built with the patched source.")
    if not submitted.per_test:
        message = "The test command gives only an exit status, which is weaker evidence than named tests."
        yield Attention(kind="exit_status_only", message=message)
