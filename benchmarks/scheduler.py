"""How busy one orchestrator keeps its slots, its ceiling in patches a second, and the cost of a patch.

python -m benchmarks.scheduler [--stored 100000] [--postgres]

The stages only wait, in threads of the orchestrator's own process, so neither HTTP nor Redis is measured.
"""

import argparse
import resource
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import SecretStr

from benchmarks import seeding
from patchwall.records.jobs import LOCAL, Caller, JobFilter
from patchwall.service import Service
from patchwall.service.embedded import Embedded
from patchwall.service.threads import ThreadWorker
from patchwall_core.logging import configure_logging
from patchwall_core.orders import Attempt, StageResult
from patchwall_core.settings import Settings
from patchwall_core.wire import WorkerReport

NewDatabase = Callable[[], str | None]


class WaitingWorker(ThreadWorker):
    def __init__(self, slots: int, seconds: float) -> None:
        super().__init__(WorkerReport(name="waiting", slots={"sandbox": slots}), self._wait)
        self.seconds = seconds
        self.spans: list[tuple[float, float]] = []

    def _wait(self, attempt: Attempt) -> None:
        started = time.monotonic()
        time.sleep(self.seconds)
        # The nominal time: waking late from the sleep is the orchestrator's doing, and counts as idle.
        self.spans.append((started, started + self.seconds))
        attempt.finish(StageResult(status="passed"))


@contextmanager
def new_store(new_database: NewDatabase) -> Iterator[Settings]:
    with tempfile.TemporaryDirectory() as home:
        url = new_database()
        yield Settings(home=Path(home), database_url=SecretStr(url) if url else None)


def work_off(service: Service, worker: WaitingWorker, patches: int) -> float:
    """Seconds until that many patches have ended."""
    ended = threading.Semaphore(0)
    service.observers.append(lambda _, stage: None if stage else ended.release())
    started = time.monotonic()
    with worker.working(service):
        service.start()
        for _ in range(patches):
            assert ended.acquire(timeout=300), "the scheduler has stalled"
        seconds = time.monotonic() - started
        worker.halt()
    return seconds


def utilisation(settings: Settings, slots: int, stage_seconds: float, patches: int, stored: int) -> None:
    worker = WaitingWorker(slots, stage_seconds)
    with Service.open(settings, dispatcher=worker, worker=worker.report) as service:
        seeding.seed(service, done=stored, queued=max(stored // 10, 2 * patches))
        begin = time.monotonic()
        end = begin + work_off(service, worker, patches)
    busy = sum(max(0, min(end, stop) - start) for start, stop in worker.spans)
    print(f"{slots} slots, stages of {stage_seconds} s: {busy / (slots * (end - begin)):.1%} busy")


def ceiling(settings: Settings, slots: int, patches: int, stored: int) -> None:
    worker = WaitingWorker(slots, 0)
    with Service.open(settings, dispatcher=worker, worker=worker.report) as service:
        seeding.seed(service, done=stored, queued=max(stored // 10, patches))
        latencies(service)
        cpu = time.process_time()
        seconds = work_off(service, worker, patches)
        cpu = (time.process_time() - cpu) / patches
    print(f"ceiling: {patches / seconds:.0f} queued patches a second, {cpu * 1000:.1f} ms of CPU each")


def latencies(service: Service) -> None:
    caller = Caller(tenant=seeding.TENANTS[0], role="submit")
    newest = service.list(caller).items[0].id
    calls: dict[str, Callable[[int], object]] = {
        "submit": lambda n: service.submit(caller, seeding.submission(n + 1)),
        "get": lambda _: service.get(caller, newest),
        "review queue": lambda _: service.list(caller, order="review"),
        "filtered list": lambda _: service.list(
            LOCAL, JobFilter(outcome="rejected", labels={"agent": "agent-1"})
        ),
        "verified, all tenants": lambda _: service.list(LOCAL, JobFilter(outcome="verified"), order="review"),
        "done, all tenants": lambda _: service.list(LOCAL, JobFilter(state="done")),
        "counts, all tenants": lambda _: service.counts(LOCAL),
        "metrics": lambda _: service.metrics(),
    }
    for name, call in calls.items():
        times = []
        for number in range(100):
            started = time.perf_counter()
            call(number)
            times.append((time.perf_counter() - started) * 1000)
        print(f"{name}: median {statistics.median(times):.1f} ms, p99 {sorted(times)[98]:.1f} ms")


def embedded(settings: Settings, patches: int) -> None:
    with Embedded(settings, worker=WaitingWorker(1, 0)) as run:
        seeding.seed(run.service, done=0, queued=0)
        started, cpu = time.monotonic(), time.process_time()
        count = sum(1 for _ in run.verify(seeding.submission(number) for number in range(patches)))
        each, cpu = (time.monotonic() - started) / count, (time.process_time() - cpu) / count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} embedded: {each * 1000:.1f} ms each ({cpu * 1000:.1f} of CPU), peak {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--slots", type=int, default=64)
    parser.add_argument("--stage-seconds", type=float, default=1.0)
    parser.add_argument("--patches", type=int, default=1000)
    parser.add_argument("--stored", type=int, default=0, help="finished patches; a tenth as many are queued")
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL in place of SQLite")
    options = parser.parse_args()
    configure_logging("warning")
    with ExitStack() as stack:
        new_database: NewDatabase = lambda: None  # noqa: E731
        if options.postgres:
            from tests.support.postgres import postgres_server

            new_database = stack.enter_context(postgres_server()).new_database
        for patches in (options.patches // 10, options.patches):
            with new_store(new_database) as settings:
                embedded(settings, patches)
        with new_store(new_database) as settings:
            ceiling(settings, options.slots, options.patches, options.stored)
        with new_store(new_database) as settings:
            utilisation(settings, options.slots, options.stage_seconds, options.patches, options.stored)


if __name__ == "__main__":
    main()
