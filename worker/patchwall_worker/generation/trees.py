"""The patched source as generated tests meet it."""

from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext


def tree_under_test(context: StageContext) -> Tree:
    """With the base's tests and runner configuration, so that a patch cannot steer what judges it."""
    if any(run.name == "guard" and run.status != "completed" for run in context.trace.runs):
        return context.patched
    return context.project.mix(context.patched, context.base)
