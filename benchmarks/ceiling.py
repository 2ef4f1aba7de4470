"""Saturates orchestrators over HTTP, with Redis, PostgreSQL and workers whose stages only wait.

python -m benchmarks.ceiling [--seconds 300] [--orchestrators 2]
"""

import argparse
import http.client
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count, cycle, pairwise
from pathlib import Path

import psycopg

from benchmarks import seeding
from benchmarks.processes import cpu_seconds, megabytes
from patchwall.records.bodies import SubmitRequest
from patchwall.service import Service
from patchwall_core.settings import Settings
from tests.support.cluster import Cluster
from tests.support.postgres import postgres_server

SUBMITTERS = 4
BACKLOG = 300
"""Submitters pause while this many patches are unfinished, so that the rate is one that can last."""
_UNFINISHED = "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')"
_ENDED = "SELECT outcome, count(*) FROM jobs WHERE finished_at > %s AND finished_at <= %s GROUP BY outcome"


@dataclass
class Sample:
    at: float
    cpu: dict[str, float]
    megabytes: int


class Load:
    """Each patch is another, and comes in a request of its own."""

    def __init__(self, key: str) -> None:
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._numbers = count(1)
        self.has_room, self.is_over = threading.Event(), False

    def submit_to(self, port: int) -> None:
        # httpx would take a noticeable share of the cores that are being measured.
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            while not self.is_over:
                if self.has_room.wait(0.1):
                    patch = seeding.submission(next(self._numbers))
                    fields = patch.model_dump(include={"repo", "name", "overrides"})
                    body = SubmitRequest(patch=patch.patch.decode(), **fields).model_dump_json()
                    connection.request("POST", "/v1/patches", body, self._headers)
                    answer = connection.getresponse()
                    content = answer.read()
                    assert answer.status == 202, content


def run(folder: Path, options: argparse.Namespace) -> None:
    with ExitStack() as held:
        postgres = held.enter_context(postgres_server(flush=True))
        url = postgres.new_database()
        with Service.open(Settings(home=folder / "server", database_url=url)) as service:
            seeding.seed(service, done=options.stored, queued=0)
            load = Load(service.keys.create("benchmark", "submit", seeding.TENANTS[0])[1])
        cluster = held.enter_context(Cluster(folder, workers=0, database_url=url))
        servers = [cluster.server, *(cluster.add_server() for _ in range(options.orchestrators - 1))]
        if not options.unpinned:
            for server, core in zip(servers, cycle(sorted(os.sched_getaffinity(0)))):
                pin = ["taskset", "--all-tasks", "--pid", "--cpu-list", str(core), str(server.popen.pid)]
                subprocess.run(pin, check=True, capture_output=True)
        workers = [
            cluster.spawn(
                name,
                *(
                    name,
                    str(options.slots // 2),
                    str(options.stage_seconds),
                    *["fetching"] * options.fetching,
                ),
                program=[sys.executable, "-m", "benchmarks.waiting_worker"],
                server_url=f"http://127.0.0.1:{server.port}",
            )
            for name, server in (("first", servers[0]), ("second", servers[-1]))
        ]
        parts = {
            "orchestrators": [server.popen.pid for server in servers],
            "PostgreSQL": [postgres.pid],
            "Redis": [cluster.redis.pid],
            "workers": [worker.popen.pid for worker in workers],
        }
        db = held.enter_context(psycopg.connect(url, autocommit=True))
        pool = held.enter_context(ThreadPoolExecutor(SUBMITTERS))
        held.callback(setattr, load, "is_over", True)
        submitters = [pool.submit(load.submit_to, servers[n % len(servers)].port) for n in range(SUBMITTERS)]
        samples = []
        for seconds in (options.warm_up, *[options.seconds / 5] * 5):
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                has_room = db.execute(_UNFINISHED).fetchone()[0] < BACKLOG
                (load.has_room.set if has_room else load.has_room.clear)()
                time.sleep(0.25)
            cpu = {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}
            cpu["submitters"] = time.process_time()
            samples.append(Sample(time.time(), cpu, max(map(megabytes, parts["orchestrators"]))))
        load.is_over = True
        for submitter in submitters:
            submitter.result()
        report(db, samples)


def report(db: psycopg.Connection, samples: list[Sample]) -> None:
    def ended(start: Sample, end: Sample) -> Counter:
        return Counter(dict(db.execute(_ENDED, (start.at, end.at)).fetchall()))

    first, last = samples[0], samples[-1]
    outcomes, seconds = ended(first, last), last.at - first.at
    print(f"{outcomes.total() / seconds:.1f} patches a second for {seconds:.0f} s: {dict(outcomes)}")
    print("by fifths:", *(f"{ended(a, b).total() / (b.at - a.at):.1f}" for a, b in pairwise(samples)))
    print("an orchestrator's memory in MB:", *(sample.megabytes for sample in samples))
    used = {name: last.cpu[name] - first.cpu[name] for name in last.cpu}
    print("CPU a patch:", ", ".join(f"{n} {s / outcomes.total() * 1000:.1f} ms" for n, s in used.items()))
    print(f"{sum(used.values()) / seconds:.2f} of {os.cpu_count()} cores were busy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--warm-up", type=float, default=15)
    parser.add_argument("--orchestrators", type=int, choices=(1, 2), default=1)
    parser.add_argument("--fetching", action="store_true", help="stages also ask for a tree and a cached run")
    parser.add_argument("--unpinned", action="store_true", help="let each orchestrator use every core")
    parser.add_argument("--slots", type=int, default=64)
    parser.add_argument("--stage-seconds", type=float, default=0.1)
    parser.add_argument("--stored", type=int, default=10_000, help="finished patches at the start")
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), parser.parse_args())


if __name__ == "__main__":
    main()
