"""Real checkouts: what their commits cost, and which planted breaks selection misses."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.selection.planting import breaks
from benchmarks.selection.verifier import Verifier, git, outcome
from benchmarks.speed.results import Row


def history(verifier: Verifier, checkout: Path, count: int, deadline: float, *, quick: bool) -> Iterator[Row]:
    """Each commit on its own parent, oldest first."""
    commits = git(checkout, "rev-list", "--first-parent", f"-{count + 1}", "HEAD").decode().split()[::-1]
    plain, ratios = verifier.plain_seconds(checkout, commits[0]), []
    sandbox = verifier.warm(checkout, commits[0]).sandbox
    for parent, commit in pairwise(commits):
        patch = git(checkout, "diff", "--binary", parent, commit)
        seconds, trace = verifier.verify(checkout, parent, patch, quick=quick)
        if trace.sandbox != sandbox and (build := trace.stage("build")):
            seconds, sandbox = seconds - build.seconds, trace.sandbox  # It installed a new environment.
        ratios.append(seconds / plain)
        runs = ", ".join(f"{run.name} {sum(run.counts.values())}" for run in trace.runs if not run.cached)
        note = f"{outcome(trace)}; {runs}. {trace.selection.why if trace.selection else ''}"
        yield Row(commit[:10], ratios[-1], "runs", note=note)
        if time.monotonic() > deadline:
            break
    note = (
        f"of {len(ratios)}; mean {statistics.mean(ratios):.2f}, worst {max(ratios):.2f}; plain {plain:.1f} s"
    )
    yield Row("Median cost of a commit", statistics.median(ratios), "runs", 0.5 if quick else 2, note=note)


def planted(verifier: Verifier, checkout: Path, count: int, deadline: float, seed: int) -> Iterator[Row]:
    """A break that selection lets through is given to the whole suite, and is a miss if that rejects it."""
    caught, narrow, missed, tried = Counter[str](), 0, [], 0
    for kind, place, patch in breaks(checkout, seed):
        trace = verifier.verify(checkout, "HEAD", patch)[1]
        chosen, tried = trace.selection, tried + 1
        if chosen and chosen.ran < chosen.of and outcome(trace) != "rejected":
            trace = verifier.verify(checkout, "HEAD", patch, whole=True)[1]
            missed += [place] * (outcome(trace) == "rejected")
        if outcome(trace) == "rejected" and trace.verdict and trace.verdict.reason != "build_failed":
            caught[kind] += 1
            narrow += sum(run.name == "submitted" for run in trace.runs) > 1
        if caught.total() >= count or time.monotonic() > deadline:
            break
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(caught.items()))
    note = f"of {tried} tried: {kinds}; {narrow} were first seen in a selected run"
    yield Row("Breaks that the whole suite catches", caught.total(), "breaks", note=note)
    yield Row("Missed by selection", len(missed), "breaks", 0, note=", ".join(missed))
