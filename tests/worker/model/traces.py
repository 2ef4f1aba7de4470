"""Traces for the pure rules."""

from datetime import UTC, datetime

from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import Inputs
from patchwall_core.trace.stages import StageRecord


def stage(name, status="passed", **fields):
    return StageRecord(name=name, status=status, **fields)


def trace_with(*, patched_tree="patched", claim=None, **fields):
    inputs = Inputs(
        repo="repo",
        base_commit="commit",
        base_tree="base",
        patched_tree=patched_tree,
        patch_sha256="",
        patch_bytes=0,
        config_sha256="",
        claim=claim,
    )
    return Trace(id="trace", submitted_at=datetime(2026, 1, 1, tzinfo=UTC), inputs=inputs, **fields)
