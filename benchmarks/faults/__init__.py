"""Sends patches through a real cluster while its parts fail, and checks that nothing is lost."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from benchmarks.faults import checking, workload
from benchmarks.faults.parts import Parts
from benchmarks.faults.striking import Faults
from patchwall.client import Submission, Trace
from tests.support.waiting import wait_for

_QUEUED = "SELECT count(*) FROM jobs WHERE state = 'queued'"


@dataclass
class Report:
    patches: int
    seconds: float
    kinds: Counter
    faults: Counter
    model_refusals: int
    """The 429s and 500s that a call met. Each of those faults holds two ready."""
    lost_attempts: Counter
    verdicts: Counter
    tokens_billed: int
    tokens_charged: int
    calls_cut_off: int
    problems: list[str]


def run(
    folder: Path,
    count: int,
    *,
    seed: int = 0,
    lease_seconds: float = 5,
    max_attempts: int = 4,
    real: int | None = None,
    faults: int = 0,
    kinds: tuple[str, ...] = workload.REAL,
) -> Report:
    """`real` of the patches run tests, by default all. Each kind of fault strikes at least once."""
    workload.make_repos(folder)
    dealt = workload.kinds_of(count, real or count, kinds)
    with ExitStack() as held:
        parts = Parts(
            held, folder, lease_seconds=lease_seconds, republish_seconds=2, max_attempts=max_attempts
        )
        client = parts.client
        calm = {k: client.submit(workload.submission(folder, k, f"calm-{k}", "calm")) for k in set(dealt)}
        calm = {kind: checking.verdict_of(client.wait(trace.id, 900)) for kind, trace in calm.items()}

        started = time.monotonic()
        patches = [workload.submission(folder, kind, f"patch-{n}", "storm") for n, kind in enumerate(dealt)]
        accepted, injected = _storm(parts, Faults(parts, seed, lease_seconds), patches, faults)
        deadline = time.monotonic() + 600
        traces = [client.wait(trace.id, max(0, deadline - time.monotonic())) for trace in accepted]
        seconds = time.monotonic() - started

        problems = [*checking.verdicts(traces, calm), *checking.tokens(traces, parts.model)]
        problems += checking.records(parts, traces)
        parts.cluster.wait_until_ready()
        problems += [
            f"{w.name} ended with status {status}" for w in parts.cluster.workers if (status := w.stop())
        ]
        problems += checking.leftovers(parts, folder, had_services="service" in dealt)
    bills = checking.billed(parts.model)
    return Report(
        patches=len(traces),
        seconds=round(seconds, 1),
        kinds=Counter(dealt),
        faults=injected,
        model_refusals=sum(not request.tokens for request in parts.model.requests),
        lost_attempts=Counter(s.reason for trace in traces for s in trace.stages if s.status == "lost"),
        verdicts=Counter(map(checking.verdict_of, traces)),
        tokens_billed=sum(bills[trace.name] for trace in traces),
        tokens_charged=sum(trace.spent.tokens for trace in traces),
        calls_cut_off=sum(len(checking.cut_off(trace)) for trace in traces),
        problems=problems,
    )


def _storm(
    parts: Parts, faults: Faults, patches: list[Submission], wanted: int
) -> tuple[list[Trace], Counter]:
    """One fault for each wave of patches, while that wave is being submitted and the last is being run."""
    count, waves = len(patches), max(len(faults.all), wanted)
    accepted, injected = [], Counter()
    with ThreadPoolExecutor(1) as pool:
        for number, fault in enumerate(islice(cycle(faults.all), waves)):
            first, last = count * number // waves, count * (number + 1) // waves
            wave = [pool.submit(parts.client.submit, each) for each in patches[first:last]]
            wait_for(lambda wave=wave: parts.open_attempts() or all(s.done() for s in wave), "work to begin")
            time.sleep(faults.chance.uniform(0, 0.1))
            injected[fault.__name__] += fault() is not False
            accepted += [sent.result() for sent in wave]
            # A patch that lost its worker may lag behind. Waiting for it would calm the storm.
            deadline = time.monotonic() + 600
            while parts.query(_QUEUED)[0][0] > max(4, len(wave)):
                assert time.monotonic() < deadline, "The queue has stalled."
                time.sleep(0.5)
    return accepted, injected
