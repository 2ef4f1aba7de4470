"""Runs a part of a suite for another attempt of the same patch, which takes the run from the run cache."""

from patchwall_core.orders import StageResult
from patchwall_worker.context import StageContext
from patchwall_worker.observing.selection.shards import ShardOrder, order_key, result_key, run_one, setting_of
from patchwall_worker.observing.selection.storing import recalled, remember
from patchwall_worker.workbench import Workbench


def run(context: StageContext) -> StageResult:
    shard = context.attempt.order.attempt_id
    if not (order := recalled(Workbench(context), order_key(shard), ShardOrder)):
        return StageResult(status="skipped", summary="The run cache has lost the shard's order.")
    context.inner = inner = context.with_order(trace=order.trace)
    with Workbench(inner) as bench:
        tree = {"baseline": inner.base, "guard": bench.guard_tree, "submitted": inner.patched}[order.name]
        if setting_of(bench, tree) != order.setting:
            return StageResult(status="skipped", summary="This worker has another release or sandbox.")
        remember(bench, result_key(shard), run_one(bench, order.name, tree, order.request))
    return StageResult(status="passed")
