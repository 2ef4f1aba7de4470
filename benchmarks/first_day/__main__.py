"""Runs `patchwall trial` on each checkout in a folder, with no configuration and no model.

python -m benchmarks.first_day FOLDER [--last 5] [--out DIR] [--minutes 60]

No checkout is dropped for failing. Each leaves NAME.jsonl with its traces, and NAME.log.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from patchwall_core.trace import Trace

ENOUGH = 0.9
"""The share of its suite that a repository must run."""
Row = dict[str, Any]


def trial(checkout: Path, last: int, out: Path, minutes: float) -> tuple[list[Trace], float]:
    no_keys, results = out / "empty.toml", out / f"{checkout.name}.jsonl"
    no_keys.write_text("")
    flags = ["--last", str(last), "--repo", str(checkout), "--config", str(no_keys), "--no-model", "--fresh"]
    started = time.monotonic()
    with results.open("wb") as traces, (out / f"{checkout.name}.log").open("wb") as log:
        argv = [sys.executable, "-m", "patchwall", "trial", *flags, "--json"]
        process = subprocess.Popen(argv, stdout=traces, stderr=log)
        try:
            process.wait(minutes * 60)
        except subprocess.TimeoutExpired:
            process.terminate()  # It cancels what is open, and removes its sandboxes.
            process.wait()
    return list(map(Trace.model_validate_json, results.read_bytes().splitlines())), time.monotonic() - started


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


def row_of(name: str, commits: int, traces: list[Trace], seconds: float) -> Row:
    verdicts = [(trace.name, trace.verdict) for trace in traces if trace.verdict]
    outcomes = Counter(verdict.outcome for _, verdict in verdicts)
    suites = [suite for trace in traces if (suite := trace.evidence.suite) and not suite.stopped_early]
    # A suite that mostly fails has not run in any useful sense.
    shares = [suite.ran / suite.total * (suite.passed > suite.failed) for suite in suites if suite.total]
    unjudged = commits - sum(outcomes[outcome] for outcome in ("verified", "unproven", "rejected"))
    return {
        "name": name,
        "commits": commits,
        "outcomes": dict(outcomes),
        "unjudged": unjudged,
        "least_share_ran": round(min(shares, default=0), 3),
        "runs": not unjudged and min(shares, default=0) >= ENOUGH,
        "fell_back": any(note.kind == "ci_failed" for trace in traces for note in trace.attention),
        "seconds": round(seconds, 1),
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
    given = parser.parse_args()
    if not (checkouts := sorted(path.parent for path in given.folder.glob("*/.git"))):
        parser.error(f"{given.folder} holds no checkout. Clone each repository into a folder of it.")
    given.out.mkdir(parents=True, exist_ok=True)
    rows = []
    for checkout in checkouts:
        traces, seconds = trial(checkout, given.last, given.out, given.minutes)
        rows.append(row_of(checkout.name, commits_in(checkout, given.last), traces, seconds))
        if len(traces) < rows[-1]["commits"]:
            rows[-1]["to_read"] += (given.out / f"{checkout.name}.log").read_text().splitlines()[-3:]
        print(json.dumps(rows[-1]), flush=True)
    running, commits, unjudged = (sum(row[key] for row in rows) for key in ("runs", "commits", "unjudged"))
    rejected = sum(row["outcomes"].get("rejected", 0) for row in rows)
    print(f"{running} of {len(rows)} repositories ran {ENOUGH:.0%} of their suite on every commit.")
    print(f"Of {commits} commits, {rejected} were rejected and {unjudged} got no verdict.")


if __name__ == "__main__":
    main()
