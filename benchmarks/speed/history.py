"""What does a warm verdict on a real fix cost, beside the project's own test command?

python -m benchmarks.speed.history CHECKOUT [--fixes N]

The fixes are those of benchmarks.accuracy.history, whose labels and environments are shared.
"""

import argparse
import re
import secrets
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from stat import S_ISREG

from benchmarks.accuracy.history.__main__ import FOLDER
from benchmarks.accuracy.history.commits import Fix, is_code
from benchmarks.accuracy.history.plain import Bench, Plain, Unlabelled
from benchmarks.speed.results import Results, Row
from patchwall.repositories import Repositories
from patchwall.service.embedded import Embedded
from patchwall_core.diff import unified
from patchwall_core.errors import PatchwallError
from patchwall_core.logging import configure_logging
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.pool import SandboxPool

MOST_RATIO = 1.5
_DEPENDENCY = re.compile(r"node_modules/(\.pnpm/|[^.])|/\.m2/|/modules-2/|\.pom$")


def variant(fix: Fix) -> Tree:
    """The fix with a new comment in each file, so that nothing kept of an earlier patch serves it."""
    comment = f"// Variant {secrets.token_hex(4)}.\n".encode()
    paths = [path for path in fix.changed if is_code(path) and path in fix.fixed]
    return fix.fixed.with_files({path: fix.fixed.read(path) + comment for path in paths})


def verify(embedded: Embedded, fix: Fix, tree: Tree, backend: str | None) -> tuple[float, Trace]:
    quick = {name: {"enabled": False} for name in ("strength", "review", "model")}
    overrides = quick | ({"sandbox": {"backend": backend}} if backend else {})
    patch = unified(fix.base, tree)
    submission = Submission(patch=patch, repo=str(fix.checkout), base=fix.parent, overrides=overrides)
    started = time.monotonic()
    (trace,) = embedded.verify([submission], fresh=True)
    if embedded.interrupted:
        raise KeyboardInterrupt
    return time.monotonic() - started, trace


def profile(trace: Trace, seconds: float) -> str:
    parts = [(stage.name, stage.seconds) for stage in trace.stages if stage.name in ("intake", "build")]
    parts += [(run.name, run.seconds) for run in trace.runs if not run.cached]
    parts.append(("the rest", seconds - sum(spent for _, spent in parts)))
    return ", ".join(f"{name} {spent:.2f}" for name, spent in parts)


def own_run(bench: Bench, tree: Tree, kept: str) -> tuple[float, float, str]:
    """Seconds of the reset and of the command, as for one who has built the base and applies the patch."""
    for note in ("", ", with the build that it needs first"):
        started = time.monotonic()
        bench.sandbox.reset(tree, start_from=kept)
        reset = time.monotonic()
        if note:
            bench.build(tree)
        bench.prepare(tree)
        if (outcome := bench.test()).ok:
            return reset - started, time.monotonic() - reset, bench.command + note
    raise Unlabelled(f"`{bench.command}` is red on the fix: {outcome.output[-1500:]}")


def measure(plain: Plain, embedded: Embedded, fix: Fix) -> Iterator[Row]:
    tree, kept = variant(fix), f"own-{fix.base.id}"
    verify(embedded, fix, variant(fix), plain.backend)
    with plain.bench(fix) as bench:
        bench.sandbox.reset(fix.base)
        bench.build(fix.base)
        bench.sandbox.keep(kept)
        build = plain.pool.builds.get(bench.sandbox._key(kept))
        # One run on each side of the verdict, so that a drift in the machine's speed cancels.
        _, before, command = own_run(bench, tree, kept)
        seconds, trace = verify(embedded, fix, tree, plain.backend)
        reset, after, _ = own_run(bench, tree, kept)
    own, verdict = (before + after) / 2, f"{trace.verdict.outcome}/{trace.verdict.reason}"
    yield Row("Own test command", own, "s", note=f"{command}: {before:.2f} and {after:.2f}")
    yield Row("Patchwall", seconds, "s", note=f"{verdict}: {profile(trace, seconds)}")
    # Any other verdict may have skipped runs, and would flatter the ratio.
    if trace.verdict.outcome == "verified":
        yield Row("Ratio", seconds / own, "times")
    yield Row("Reset", reset * 1000, "ms")
    if not build:
        yield Row("Kept build", None, "", note="it could not be kept")
        return
    sizes = {path: size for path, (mode, _, _, size) in build.products.items() if S_ISREG(mode)}
    copied = {path: size for path, size in sizes.items() if _DEPENDENCY.search(path)}
    yield Row("Kept build", sum(sizes.values()) / 1000, "kB", note=f"{len(sizes):,} files")
    largest = max(copied, key=copied.__getitem__, default="")
    yield Row("Dependencies in it", sum(copied.values()) / 1000, "kB", at_most=0, note=largest)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path, metavar="CHECKOUT")
    parser.add_argument("--fixes", type=int, default=3, help="default: 3")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no fix after this")
    parser.add_argument("--command", help="the project's test command, if it is not the usual one")
    parser.add_argument("--sandbox", choices=("docker", "bubblewrap"))
    parser.add_argument("--keep", type=Path, default=FOLDER, help="for labels, environments and results")
    given = parser.parse_args(arguments)
    checkout, folder = given.checkout.resolve(), given.keep.resolve()
    if not (checkout / ".git").exists():
        parser.error(f"{checkout} is no git checkout")
    if given.fixes < 1:
        parser.error("--fixes must be 1 or more")
    folder.mkdir(parents=True, exist_ok=True)
    results, ratios = Results(folder / f"speed-{checkout.name}.json"), []
    deadline = time.monotonic() + given.minutes * 60
    with (
        SandboxPool(folder) as pool,
        closing(Repositories(folder)) as repositories,
        Embedded(Settings(home=folder)) as embedded,
    ):
        plain = Plain(folder, pool, repositories, given.sandbox, given.command)
        try:
            for fix in (fix for fix, why_not in plain.sift(checkout, given.fixes) if not why_not):
                for row in measure(plain, embedded, fix):
                    results.add(fix.commit[:10], row)
                    ratios += [row.value] if row.measure == "Ratio" else []
                if time.monotonic() > deadline:
                    break
        except (Unlabelled, PatchwallError) as why:
            sys.exit(f"{checkout.name} cannot be measured: {why}")
    if not ratios:
        sys.exit("No fix was verified, so there is no ratio.")
    median = statistics.median(ratios)
    results.add(checkout.name, Row("Median ratio", median, "times", MOST_RATIO, note=f"of {len(ratios)}"))


if __name__ == "__main__":
    configure_logging("error")
    main()
