"""Traces in few words, since an agent pays for each. Output from the sandbox is set off by a bar."""

from collections.abc import Iterator
from typing import Literal

from patchwall.reports.remarks import Remark, failure_log, for_attention, on_tests, results_of
from patchwall_core.summary import advice, examples, headline
from patchwall_core.text import bounded, counted, one_line, printable
from patchwall_core.trace import Trace

Part = Literal["tests", "logs", "attention", "generated_tests"]
PAGE_CHARACTERS = 8000
_FAILURES, _NOTES, _QUOTED_CHARACTERS = 3, 3, 500


def brief(trace: Trace) -> str:
    if not (verdict := trace.verdict):
        return f"{trace.state}, id {trace.id}\nThere is no verdict yet. Call wait_for_verdict with this id."
    lines = [f"{verdict.outcome} ({verdict.reason}), id {trace.id}", headline(trace)]
    if log := failure_log(trace):
        lines.append(_quoted(bounded(log, 2 * _QUOTED_CHARACTERS)))
    for code, standing, results in examples(trace)[:_FAILURES]:
        lines.append(f"- Example, {standing}: {one_line(code)}\n{_quoted(results)}")
    for part, found, most in (
        ("tests", [remark for remark in on_tests(trace) if remark.rule != "claim_unmet"], _FAILURES),
        ("attention", for_attention(trace), _NOTES),
    ):
        lines += map(_described, found[:most])
        if len(found) > most:
            lines.append(f"And {len(found) - most:,} more: read_evidence, part {part}.")
    if trace.generation and trace.generation.kept_diff:
        lines.append("Generated tests were kept: read_evidence, part generated_tests.")
    lines.append(f"Next: {one_line(advice(trace), 400)}")
    if not trace.passes_gate:
        lines.append(_retry(trace, verdict.retry))
    return "\n".join(lines)


def evidence(trace: Trace, part: Part, page: int) -> str:
    text = "\n".join(_evidence(trace, part))
    if not text:
        return f"The trace has no {part.replace('_', ' ')}{'' if trace.verdict else ' yet'}."
    pages = -(-len(text) // PAGE_CHARACTERS)
    if page > pages:
        return f"There is no page {page}: this part has {counted(pages, 'page')}."
    shown = text[(page - 1) * PAGE_CHARACTERS : page * PAGE_CHARACTERS]
    return shown if pages == 1 else f"{shown}\n[page {page} of {pages}]"


def _retry(trace: Trace, worthwhile: bool) -> str:
    if worthwhile:
        return f"Another try: worthwhile. Pass parent={trace.id}."
    refusal = next((ruling.reason for ruling in trace.rulings[-1:] if not ruling.allowed), "")
    return f"Another try: not worthwhile. {one_line(refusal, 300)}".rstrip()


def _evidence(trace: Trace, part: Part) -> Iterator[str]:
    if part == "tests":
        for test in trace.tests:
            yield f"- {one_line(test.id, 1000)} ({test.origin}): {results_of(test)}"
            texts = {"Output": test.message, "Was": test.old_source, "Is now": test.new_source}
            yield from (f"  {label}:\n{_quoted(text)}" for label, text in texts.items() if text)
    elif part == "logs":
        logs = [(stage.name, stage.log) for stage in trace.stages] + [
            (run.name, run.log) for run in trace.runs
        ]
        yield from (f"{one_line(name)}:\n{_quoted(log)}" for name, log in logs if log)
    elif part == "attention":
        yield from map(_described, for_attention(trace))
    elif trace.generation:
        yield trace.generation.kept_diff


def _described(remark: Remark) -> str:
    line = f"- {one_line(f'{remark.place} {remark.message}', 400)}"
    return f"{line}\n{_quoted(bounded(remark.detail, _QUOTED_CHARACTERS))}" if remark.detail else line


def _quoted(text: str) -> str:
    return "\n".join(f"  | {line}" for line in printable(text).strip("\n").split("\n"))
