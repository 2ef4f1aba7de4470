"""Runs one claimed attempt: keeps its lease, calls its stage and reports the result."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import structlog

from patchwall_core.errors import AttemptLost, Fault, SandboxUnavailable
from patchwall_core.orders import Attempt, StageResult
from patchwall_core.text import bounded, one_line
from patchwall_worker.context import StageContext

if TYPE_CHECKING:
    from patchwall_worker.sandbox.pool import SandboxPool

HEARTBEAT_SECONDS = 1.0
"""Also how soon a cancellation reaches a running sandbox."""
LOG_CHARACTERS = 8000

log = structlog.get_logger()


def execute(
    attempt: Attempt,
    sandboxes: SandboxPool,
    vet: Callable[[StageResult], StageResult] = lambda result: result,
) -> None:
    """`vet` may replace the stage's result before it is reported."""
    order, started = attempt.order, time.monotonic()
    context = StageContext(attempt, sandboxes, deadline=started + order.seconds_left)
    names = {"patch": order.trace.id, "stage": order.stage, "attempt": order.attempt}
    finished = threading.Event()
    threading.Thread(target=_keep_lease, args=(context, finished), daemon=True).start()
    with structlog.contextvars.bound_contextvars(**names):
        try:
            result = vet(_run_stage(context))
            seconds = round(time.monotonic() - started, 3)
            whole = {
                "seconds": seconds,
                "log": bounded(result.log, LOG_CHARACTERS),
                "sandbox": result.sandbox or context.facts,
                "runs": (*context.runs, *result.runs),
                "rulings": (*context.rulings, *result.rulings),
            }
            counted = attempt.finish(result.model_copy(update=whole))
            log.info("stage_finished", status=result.status, seconds=seconds, counted=counted)
        except AttemptLost:
            log.info("attempt_abandoned")
        finally:
            finished.set()


def _keep_lease(context: StageContext, finished: threading.Event) -> None:
    while not finished.wait(HEARTBEAT_SECONDS):
        try:
            held = context.attempt.renew()
        except Exception:  # one failed renewal must not end the heartbeat
            log.exception("renewal_failed", patch=context.attempt.order.trace.id)
            held = True
        if not held or time.monotonic() > context.deadline:
            context.stop.set()
            context.kill_sandbox()


def _run_stage(context: StageContext) -> StageResult:
    try:
        _require_isolation(context)
        stage: Callable[[StageContext], StageResult] = resolve_name(
            f"patchwall_worker.stages.{context.attempt.order.stage}:run"
        )
        if context.attempt.order.trace.projects:
            from patchwall_worker.stages import parts

            result = parts.run(stage, context)
        else:
            result = stage(context)
    except AttemptLost:
        if time.monotonic() <= context.deadline:
            raise
        return _past_deadline(context)
    except Fault as fault:
        result = StageResult(
            status="lost" if fault.transient else "error",
            reason=fault.reason,
            summary=fault.message,
            advice=fault.advice,
            log=fault.log,
        )
    except Exception as error:
        log.error("stage_crashed", error=type(error).__name__)
        # The message can quote a hidden check, and submitters read this result.
        detail = "" if context.attempt.order.hidden else f": {one_line(str(error))}"
        result = StageResult(
            status="error",
            reason="internal_error",
            summary=f"Patchwall itself failed ({type(error).__name__}{detail}).",
            advice="This says nothing of the patch. Report it with this trace.",
            log="".join(traceback.format_tb(error.__traceback__)),
        )
    if not context.stop.is_set():
        return result
    if time.monotonic() > context.deadline:
        return _past_deadline(context)
    raise AttemptLost


def _require_isolation(context: StageContext) -> None:
    """The scheduler knows only the default sandbox, and a repository may ask for the other."""
    order = context.attempt.order
    if not order.isolation:
        return
    backend = context.sandboxes.backend(order.trace.config.sandbox.backend)
    if lacking := sorted(set(order.isolation) - backend.isolation()):
        raise SandboxUnavailable(
            f"The tenant demands the isolation {' and '.join(lacking)}, which {backend.name} lacks here.",
            "Leave `sandbox.backend` unset, or ask the operator to run `patchwall doctor` on the worker.",
        )


def _past_deadline(context: StageContext) -> StageResult:
    return StageResult(
        status="error",
        reason="deadline_exceeded",
        summary=f"The stages took more than the job's {context.trace.budget.job_seconds:,} s.",
        advice="Raise budget.job_seconds, or lower the limits of the stages.",
    )
