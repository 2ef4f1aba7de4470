"""Plants breaks in a checkout, and asks whether the tests that selection chooses see them.

It takes the first choice. A real run can only widen that, so this test is harder.
After `history`, the map has followed commits.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from pathlib import Path

from benchmarks.selection.catching import HANG_FACTOR, Tally
from benchmarks.selection.peers import Peer, peer_for
from benchmarks.selection.planting import KINDS, Break, breaks, with_breaks
from benchmarks.selection.verifier import Verifier
from benchmarks.speed.results import Row
from patchwall_worker.observing.baseline import baseline_run, with_map
from patchwall_worker.observing.selection.choice import WholeSuite
from patchwall_worker.observing.selection.running import Known

HANG_MARGIN_SECONDS = 5
ASKED_OF_A_PEER = 20
"""A peer takes far longer over a break, so it gets only the first that fail a test."""


def planted(
    verifier: Verifier,
    checkout: Path,
    count: int,
    deadline: float,
    seed: int,
    *,
    peers: bool = False,
    kinds: Collection[str] = KINDS,
) -> Iterator[Row]:
    with verifier.bench(verifier.warm(checkout, "HEAD")) as bench:
        try:
            known = Known(bench.context.base, with_map(bench, baseline_run(bench)))
            tally = Tally(bench, known)
            for each in breaks(known.tree, seed, kinds):
                if len(tally.failing) >= count or time.monotonic() > deadline:
                    break
                tally.add(each)
            tally.settle()
        except WholeSuite as whole:
            yield Row("Noticed, with tests left out", None, "breaks", note=whole.why)
            return
    rest = f"{tally.whole} more call for the whole suite, {tally.unbuilt} do not build"
    note = f"{_by_kind(tally.failing)}; {rest}, and no test fails for {tally.unnoticed}"
    yield Row("Noticed, with tests left out", len(tally.failing), "breaks", note=note)
    yield Row("Of those, by a crash or a hang", tally.ended, "breaks")
    yield Row("Missed by selection", len(tally.missed), "breaks", 0, note=", ".join(tally.missed))
    yield Row(
        "Failed by chance, and then ignored", len(tally.varying), "tests", note=", ".join(tally.varying)
    )
    yield Row("The map has followed", known.run.carried, "commits")
    with peer_for(verifier, checkout, "HEAD", known.tree) if peers else nullcontext() as peer:
        if peer:
            yield _missed_by(peer, known, tally.failing[:ASKED_OF_A_PEER])


def _missed_by(peer: Peer, known: Known, asked: list[Break]) -> Row:
    seconds = HANG_FACTOR * known.run.seconds + HANG_MARGIN_SECONDS
    missed = [each for each in asked if not peer.notices(with_breaks(known.tree, [each]), seconds)]
    places = ", ".join(f"{each.place} ({each.kind})" for each in missed)
    return Row(f"Missed by {peer.name}", len(missed), "breaks", note=f"of {_by_kind(asked)}. {places}")


def _by_kind(counted: Collection[Break]) -> str:
    counts = Counter(each.kind for each in counted)
    return ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items())) or "none"
