"""What does selection save, and what does it miss?

python -m benchmarks.selection [modules] [shards] [maps] [history] [breaks] [--checkouts FOLDER]

The last two need a folder of git checkouts, and share the minutes that the others leave.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.selection import history, made_up, misses
from benchmarks.selection.planting import KINDS
from benchmarks.selection.verifier import Verifier
from benchmarks.speed.results import Results, Row
from patchwall.service.embedded import Embedded
from patchwall_core.logging import configure_logging
from patchwall_core.settings import Settings
from patchwall_worker.sandbox.pool import SandboxPool

PARTS = ("modules", "shards", "maps", "history", "breaks")


def measure(given: argparse.Namespace, verifier: Verifier, folder: Path) -> Iterator[tuple[str, Row]]:
    parts, end = given.parts or PARTS, time.monotonic() + given.minutes * 60
    if "modules" in parts:
        yield from (("40 modules", row) for row in made_up.independent_modules(verifier, folder / "modules"))
    if "shards" in parts:
        yield from (("Shards", row) for row in made_up.two_slots(verifier, folder / "shards"))
    if "maps" in parts:
        yield from (("Large maps", row) for row in made_up.large_maps(verifier, folder / "maps"))
    checkouts = (
        sorted(git.parent for git in given.checkouts.resolve().glob("*/.git")) if given.checkouts else []
    )
    steps = [part for part in PARTS[3:] if part in parts]
    steps += ["peer"] * (given.peers and "history" in parts)
    turns = [(step, checkout) for step in steps for checkout in checkouts]
    for done, (part, checkout) in enumerate(turns):
        if (now := time.monotonic()) > end:
            yield checkout.name, Row(part, None, "", note="No time was left.")
            continue
        deadline = now + (end - now) / (len(turns) - done)
        if part == "history":
            rows = history.history(verifier, checkout, given.commits, deadline, quick=not given.default_mode)
        elif part == "peer":
            rows = history.of_a_peer(verifier, checkout, given.commits, deadline)
        else:
            rows = misses.planted(
                verifier, checkout, given.breaks, deadline, given.seed, peers=given.peers, kinds=given.kinds
            )
        yield from ((checkout.name, row) for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="all by default")
    parser.add_argument("--checkouts", type=Path, metavar="FOLDER")
    parser.add_argument("--commits", type=int, default=20, help="of each checkout")
    parser.add_argument("--breaks", type=int, default=100, help="to be caught in each checkout")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="of breaks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=7, help="after which no further patch is started")
    parser.add_argument("--default-mode", action="store_true", help="the history with the strength stage")
    parser.add_argument("--peers", action="store_true", help="also pytest-testmon or `vitest --changed`")
    parser.add_argument("--sandbox", choices=("docker", "bubblewrap"))
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "selection.json"))
    given = parser.parse_args()
    if unknown := set(given.parts).difference(PARTS):
        parser.error(f"{unknown.pop()} is none of {', '.join(PARTS)}")
    if not given.checkouts and set(given.parts).intersection(PARTS[3:]):
        parser.error("history and breaks need --checkouts")
    results = Results(given.out)
    with tempfile.TemporaryDirectory(prefix="patchwall-selection-") as name:
        home = Path(name, "home")
        try:
            with Embedded(Settings(home=home)) as embedded:
                for scenario, row in measure(given, Verifier(embedded, home, given.sandbox), Path(name)):
                    results.add(scenario, row)
        finally:
            with SandboxPool(home) as pool:  # Docker's volumes would outlive the folder.
                pool.environments.evict(time.time())


if __name__ == "__main__":
    configure_logging("error")
    main()
