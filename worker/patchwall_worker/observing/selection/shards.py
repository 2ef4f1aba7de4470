"""Splits a long run over the slots that are idle, on this machine or on other workers."""

import secrets
import time
from collections.abc import Sequence
from functools import reduce
from typing import cast

from patchwall_core.errors import AttemptLost
from patchwall_core.maps import TestMap, unpacked
from patchwall_core.orders import Sharing, cache_key
from patchwall_core.records import Record
from patchwall_core.results import TestRun
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.observing.selection.choice import independent_sets
from patchwall_worker.observing.selection.storing import recalled, remember
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

MOST_SHARDS = 8
LEAST_GAIN = 0.15
"""One more shard must cut the time by this share, since each repeats the build and the runner's start."""
GRACE_SHARE, GRACE_SECONDS = 0.6, 5
"""How much longer than our own shard another may take. Its worker may have had to set up first."""
_GLANCE_SECONDS = 0.1


class ShardOrder(Record):
    trace: Trace
    """With the configuration that is in use."""
    name: str
    request: TestRequest
    setting: str


def idle_slots(bench: Workbench) -> int:
    attempt = bench.context.attempt
    is_able = bench.project.config.test.shards and hasattr(attempt, "idle_slots")
    return cast(Sharing, attempt).idle_slots() if is_able else 0


def split(bench: Workbench, known: TestRun, seen: TestMap, files: int) -> list[int]:
    """The files of each shard, the longest shard first."""
    measured = seen.seconds(seen.everyone)
    # A runner with workers of its own takes less time than its files add up to.
    fixed, scale = max(known.seconds - measured, 0), min(known.seconds / (measured or 1), 1)
    least = bench.project.config.test.long_suite_seconds
    if seen.seconds(files) * scale <= 2 * least or not (idle := idle_slots(bench)):
        return [files]
    every, setters = independent_sets(seen, files), unpacked(seen.setters)
    common = sum(each for each in every if each & setters)  # All later files meet what these leave.
    sets = sorted(((seen.seconds(each) * scale, each) for each in every if not each & setters), reverse=True)
    fixed += seen.seconds(common) * scale
    best = _dealt(sets, 1)
    for count in range(2, min(idle + 1, MOST_SHARDS, len(sets)) + 1):
        dealt = _dealt(sets, count)
        if fixed + dealt[0][0] <= (1 - LEAST_GAIN) * (fixed + best[0][0]) and dealt[-1][0] > least:
            best = dealt
    return [bits | common for _, bits in best]


def _dealt(sets: Sequence[tuple[float, int]], count: int) -> list[tuple[float, int]]:
    hands = [(0.0, 0)] * count
    for seconds, bits in sets:
        hands[-1] = (hands[-1][0] + seconds, hands[-1][1] | bits)
        hands.sort(reverse=True)
    return hands


def run_all(bench: Workbench, name: str, tree: Tree, requests: Sequence[TestRequest]) -> list[TestRun]:
    """A shard that is lost, late or never begun is run here."""
    own, *others = requests
    if not others:
        return [run_one(bench, name, tree, own)]
    attempt, trace = cast(Sharing, bench.context.attempt), bench.context.trace
    trace = trace.model_copy(update={"mends": (), "projects": ()})
    ids, setting = [secrets.token_hex(16) for _ in others], setting_of(bench, tree)
    for shard, request in zip(ids, others, strict=True):
        order = ShardOrder(trace=trace, name=name, request=request, setting=setting)
        remember(bench, order_key(shard), order)
        attempt.start_shard(shard)
    started = time.monotonic()
    runs = [run_one(bench, name, tree, own)]
    until = time.monotonic() + GRACE_SHARE * (time.monotonic() - started) + GRACE_SECONDS
    for shard, request in zip(ids, others, strict=True):
        if runs[-1].cut_short:
            break
        while attempt.is_shard_open(shard) and time.monotonic() < until:
            if bench.context.stop.wait(_GLANCE_SECONDS):
                raise AttemptLost
        if run := recalled(bench, result_key(shard), TestRun):
            bench.record(f"{name}, shard", tree, run, run.seconds)
        runs.append(run or run_one(bench, name, tree, request))
    attempt.stop_shards()
    return runs


def run_one(bench: Workbench, name: str, tree: Tree, request: TestRequest) -> TestRun:
    return bench.test(name, tree, request, lenient=name != "submitted")


def setting_of(bench: Workbench, tree: Tree) -> str:
    """Equal on two workers only if both would run the same code on the tree in the same environment."""
    facts = bench.sandbox_for(tree).facts
    return cache_key(tree.id, facts.backend, facts.environment, bench.settings_hash)


def order_key(shard: str) -> str:
    return cache_key("shard", shard)


def result_key(shard: str) -> str:
    return cache_key("shard's run", shard)


def joined(runs: Sequence[TestRun]) -> TestRun:
    return reduce(_both, runs)


def _both(one: TestRun, other: TestRun) -> TestRun:
    """Each runs the files that the map does not know, and a failure in either counts."""
    results, spared = dict(one.results), set(other.left_out)
    for test_id, result in other.results.items():
        if test_id not in results or result.status in RED:
            results[test_id] = result
    worse = other if one.status == "completed" else one
    return TestRun(
        status=worse.status,
        stopped_by=worse.stopped_by,
        results=results,
        unloaded=one.unloaded | other.unloaded,
        forgery=(*one.forgery, *other.forgery),
        killed=one.killed or other.killed,
        cut_short=one.cut_short or other.cut_short,
        log=f"{one.log}\n{other.log}",
        seconds=one.seconds + other.seconds,
        left_out=tuple(test_id for test_id in one.left_out if test_id in spared),
        touched=None if one.touched is None or other.touched is None else (*one.touched, *other.touched),
    )
