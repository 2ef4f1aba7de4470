"""The API's latency and the orchestrator's memory with a large store, and the cluster's cost for each patch.

python -m benchmarks.api_latency [--postgres]
python -m benchmarks.api_latency --overhead
"""

import argparse
import os
import random
import re
import statistics
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks import seeding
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


def show(name: str, action, inputs) -> None:
    times = []
    for each in inputs:
        started = time.perf_counter()
        action(each)
        times.append((time.perf_counter() - started) * 1000)
    worst = statistics.quantiles(times, n=100, method="inclusive")[98]
    print(f"{name:<10} median {statistics.median(times):6.1f} ms   99th percentile {worst:6.1f} ms")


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
        status = Path(f"/proc/{cluster.server.popen.pid}/status").read_text()
        print("orchestrator's peak memory", int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024, "MB")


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


def cpu_seconds(pid: int) -> float:
    """In user and kernel mode, with the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    parser.add_argument("--queued", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--overhead", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        server = arguments.postgres and held.enter_context(postgres_server())
        database = {"database_url": server.new_database()} if server else {}
        (overhead if arguments.overhead else latency)(folder, arguments, database)


if __name__ == "__main__":
    main()
