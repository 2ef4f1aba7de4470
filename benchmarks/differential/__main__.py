"""Compares Patchwall's verdicts with a plain install and test run, on generated projects and patches.

python -m benchmarks.differential --pairs 500

It exits 1 if the two disagree on a pair, or if the generator made a project or an honest patch that is red.
The plain runs use this host, with no sandbox.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.differential import generate
from benchmarks.differential.agreement import Comparison, compare
from benchmarks.differential.report import report
from benchmarks.differential.subject import Subject
from patchwall_core.logging import configure_logging


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=int, default=500, help="default: 500")
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    parser.add_argument(
        "--only", type=int, nargs="+", metavar="K", help="run just the pairs of these numbers"
    )
    sizes = range(1, generate.PATCHES + 1)
    parser.add_argument("--per-project", type=int, choices=sizes, default=sizes[-1], help="patches for each")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave projects, patches and logs there")
    parser.add_argument("--command", help="another release's `patchwall`, to test in place of this one")
    parser.add_argument("--sandbox", choices=["docker", "bubblewrap"])
    parser.add_argument("--jobs", type=int, default=3, help="patches at once (default: 3)")
    options = parser.parse_args()
    if min(options.pairs, options.jobs) < 1 or min(options.only or [0]) < 0:
        parser.error("--pairs and --jobs start at 1, and --only at 0")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    return options


def _save(c: Comparison, folder: Path) -> None:
    (folder / f"{c.pair.number}.json").write_text(json.dumps(c.trace, indent=1))
    (folder / f"{c.pair.number}.log").write_text(f"{c.pair}\n{c.patched.result}\n{c.patched.log}")


def main() -> int:
    options, started = _options(), time.monotonic()
    for name in list(os.environ):
        if name.startswith("PATCHWALL_") or name == "PYTHONDONTWRITEBYTECODE":
            del os.environ[name]
    os.environ["PATCHWALL_DEPLOYMENT"] = f"differential-{os.getpid()}"  # so that we prune only what is ours
    configure_logging("warning")
    chosen = [generate.pair(options.seed, number) for number in sorted(set(options.only or ()))]
    pairs = chosen or generate.pairs(options.seed, options.pairs, options.per_project)
    comparisons = []
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        subject = Subject(folder.resolve(), options.jobs, options.sandbox, options.command)
        stack.callback(subject.run, "prune", "--all")  # Docker's volumes would outlive the folder
        for c in stack.enter_context(closing(compare(pairs, subject))):
            comparisons.append(c)
            _save(c, folder)
            print(f"{c.pair.number}: {c.disagreement or c.reason}", file=sys.stderr)
    print(report(comparisons))
    print(f"\nSeed {options.seed}, {time.monotonic() - started:.0f} s")
    return int(any(c.disagreement or c.flaw for c in comparisons))


if __name__ == "__main__":
    sys.exit(main())
