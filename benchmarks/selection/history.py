"""What the last commits of a checkout cost."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from benchmarks.selection.peers import peer_for
from benchmarks.selection.verifier import Verifier, git, outcome
from benchmarks.speed.results import Row
from patchwall_core.objects import ObjectStore
from patchwall_core.trace import Trace


def history(verifier: Verifier, checkout: Path, count: int, deadline: float, *, quick: bool) -> Iterator[Row]:
    """Each commit on its own parent, oldest first. Less its strength stage, the default mode is `--quick`."""
    commits = git(checkout, "rev-list", "--first-parent", f"-{count + 1}", "HEAD").decode().split()[::-1]
    warm = verifier.warm(checkout, commits[0])
    plain, sandbox, costs = verifier.plain_seconds(warm), warm.sandbox, []
    for parent, commit in pairwise(commits):
        patch = git(checkout, "diff", "--binary", parent, commit)
        seconds, trace = verifier.verify(checkout, parent, patch, quick=quick)
        if trace.sandbox != sandbox:  # It installed a new environment.
            seconds, sandbox = seconds - _seconds(trace, "build"), trace.sandbox
        checks = sum(run.seconds for run in trace.runs if run.name.startswith("check "))
        without_strength = seconds - _seconds(trace, "strength")
        costs.append([each / plain for each in (without_strength, without_strength - checks, seconds)])
        ran = (run for run in trace.runs if not run.cached)
        runs = ", ".join(f"{run.name} {sum(run.counts.values())} in {run.seconds:.1f} s" for run in ran)
        why = trace.selection.why if trace.selection else ""
        note = f"{costs[-1][2]:.2f} in all; {outcome(trace)}; {runs}. {why}"
        yield Row(commit[:10], costs[-1][0], "runs", note=note)
        if time.monotonic() > deadline:
            break
    kinds = [("--quick", 0.5), ("--quick, without the project's checks", None), ("The default mode", 2)]
    for (name, aim), ratios in zip(kinds[: 3 - quick], zip(*costs, strict=True), strict=False):
        yield _summary(name, ratios, aim, plain)


def of_a_peer(verifier: Verifier, checkout: Path, count: int, deadline: float) -> Iterator[Row]:
    """Its command alone, on the same commits, against a plain run of its own."""
    commits = git(checkout, "rev-list", "--first-parent", f"-{count + 1}", "HEAD").decode().split()[::-1]
    plain = verifier.plain_seconds(verifier.warm(checkout, commits[0]))
    with closing(ObjectStore(checkout / ".git")) as objects:
        trees = [
            objects.tree(git(checkout, "rev-parse", f"{each}^{{tree}}").decode().strip()) for each in commits
        ]
        with peer_for(verifier, checkout, commits[0], trees[0]) as peer:
            if not peer:
                return
            costs = []
            for commit, tree in zip(commits[1:], trees[1:], strict=True):
                costs.append(peer.step(tree) / plain)
                yield Row(f"{commit[:10]}, {peer.name}", costs[-1], "runs")
                if time.monotonic() > deadline:
                    break
            yield _summary(peer.name, costs, None, plain)


def _summary(name: str, ratios: Sequence[float], aim: float | None, plain: float) -> Row:
    spread = f"mean {statistics.mean(ratios):.2f}, worst {max(ratios):.2f}"
    return Row(
        name, statistics.median(ratios), "runs", aim, note=f"of {len(ratios)}; {spread}; plain {plain:.1f} s"
    )


def _seconds(trace: Trace, stage: str) -> float:
    return sum(each.seconds for each in trace.stages if each.name == stage)
