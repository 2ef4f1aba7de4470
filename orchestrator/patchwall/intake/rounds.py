"""Repair rounds. Each is a job of its own, whose patch arrives with its `draft` stage."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from patchwall.intake.admit import admit
from patchwall.repositories import Base
from patchwall_core.referee import earlier_tries
from patchwall_core.submission import HiddenChecks, Submission
from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import Change
from patchwall_core.trace.repair import Repair

if TYPE_CHECKING:
    from patchwall_core.objects import ObjectStore

_INHERITED = ("name", "tenant", "labels", "batch", "budget", "config")


def awaiting_draft(trace: Trace, repair: Repair) -> Trace:
    inputs = trace.inputs.model_copy(update={"patched_tree": None, "patch_sha256": "", "patch_bytes": 0})
    blank = {"stages": (), "change": Change(), "projects": ()}
    return trace.model_copy(update={"repair": repair, "inputs": inputs, **blank})


def following(previous: Trace, repair: Repair, job_id: str, now: datetime) -> Trace:
    trace = Trace(
        id=job_id,
        parent=previous.id,
        earlier_tries=earlier_tries(previous),
        submitted_at=now,
        inputs=previous.inputs,
        **{name: getattr(previous, name) for name in _INHERITED},
    )
    return awaiting_draft(trace, repair)


def take_in(trace: Trace, patch: bytes, objects: ObjectStore, hidden: HiddenChecks | None = None) -> Trace:
    """A draft passes the same intake as any patch, under the round's frozen configuration."""
    inputs = trace.inputs
    base = Base(inputs.repo, inputs.base_commit, inputs.base_tree, inputs.base_version, "", inputs.base_date)
    config = trace.config.model_dump(mode="json") | {"repair": {"enabled": False}}
    submission = Submission(patch=patch, config=config, hidden=hidden or HiddenChecks())
    return admit(submission, base, objects, id=trace.id, now=trace.submitted_at)


def with_draft(trace: Trace, taken_in: Trace) -> Trace:
    patch = taken_in.inputs.model_dump(include={"patched_tree", "patch_sha256", "patch_bytes"})
    return trace.model_copy(
        update={
            "inputs": trace.inputs.model_copy(update=patch),
            "change": taken_in.change,
            "projects": taken_in.projects,
            "stages": trace.stages + taken_in.stages,
        }
    )
