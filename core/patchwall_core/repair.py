"""When a repair round starts, and what it is told."""

import posixpath
from collections.abc import Sequence

from patchwall_core.judging.behaviour import told_to_a_model
from patchwall_core.referee import visible_failure
from patchwall_core.text import bounded
from patchwall_core.trace import Trace
from patchwall_core.trace.repair import Feedback, Repair

_TASK_WITHOUT_CLAIM = "Correct the diff so that the error goes away, and keep what it sets out to do."


def first_round(task: str, paths: Sequence[str] = ()) -> Repair:
    return Repair(task=task, paths=tuple(map(posixpath.normpath, paths)))


def has_rounds_left(trace: Trace) -> bool:
    config, last = trace.config, trace.repair
    return (
        config.model.enabled and config.repair.enabled and not (last and last.round >= config.repair.rounds)
    )


def next_round(trace: Trace) -> Repair | None:
    """The round that follows a finished trace, if the referee allowed another try."""
    verdict, config, last = trace.verdict, trace.config, trace.repair
    if not (verdict and verdict.outcome == "rejected" and verdict.retry):
        return None
    if not has_rounds_left(trace):
        return None
    if last is None and not (trace.inputs.patched_tree or trace.inputs.claim):
        return None
    # A round that drafted nothing leaves the paths and the notes of the one before it in force.
    earlier = last.feedback if last and not last.patch else None
    feedback = Feedback(
        failure_class=verdict.failure_class or "",
        error=bounded(visible_failure(trace, verdict.reason), 2000),
        paths=earlier.paths if earlier else tuple(file.path for file in trace.change.files[:50]),
        notes=last.notes if last and earlier else "",
        differences=earlier.differences
        if earlier
        else told_to_a_model(trace.behaviour, config.review.private),
    )
    return Repair(
        task=last.task if last else trace.inputs.claim or _TASK_WITHOUT_CLAIM,
        round=last.round + 1 if last else 1,
        paths=last.paths if last else (),
        start_tree=trace.inputs.patched_tree or (last.start_tree if last else None),
        feedback=feedback,
    )
