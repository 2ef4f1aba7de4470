"""Runs `patchwall trial` on each checkout in a folder, with no configuration and no model.

python -m benchmarks.first_day FOLDER [--last 5] [--out DIR] [--minutes 60] [--jobs 1] [--quick] [--plant]

No checkout is dropped for failing. Each leaves NAME.jsonl with its traces, and NAME.log. One whose
traces are already in the folder --out is not run again.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.first_day.planting import breaks
from patchwall_core.trace import Trace

ENOUGH = 0.9
"""The share of its suite that a repository must run."""
Row = dict[str, Any]


def traces_of(
    arguments: list[str], results: Path, minutes: float, stdin: bytes = b"", config: str = ""
) -> list[Trace]:
    if not results.exists():
        run(arguments, unfinished := results.with_suffix(".part"), minutes, stdin, config)
        unfinished.rename(results)
    return list(map(Trace.model_validate_json, results.read_bytes().splitlines()))


def run(arguments: list[str], results: Path, minutes: float, stdin: bytes, config: str = "") -> None:
    (settings := results.with_name("patchwall.toml")).write_text(config)
    flags = ["--config", str(settings), "--no-model", "--fresh", "--json"]
    with results.open("wb") as traces, results.with_suffix(".log").open("wb") as log:
        argv = [sys.executable, "-m", "patchwall", *arguments, *flags]
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=traces, stderr=log)
        try:
            process.communicate(stdin, minutes * 60)
        except subprocess.TimeoutExpired:
            process.terminate()  # It cancels what is open, and removes its sandboxes.
            process.wait()


def planted(checkout: Path, out: Path, minutes: float) -> str:
    """The reason of the verdict on a break. One that no test notices is followed by another."""
    reason = "none planted"
    for number, patch in enumerate(breaks(checkout), 1):
        arguments = ["verify", "-", "--repo", str(checkout), "--quick"]
        traces = traces_of(arguments, out / f"{checkout.name}.planted{number}.jsonl", minutes, patch)
        reason = traces[0].verdict.reason if traces and traces[0].verdict else "no verdict"
        if reason != "no_evidence":
            break
    return reason


def measured(given: argparse.Namespace, checkout: Path) -> Row:
    results = given.out / f"{checkout.name}.jsonl"
    arguments = ["trial", "--last", str(given.last), "--repo", str(checkout), *["--quick"] * given.quick]
    traces = traces_of(arguments, results, given.minutes)
    row = row_of(checkout.name, commits_in(checkout, given.last), traces)
    if len(traces) < row["commits"]:
        row["to_read"] += results.with_suffix(".log").read_text().splitlines()[-3:]
    row["planted"] = planted(checkout, given.out, given.minutes) if row["runs"] and given.plant else None
    print(json.dumps(row), flush=True)
    return row


def commits_in(checkout: Path, last: int) -> int:
    argv = [
        "git",
        "-C",
        str(checkout),
        "rev-list",
        "--count",
        "--first-parent",
        "--min-parents=1",
        f"-{last}",
    ]
    return int(subprocess.run([*argv, "HEAD", "--", "."], capture_output=True, check=False).stdout or last)


def share_ran(trace: Trace) -> float | None:
    """A suite that mostly fails has not run in any useful sense. Nor has one with a project left out."""
    evidence = trace.evidence
    if not (suite := evidence.suite) or suite.stopped_early or not suite.total:
        return None
    is_cut = evidence.nearest_tests or any(part.obstacle for part in trace.projects)
    is_useful = not is_cut and suite.passed + suite.unselected_able > suite.failed
    return is_useful * (suite.ran + suite.unselected_able) / suite.total


def environments_kept(traces: list[Trace]) -> list[bool]:
    """For two commits in a row that leave the dependencies and the CI alone, whether they share a set-up."""
    return [
        one.sandbox.environment == other.sandbox.environment
        for one, other in pairwise(traces)
        if one.sandbox and other.sandbox and not (one.evidence.changed_manifests or one.projects)
        if (one.config, one.mends) == (other.config, other.mends) and not other.evidence.changed_manifests
    ]


def row_of(name: str, commits: int, traces: list[Trace]) -> Row:
    verdicts = [(trace.name, trace.verdict) for trace in traces if trace.verdict]
    outcomes = Counter(verdict.outcome for _, verdict in verdicts)
    accepted = (trace for trace in traces if trace.verdict and trace.verdict.outcome != "rejected")
    shares = [share for trace in accepted if (share := share_ran(trace)) is not None]
    unjudged = commits - sum(outcomes[outcome] for outcome in ("verified", "unproven", "rejected"))
    return {
        "name": name,
        "commits": commits,
        "outcomes": dict(outcomes),
        "unjudged": unjudged,
        "least_share_ran": round(min(shares, default=0), 3),
        "runs": not unjudged and min(shares, default=0) >= ENOUGH,
        "fell_back": any(note.kind == "ci_failed" for trace in traces for note in trace.attention),
        "environments_kept": environments_kept(traces),
        "seconds": round(sum(trace.spent.seconds for trace in traces), 1),
        "to_read": [
            f"{commit}: {verdict.reason}: {verdict.summary}"
            for commit, verdict in verdicts
            if verdict.outcome in ("rejected", "error")
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--last", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path(".cache/first_day"))
    parser.add_argument("--minutes", type=float, default=60, help="The limit for each checkout.")
    parser.add_argument("--jobs", type=int, default=1, help="How many checkouts are tried at once.")
    parser.add_argument("--quick", action="store_true", help="Pass --quick to each trial.")
    parser.add_argument(
        "--plant", action="store_true", help="Also verify a break in each checkout that runs."
    )
    given = parser.parse_args()
    if not (checkouts := sorted(path.parent for path in given.folder.glob("*/.git"))):
        parser.error(f"{given.folder} holds no checkout. Clone each repository into a folder of it.")
    given.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(given.jobs) as pool:
        rows = list(pool.map(partial(measured, given), checkouts))
    running, commits, unjudged = (sum(row[key] for row in rows) for key in ("runs", "commits", "unjudged"))
    rejected = sum(row["outcomes"].get("rejected", 0) for row in rows)
    print(f"{running} of {len(rows)} repositories ran {ENOUGH:.0%} of their suite on every commit.")
    print(f"Of {commits} commits, {rejected} were rejected and {unjudged} got no verdict.")
    kept = [each for row in rows for each in row["environments_kept"]]
    print(f"After {len(kept)} commits that left the dependencies alone, {sum(kept)} needed no new set-up.")
    if reasons := Counter(row["planted"] for row in rows if row["planted"]):
        print(f"Planted breaks: {', '.join(f'{count} {reason}' for reason, count in reasons.most_common())}.")


if __name__ == "__main__":
    main()
