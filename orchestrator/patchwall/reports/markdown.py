"""A comment for a pull request."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from patchwall.reports.markup import block, code, prose
from patchwall.reports.remarks import OUTCOMES, Remark, failure_log, for_attention, on_tests, outcome_of
from patchwall_core.judging.objections import objection
from patchwall_core.text import counted, short_name
from patchwall_core.trace import Trace

MAX_BYTES = 60_000
"""GitHub refuses a comment of over 65,536 characters."""
_ROWS, _FAILURES, _PROOFS, _NOTES = 50, 5, 10, 15
_CUT = "The rest does not fit here. `patchwall show ID` prints all of a trace."


def render(traces: Iterable[Trace]) -> Iterator[str]:
    outcomes: Counter[str] = Counter()
    kept: list[tuple[bool, str, list[str]]] = []
    for trace in traces:
        outcomes[outcome := outcome_of(trace)] += 1
        verified = outcome == "verified"
        # Of a large batch, those that are not verified come first.
        if len(kept) < _ROWS or (kept[-1][0] and not verified):
            kept.append((verified, _row(trace), list(_section(trace))))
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
    counts = ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in OUTCOMES if outcomes[outcome])
    yield f"## Patchwall: {counted(outcomes.total(), 'patch')}, {counts}"
    yield "\n".join(["| Patch | Verdict | Reason | Seconds | Tokens |", "|---|---|---|--:|--:|", *rows])
    yield from _more(outcomes.total() - len(rows))


def _row(trace: Trace) -> str:
    reason = code(trace.verdict.reason, 40) if trace.verdict else ""
    spent = f"{trace.spent.seconds:.1f} | {trace.spent.tokens:,}"
    return f"| {code(short_name(trace.name, 80))} | {outcome_of(trace)} | {reason} | {spent} |"


def _section(trace: Trace) -> Iterator[str]:
    yield f"### Patchwall: {outcome_of(trace)} · {code(short_name(trace.name, 80))}"
    if verdict := trace.verdict:
        yield f"**Why** ({code(verdict.reason)}): {prose(verdict.summary, 600)}"
        yield f"**Next:** {prose(verdict.next, 600)}"
    if claim := trace.inputs.claim:
        yield f"**Claim:** {prose(claim)}"
    if log := failure_log(trace):
        yield block(log)
    yield from _failures(trace)
    yield from _proofs(trace)
    if notes := for_attention(trace):
        yield "**For your attention**"
        yield "\n".join(map(_item, notes[:_NOTES]))
        yield from _more(len(notes) - _NOTES)
    yield _footer(trace)


def _failures(trace: Trace) -> Iterator[str]:
    failures = on_tests(trace)
    for remark in failures[:_FAILURES]:
        yield f"**Test** {prose(remark.message)}" + (f" At {code(remark.place)}" if remark.place else "")
        if remark.detail:
            yield block(remark.detail)
    yield from _more(len(failures) - _FAILURES)
    rewritten = [test for test in trace.tests if objection(test) and test.old_source and test.new_source]
    for test in rewritten[:_FAILURES]:
        yield f"**Before and after** the patch rewrote {code(test.id)}"
        yield from (block(source or "") for source in (test.old_source, test.new_source))


def _proofs(trace: Trace) -> Iterator[str]:
    if proofs := [test for test in trace.tests if test.fail_to_pass and test.evidence]:
        rows = (f"| {code(test.id)} | {test.origin} | {test.evidence} |" for test in proofs[:_PROOFS])
        yield "\n".join(["| Fails before, passes now | From | Evidence |", "|---|---|---|", *rows])
        yield from _more(len(proofs) - _PROOFS)


def _item(remark: Remark) -> str:
    return f"- {code(remark.place or remark.rule)} {prose(remark.message)}"


def _more(count: int) -> list[str]:
    return [f"And {count:,} more."] if count > 0 else []


def _footer(trace: Trace) -> str:
    facts = [f"Trace {code(trace.id)} on base {code(trace.inputs.base_commit[:12])}"]
    if (strength := trace.strength) and strength.covered is not None:
        changed = counted(strength.covered + len(strength.uncovered), "changed line")
        facts.append(f"{strength.covered:,} of {changed} run")
    if strength and strength.mutants:
        killed = sum(mutant.result == "killed" for mutant in strength.mutants)
        facts.append(f"{killed:,} of {counted(len(strength.mutants), 'mutant')} killed")
    facts += [f"{trace.spent.seconds:.1f} s", f"{trace.spent.tokens:,} of {trace.budget.tokens:,} tokens"]
    return " · ".join(facts)
