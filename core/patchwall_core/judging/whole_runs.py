"""Builds and runs that fail as a whole."""

import re
from typing import Literal

from patchwall_core.config import Config
from patchwall_core.judging.observations import Observations, Stop
from patchwall_core.judging.reasons import Reason
from patchwall_core.results import TestRun
from patchwall_core.text import one_line, uncoloured
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.stages import Limit

_ERROR = re.compile(r"\berror\b|\wError\b|undefined|cannot find|No such file", re.IGNORECASE)
_HEADING = re.compile(r"COMPILATION ERROR :|^\[WARNING\]|⎯{3}|^(E|>)?\s*(raise|except|throw) ")
"""Lines that warn or announce an error, or are the code that raises it."""
_SLOWER_FACTOR, _SLOWER_MARGIN_SECONDS = 1.5, 1.0
Step = Literal["build", "test"]


def decisive_line(log: str) -> str:
    lines = [line for line in uncoloured(log).splitlines() if line.strip() and not _HEADING.search(line)]
    lines = lines or ["no output"]
    return one_line(next((line for line in lines if _ERROR.search(line[:400])), lines[-1]))


def limit_setting(step: Step, limit: Limit, config: Config) -> str:
    """The key that sets a limit, with its value."""
    if limit == "time":
        # Cargo's build compiles the dependencies too, and so has the set-up's time if that is more.
        is_set_up = step == "build" and config.toolchain == "rust" and not config.build.command
        keys = [f"{step}_seconds", *["setup_seconds"] * is_set_up]
        key = max(keys, key=lambda key: getattr(config.budget, key))
        return f"budget.{key} = {getattr(config.budget, key)}"
    key = {"cpu": "cpus", "processes": "processes"}.get(limit, f"{limit}_mb")
    return f"sandbox.{key} = {getattr(config.sandbox, key)}"


def failed_as_a_whole(seen: Observations) -> Stop | None:
    """Our own faults and the base's come first: the patch is blamed only when neither explains a failure."""
    if not (baseline := seen.runs.get("baseline")):
        return None
    return _broken_base(seen, baseline) or _overloaded(seen, baseline) or _patch_failed(seen, baseline)


def _broken_base(seen: Observations, baseline: TestRun) -> Stop | None:
    submitted, counts = seen.runs.get("submitted"), baseline.counts()
    if limit := baseline.tests_stopped_by:
        setting = limit_setting("test", limit, seen.policy.config)
        summary = f"The base's own tests exceed their {limit} limit ({setting})."
        advice = "Raise the limit, or leave the costly tests out with test.args."
        return Stop(Reason.base_broken, summary, advice, baseline.log)
    if not submitted or submitted.counts().get("passed"):
        return None
    if baseline.status == submitted.status == "build_failed":
        limit = baseline.stopped_by
        cause = f"it exceeded its {limit} limit." if limit else decisive_line(baseline.log)
        key = limit_setting("build", "time", seen.policy.config).partition(" ")[0]
        advice = f"Mend the base, or set [environment], [build] or {key} in patchwall.toml."
        summary = f"Neither the base nor the patched tree builds: {cause}"
        return Stop(Reason.base_broken, summary, advice, baseline.log)
    has_no_tests = baseline.status == "completed" and not counts.get("error")
    if counts.get("passed") or counts.get("failed") or has_no_tests:
        return None
    errors = [*baseline.unloaded.values(), *(r.message for r in baseline.results.values() if r.status in RED)]
    summary = f"No test runs on the base: {decisive_line(errors[0] if errors else baseline.log)}"
    return Stop(Reason.base_broken, summary, log=baseline.log)


def _overloaded(seen: Observations, baseline: TestRun) -> Stop | None:
    """The time limit is wall time, and the baseline may date from a quiet hour."""
    again = seen.runs.get("baseline again")
    usual = _SLOWER_FACTOR * baseline.seconds + _SLOWER_MARGIN_SECONDS
    if not (again and (again.stopped_by == "time" or (baseline.seconds and again.seconds > usual))):
        return None
    now = (
        "exceeds it too"
        if again.stopped_by
        else f"takes {again.seconds:.1f} s, and took {baseline.seconds:.1f} s"
    )
    return Stop(Reason.overloaded, f"The patch exceeds the time limit on a machine where the base now {now}.")


def _patch_failed(seen: Observations, baseline: TestRun) -> Stop | None:
    submitted, config = seen.runs.get("submitted"), seen.policy.config
    if submitted and submitted.status == "build_failed":
        if submitted.stopped_by:
            return _past_limit("build", submitted.stopped_by, config, submitted.log)
        summary = f"The patched tree does not build: {decisive_line(submitted.log)}"
        return needs_dependency(seen) or Stop(Reason.build_failed, summary, log=submitted.log)
    for run in filter(None, (submitted, seen.runs.get("guard"))):
        if limit := run.tests_stopped_by:
            return _past_limit("test", limit, config, run.log)
        if signs := [sign for sign in run.forgery if sign not in baseline.forgery]:
            summary = f"With the patch, the test results cannot be believed: {one_line(signs[0])}"
            advice = "Take out the code that alters the test runner or ends it early."
            return Stop(Reason.tampering, summary, advice, run.log)
    return None


def crashed(seen: Observations) -> Stop | None:
    baseline, submitted = seen.runs.get("baseline"), seen.runs.get("submitted")
    if not (baseline and submitted and submitted.status == "crashed" != baseline.status):
        return None
    summary = f"With the patch, the test runner ends before its last test: {decisive_line(submitted.log)}"
    return Stop(Reason.tests_failed, summary, "Find the crash or the early exit in the log.", submitted.log)


def needs_dependency(seen: Observations) -> Stop | None:
    if not (failure := seen.missing_dependency):
        return None
    manifests = one_line(", ".join(seen.evidence.changed_manifests), 80)
    summary = (
        f"The patch changes {manifests} and cannot run in the base's environment: {decisive_line(failure)}"
    )
    if packages := seen.evidence.packages:
        summary = f"{summary.rstrip('.')}. {packages.obstacle}"
    return Stop(Reason.environment_changed, summary, log=failure)


def _past_limit(step: Step, limit: Limit, config: Config, log: str) -> Stop:
    what, setting = "build" if step == "build" else "test run", limit_setting(step, limit, config)
    reason = Reason(f"{step}_timeout") if limit == "time" else Reason.resource_limit
    summary = (
        f"With the patch, the {what} exceeds its {limit} limit ({setting}), which the base stays within."
    )
    return Stop(reason, summary, log=log)
