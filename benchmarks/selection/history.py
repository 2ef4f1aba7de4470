"""What the last commits of a checkout cost."""

import statistics
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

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
