"""Finished patches as the members of a pile."""

from collections.abc import Mapping
from functools import lru_cache

from patchwall.repositories.tree_store import TreeStore
from patchwall_core.judging.objections import REJECTING, objection
from patchwall_core.objects import ObjectStore
from patchwall_core.trace import Trace
from patchwall_core.trace.piles import Member, OwnTest

_MOST_TESTS = 50


def task_of(labels: Mapping[str, str]) -> str | None:
    return labels.get("task") or labels.get("instance_id")


def shape_of(trace: Trace, trees: TreeStore) -> str:
    """Empty for a patch that was never applied."""
    if not (tree := trace.inputs.patched_tree):
        return ""
    return shape_between(trees.objects(trace.inputs, tree), trace.inputs.base_tree, tree)


@lru_cache(maxsize=4096)
def shape_between(objects: ObjectStore, base: str, patched: str) -> str:
    from patchwall_worker.shapes import shape_of_patch  # Only rivals need the grammars.

    return shape_of_patch(objects.tree(base), objects.tree(patched))


def member_of(trace: Trace, shape: str) -> Member:
    """Hidden checks and generated tests have no part in it."""
    assert trace.verdict, "only a finished patch can join a pile"
    own = (
        OwnTest(id=test.id, project=test.project)
        for test in sorted(trace.tests, key=lambda test: test.evidence is None)
        if test.origin in ("patch", "base")
        and test.patched == "passed"
        and (test.origin == "patch" or test.evidence or test.new_source is not None)
    )
    return Member(
        id=trace.id,
        name=trace.name,
        task=task_of(trace.labels),
        outcome=trace.verdict.outcome,
        reason=trace.verdict.reason,
        tree=trace.inputs.patched_tree,
        shape=shape,
        size=sum(file.added + file.removed for file in trace.change.files),
        lost=sum(test.origin != "hidden" and objection(test) in REJECTING for test in trace.tests),
        examples=sum(test.origin == "claim" and bool(test.evidence) for test in trace.tests),
        tests=tuple(own)[:_MOST_TESTS],
        has_own_packages=trace.evidence.has_own_packages,
    )
