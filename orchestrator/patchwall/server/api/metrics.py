"""Prometheus metrics. Counters are this process's; gauges come from the database at each scrape."""

import shutil
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from patchwall.scheduling.scheduler import QUEUES
from patchwall.service import Service
from patchwall.store import recheck_rows
from patchwall_core.trace import Trace
from patchwall_core.trace.stages import StageRecord

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800)


class Meters(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        self._stage_seconds = Histogram(
            "patchwall_stage_seconds", "Time in a stage.", ["stage"], registry=registry, buckets=_SECONDS
        )
        self._lost = Counter(
            "patchwall_lost_attempts", "Attempts that were lost.", ["stage"], registry=registry
        )
        self._verdicts = Counter(
            "patchwall_verdicts", "Patches ended.", ["outcome", "reason"], registry=registry
        )
        self._tokens = Counter(
            "patchwall_tokens", "Tokens spent on ended patches.", ["tenant"], registry=registry
        )

    def observe(self, trace: Trace, stage: StageRecord | None) -> None:
        if stage and stage.status == "lost":
            self._lost.labels(stage.name).inc()
        elif stage:
            self._stage_seconds.labels(stage.name).observe(stage.seconds)
        elif trace.verdict and not trace.pile:
            self._verdicts.labels(trace.verdict.outcome, trace.verdict.reason).inc()
            self._tokens.labels(trace.tenant).inc(trace.spent.tokens)

    def collect(self) -> Iterator[Metric]:
        depth, running, age, slots = (
            GaugeMetricFamily(f"patchwall_{name}", text, labels=["queue"])
            for name, text in (
                ("queue_depth", "Patches that wait for a slot."),
                ("queue_running", "Attempts in progress."),
                ("queue_oldest_seconds", "The longest present wait."),
                ("worker_slots", "Slots of the workers that take work."),
            )
        )
        workers = [worker for worker in self._service.workers.list() if worker.alive]
        states = self._service.metrics().queues
        with self._service.database.read() as db:
            staffing, missed = self._service.workers.staffing(db), recheck_rows.misses(db)
        for queue in QUEUES:
            state = states[queue]
            depth.add_metric([queue], state.waiting)
            running.add_metric([queue], state.running)
            age.add_metric([queue], state.oldest_seconds)
            slots.add_metric([queue], sum(staffing[queue].slots.values()))
        yield from (depth, running, age, slots)
        yield GaugeMetricFamily("patchwall_workers", "Live workers.", len(workers))
        unfit = GaugeMetricFamily("patchwall_worker_unfit", "1 if it has stepped aside.", labels=["worker"])
        free = GaugeMetricFamily("patchwall_worker_free_bytes", "On its fullest disk.", labels=["worker"])
        for worker in workers:
            unfit.add_metric([worker.name], bool(worker.unfit))
            if worker.free_mb is not None:
                free.add_metric([worker.name], worker.free_mb << 20)
        yield from (unfit, free)
        misses = GaugeMetricFamily("patchwall_selection_misses", "Not yet cleared.", labels=["repo"])
        for repo, count in missed.items():
            misses.add_metric([repo], count)
        rechecks = CounterMetricFamily(
            "patchwall_rechecks", "Whole suites run afterwards.", labels=["result"]
        )
        for result, count in self._service.rechecks.results.items():
            rechecks.add_metric([result], count)
        yield from (misses, rechecks)
        home = shutil.disk_usage(self._service.home)
        yield GaugeMetricFamily("patchwall_free_bytes", "In this orchestrator's home.", home.free)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
