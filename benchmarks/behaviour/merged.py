"""How often the comparison of behaviour holds back a merged commit that is verified without it.

python -m benchmarks.behaviour.merged CHECKOUT... [--commits 5] [--out DIR]

It takes each checkout's latest commits that change both tests and other code, and no manifest or lock file.
"""

import argparse
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.behaviour.__main__ import SETTINGS, seconds_added
from benchmarks.first_day.__main__ import traces_of
from patchwall_core.judging.judge import judge
from patchwall_core.judging.observations import Observations
from patchwall_core.trace import Trace

_CODE = re.compile(r".*\.(py|[cm]?[jt]s)")
_TEST = re.compile(r"(^|[/._])(tests?|spec)[/._]")
_MANIFEST = re.compile(r"(^|/)(package\.json|pyproject\.toml|setup\.\w+|[^/]*lock(\.\w+)?)$")


def candidates(checkout: Path) -> Iterator[str]:
    argv = ["git", "-C", str(checkout), "log", "--first-parent", "-300", "--name-only", "--format=%x00%H"]
    for entry in subprocess.check_output(argv, text=True).split("\0")[1:]:
        commit, *paths = filter(None, entry.split("\n"))
        kinds = {bool(_TEST.search(path)) for path in paths if _CODE.fullmatch(path)}
        if len(kinds) == 2 and not any(map(_MANIFEST.search, paths)):
            yield commit


def is_verified_without(trace: Trace) -> bool:
    return judge(replace(Observations.of(trace), behaviour=None)).outcome == "verified"


def suite_seconds(trace: Trace) -> float:
    """The longest run, since one with tests left out is no run of the suite."""
    return max(run.seconds for run in trace.runs if run.name in ("baseline", "submitted", "guard"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path(".cache/benchmarks/merged"))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    traces = list[Trace]()
    for checkout in given.checkouts:
        for commit in reversed(list(candidates(checkout))[: given.commits]):
            arguments = ["trial", "--last", "1", "--repo", str(checkout), "--base", commit]
            results = given.out / f"{checkout.name}-{commit[:10]}.jsonl"
            traces += (own := traces_of(arguments, results, 10, config=SETTINGS["patchwall.toml"]))
            for verdict in (trace.verdict for trace in own if trace.verdict):
                print(results.stem, verdict.reason, verdict.summary * (verdict.reason == "untested_change"))
    before = [trace for trace in traces if trace.verdict and is_verified_without(trace)]
    held = [trace for trace in before if trace.verdict and trace.verdict.outcome != "verified"]
    print(f"Of {len(traces)} commits, {len(before)} are verified without it, and it holds {len(held)} back.")
    if compared := [trace for trace in traces if trace.behaviour]:
        added = list(map(seconds_added, compared))
        shares = [own / max(3, suite_seconds(t) / 2) for own, t in zip(added, compared, strict=True)]
        print(
            f"In {len(compared)} commits it added {statistics.median(added):.1f} s at the median and "
            f"{max(added):.1f} s at most. The median is {statistics.median(shares):.2f} of its allowance."
        )


if __name__ == "__main__":
    main()
