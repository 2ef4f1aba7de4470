"""A comment for a pull request."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from patchwall.reports.markup import block, cell, code, prose
from patchwall.reports.remarks import Remark, failure_log, for_attention, on_tests
from patchwall_core.judging.objections import objection
from patchwall_core.summary import FIGURES, advice, examples, figures, headline, outcome_of, tally, totals
from patchwall_core.text import short_name
from patchwall_core.trace import Trace

MAX_BYTES = 60_000
"""GitHub refuses a comment of over 65,536 characters."""
_ROWS, _TESTS, _FOLDED, _NOTES = 50, 5, 50, 15
_CUT = "The rest does not fit here. `patchwall show ID` prints all of a trace."


def render(traces: Iterable[Trace]) -> Iterator[str]:
    outcomes: Counter[str] = Counter()
    kept: list[tuple[bool, str, list[str]]] = []
    for trace in traces:
        outcomes[outcome_of(trace)] += 1
        # Of a large batch, those that fail the gate come first.
        if len(kept) < _ROWS or (kept[-1][0] and not trace.passes_gate):
            kept.append((trace.passes_gate, _row(trace), list(_section(trace))))
            kept = sorted(kept, key=lambda entry: entry[0])[:_ROWS]
    parts = [part for _, _, section in kept for part in section]
    if outcomes.total() != 1:
        parts[:0] = _overview(outcomes, [row for _, row, _ in kept])
    yield "\n\n".join(_fitting(parts)) + "\n"


def _fitting(parts: Iterable[str]) -> Iterator[str]:
    """Whole parts only, since a cut inside one could leave untrusted text outside its code."""
    room = MAX_BYTES - len(_CUT) - 1
    for part in parts:
        if (room := room - len(part.encode()) - 2) < 0:
            yield _CUT
            return
        yield part


def _overview(outcomes: Counter[str], rows: Sequence[str]) -> Iterator[str]:
    yield f"## Patchwall: {tally(outcomes).replace(':', ',')}"
    heading = " | ".join(["Patch", "Verdict", "Reason", *FIGURES])
    yield "\n".join([f"| {heading} |", "|---|---|---|" + "--:|" * len(FIGURES), *rows])
    yield from _more(outcomes.total() - len(rows))


def _row(trace: Trace) -> str:
    reason = cell(trace.verdict.reason, 40) if trace.verdict else ""
    return f"| {' | '.join([cell(short_name(trace.name, 80)), outcome_of(trace), reason, *figures(trace)])} |"


def _section(trace: Trace) -> Iterator[str]:
    yield f"### Patchwall: {outcome_of(trace)} · {code(short_name(trace.name, 80))}"
    if verdict := trace.verdict:
        yield f"**Why** ({code(verdict.reason)}): {prose(headline(trace), 2000)}"
        yield f"**Next:** {prose(advice(trace), 600)}"
    if measured := totals(trace):
        yield f"**Totals:** {prose(measured, 2000)}"
    if trace.selection:
        yield f"**Tests:** {prose(trace.selection.sentence, 800)}"
    if claim := trace.inputs.claim:
        yield f"**Claim:** {prose(claim)}"
    if found := examples(trace):
        yield "\n".join(f"- Example {code(e.code)}, **{e.standing}**. {prose(e.results, 800)}" for e in found)
    if notes := for_attention(trace):
        yield "**For your attention**"
        yield "\n".join(map(_item, notes[:_NOTES]))
        yield from _more(len(notes) - _NOTES)
    if log := failure_log(trace):
        yield block(log)
    yield from _failures(trace)
    yield from _proofs(trace)
    spent = f"{trace.spent.seconds:.1f} s · {trace.spent.tokens:,} of {trace.budget.tokens:,} tokens"
    yield f"Trace {code(trace.id)} on base {code(trace.inputs.base_commit[:12])} · {spent}"


def _failures(trace: Trace) -> Iterator[str]:
    failures = [remark for remark in on_tests(trace) if remark.rule != "claim_unmet"]
    for remark in failures[:_TESTS]:
        yield f"**Test** {prose(remark.message)}" + (f" At {code(remark.place)}" if remark.place else "")
        if remark.detail:
            yield block(remark.detail)
    if rest := failures[_TESTS:]:
        yield _folded(f"And {len(rest):,} more", [], [_item(remark) for remark in rest[:_FOLDED]], len(rest))
    rewritten = [test for test in trace.tests if objection(test) and test.old_source and test.new_source]
    for test in rewritten[:_TESTS]:
        yield f"**Before and after** the patch rewrote {code(test.id)}"
        yield from (block(source or "") for source in (test.old_source, test.new_source))


def _proofs(trace: Trace) -> Iterator[str]:
    proofs = [test for test in trace.tests if test.fail_to_pass and test.evidence and test.origin != "claim"]
    head = ["| Fails before, passes now | From | Evidence |", "|---|---|---|"]
    rows = [f"| {cell(test.id)} | {test.origin} | {test.evidence} |" for test in proofs[:_FOLDED]]
    if len(proofs) > _TESTS:
        yield _folded(f"{len(proofs):,} tests fail before and pass now", head, rows, len(proofs))
    elif proofs:
        yield "\n".join(head + rows)


def _folded(title: str, head: list[str], rows: list[str], count: int) -> str:
    parts = ["\n".join(head + rows), *_more(count - len(rows))]
    return "\n\n".join([f"<details><summary>{title}</summary>", *parts, "</details>"])


def _item(remark: Remark) -> str:
    return f"- {code(remark.place or remark.rule)} {prose(remark.message)}"


def _more(count: int) -> list[str]:
    return [f"And {count:,} more."] if count > 0 else []
