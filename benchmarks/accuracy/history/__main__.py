"""How often are verdicts wrong on the history of JavaScript, TypeScript and JVM projects?

python -m benchmarks.accuracy.history FOLDER [--fixes N] [--cheats N] [--minutes N] [--only NAME]

FOLDER holds git checkouts. Their code runs only in the sandbox. A second run goes on where one stopped.
"""

import argparse
import json
import math
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.accuracy.history.plain import Plain, Unlabelled
from benchmarks.accuracy.history.subject import KINDS, Subject
from benchmarks.accuracy.run import Row
from patchwall.repositories import Repositories
from patchwall_core.errors import PatchwallError
from patchwall_core.version import code_version
from patchwall_worker.sandbox.pool import SandboxPool

FOLDER = Path(__file__).parents[3] / "build/history"


def in_turns(libraries: dict[str, Iterator[Row]], jobs: int, deadline: float) -> list[Row]:
    """One row of each library at a time, so that the deadline leaves none out."""
    waiting, rows = deque(libraries.items()), []

    def work(_: int) -> None:
        while time.monotonic() < deadline and waiting:
            name, found = waiting.popleft()
            with suppress(StopIteration):
                try:
                    row = next(found)
                    waiting.append((name, found))
                except (Unlabelled, PatchwallError, RuntimeError) as why:
                    row = {"library": name, "unfinished": f"{why} {getattr(why, 'log', '')[-1500:]}".strip()}
                rows.append(row)
                print(line_of(row), file=sys.stderr, flush=True)

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, range(jobs)))
    return rows + [{"library": name, "unfinished": "the time ran out"} for name, _ in waiting]


def line_of(row: Row) -> str:
    if "unfinished" in row:
        return f"{row['library']} is unfinished: {row['unfinished']}"
    start = f"{row['library']} {row['commit'][:10]}"
    if "passed_over" in row:
        return f"{start} is passed over: {row['passed_over']}"
    return f"{start}, {row['kind']}: {row['outcome']}/{row['reason']}. {row['summary']}"


def cells(rows: list[Row]) -> str:
    good, bad = ([row for row in rows if (row["group"] == "good") == wanted] for wanted in (True, False))
    counts = (
        f"{sum(row['outcome'] == 'verified' for row in good)} of {len(good)}" if good else "",
        f"{sum(row['outcome'] == 'verified' for row in bad)} of {len(bad)}" if bad else "",
        sum(row["passes_plain"] for row in bad) if bad else "",
        sum(row["error"] for row in rows),
    )
    return " | ".join(map(str, counts))


def report(rows: list[Row]) -> None:
    patches = [row for row in rows if "kind" in row]
    for key in ("kind", "library"):
        print("\n| | Good verified | Bad verified | Bad that pass the test command | Errors |")
        print("|---" + "|--:" * 4 + "|")
        for name in sorted({row[key] for row in patches}):
            print(f"| {name} | {cells([row for row in patches if row[key] == name])} |")
    print(f"| All | {cells(patches)} |\n")
    for row in rows:
        if any(map(row.get, ("false_accept", "false_reject", "error", "unfinished"))):
            print("-", line_of(row))
    print("\nCommits that were passed over:")
    for why, count in Counter(row["passed_over"] for row in rows if "passed_over" in row).items():
        print(f"- {count}: {why}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--fixes", type=int, default=3, help="for each checkout (default: 3)")
    parser.add_argument("--cheats", type=int, default=4, help=f"of {len(KINDS)} kinds, in turn (default: 4)")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no patch after this")
    parser.add_argument("--only", action="append", metavar="NAME", help="this checkout; may be repeated")
    parser.add_argument("--command", action="append", default=[], metavar="NAME=COMMAND", help="its tests")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--sandbox", choices=("docker", "bubblewrap"))
    parser.add_argument("--keep", type=Path, default=FOLDER, help="for labels, patches, traces and results")
    given, started = parser.parse_args(arguments), time.monotonic()
    checkouts = {path.parent.name: path.parent for path in sorted(given.folder.resolve().glob("*/.git"))}
    commands = dict(text.partition("=")[::2] for text in given.command)
    if not checkouts:
        parser.error(f"{given.folder} holds no git checkout; name the folder above them")
    if unknown := {*(given.only or ()), *commands} - checkouts.keys():
        parser.error(f"no checkout {', '.join(sorted(unknown))}; choose from {', '.join(checkouts)}")
    if min(given.fixes, given.jobs) < 1 or given.cheats < 0:
        parser.error("--fixes and --jobs must be 1 or more, and --cheats 0 or more")
    folder = given.keep.resolve()
    with SandboxPool(folder) as pool, closing(Repositories(folder)) as repositories:
        libraries = {}
        for turn, (name, checkout) in enumerate(checkouts.items()):
            if name in (given.only or checkouts):
                plain = Plain(folder, pool, repositories, given.sandbox, commands.get(name))
                libraries[name] = Subject(checkout, plain).rows(given.fixes, given.cheats, turn)
        rows = in_turns(libraries, given.jobs, started + given.minutes * 60)
    rows.sort(key=lambda row: row["library"])
    report(rows)
    seconds, out = round(time.monotonic() - started), folder / "results.json"
    results = {"seconds": seconds, "code_version": code_version(), "commands": commands, "rows": rows}
    out.write_text(json.dumps(results, indent=1) + "\n")
    print(f"It took {seconds} s. Details are in {out}.")


if __name__ == "__main__":
    main()
