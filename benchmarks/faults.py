"""Sends patches through a real cluster while its parts are killed, and checks that nothing is lost.

python -m benchmarks.faults 1000
"""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psycopg

from patchwall.client import Submission, Trace
from patchwall.records.jobs import JobFilter
from patchwall.server.api.dispatch import CeleryDispatcher
from patchwall_core.diff import unified
from patchwall_core.tree import Tree
from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.pool import choose_backend
from tests.support import shop
from tests.support.cluster import Cluster
from tests.support.model_server import Answer, ModelServer
from tests.support.postgres import postgres_server
from tests.support.repos import make_repo
from tests.support.waiting import wait_for

KINDS = ("generated", "verified", "rejected", "unproven", "verified")
"""`generated` is a Python patch that only a model's test verifies. The rest are the shell project's."""
PYTHON_FILES = {
    "pyproject.toml": "[tool.pytest.ini_options]\n",
    "fees.py": "def shipping(total):\n    return 5\n",
    "tests/test_fees.py": "from fees import shipping\n\n\ndef test_small():\n    assert shipping(1) == 5\n",
}
DRAFT = "```python\nfrom fees import shipping\n\n\ndef test_large():\n    assert shipping(60) == 0\n```"
OVERRIDES = {"strength": {"enabled": False}, "review": {"enabled": False}}
PATCHES_FOR_EACH_FAULT = 20


def submission(folder: Path, kind: str, name: str, batch: str) -> Submission:
    repo, patch = "shop", None
    if kind == "generated":
        repo, base = "fees", Tree.of(PYTHON_FILES)
        fixed = f"def shipping(total):\n    return 0 if total > 50 else 5  # {name}\n"
        patch = unified(base, base.with_files({"fees.py": fixed}))
    return Submission(
        patch=patch or shop.patch(kind, name),
        repo=str(folder / repo),
        name=name,
        claim=f"Orders over 50 ship free ({name}).",
        labels={"kind": kind},
        batch=batch,
        overrides=OVERRIDES | {"model": {"enabled": kind == "generated"}},
    )


class Faults:
    """Each is aimed at a part that this run started."""

    def __init__(self, cluster, postgres, seed):
        self._cluster, self._postgres, self.chance = cluster, postgres, random.Random(seed)
        self.in_docker = choose_backend(None) == "docker"
        self.all = [
            self.deliver_twice,
            *([self.remove_containers] if self.in_docker else []),
            self.flush_redis,
            self.restart_redis,
            self.kill_worker,
            self.kill_orchestrator,
            self.crash_postgres,
        ]

    def kill_worker(self):
        busy = {worker for _, _, worker in self.open_attempts()}
        worker = max(self._cluster.workers, key=lambda worker: (worker.name in busy, self.chance.random()))
        worker.require_running()
        worker.kill()
        worker.start()

    def kill_orchestrator(self):
        self._cluster.server.require_running()
        self._cluster.server.kill()
        self._cluster.server.start()
        self._cluster.wait_until_ready()

    def crash_postgres(self):
        self._postgres.stop()
        self._postgres.start()

    def restart_redis(self):
        self._cluster.redis.kill()
        self._cluster.redis.start()

    def flush_redis(self):
        self._cluster.redis.flush()

    def deliver_twice(self):
        dispatcher = CeleryDispatcher(self._cluster.redis.url, None)
        for attempt_id, stage, _ in self.open_attempts() * 2:
            dispatcher.publish(attempt_id, stage, None)

    def remove_containers(self):
        with closing(engine.connect()) as docker:
            for container in self.containers():
                engine.remove_container(docker, container["Id"])

    def containers(self):
        if not self.in_docker:
            return []
        with closing(engine.connect()) as docker:
            return docker.containers(
                all=True, filters={"label": f"{engine.DEPLOYMENT}={self._cluster.deployment}"}
            )

    def open_attempts(self):
        with psycopg.connect(self._cluster.settings["database_url"]) as db:
            return db.execute(
                "SELECT id, stage, worker FROM attempts WHERE state IN ('published', 'claimed')"
            ).fetchall()


@dataclass
class Report:
    patches: int
    seconds: float
    faults: Counter
    lost_attempts: Counter
    verdicts: Counter
    tokens_billed: int
    tokens_charged: int
    problems: list[str]


def run(
    folder: Path, count: int, *, seed: int = 0, lease_seconds: float = 5, max_attempts: int = 4
) -> Report:
    make_repo(folder / "shop", shop.FILES)
    make_repo(folder / "fees", PYTHON_FILES)
    with ExitStack() as held:
        model = held.enter_context(ModelServer([Answer(DRAFT, delay=0.2)]))
        postgres = held.enter_context(postgres_server())
        limits = {"lease_seconds": lease_seconds, "republish_seconds": 2, "max_attempts": max_attempts}
        cluster = held.enter_context(
            Cluster(folder / "cluster", slots=2, database_url=postgres.new_database(), **limits, **model.env)
        )
        client, faults = cluster.client, Faults(cluster, postgres, seed)
        calm = {kind: client.submit(submission(folder, kind, f"calm-{kind}", "calm")) for kind in set(KINDS)}
        calm = {kind: _verdict(client.wait(trace.id, 900)) for kind, trace in calm.items()}

        started = time.monotonic()
        submissions = [submission(folder, KINDS[n % len(KINDS)], f"patch-{n}", "storm") for n in range(count)]
        accepted, injected = _storm(cluster, faults, submissions)
        deadline = time.monotonic() + 600
        traces = [client.wait(trace.id, max(0, deadline - time.monotonic())) for trace in accepted]
        seconds = time.monotonic() - started

        problems = [*_verdict_problems(traces, calm), *_token_problems(traces, model)]
        problems += _trace_problems(cluster, traces)
        cluster.wait_until_ready()
        problems += [f"{w.name} ended with status {status}" for w in cluster.workers if (status := w.stop())]
        wait_for(lambda: not faults.containers(), "the last container to go")
    return Report(
        patches=len(traces),
        seconds=round(seconds, 1),
        faults=injected,
        lost_attempts=Counter(s.reason for trace in traces for s in trace.stages if s.status == "lost"),
        verdicts=Counter(map(_verdict, traces)),
        tokens_billed=sum(billed for name, billed in _billed(model).items() if name.startswith("patch")),
        tokens_charged=sum(trace.spent.tokens for trace in traces),
        problems=problems,
    )


def _storm(cluster, faults, submissions):
    """One fault for each wave of patches, while that wave is being submitted and the last is being run."""
    client, count = cluster.client, len(submissions)
    waves = max(len(faults.all), count // PATCHES_FOR_EACH_FAULT)
    accepted, injected = [], Counter()
    with ThreadPoolExecutor(1) as pool:
        for number, fault in enumerate(islice(cycle(faults.all), waves)):
            first, last = count * number // waves, count * (number + 1) // waves
            wave = [pool.submit(client.submit, each) for each in submissions[first:last]]
            wait_for(lambda wave=wave: faults.open_attempts() or wave[-1].done(), "work to begin")
            time.sleep(faults.chance.uniform(0, 0.1))
            fault()
            injected[fault.__name__] += 1
            accepted += [sent.result() for sent in wave]
            # A patch that lost its worker may lag behind. Waiting for it would calm the storm.
            wait_for(
                lambda: len(list(client.patches(JobFilter(state="queued")))) <= 4, "the queue to shorten", 600
            )
    return accepted, injected


def _verdict(trace: Trace) -> str:
    return f"{trace.verdict.outcome}/{trace.verdict.reason}" if trace.verdict else trace.state


def _verdict_problems(traces, calm):
    for kind, verdict in calm.items():
        if not verdict.startswith(kind.replace("generated", "verified")):
            yield f"In the calm run, the {kind} patch was {verdict}."
    for trace in traces:
        if _verdict(trace) != (expected := calm[trace.labels["kind"]]):
            yield f"{trace.name} was {_verdict(trace)}, and {expected} in the calm run. {trace.verdict}"


def _billed(model):
    billed = Counter()
    for request in model.requests:
        billed[re.search(r"\((\w+-\w+)\)\.", request.text)[1]] += request.tokens
    return billed


def _token_problems(traces, model):
    billed = _billed(model)
    for trace in traces:
        if not billed[trace.name] <= trace.spent.tokens <= trace.budget.tokens:
            yield f"{trace.name} was billed {billed[trace.name]} and charged {trace.spent.tokens} tokens."


def _trace_problems(cluster, traces):
    stored = Counter(row.name for row in cluster.client.patches(JobFilter(batch="storm")))
    folder = cluster.folder / "server/traces"
    wait_for(lambda: all((folder / f"{t.id}.json").exists() for t in traces if t.verdict), "the trace files")
    files = [Trace.model_validate_json(path.read_bytes()) for path in folder.glob("*.json")]
    written = Counter((trace.name, _verdict(trace)) for trace in files)
    for trace in traces:
        if (counts := (stored[trace.name], written[trace.name, _verdict(trace)])) != (1, 1):
            yield f"{trace.name} has {counts[0]} stored traces and {counts[1]} files."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", type=int, nargs="?", default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and traces")
    arguments = parser.parse_args()
    if arguments.patches < 7:
        parser.error("each of the 7 kinds of fault needs a patch")
    with tempfile.TemporaryDirectory() as scratch:
        report = run(arguments.keep or Path(scratch), arguments.patches, seed=arguments.seed)
    for name, value in vars(report).items():
        print(f"{name:<15} {dict(value) if isinstance(value, Counter) else value}")
    return int(bool(report.problems))


if __name__ == "__main__":
    sys.exit(main())
