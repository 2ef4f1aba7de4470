"""Runs `patchwall verify` as a user does, and checks each verdict."""

import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.projects import Patch, Repository
from patchwall_core.trace import Trace

COMMAND = Path(sys.executable).with_name("patchwall")


@dataclass(frozen=True)
class Batch:
    seconds: float
    """Of the whole command, with its start and its containers' start and removal."""
    jobs: int
    traces: list[Trace]
    peak_mb: float

    @property
    def per_patch(self) -> float:
        """How long each patch holds one of the slots."""
        return self.seconds * min(self.jobs, len(self.traces)) / len(self.traces)

    def per_further_patch(self, small: "Batch") -> float:
        """The same once sandboxes run: a small batch pays for the start too, so the difference does not."""
        return (self.seconds - small.seconds) * self.jobs / (len(self.traces) - len(small.traces))

    @property
    def steps(self) -> str:
        splits = [_split(trace) for trace in self.traces]
        medians = {name: statistics.median(split[name] for split in splits) for name in splits[-1]}
        return "median ms: " + ", ".join(f"{name} {ms:,}" for name, ms in _whole(medians).items() if ms)


def _whole(figures: Mapping[str, float]) -> dict[str, int]:
    return {name: round(figure) for name, figure in figures.items()}


def _split(trace: Trace) -> Counter[str]:
    split: Counter[str] = Counter()
    stages = {stage.name: round(stage.seconds * 1000) for stage in trace.stages}
    split.update(intake=stages["intake"], build=stages["build"])
    for run in trace.runs:
        split["reruns" if run.name.endswith("rerun") else run.name] += round(run.seconds * 1000)
    split["rest of verify"] = sum(stages.values()) - split.total()
    return split


class Patchwall:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.variables = {**os.environ, "PATCHWALL_HOME": str(home)}

    def verify(self, repository: Repository, patches: Sequence[Patch], jobs: int = 2) -> Batch:
        options = ["--quick", "--no-model", "--sandbox", "docker", "--json", "--jobs", str(jobs)]
        argv = [COMMAND, "verify", *(patch.path for patch in patches), "--repo", repository.path, *options]
        output, peaks, started = repository.path.with_name("traces.jsonl"), [0.0], time.monotonic()
        with output.open("wb") as file, subprocess.Popen(argv, env=self.variables, stdout=file) as process:
            threading.Thread(target=_follow_memory, args=(process, peaks), daemon=True).start()
        seconds = time.monotonic() - started
        traces = [Trace.model_validate_json(line) for line in output.read_bytes().splitlines()]
        if len(traces) != len(patches):
            raise RuntimeError(f"{len(traces)} traces for {len(patches)} patches, exit {process.returncode}")
        for patch, trace in zip(patches, traces, strict=True):
            _check(patch, trace)
        return Batch(seconds, jobs, traces, max(peaks))

    def remove_environments(self) -> None:
        """They are Docker volumes, which would outlive the home."""
        if self.home.exists():
            subprocess.run([COMMAND, "prune", "--all"], env=self.variables, stdout=subprocess.DEVNULL)


def _check(patch: Patch, trace: Trace) -> None:
    verdict = trace.verdict
    if not verdict or (verdict.outcome, verdict.reason) != patch.verdict:
        raise RuntimeError(f"{patch.path.name} should be {patch.verdict}, and is: {verdict}")
    if trace.answered_from or not trace.sandbox or trace.sandbox.backend != "docker":
        raise RuntimeError(f"{patch.path.name} did not run in Docker")


def _follow_memory(process: "subprocess.Popen[bytes]", peaks: list[float]) -> None:
    """The peak that `wait` reports would include this process's own, which a child inherits."""
    with suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peaks.append(int(found[1]) / 1024)
            time.sleep(0.05)
