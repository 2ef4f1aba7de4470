"""What must hold once the storm is over. Each function yields the problems that it finds."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.faults.parts import Parts
from benchmarks.faults.workload import VERDICTS
from patchwall.client import Trace
from tests.support.model_server import ModelServer
from tests.support.waiting import wait_for

_HALF_MADE = re.compile(r"\..+\.[0-9a-f]{8}|(new|old)-[0-9a-f]{16}|tmp_\w+")


def verdict_of(trace: Trace) -> str:
    return f"{trace.verdict.outcome}/{trace.verdict.reason}" if trace.verdict else trace.state


def verdicts(traces: list[Trace], calm: dict[str, str]) -> Iterator[str]:
    for kind, verdict in calm.items():
        if not verdict.startswith(VERDICTS[kind]):
            yield f"In the calm run, the {kind} patch was {verdict}."
    for trace in traces:
        if verdict_of(trace) != (expected := calm[trace.labels["kind"]]):
            yield f"{trace.name} was {verdict_of(trace)}, and {expected} in the calm run. {trace.verdict}"


def billed(model: ModelServer) -> Counter:
    tokens = Counter()
    for request in model.requests:
        tokens[re.search(r"\((\w+-\w+)\)\.", request.text)[1]] += request.tokens
    return tokens


def cut_off(trace: Trace) -> list[int]:
    """The reservations of calls whose usage nobody learnt. They stay charged."""
    return [call.reserved for call in trace.calls if call.settlement is None or call.settlement.used is None]


def tokens(traces: list[Trace], model: ModelServer) -> Iterator[str]:
    bills = billed(model)
    for trace in traces:
        bill, charge = bills[trace.name], trace.spent.tokens
        if not charge - sum(cut_off(trace)) <= bill <= charge <= trace.budget.tokens:
            yield f"{trace.name} was billed {bill} and charged {charge} tokens."


def records(parts: Parts, traces: list[Trace]) -> Iterator[str]:
    """One row each. Each orchestrator may hold a copy of its file."""
    stored = Counter(name for (name,) in parts.query("SELECT name FROM jobs WHERE batch = 'storm'"))
    wait_for(lambda: not parts.query("SELECT 1 FROM jobs WHERE unfiled"), "the trace files")
    written = defaultdict(set)
    for path in parts.cluster.folder.glob("*server/traces/*.json"):
        trace = Trace.model_validate_json(path.read_bytes())
        written[trace.name].add((trace.id, verdict_of(trace)))
    for trace in traces:
        if stored[trace.name] != 1 or written[trace.name] != {(trace.id, verdict_of(trace))}:
            yield f"{trace.name} has {stored[trace.name]} stored traces, and the files {written[trace.name]}."


def leftovers(parts: Parts, folder: Path, *, had_services: bool) -> Iterator[str]:
    """Once the workers have stopped."""
    with suppress(AssertionError):
        wait_for(
            lambda: not parts.containers() and not (had_services and services()), "the last sandbox to go", 60
        )
    yield from (f"The container {container['Id'][:12]} is left." for container in parts.containers())
    yield from (f"The service with the process id {pid} is left." for pid in services() if had_services)
    files = [
        *(folder / "temporary").iterdir(),
        *(p for p in folder.rglob("*") if _HALF_MADE.fullmatch(p.name)),
    ]
    yield from (f"The file {path.relative_to(folder)} is left." for path in files)


def services() -> set[str]:
    """The Redis servers in this machine's sandboxes, whoever started them."""
    found, ours = set(), os.readlink("/proc/self/ns/pid")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text() == "redis-server\n" and os.readlink(process / "ns/pid") != ours:
                found.add(process.name)
    return found
