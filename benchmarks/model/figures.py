"""Reads the benchmark's figures off its traces."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from patchwall_core.trace import Trace

Row = tuple[str, str, int | None]


def report(folder: Path) -> str:
    def chains(part: str) -> list[list[Trace]]:
        files = sorted(folder.glob(f"{part}-*.jsonl"))
        return [
            [Trace.model_validate_json(line) for line in path.read_bytes().splitlines()] for path in files
        ]

    wrong, right = ([chain[0] for chain in chains(part)] for part in ("wrong", "right"))
    rows = [*_tests("Wrong", wrong), *_tests("Right", right), *_review(wrong), *_repair(chains("repair"))]
    lines = [
        f"| {what} | {result} | {'' if spent is None else f'{spent:,}'} |" for what, result, spent in rows
    ]
    return "\n".join(["| Measure | Result | Tokens |", "|---|--:|--:|", *lines])


def _tokens(traces: Iterable[Trace], purpose: str, label: str = "") -> int:
    calls = (call for trace in traces for call in trace.calls)
    return sum(call.charged for call in calls if call.purpose == purpose and call.label.startswith(label))


def _ending(traces: list[Trace], reason: str) -> str:
    return f"{sum(bool(t.verdict and t.verdict.reason == reason) for t in traces)} of {len(traces)}"


def _tests(kind: str, traces: list[Trace]) -> Iterator[Row]:
    if traces:
        doubted = _ending(traces, "suspected_regression")
        yield f"{kind} patches that the model put in doubt", doubted, _tokens(traces, "generate")
        yield f"{kind} patches that a generated test verified", _ending(traces, "fail_to_pass"), None


def _review(traces: list[Trace]) -> Iterator[Row]:
    if reviews := [trace.review for trace in traces if trace.review]:
        anchored = [finding for review in reviews for finding in review.findings]
        made = len(anchored) + sum(len(review.rejected) + len(review.out_of_scope) for review in reviews)
        lenses = [lens.status == "ok" for review in reviews for lens in review.lenses]
        yield "Lens replies that parsed", f"{sum(lenses)} of {len(lenses)}", _tokens(traces, "review")
        yield "Findings made", str(made), None
        yield "Findings anchored", str(len(anchored)), None
        yield "Findings escalated", str(sum(finding.status != "candidate" for finding in anchored)), None


def _repair(chains: list[list[Trace]]) -> Iterator[Row]:
    if chains:
        # A one-shot run makes the same call as a first round, and none for the critic.
        firsts, every = [chain[0] for chain in chains], [trace for chain in chains for trace in chain]
        yield (
            "Tasks solved in one shot",
            _ending(firsts, "fail_to_pass"),
            _tokens(firsts, "repair", "generator"),
        )
        solved = _ending([chain[-1] for chain in chains], "fail_to_pass")
        yield "Tasks solved within three rounds", solved, _tokens(every, "repair")
