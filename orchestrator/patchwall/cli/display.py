"""Traces for people. Untrusted text goes through `printable`, and is never read as markup."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from patchwall.cli.findings import print_review
from patchwall.reports.remarks import failure_log
from patchwall_core.isolation import spelled
from patchwall_core.judging.objections import objection
from patchwall_core.summary import FIGURES, advice, examples, figures, outcome_of, tally, totals
from patchwall_core.text import counted, inert, one_line, printable, short_name
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.trace.stages import StageRecord

COLOURS = {
    "verified": "green",
    "unproven": "yellow",
    "rejected": "red",
    "error": "magenta",
    "cancelled": "dim",
}
BRIEF_TESTS, BRIEF_LINES, BRIEF_NOTES = 3, 8, 5
SUMMARY_ROWS = 50


class _Log(io.StringIO):
    """Standard output where it may be a CI log. Wrapping can bring any word to the start of a line."""

    def write(self, text: str) -> int:
        return sys.stdout.write(inert(text))

    def flush(self) -> None:
        sys.stdout.flush()


def terminal() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width, console.file = 160, _Log()
    return console


def print_batch(traces: Iterable[Trace]) -> None:
    console, summary = terminal(), Summary()
    for trace in traces:
        print_trace(console, trace)
        summary.add(trace)
    summary.print(console)


def print_trace(console: Console, trace: Trace, *, full: bool = False) -> None:
    verdict, outcome = trace.verdict, outcome_of(trace)
    spent = f"{trace.spent.seconds:.1f} s, {counted(trace.spent.tokens, 'token')}"
    facts = [verdict.reason] if verdict else []
    facts.append("answered from an earlier trace" if trace.answered_from else spent)
    heading = Text.assemble(
        (outcome, f"bold {COLOURS.get(outcome, 'cyan')}"),
        "  ",
        (one_line(trace.name), "bold"),
        (f"  ({', '.join(facts)})  {trace.id}", "dim"),
    )
    console.print(heading, soft_wrap=True)
    for part in _details(trace, full):
        if isinstance(part, Text):
            console.print(Text("\n").join(Text("  ") + line for line in part.split()), soft_wrap=True)
        else:
            console.print(Padding(part, (0, 0, 0, 4), expand=False))
    if full and trace.review:
        print_review(console, trace.review)
    console.print()


def print_logs(console: Console, trace: Trace) -> None:
    parts: list[StageRecord | RunRecord] = [*trace.stages, *trace.runs]
    for part in parts:
        if part.log:
            console.print(_labelled("Log", part.name), _quoted(part.log), sep="\n", soft_wrap=True)


def _details(trace: Trace, full: bool) -> Iterator[RenderableType]:
    verdict = trace.verdict
    if verdict:
        yield Text(printable(verdict.summary))
    if full and (measured := totals(trace)):
        yield _labelled("Totals", measured)
    if (chosen := trace.selection) and (full or chosen.ran < chosen.of):
        yield _labelled("Tests", chosen.sentence)
    if claim := trace.inputs.claim:
        yield _labelled("Claim", claim if full else one_line(claim))
    yield from _examples(trace, full)
    deciding = set(verdict.tests if verdict else ())
    tests = trace.tests if full else [t for t in trace.tests if t.id in deciding or _failed_hidden(t)]
    tests = [test for test in tests if test.origin != "claim"]
    for test in tests if full else tests[:BRIEF_TESTS]:
        yield from _test(test, full)
    if log := failure_log(trace):
        yield _quoted(log if full else "\n".join(log.rstrip().splitlines()[-BRIEF_LINES:]))
    notes = verdict.attention if verdict else trace.attention
    for note in notes if full else notes[:BRIEF_NOTES]:
        place = f"{note.path}{f':{note.line}' if note.line else ''}: " if note.path else ""
        yield Text(f"! {one_line(place + note.message, 400)}", "yellow")
    if not full and len(notes) > BRIEF_NOTES:
        yield Text(f"! and {len(notes) - BRIEF_NOTES} more: patchwall show {trace.id}", "yellow")
    if full:
        yield from _history(trace)
    if trace.generation and trace.generation.kept_diff:
        yield _labelled("Generated tests", f"patchwall show {trace.id} --generated-tests | git apply")
    if verdict:
        yield _labelled("Next", advice(trace))


def _examples(trace: Trace, full: bool) -> Iterator[Text]:
    for code, standing, results in examples(trace)[: None if full else BRIEF_TESTS]:
        yield Text.assemble(
            (f"Example, {standing}: ", "bold"), one_line(code), (f"  {one_line(results, 800)}", "dim")
        )


def _failed_hidden(test: TestRecord) -> bool:
    return test.origin == "hidden" and objection(test) is not None


def _test(test: TestRecord, full: bool) -> Iterator[RenderableType]:
    results = f"{test.base} -> {test.patched}"
    if test.guard not in (None, test.patched, "passed"):
        results += f", but the base's version: {test.guard}"
    marks: list[str] = [test.origin] if test.origin in ("generated", "hidden") else []
    marks += ["weak evidence"] if test.evidence == "weak" else []
    marks += ["change accepted"] if test.accepted else []
    yield Text.assemble("  ", one_line(test.id, 300), (f"  {', '.join([results, *marks])}", "dim"))
    if test.message and objection(test):
        yield _quoted("\n".join(test.message.splitlines()[: None if full else BRIEF_LINES]))
    if test.old_source is not None and test.new_source is not None:
        table = Table("Expected before", "Expected now", box=None, header_style="dim", pad_edge=False)
        for old, new in zip_longest(test.old_source.splitlines(), test.new_source.splitlines(), fillvalue=""):
            changed = old != new
            table.add_row(Text(printable(old), "red" * changed), Text(printable(new), "green" * changed))
        yield table


def _history(trace: Trace) -> Iterator[RenderableType]:
    for repair in trace.change.repairs:
        yield _labelled("Repaired", repair)
    yield _labelled("Base", f"{trace.inputs.base_commit[:12]} of {trace.inputs.repo}")
    if sandbox := trace.sandbox:
        gaps = "".join(f"; {limit} is not limited ({why})" for limit, why in sandbox.not_enforced.items())
        isolation = "" if sandbox.isolation is None else f"; isolation: {spelled(sandbox.isolation)}"
        limits = f"with limits on {', '.join(sandbox.enforced)}{gaps}"
        yield _labelled("Sandbox", f"{sandbox.engine or sandbox.backend}, {limits}{isolation}")
    yield _labelled(
        "Tokens", f"{trace.spent.tokens:,} of {trace.budget.tokens:,} in {counted(len(trace.calls), 'call')}"
    )
    table = Table("Stage or run", "Status", "Seconds", "", box=None, header_style="dim", pad_edge=False)
    for stage in trace.stages:
        table.add_row(stage.name, stage.status, f"{stage.seconds:.2f}", Text(one_line(stage.summary)))
    for run in trace.runs:
        counts = ", ".join(f"{count:,} {status}" for status, count in run.counts.items())
        table.add_row(
            Text(f"run: {one_line(run.name)}"),
            run.status,
            "cached" if run.cached else f"{run.seconds:.2f}",
            counts,
        )
    yield table


def _labelled(label: str, text: str) -> Text:
    return Text.assemble((f"{label}: ", "bold"), printable(text))


def _quoted(text: str) -> Text:
    # The bar also keeps a line from being read as a CI system's command.
    return Text("\n".join(f"    | {line}" for line in printable(text).splitlines()), "dim")


class Summary:
    """The table that closes a batch. It keeps a bounded number of rows."""

    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self._table = Table("Patch", "Verdict", "Reason", *FIGURES, box=None, pad_edge=False)

    def add(self, trace: Trace) -> None:
        assert trace.verdict is not None
        outcome = trace.verdict.outcome
        self.outcomes[outcome] += 1
        if self._table.row_count < SUMMARY_ROWS:
            cells = (trace.verdict.reason, *figures(trace))
            self._table.add_row(Text(short_name(trace.name, 60)), Text(outcome, COLOURS[outcome]), *cells)

    def print(self, console: Console) -> None:
        if (total := self.outcomes.total()) > 1:
            if total <= SUMMARY_ROWS:
                console.print(self._table)
            console.print(f"{tally(self.outcomes)}.")
