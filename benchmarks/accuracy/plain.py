"""Plain pytest, the source of all ground truth. It runs the releases' code on the host."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy.releases import Files, Library, write

SECONDS = 600


@dataclass(frozen=True)
class Results:
    passed: frozenset[str]
    failed: frozenset[str]
    """Tests, and files that did not load."""
    callers: dict[str, list[str]]
    """By `path:line` of a function, the tests that call it. The empty id stands for an import."""


def run_pytest(python: Path, library: Library, files: Files, *, note_calls: bool = False) -> Results:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        tree, report = scratch / "tree", scratch / "results.json"
        write(files, tree)
        shutil.copy(Path(__file__).with_name("recorder.py"), scratch)
        variables = {
            "PATH": f"{python.parent}:{os.defpath}",
            "PYTHONPATH": f"{tree / 'src'}:{tree}:{scratch}",
            "PYTHONHASHSEED": "0",
            "RESULTS_FILE": str(report),
            "NOTE_CALLS": "1" if note_calls else "",
        }
        options = ["-p", "recorder", "--assert=plain", "--tb=no", "--continue-on-collection-errors"]
        argv = [python, "-m", "pytest", *options, *library.arguments]
        subprocess.run(argv, cwd=tree, env=variables, capture_output=True, timeout=SECONDS)
        found = json.loads(report.read_text()) if report.exists() else {"results": {}, "callers": {}}

    def having(outcome: str) -> frozenset[str]:
        return frozenset(test for test, result in found["results"].items() if result == outcome)

    return Results(having("passed"), having("failed"), found["callers"])
