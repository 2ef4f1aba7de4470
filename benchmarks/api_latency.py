"""The API's latency and the orchestrator's memory with a large store, and the cluster's cost for each patch.

python -m benchmarks.api_latency [--postgres]
python -m benchmarks.api_latency --overhead
python -m benchmarks.api_latency --oversized
"""

import argparse
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path

import httpx

from benchmarks import seeding
from benchmarks.processes import cpu_seconds, megabytes
from patchwall.client import Submission
from patchwall.records.jobs import JobFilter
from patchwall.service import Service
from patchwall_core.orders import PROTOCOL
from patchwall_core.settings import Settings
from patchwall_core.wire import PROTOCOL_HEADER
from tests.support import shop
from tests.support.cluster import Cluster
from tests.support.postgres import postgres_server
from tests.support.repos import make_repo

ENTRIES = [b"{}", b'{"patch":"x"}', b'{"patch":"--- a/x\\n+++ b/x\\n","repo":"seeded","name":"x"}']
"""A million of them take 3, 14 and 59 MB."""


def show(name: str, action, inputs) -> None:
    times = []
    for each in inputs:
        started = time.perf_counter()
        action(each)
        times.append((time.perf_counter() - started) * 1000)
    worst = statistics.quantiles(times, n=100, method="inclusive")[98]
    median = statistics.median(times)
    print(f"{name:<10} median {median:6.1f} ms   99th percentile {worst:6.1f} ms of {len(times):,}")


def latency(folder: Path, arguments: argparse.Namespace, database: dict[str, str]) -> None:
    with Service.open(Settings(home=folder / "server", **database)) as service:
        seeding.seed(service, done=arguments.stored, queued=arguments.queued)
        key = service.keys.create("benchmark", "submit", seeding.TENANTS[0])[1]
    with (
        Cluster(folder, workers=0, requests_per_second=10**6, **database) as cluster,
        cluster.client_with(key) as client,
        cluster.http(key) as http,
        cluster.http(cluster.settings["worker_key"]) as worker,
    ):
        ids = [row.id for row in islice(client.patches(JobFilter(state="done")), 20_000)]
        # With slots on offer, the scheduler looks through the queue after each submission.
        report = {"name": "idle", "slots": {"sandbox": 64, "model": 64}}
        worker.post(
            "/worker/check-in", json=report, headers={PROTOCOL_HEADER: str(PROTOCOL)}
        ).raise_for_status()
        print(f"{arguments.stored:,} stored, {arguments.queued:,} queued, {arguments.requests:,} of each")
        show("submit", client.submit, map(seeding.submission, range(10**7, 10**7 + arguments.requests)))
        show("get", client.get, random.Random(0).choices(ids, k=arguments.requests))
        show("list", lambda _: http.get("/v1/patches").raise_for_status(), range(arguments.requests))
        print("orchestrator's peak memory", megabytes(cluster.server.popen.pid, peak=True), "MB")


def overhead(folder: Path, arguments: argparse.Namespace, database: dict[str, str]) -> None:
    """From submission to verdict, one patch at a time, with a test command that does nothing."""
    repo = make_repo(folder / "shop", shop.FILES | {"patchwall.toml": '[test]\ncommand = "true"\n'})
    quick = {name: {"enabled": False} for name in ("model", "strength", "review")}
    with Cluster(folder, workers=1, **database) as cluster:
        client = cluster.client

        def verify(patch: bytes) -> None:
            trace = client.wait(client.submit(Submission(patch=patch, repo=str(repo), overrides=quick)).id)
            assert trace.verdict.reason == "no_evidence", trace.verdict

        verify(shop.patch("unproven", "warm-up"))
        patches = [shop.patch("unproven", str(n)) for n in range(min(arguments.requests, 200))]
        before = cpu_seconds(cluster.server.popen.pid)
        show("a patch", verify, patches)
        each = (cpu_seconds(cluster.server.popen.pid) - before) / len(patches)
        print(f"the orchestrator's CPU: {each * 1000:.0f} ms a patch, or {1 / each:.0f} patches a second")


def send_oversized(url: str, key: str) -> list[float]:
    """The seconds that each refusal took, the sending included."""
    bodies, seconds = [b'{"patches":[%s]}' % b",".join([entry] * 10**6) for entry in ENTRIES], []
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as http:
        for body in bodies * 40:
            started = time.perf_counter()
            answer = http.post("/v1/batches", content=body)
            seconds.append(time.perf_counter() - started)
            assert answer.status_code == 413, answer.text
    return seconds


def oversized(folder: Path, arguments: argparse.Namespace, database: dict[str, str]) -> None:
    """One tenant sends batches of a million entries, one after another, while another reads and submits."""
    with Service.open(Settings(home=folder / "server", **database)) as service:
        seeding.seed(service, done=1000, queued=0)
        greedy, polite = (service.keys.create(name, "submit", name)[1] for name in seeding.TENANTS[:2])
    with (
        Cluster(folder, workers=0, requests_per_second=10**6, **database) as cluster,
        cluster.client_with(polite) as client,
        ProcessPoolExecutor(1) as pool,  # or its work would count as the other's wait
    ):
        known, numbers = client.submit(seeding.submission(0)).id, count(1)

        def meanwhile():
            sending = pool.submit(send_oversized, cluster.url, greedy)
            while not sending.done():
                yield next(numbers)
            refusals.extend(sending.result())

        refusals = []
        show("get", lambda _: client.get(known), meanwhile())
        show("submit", lambda number: client.submit(seeding.submission(number)), meanwhile())
        print(f"{len(refusals)} refusals, the slowest in {max(refusals):.2f} s")
        print("orchestrator's peak memory", megabytes(cluster.server.popen.pid, peak=True), "MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    parser.add_argument("--queued", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--overhead", action="store_true")
    parser.add_argument("--oversized", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        server = arguments.postgres and held.enter_context(postgres_server())
        database = {"database_url": server.new_database()} if server else {}
        (overhead if arguments.overhead else oversized if arguments.oversized else latency)(
            folder, arguments, database
        )


if __name__ == "__main__":
    main()
