"""What `patchwall trial` shows of the commits that it judged."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from rich.table import Table
from rich.text import Text

from patchwall.cli.display import COLOURS, print_trace, terminal
from patchwall_core.summary import OUTCOMES, Portion, advice, figures, outcome_of
from patchwall_core.text import counted, one_line
from patchwall_core.trace import Trace


def suite_seconds(trace: Trace) -> float | None:
    """One build and run of each project's whole suite, on the base or else on the commit."""
    suite = trace.evidence.suite
    is_whole = suite and not (suite.unselected or suite.stopped_early)
    for name in () if trace.evidence.nearest_tests else ("baseline", "submitted")[: 1 + bool(is_whole)]:
        runs = {run.project: run for run in trace.runs if run.name == name}.values()
        if runs and all(run.status == "completed" and not run.cached for run in runs):
            return sum(run.seconds for run in runs)
    return None


def print_history(commits: int, traces: Iterable[Trace]) -> None:
    console, judged, shown = terminal(), list[Trace](), set[str]()
    table = Table(
        "Commit", "Verdict", "Reason", "Tests ran", "Seconds", "Own suite", box=None, pad_edge=False
    )
    for trace in traces:
        assert trace.verdict is not None
        outcome, summary, own = trace.verdict.outcome, trace.verdict.summary, suite_seconds(trace)
        # A fault of the set-up is the same for every commit, and is worth reading once.
        if outcome == "rejected" or (outcome == "error" and summary not in shown):
            print_trace(console, trace)
            shown.add(summary)
        if not trace.repair:
            judged.append(trace)
            ran, seconds = figures(trace)[:2]
            cells = (ran, "earlier" if trace.answered_from else seconds, "-" if own is None else f"{own:.1f}")
            table.add_row(
                Text(one_line(trace.name)), Text(outcome, COLOURS[outcome]), trace.verdict.reason, *cells
            )
    if judged:
        console.print(table, "")
    for line in _conclusions(commits, judged):
        console.print(Text(line), soft_wrap=True)


def _conclusions(commits: int, traces: Sequence[Trace]) -> Iterator[str]:
    outcomes = Counter(map(outcome_of, traces))
    ran = len(traces) - outcomes["error"] - outcomes["cancelled"]
    counts = [f"{outcomes[outcome]:,} {outcome}" for outcome in OUTCOMES if outcomes[outcome]]
    counts += [f"{commits - len(traces):,} refused"] * (commits > len(traces))
    yield f"{Portion(ran, commits).of('commit')} ran: {', '.join(counts)}."
    timed = [(t.spent.seconds, own) for t in traces if not t.answered_from and (own := suite_seconds(t))]
    if timed:
        ours, theirs = (median(column) for column in zip(*timed, strict=True))
        yield f"The median commit took {ours:.1f} s, and one build and run of its own suite {theirs:.1f} s."
    steps: dict[tuple[str, str], list[str]] = {}
    for trace in traces:
        if trace.verdict and not trace.passes_gate:
            steps.setdefault((trace.verdict.reason, advice(trace)), []).append(trace.id)
    for (reason, step), ids in steps.items():
        yield f"Next, for {reason} ({counted(len(ids), 'commit')}): {one_line(step, 600)}"
        yield f"  patchwall show {ids[-1]}"
