"""A base that does not run as its CI says gets a second start, with detection alone.

Only the base's own results decide this, so no patch can shed the CI's checks by failing.
"""

from collections.abc import Mapping

from patchwall_core.config import Config
from patchwall_core.errors import UNREACHABLE
from patchwall_core.judging.reasons import Reason
from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RED, Evidence, TestStatus
from patchwall_core.trace.verdict import Attention

NOTE = "ci_failed"


def fallen_back(trace: Trace) -> Trace:
    """The trace as it is, or as it was after intake and with its fallback for a configuration."""
    if not (trace.stages and (last := trace.stages[-1]).name in ("build", "verify")):
        return trace
    if any(UNREACHABLE in advice for advice in (last.advice, *(part.obstacle for part in trace.projects))):
        return trace  # A network's fault must not let a patch pass without the CI's checks.
    is_broken = last.status == "error" and last.reason in (Reason.environment_failed, Reason.base_broken)
    # Where no project at all runs, the stage ends with the first one's error and names no obstacle.
    of_all = last.summary if is_broken else ""
    causes = {p.name: _cause(trace, p.name, of_all or p.obstacle) for p in trace.projects if p.fallback}
    if not trace.projects and trace.fallback and (cause := _cause(trace, None, of_all)):
        restart = _without_ci(trace.fallback)
    elif cause := next((f"In {name}: {why}" for name, why in causes.items() if why), ""):
        fresh = {"evidence": Evidence(), "obstacle": ""}
        changes = ((p, _without_ci(p.fallback if causes.get(p.name) else None)) for p in trace.projects)
        restart = {"projects": tuple(part.model_copy(update=fresh | own) for part, own in changes)}
    else:
        return trace
    message = (
        f"The base does not run as its CI says, so detection alone set it up. {one_line(cause, 300)} "
        "`patchwall doctor` shows what was read, and `ci = false` in patchwall.toml saves this attempt."
    )
    kept = [note for note in trace.attention if note.kind in (NOTE, "configuration", "empty_submodule")]
    restart["attention"] = (*kept, Attention(kind=NOTE, message=message))
    restart["stages"] = tuple(stage for stage in trace.stages if stage.name in ("draft", "intake"))
    return trace.model_copy(update=restart | {"runs": (), "tests": (), "evidence": Evidence()})


def like(trace: Trace, earlier: Trace) -> Trace:
    """Without the CI's set-up, if an earlier patch to the repository found that it does not run."""
    if not any(note.kind == NOTE for note in earlier.attention):
        return trace
    parts = tuple(part.model_copy(update=_without_ci(part.fallback)) for part in trace.projects)
    return trace.model_copy(update={**_without_ci(trace.fallback), "projects": parts})


def without_fallbacks(trace: Trace) -> Trace:
    parts = tuple(part.model_copy(update={"fallback": None}) for part in trace.projects)
    return trace.model_copy(update={"fallback": None, "projects": parts})


def _cause(trace: Trace, project: str | None, failure: str) -> str:
    """Once the base's tests have passed, a failure may be the patch's doing: it can spoil a service."""
    baselines = (run for run in trace.runs if run.name == "baseline" and project in (None, run.project))
    if not (baseline := next(baselines, None)):
        return failure
    has_run = baseline.counts.get("passed") and not baseline.stopped_by
    is_empty = baseline.status == "completed" and not any(map(baseline.counts.get, RED))
    red = mostly_red(baseline.counts)
    return ("" if has_run or is_empty else failure) or (red and f"{red} {decisive_line(baseline.log)}")


def mostly_red(counts: Mapping[TestStatus, int]) -> str:
    """A sentence if it is so."""
    red = sum(counts.get(status, 0) for status in RED)
    passed = counts.get("passed", 0)
    return f"Most of its tests fail: {red:,} of {red + passed:,}." if red > passed else ""


def _without_ci(fallback: Config | None) -> dict[str, object]:
    return {"config": fallback, "fallback": None, "mends": ()} if fallback else {}
