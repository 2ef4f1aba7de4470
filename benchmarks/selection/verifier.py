"""Verifies a change to a repository, with or without selection, and times it."""

import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from patchwall.repositories import Repositories
from patchwall.service.embedded import Embedded
from patchwall.store.run_cache import RunCache
from patchwall_core.diff import unified
from patchwall_core.orders import Order
from patchwall_core.results import TestRun
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.review.alone import LoneAttempt
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.workbench import Workbench

HOUR = 3600


def git(repo: Path, *arguments: str) -> bytes:
    author = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    return subprocess.check_output(["git", "-C", repo, *author, *arguments])


def diff(old: Mapping[str, str], new: Mapping[str, str]) -> bytes:
    return unified(Tree.of(old), Tree.of(new))


@dataclass(frozen=True)
class Verifier:
    embedded: Embedded
    home: Path
    backend: str | None

    def verify(
        self, repo: Path, base: str, patch: bytes, *, quick: bool = True, whole: bool = False
    ) -> tuple[float, Trace]:
        overrides: dict[str, dict[str, object]] = {
            "model": {"enabled": False},
            "strength": {"enabled": not quick},
            "test": {"selection": not whole},
            "sandbox": {"backend": self.backend} if self.backend else {},
        }
        submission = Submission(patch=patch, repo=str(repo), base=base, overrides=overrides)
        started = time.monotonic()
        (trace,) = self.embedded.verify([submission], fresh=True)
        if self.embedded.interrupted:
            raise KeyboardInterrupt
        return time.monotonic() - started, trace

    def warm(self, repo: Path, base: str) -> Trace:
        """Set the environment up and map the base, through a patch that adds a document."""
        return self.verify(repo, base, diff({}, {"WARMING.md": "Words.\n"}))[1]

    def set_up(self, repo: Path, base: str, requirements: list[str]) -> Trace:
        """An environment with further packages. No test runs."""
        overrides = {
            "model": {"enabled": False},
            "environment": {"requirements": requirements, "mend": False},
            "test": {"command": "true"},
            "sandbox": {"backend": self.backend} if self.backend else {},
        }
        patch = diff({}, {"WARMING.md": "Words.\n"})
        submission = Submission(patch=patch, repo=str(repo), base=base, overrides=overrides)
        (trace,) = self.embedded.verify([submission], fresh=True)
        return trace

    @contextmanager
    def bench(self, trace: Trace) -> Iterator[Workbench]:
        """For runs of our own on a trace's base, with the run cache that its verdict had."""
        trace = trace.model_copy(update={"inputs": trace.inputs.model_copy(update={"patched_tree": None})})
        inputs, cache = trace.inputs, RunCache(self.embedded.service.database, 2**30)
        order = Order(attempt_id="benchmark", attempt=1, stage="verify", trace=trace, seconds_left=HOUR)
        with SandboxPool(self.home) as pool, closing(Repositories(self.home)) as repositories:
            base = repositories.objects(inputs.repo).tree(inputs.base_tree)
            attempt = LoneAttempt(order, {base.id: base})
            attempt.recall = partial(cache.recall, trace.tenant)
            context = StageContext(attempt, pool, time.monotonic() + HOUR)
            with Workbench(context) as bench:
                yield bench

    def plain_seconds(self, warm: Trace) -> float:
        """A warm run of the whole suite on a trace's base, with nothing recorded.

        It is the median of three runs, or of those that start within two minutes.
        """
        runs = list[TestRun]()
        with self.bench(warm) as bench:
            while len(runs) < 3 and sum(run.seconds for run in runs) < 120:
                runs.append(bench.test("plain", bench.context.base, TestRequest(plain=True), lenient=True))
        if not all(run.counts().get("passed") for run in runs):
            raise RuntimeError(f"The tests of {warm.inputs.repo} do not run: {warm.verdict}")
        return statistics.median(run.seconds for run in runs)


def outcome(trace: Trace) -> str:
    return trace.verdict.outcome if trace.verdict else "none"
