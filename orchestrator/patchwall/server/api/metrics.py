"""Prometheus metrics. Counters are this process's; gauges come from the database at each scrape."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from patchwall.scheduling.scheduler import QUEUES
from patchwall.service import Service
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
        elif trace.verdict:
            self._verdicts.labels(trace.verdict.outcome, trace.verdict.reason).inc()
            self._tokens.labels(trace.tenant).inc(trace.spent.tokens)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        depth, running, age, slots = (
            GaugeMetricFamily(f"patchwall_{name}", text, labels=["queue"])
            for name, text in (
                ("queue_depth", "Patches that wait for a slot."),
                ("queue_running", "Attempts in progress."),
                ("queue_oldest_seconds", "The longest present wait."),
                ("worker_slots", "Slots of live workers."),
            )
        )
        workers = [worker for worker in self._service.workers.list() if worker.alive]
        states = self._service.metrics().queues
        for queue in QUEUES:
            state = states[queue]
            depth.add_metric([queue], state.waiting)
            running.add_metric([queue], state.running)
            age.add_metric([queue], state.oldest_seconds)
            slots.add_metric([queue], sum(worker.slots.get(queue, 0) for worker in workers))
        yield from (depth, running, age, slots)
        yield GaugeMetricFamily("patchwall_workers", "Live workers.", len(workers))

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
