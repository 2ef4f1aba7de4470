"""Verifies and ranks real agents' patches to SWE-bench tasks, with no model and no reference tests.

python -m benchmarks.agents TASKS PREDICTIONS CLONES [--only ID ...] [--out DIR] [--quick] [--whole-suite]

Each line of TASKS has `instance_id`, `repo`, `base_commit`, `problem_statement`, and `resolved`, which says
of each agent whether its patch is right. It may have an `environment`, as in patchwall.toml.
PREDICTIONS is in SWE-bench's format. CLONES holds OWNER__NAME.
A task whose results are in the folder --out is not run again.
"""

import argparse
import json
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any

from benchmarks.agents.figures import tables
from benchmarks.agents.narrowing import test_files

Row = dict[str, Any]


def rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def patchwall(*arguments: object) -> tuple[str, float]:
    started, argv = time.monotonic(), [sys.executable, "-m", "patchwall", *map(str, arguments), "--json"]
    printed = subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=False).stdout
    return printed, round(time.monotonic() - started, 1)


def measured(given: argparse.Namespace, task: Row, predictions: list[Row]) -> Row:
    clone, batch = given.clones.absolute() / task["repo"].replace("/", "__"), uuid.uuid4().hex
    config: Row = {"strength": {"mutants": 0}, "environment": task.get("environment", {})}
    if not given.whole_suite:
        patches = [each["model_patch"] for each in predictions]
        # The CI's linters read the whole repository, and the labels take no account of them.
        config |= {"ci": False, "test": {"args": test_files(clone, task["base_commit"], patches)}}
    shared = {"repo": str(clone), "base": task["base_commit"], "claim": task["problem_statement"]}
    shared |= {"config": config, "labels": {"task": task["instance_id"]}}
    entries = ({"name": p["model_name_or_path"], "patch": p["model_patch"], **shared} for p in predictions)
    (manifest := given.out / f"{task['instance_id']}.manifest").write_text(
        "\n".join(map(json.dumps, entries))
    )
    flags = ["--batch", batch, "--no-model", *["--quick"] * given.quick]
    traces, verifying = patchwall("verify", "--manifest", manifest, *flags)
    ranking, comparing = patchwall("compare", "--batch", batch) if given.ranks else ("", 0)
    return {
        "task": task["instance_id"],
        "right": task["resolved"],
        "traces": [json.loads(line) for line in traces.split("\n") if line],
        "ranked": json.loads(ranking)["tasks"][0]["ranked"] if ranking else [],
        "seconds": {"verify": verifying, "compare": comparing},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tasks", "predictions", "clones"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", metavar="ID", help="The ends of the tasks' ids.")
    parser.add_argument("--out", type=Path, default=Path(".cache/agents"))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--whole-suite", action="store_true", help="Not only the changed modules' tests.")
    parser.add_argument("--no-ranking", dest="ranks", action="store_false", help="Only the verdicts.")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    predictions, results = rows(given.predictions), []
    for task in rows(given.tasks):
        if given.only and not task["instance_id"].endswith(tuple(given.only)):
            continue
        if not (kept := given.out / f"{task['instance_id']}.json").exists():
            own = [each for each in predictions if each["instance_id"] == task["instance_id"]]
            kept.write_text(json.dumps(result := measured(given, task, own)))
            print(result["task"], result["seconds"], file=sys.stderr, flush=True)
        results.append(json.loads(kept.read_text()))
    print("\n".join(tables(results)))


if __name__ == "__main__":
    main()
