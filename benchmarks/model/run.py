"""What a model's tokens buy: generated tests, review and repair on small tasks.

    python -m benchmarks.model.run

It uses the model in PATCHWALL_MODEL_URL, or else starts SmolLM2-1.7B under llama.cpp. Traces are kept in
--out, so a second run goes on where the first one stopped.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path

from benchmarks.model.figures import report
from patchwall_core.files import write_atomically
from tests.support.llama import SMALL, llama_server
from tests.support.repos import make_diff, make_repo

TASKS = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text())
PARTS = ("wrong", "repair", "right")
# Short replies, single rounds and two lenses keep a CPU run within an hour.
CONFIG = """
toolchain = "python"
strength.mutants = 0
generate = {{ enabled = {generate}, rounds = 1, targets = 0, tests = 3, output_tokens = 150 }}
review = {{ enabled = {review}, lenses = ["correctness", "security"], output_tokens = 150 }}
repair.output_tokens = 240
"""


def make_project(folder: Path, task: dict[str, str], part: str, review: bool) -> Path:
    function = task["old"].split()[1].partition("(")[0]
    config = CONFIG.format(
        generate=json.dumps(part != "repair"), review=json.dumps(review and part == "wrong")
    )
    test = f"from task import {function}\n\n\ndef test_{function}():\n    assert {task['test']}\n"
    return make_repo(folder, {"task.py": task["old"], "test_task.py": test, "patchwall.toml": config})


def run_part(task: dict[str, str], part: str, variables: dict[str, str], review: bool) -> str:
    """The traces, one on each line."""
    with tempfile.TemporaryDirectory() as scratch:
        repo = make_project(Path(scratch, "repo"), task, part, review)
        if part == "repair":
            check = shlex.join(["python", "-c", f"from task import *; assert {task['check']}"])
            arguments, patch = ["solve", task["claim"], "--check", check], b""
        else:
            arguments, patch = (
                ["verify", "-", "--claim", task["claim"]],
                make_diff(repo, {"task.py": task[part]}),
            )
        done = subprocess.run(
            [sys.executable, "-m", "patchwall", *arguments, "--repo", str(repo), "--json"],
            input=patch,
            env={**os.environ, **variables},
            capture_output=True,
        )
    if done.returncode not in (0, 1):
        verdicts = [json.loads(line)["verdict"]["summary"] for line in done.stdout.splitlines()]
        sys.exit(f"{part}: exit status {done.returncode}. {' '.join(verdicts)} {done.stderr.decode()}")
    return done.stdout.decode()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path(".cache/benchmarks/model"))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--minutes", type=float, default=20, help="start nothing new after this long")
    parser.add_argument("--no-review", dest="review", action="store_false", help="ask no lens")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    wanted = {
        (part, name): options.out / f"{part}-{name}.jsonl" for part in options.parts for name in options.tasks
    }
    missing = [key for key, path in wanted.items() if not path.exists()]
    variables = {"PATCHWALL_HOME": str(options.out.resolve() / "home")}
    with ExitStack() as stack:
        if missing and not os.environ.get("PATCHWALL_MODEL_URL"):
            variables |= stack.enter_context(llama_server(SMALL, threads=options.threads)).env
            variables |= {"PATCHWALL_MODEL_TEMPERATURE": "0", "PATCHWALL_MODEL_SECONDS": "900"}
        deadline = time.monotonic() + options.minutes * 60
        for index, (part, name) in enumerate(missing):
            if time.monotonic() > deadline:
                print(f"{len(missing) - index} runs are left. Run this again to go on.", file=sys.stderr)
                break
            print(f"[{index + 1}/{len(missing)}] {part} {name}", file=sys.stderr, flush=True)
            write_atomically(
                wanted[part, name], run_part(TASKS[name], part, variables, options.review).encode()
            )
    print(report(options.out))


if __name__ == "__main__":
    main()
